/** The time of day, which tests replace. */
export interface Clock {
  now(): number;
  /** Rings once that time has come. Returns the way to cancel. */
  at(time: number, ring: () => void): () => void;
}

/** A timer stands still while the machine sleeps and knows nothing of a clock that is set, so it is renewed this often. */
const LONGEST_MS = 30_000;

export const systemClock: Clock = {
  now: () => Date.now(),
  at(time, ring) {
    const arm = (): Timer => setTimeout(look, Math.max(0, Math.min(LONGEST_MS, time - Date.now())));
    const look = (): void => {
      if (Date.now() >= time) ring();
      else timer = arm();
    };
    let timer = arm();
    return () => clearTimeout(timer);
  },
};

const AFTER_FAILURE_MS = 30_000;

/** Runs a step when poked, and at the time that the last step gave. Steps never overlap, and no poke is lost. */
export class Stepper {
  private running?: Promise<void>;
  private poked = false;
  private cancel?: () => void;

  constructor(
    private readonly clock: Clock,
    private readonly signal: AbortSignal,
    private readonly step: () => Promise<number | undefined>,
  ) {
    signal.addEventListener("abort", () => this.cancel?.());
  }

  /** Resolves once a step that began after this call has ended. */
  poke(): Promise<void> {
    this.poked = true;
    this.running ??= Promise.resolve().then(() => this.run());
    return this.running;
  }

  private async run(): Promise<void> {
    while (this.poked && !this.signal.aborted) {
      this.poked = false;
      this.cancel?.();
      const next = await this.step().catch(() => this.clock.now() + AFTER_FAILURE_MS);
      if (next !== undefined && next < Infinity && !this.signal.aborted)
        this.cancel = this.clock.at(next, () => void this.poke());
    }
    this.running = undefined;
  }
}
