import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "../test/support/program.ts";

const LEAVER = `import { scratch } from ${JSON.stringify(join(import.meta.dir, "../test/support/scratch.ts"))};
const folder = scratch();
const left = Bun.spawn(["sleep", "600"], { env: { ...process.env, HOME: folder }, stdout: "ignore", detached: true }).pid;
await Bun.write(Bun.stdout, JSON.stringify({ folder, left }));`;

function runs(pid: number): boolean {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

test.if(process.platform === "linux").each(["process.exit()", 'process.kill(process.pid, "SIGKILL")'])(
  "tests that end by %s leave no process and no folder",
  async (ending) => {
    const { folder, left } = await Bun.spawn([process.execPath, "-e", `${LEAVER}\n${ending}`]).stdout.json();
    expect(left).toBeGreaterThan(1);
    await until(() => !runs(left) && !existsSync(folder));
  },
);
