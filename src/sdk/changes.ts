/** Lets calls wait for something to become so. Whoever changes it says that with `tell`. */
export class Changes {
  private readonly looks = new Set<() => void>();

  tell(): void {
    for (const look of [...this.looks]) look();
  }

  /** Whether it became so before the time ran out. It throws when the signal aborts. */
  until(isSo: () => unknown, signal?: AbortSignal, seconds?: number): Promise<boolean> {
    const { promise, resolve, reject } = Promise.withResolvers<boolean>();
    const look = (): void => {
      try {
        signal?.throwIfAborted();
        if (isSo()) resolve(true);
      } catch (error) {
        reject(error);
      }
    };
    const timer = seconds === undefined ? undefined : setTimeout(resolve, seconds * 1000, false);
    this.looks.add(look);
    signal?.addEventListener("abort", look);
    look();
    return promise.finally(() => {
      clearTimeout(timer);
      this.looks.delete(look);
      signal?.removeEventListener("abort", look);
    });
  }
}
