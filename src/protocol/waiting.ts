const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Waits, and throws the signal's reason as soon as it aborts. */
export async function pause(ms: number, signal: AbortSignal): Promise<void> {
  const { setTimeout } = await import("node:timers/promises");
  await setTimeout(ms, undefined, { signal }).catch(() => signal.throwIfAborted());
}

/** For work that cannot be cancelled: once the signal aborts it is left behind, or not begun, and the reason is thrown. */
export async function unlessAborted<Result>(signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
  signal.throwIfAborted();
  const aborted = Promise.withResolvers<never>();
  const abort = (): void => aborted.reject(signal.reason);
  signal.addEventListener("abort", abort);
  try {
    return await Promise.race([work(), aborted.promise]);
  } finally {
    signal.removeEventListener("abort", abort);
  }
}

/** Whether the promise settles within the time. It throws as soon as `signal` aborts. */
export async function within(promise: Promise<unknown>, ms: number, signal?: AbortSignal): Promise<boolean> {
  const late = Promise.withResolvers<boolean>();
  const timer = setTimeout(late.resolve, Math.min(ms, LONGEST_TIMER_MS), false);
  const race = (): Promise<boolean> => Promise.race([promise.then(() => true), late.promise]);
  try {
    return await (signal ? unlessAborted(signal, race) : race());
  } finally {
    clearTimeout(timer);
  }
}
