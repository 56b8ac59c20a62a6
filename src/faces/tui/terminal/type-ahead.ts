import type { Input } from "./input.ts";

/** After this long the keys go to what is on the screen, so that slow work can be typed beside and interrupted. */
const PATIENCE_MS = 400;

/** Keeps the keys that are typed while a panel is on its way, which are meant for that panel. */
export class TypeAhead {
  private readonly kept: Input[] = [];
  private awaited: Promise<unknown> | undefined;

  constructor(private readonly deliver: (input: Input) => void) {}

  input(input: Input): void {
    if (this.awaited || this.kept.length) this.kept.push(input);
    else this.deliver(input);
  }

  /** Until the work ends, or `release` says that its panel is there. */
  during<Result>(work: Promise<Result>): Promise<Result> {
    this.awaited = work;
    Promise.race([work.catch(() => {}), Bun.sleep(PATIENCE_MS)]).then(() => this.awaited === work && this.release());
    return work;
  }

  /** One key at a time, as they came: each may begin the way to another panel. */
  release(): void {
    this.awaited = undefined;
    if (!this.kept.length) return;
    setImmediate(() => {
      const input = !this.awaited && this.kept.shift();
      if (!input) return;
      this.deliver(input);
      if (!this.awaited) this.release();
    });
  }
}
