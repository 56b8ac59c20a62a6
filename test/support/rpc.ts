import { callLines } from "../../src/protocol/rpc.ts";
import type { project } from "./program.ts";

/** The real program as `hearth rpc`, and a host that calls it. */
export function rpcHost(place: ReturnType<typeof project>, flags: string[] = []) {
  return hostOf(place.start(["rpc", ...flags], { stdin: "pipe" }));
}

/** A host that calls a running `hearth rpc`. */
export function hostOf<Child extends Bun.Subprocess<Bun.Spawn.Writable, "pipe">>(child: Child) {
  const { stdin } = child as Bun.Subprocess<"pipe">;
  const write = (line: string): void => void Promise.try(() => [stdin.write(line), stdin.flush()][1]).catch(() => {});
  const host = callLines(write, async () => {
    child.kill("SIGCONT");
    child.kill();
    await child.exited;
  });
  (async () => {
    for await (const bytes of child.stdout) host.receive(bytes);
    host.end();
  })();
  return { ...host, child, [Symbol.asyncDispose]: host.close };
}
