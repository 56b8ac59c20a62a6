import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

const root = realpathSync(mkdtempSync(join(tmpdir(), "hearth-test-")));

/** Ends what the tests have left running, such as tmux or a server: all that has the folder in its variables. */
const SWEEP = `for found in $(grep -lsF "$1/" /proc/[0-9]*/environ); do
  pid=\${found#/proc/}; kill -s KILL "\${pid%/*}"
done`;
const shell = (script: string) => ["/bin/sh", "-c", script, "sweep", root];
// Its input ends with this process, also when that is killed.
const sweeper = Bun.spawn(shell(`read _; ${SWEEP}; rm -rf "$1"`), {
  cwd: "/",
  stdio: ["pipe", "ignore", "ignore"],
  detached: true,
});
sweeper.unref();

export function removeScratch(): void {
  Bun.spawnSync(shell(SWEEP), { cwd: "/" });
  sweeper.kill();
  rmSync(root, { recursive: true, force: true });
}
process.on("exit", removeScratch);

/** A fresh folder holding the files, removed when the tests end. */
export function scratch(files: Record<string, string | Uint8Array> = {}): string {
  const folder = mkdtempSync(join(root, "d"));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}
