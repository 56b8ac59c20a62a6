import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { Checkout } from "../../src/plugins/workers/git/checkout.ts";
import { Origin, sourceOf } from "../../src/plugins/workers/git/source.ts";
import { scratch } from "./scratch.ts";

/** A machine that has git, and no settings for it. */
export const bare = { PATH: process.env.PATH, HOME: scratch(), GIT_CONFIG_NOSYSTEM: "1" };
const person = { GIT_AUTHOR_NAME: "t", GIT_AUTHOR_EMAIL: "t@t", GIT_COMMITTER_NAME: "t", GIT_COMMITTER_EMAIL: "t@t" };

export function shell(cwd: string, script: string, env: object = person): string {
  const { exitCode, stdout, stderr } = Bun.spawnSync(["sh", "-ec", script], { cwd, env: { ...bare, ...env } });
  if (exitCode !== 0) throw new Error(`${script}: ${stderr}${stdout}`);
  return stdout.toString().trimEnd();
}

/** A repository with one commit, of the files that the script makes. */
export function repository(script = "echo one > a.txt", flags = ""): string {
  const folder = scratch();
  shell(folder, `git init -q --template= -b main ${flags}; ${script}\ngit add -A; git commit -qm first`);
  return folder;
}

/** Both ends of a run that starts in `cwd`, joined without a network. */
export async function remoteRun(cwd: string, { cache = scratch(), thread = crypto.randomUUID() } = {}) {
  const source = await sourceOf(cwd, bare.HOME, bare);
  const origin = new Origin(source, thread, bare);
  const downloads: number[] = [];
  const download = async (commit, has, file) => {
    await origin.pack(commit, has, file);
    downloads.push(Bun.file(file).size);
  };
  const plan = { folder: "", cache, base: source.base, checkpoint: undefined };
  const run = {
    source,
    origin,
    plan,
    download,
    downloads,
    checkout: undefined as Checkout,
    delivered: undefined,
    /** As the model, on a machine where nobody has a name. */
    sh: (script: string) => shell(plan.folder, script, {}),
    /** Makes a checkout in a new place, from what the server has. */
    async move() {
      plan.folder = join(scratch(), "checkout");
      mkdirSync(plan.folder);
      run.checkout = await Checkout.make({ ...plan }, download, bare);
    },
    /** The size of the upload, if there was one. */
    async save() {
      const snapshot = await run.checkout.checkpoint();
      if (!snapshot) return undefined;
      const { size } = Bun.file(snapshot.file);
      await origin.take(snapshot.file, snapshot.commit);
      await run.checkout.uploaded(snapshot);
      plan.checkpoint = snapshot.commit;
      return size;
    },
    /** The branch, if the round added anything. */
    async finish(name = "job") {
      const commit = await run.checkout.result("rest", run.delivered?.commit);
      await run.save();
      if (!commit) return undefined;
      run.delivered = await origin.deliver(name, commit, run.delivered);
      return run.delivered.branch;
    },
  };
  await run.move();
  return run;
}
