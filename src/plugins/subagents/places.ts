/** Lets a number of jobs run at once, each to its end, and the others start in the order they came. */
export class Places {
  private taken = 0;
  private readonly waiting: (() => void)[] = [];

  /** All jobs of one turn stop together, so one that waits need not watch for an interrupt. */
  async take(most: number, onWait: () => void): Promise<Disposable> {
    if (this.taken < most) this.taken++;
    else {
      onWait();
      await new Promise<void>((resolve) => this.waiting.push(resolve));
    }
    return { [Symbol.dispose]: () => (this.waiting.shift() ?? (() => this.taken--))() };
  }
}
