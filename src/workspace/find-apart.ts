import { within } from "../protocol/waiting.ts";
import type { Env } from "../store/paths.ts";
import { trustedProgram } from "./disk-git.ts";

/**
 * The folders that `find -L` gives for these arguments, until there are over `most`. It is another process, since a
 * call on a dead mount never returns, and would keep one of our threads.
 */
export async function findFoldersApart(
  args: string[],
  { env, most, patienceMs }: { env: Env; most: number; patienceMs: number },
): Promise<{ found: string[]; late: boolean; failed: boolean }> {
  const argv = [trustedProgram("find", env) ?? "/usr/bin/find", "-L", ...args, "-type", "d", "-print0"];
  const child = Bun.spawn(argv, { cwd: "/", env: {}, stdio: ["ignore", "pipe", "ignore"] });
  const decoder = new TextDecoder();
  let parts = [""];
  const read = async (): Promise<void> => {
    for await (const chunk of child.stdout) {
      parts = parts.concat((parts.pop() + decoder.decode(chunk, { stream: true })).split("\0"));
      if (parts.length > most + 1) return;
    }
    await child.exited;
  };
  const late = !(await within(read(), patienceMs));
  child.kill("SIGKILL");
  child.unref();
  return { found: parts.slice(0, -1), late, failed: child.exitCode !== 0 };
}
