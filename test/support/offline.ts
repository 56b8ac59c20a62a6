import { networkInterfaces } from "node:os";

/** Put before a command, it runs where only loopback exists: some programs try the network whatever they are told. */
export const ISOLATE = [
  "unshare",
  "--map-root-user",
  "--net",
  "sh",
  "-c",
  'PATH=$PATH:/usr/sbin ip link set lo up && exec "$@"',
  "sh",
];

export function whyNotIsolated(): string | undefined {
  if (!Bun.which("unshare")) return "there is no unshare command";
  const trial = Bun.spawnSync([...ISOLATE, "true"]);
  return trial.success ? undefined : trial.stderr.toString().trim();
}

export const isOffline = (): boolean =>
  !!process.env.HEARTH_TEST_OFFLINE && Object.keys(networkInterfaces()).every((name) => name === "lo");

/**
 * Defines a file's tests in a second run of that file, where only loopback exists. This run has one test, which passes
 * if they all do. Install what they need before calling it.
 */
export async function offlineTests(file: string, define: () => void): Promise<void> {
  if (isOffline()) return define();
  if (process.env.HEARTH_TEST_OFFLINE) throw new Error("The namespace has more than loopback.");
  const { expect, test } = await import("bun:test");
  const obstacle = whyNotIsolated();
  if (obstacle) return test.skip(`needs a network namespace: ${obstacle}`, () => {});
  test("all pass where only loopback exists", async () => {
    const only = process.env.HEARTH_TEST_ONLY ? ["-t", process.env.HEARTH_TEST_ONLY] : [];
    const run = Bun.spawn([...ISOLATE, process.execPath, "test", "--timeout", "90000", ...only, file], {
      env: { ...process.env, HEARTH_TEST_OFFLINE: "1" },
      stdio: ["ignore", "inherit", "inherit"],
    });
    expect(await run.exited).toBe(0);
  }, 600_000);
}
