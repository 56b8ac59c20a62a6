// Temporal, a server and its workers, all on this machine.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "../src/client/http.ts";
import { exec } from "../test/support/install-cache.ts";
import { scratch } from "../test/support/scratch.ts";
import { providePackages, startTemporal } from "../test/support/temporal.ts";
import { repository } from "./content.ts";
import { type Endpoint, type Installed, workplace } from "./peers.ts";
import { treeUse } from "./process-tree.ts";
import { within } from "./scenario.ts";
import { serve, TOKEN } from "./server.ts";

export const FILES = 500;

/** A repository of `FILES` files, and a way to have others like it. */
export async function project(): Promise<{ cwd: string; copy(): Promise<string> }> {
  const cwd = scratch({ ...repository(FILES), "README.md": "# Example\n" });
  const env = { PATH: process.env.PATH, HOME: scratch(), GIT_CONFIG_NOSYSTEM: "1" };
  const git = (...args: string[]): Promise<string> => exec(["git", ...args], { cwd, env });
  await git("init", "-q", "-b", "main");
  await git("add", "-A");
  await git("-c", "user.name=Bench", "-c", "user.email=bench@localhost", "commit", "-qm", "Start");
  await git("repack", "-adq");
  const copy = async (): Promise<string> => {
    const folder = scratch();
    await git("clone", "-q", cwd, folder);
    return folder;
  };
  return { cwd, copy };
}

export type Cluster = Awaited<ReturnType<typeof cluster>>;

export async function cluster(harness: Installed, model: Endpoint) {
  const machine = async () => {
    const [place, home] = [workplace(harness, model), scratch()];
    await providePackages(join(home, "workers"));
    return { ...place, home, env: { ...place.env, HEARTH_HOME: home, HEARTH_ENGINES: "[]" } };
  };
  await using started = new AsyncDisposableStack();
  const temporal = started.use(await startTemporal());
  const own = await machine();
  writeFileSync(join(own.home, "settings.json"), JSON.stringify({ temporal: temporal.address }));
  const { child, announced } = started.use(serve(own));
  const url = await announced();
  const client = started.adopt(connect({ url, token: TOKEN }), (client) => client.close());
  const all = started.move();

  const hearth = (cwd: string, ...args: string[]): Promise<string> =>
    exec([...harness.command, ...args], { cwd, env: own.env });
  const tokenFor = async (name: string): Promise<string> =>
    (await hearth(own.cwd, "tokens", "add", name, "--worker")).trim();
  const queue = (name: string, cwd: string, prompt: string) =>
    client.call("fleet.spawn", { name, cwd, prompt, options: { remote: true, yes: true } });

  return {
    url,
    client,
    tokenFor,
    queue,
    /** With that of the git commands that it has run. */
    serverCpuMs: (): number => treeUse(child.pid).cpuMs,
    async run(name: string, cwd: string, prompt: string): Promise<void> {
      await queue(name, cwd, prompt);
      const [{ met, failed } = {}] = await client.call("fleet.wait", { members: [name], seconds: 60 });
      if (!met || failed) throw new Error(`the run ${name} did not finish`);
    },
    /** It throws unless the command succeeds. */
    batch(cwd: string, tasks: object[], ...flags: string[]): Promise<string> {
      const folder = scratch({ "tasks.jsonl": tasks.map((task) => JSON.stringify(task)).join("\n") });
      return hearth(cwd, "fleet", "batch", join(folder, "tasks.jsonl"), "--remote", "--yes", ...flags);
    },
    /** With one slot. */
    async addWorker(name: string): Promise<void> {
      const { cwd, env } = await machine();
      const log = join(scratch({ log: "" }), "log");
      const worker = Bun.spawn([...harness.command, "worker", "--server", url, "--name", name, "--yes"], {
        cwd,
        env: { ...env, HEARTH_TOKEN: await tokenFor(name) },
        stdout: "ignore",
        stderr: Bun.file(log),
      });
      all.defer(async () => {
        worker.kill("SIGKILL");
        await worker.exited;
      });
      const said = (): string => readFileSync(log, "utf8");
      await within(60_000, "ready worker", () => said().includes("is ready") || worker.exitCode !== null);
      if (worker.exitCode !== null) throw new Error(`the worker ended: ${said()}`);
    },
    [Symbol.asyncDispose]: () => all.disposeAsync(),
  };
}
