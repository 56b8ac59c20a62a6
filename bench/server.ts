import type { Workplace } from "./peers.ts";

export const TOKEN = "a-token-for-the-bench";

/** Starts `hearth serve`. `announced` may be called once, and gives the address that it prints. */
export function serve({ harness, cwd, env }: Workplace, port = 0) {
  const child = Bun.spawn([...harness.command, "serve", "--port", String(port)], {
    cwd,
    env: { ...env, HEARTH_TOKEN: TOKEN },
    stdout: "pipe",
    stderr: "ignore",
  });
  return {
    child,
    announced: async (): Promise<string> =>
      new TextDecoder().decode((await child.stdout.getReader().read()).value).trim(),
    async [Symbol.asyncDispose]() {
      child.kill();
      await child.exited;
    },
  };
}
