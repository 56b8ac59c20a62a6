import type { CustomSlots } from "./sdk.ts";

/**
 * Says when a Worker may poll, which it does whenever it is given a slot. There is one poll at a time, and the next
 * waits until the ticket of the last has been seen, since that may have filled the worker.
 */
export class Turnstile implements CustomSlots {
  readonly type = "custom";
  private open = false;
  private polling?: object;
  private readonly waiting = new Set<(permit: object) => void>();

  set(open: boolean): void {
    this.open = open;
    this.admit();
  }

  /** The last poll is done with. */
  pass(): void {
    this.polling = undefined;
    this.admit();
  }

  reserveSlot(_: unknown, signal: AbortSignal): Promise<object> {
    return new Promise((resolve, reject) => {
      this.waiting.add(resolve);
      signal.addEventListener("abort", () => this.waiting.delete(resolve) && reject(signal.reason));
      this.admit();
    });
  }

  tryReserveSlot(): null {
    return null;
  }

  markSlotUsed(): void {}

  releaseSlot({ permit }: { permit: object }): void {
    if (permit === this.polling) this.pass();
  }

  private admit(): void {
    const [next] = this.waiting;
    if (!next || !this.open || this.polling) return;
    this.waiting.delete(next);
    this.polling = {};
    next(this.polling);
  }
}
