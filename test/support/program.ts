import { join } from "node:path";
import { scratch } from "./scratch.ts";

const root = join(import.meta.dir, "../..");
let compiled = process.env.HEARTH_TEST_PROGRAM;

/** The real compiled program, built once for a test run. */
export function program(): string {
  if (compiled) return compiled;
  const target = join(scratch(), "hearth");
  const build = Bun.spawnSync([process.execPath, "scripts/compile.ts", target], { cwd: root });
  if (!build.success) throw new Error(`compiling failed: ${build.stderr}`);
  compiled = target;
  return target;
}

/** An environment with a home of its own, in which discovery sees only the given servers. */
export function isolatedEnv(home: string, engines: string[] = []): Record<string, string> {
  const env = { PATH: process.env.PATH ?? "", HOME: scratch(), TMPDIR: scratch(), TERM: "xterm-256color" };
  return { ...env, HEARTH_HOME: home, HEARTH_ENGINES: JSON.stringify(engines) };
}

/** A project folder and a home, with ways to run the program in them. */
export function project(files: Record<string, string | Uint8Array> = {}, engines: string[] = []) {
  const cwd = scratch(files);
  const home = scratch();
  const env = isolatedEnv(home, engines);
  const start = (args: string[], options: { stdin?: Blob | "pipe"; env?: Record<string, string> } = {}) =>
    Bun.spawn([program(), ...args], {
      cwd,
      env: { ...env, ...options.env },
      stdin: options.stdin ?? "ignore",
      stdout: "pipe",
      stderr: "pipe",
    });
  const run = async (...args: Parameters<typeof start>) => {
    const child = start(...args);
    const [stdout, stderr, code] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
    return { stdout, stderr, code };
  };
  return { cwd, home, env, start, run };
}

/** Ends each Hearth that runs with the project's home, such as a server that a command has started. */
export async function endAll({ run }: Pick<ReturnType<typeof project>, "run">): Promise<void> {
  // One may end by itself in between.
  for (const { pid } of JSON.parse((await run(["threads", "running", "--json"])).stdout))
    await Promise.try(() => process.kill(pid)).catch(() => {});
}

/** Waits for a condition; the test's own timeout is the only deadline. */
export async function until(condition: () => unknown): Promise<void> {
  while (!(await condition())) await Bun.sleep(5);
}
