import { shortId } from "../../store/ids.ts";

/** Counts changes, and lets long polls wait for the next. No version of one server run is that of another. */
export class Changes {
  private readonly run = shortId(6);
  private count = 0;
  private readonly waiters = new Set<() => void>();

  get version(): string {
    return `${this.run}.${this.count}`;
  }

  tell(): void {
    this.count++;
    this.wake();
  }

  wake(): void {
    for (const wake of this.waiters) wake();
  }

  /** Resolves once the version is not `after`, the time is up, or `wake` is called. */
  async since(after: string | undefined, seconds = 0): Promise<void> {
    if (after !== this.version || seconds <= 0) return;
    const { promise, resolve } = Promise.withResolvers<void>();
    const timer = setTimeout(resolve, seconds * 1000);
    this.waiters.add(resolve);
    await promise;
    this.waiters.delete(resolve);
    clearTimeout(timer);
  }
}
