import { pause } from "../agent/pause.ts";
import type { Host, ResultOf } from "../protocol/methods.ts";

export type Member = ResultOf<"fleet.list">[number];
export type Signal = ResultOf<"fleet.signals">[number];

export const LONG_POLL_SECONDS = 3600;
const AFTER_FAILURE_MS = 5000;

/** Does a step that waits, again and again until the signal aborts. One that fails is tried anew after a while. */
export async function repeat(signal: AbortSignal, step: () => Promise<void>): Promise<void> {
  while (!signal.aborted) {
    const aborted = Promise.withResolvers<void>();
    const abort = (): void => aborted.resolve();
    signal.addEventListener("abort", abort);
    await Promise.race([step().catch(() => pause(AFTER_FAILURE_MS, signal).catch(() => {})), aborted.promise]);
    signal.removeEventListener("abort", abort);
  }
}

/** Gives the members as they are, and after each change, until the signal aborts. */
export function followFleet(host: Host, signal: AbortSignal, changed: (members: Member[]) => unknown): Promise<void> {
  let after: string | undefined;
  return repeat(signal, async () => {
    const { version, members } = await host.call("fleet.watch", { after, seconds: LONG_POLL_SECONDS });
    if (!signal.aborted) await changed(members);
    after = version;
  });
}
