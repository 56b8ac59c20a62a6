import { mkdirSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { freePort } from "../../src/engines/launch.ts";
import { packagesFolder, requirePackages } from "../../src/plugins/workers/temporal/packages.ts";
import { cached, condaProgram, exec } from "./install-cache.ts";
import { scratch } from "./scratch.ts";

/** Puts Temporal's packages in the folder of the plugin `workers`, as if they had been installed there. */
export async function providePackages(folder: string): Promise<void> {
  const install = (cache: string): Promise<void> =>
    requirePackages({ folder: cache, env: process.env }, undefined, true);
  const cache = await cached(`packages-${basename(packagesFolder({ folder }))}`, install);
  // The workflow may have changed since.
  await install(cache);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  symlinkSync(packagesFolder({ folder: cache }), packagesFolder({ folder }));
}

/** Payloads are base64 in what the program prints. */
const decoded = (key: string, value: unknown): unknown =>
  key === "data" && typeof value === "string" ? Buffer.from(value, "base64").toString() : value;

export const temporalProgram = (): Promise<string> =>
  condaProgram("temporal-1.7.0", "temporalio-cli=1.7.0", "temporal");

/** A real Temporal server on loopback, whose state outlives its process. */
export async function startTemporal() {
  const program = await temporalProgram();
  const folder = scratch();
  const env = { HOME: folder };
  const port = freePort();
  const address = `127.0.0.1:${port}`;
  let child: Bun.Subprocess | undefined;

  /** Runs a command of Temporal's own program against the server. */
  const cli = (...args: string[]): Promise<string> => exec([program, ...args, "--address", address], { env });
  const json = async (...args: string[]) => JSON.parse(await cli(...args, "--output", "json"), decoded);

  async function start(): Promise<void> {
    if (child) return;
    const log = Bun.file(join(folder, "log"));
    const flags = ["--headless", "--ip", "127.0.0.1", "--port", `${port}`, "--db-filename", join(folder, "state.db")];
    const started = Bun.spawn([program, "server", "start-dev", ...flags], { env, stdio: ["ignore", "ignore", log] });
    child = started;
    while (!(await cli("workflow", "count").catch(() => ""))) {
      if (started.exitCode !== null) throw new Error(`Temporal ended: ${(await log.text()).slice(-2000)}`);
      await Bun.sleep(50);
    }
  }

  async function stop(signal: "SIGTERM" | "SIGKILL" = "SIGTERM"): Promise<void> {
    child?.kill(signal);
    await child?.exited;
    child = undefined;
  }

  /** A workflow's events, and what is pending in it, with the payloads as text. */
  async function history(id: string, run?: string): Promise<string> {
    const which = ["--workflow-id", id, ...(run ? ["--run-id", run] : [])];
    return JSON.stringify(await Promise.all(["show", "describe"].map((verb) => json("workflow", verb, ...which))));
  }

  /** The same for every run of every workflow. */
  async function histories(): Promise<string> {
    const texts: string[] = [];
    for (const { execution } of await json("workflow", "list"))
      texts.push(await history(execution.workflowId, execution.runId));
    return texts.join("\n");
  }

  await start();
  return {
    address,
    cli,
    start,
    stop,
    restart: (signal?: "SIGTERM" | "SIGKILL"): Promise<void> => stop(signal).then(start),
    history,
    histories,
    [Symbol.asyncDispose]: () => stop("SIGKILL"),
  };
}
