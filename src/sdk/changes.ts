import { shortId } from "../store/ids.ts";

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

/** Changes that are counted, for long polls. No version of one server run is that of another. */
export class Versions extends Changes {
  private readonly run = shortId(6);
  private count = 0;

  get version(): string {
    return `${this.run}.${this.count}`;
  }

  advance(): void {
    this.count++;
    this.tell();
  }

  /** Resolves once the version is not `after`, the time is up, or the signal aborts. */
  async since(after: string | undefined, signal: AbortSignal, seconds = 0): Promise<void> {
    if (seconds > 0) await this.until(() => this.version !== after, signal, seconds).catch(() => {});
  }
}
