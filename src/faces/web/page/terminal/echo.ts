// Guesses how keys will be echoed, for a link on which the real echo is late. It only ever reads.
import type { IBuffer } from "@xterm/xterm";

const SLOW_MS = 80;
/** How long after its round trips an echo is no longer expected. */
const PATIENCE_MS = 1000;
/** Each takes one column. */
const NARROW = /^[ -~\xa1-\xac\xae-\u024f\u0391-\u03c9\u0400-\u045f]+$/;
const BACKSPACE = "\x7f";
const ASKS_SECRET = /(?:password|passphrase|passcode|\bpin\b|secret|token)[^:]*:/i;

/** From `column` on, `text` and then the cursor are expected, in place of `covers` columns. */
export interface Guess {
  row: number;
  column: number;
  text: string;
  covers: number;
}

interface Link {
  roundTripMs: number;
  /** When all input was last acknowledged. */
  settledAt: number;
}

/** Plain keys that were typed one after the other, from one place on. */
interface Run {
  row: number;
  column: number;
  /** What stands between there and the cursor: now, and after each key that has not been echoed yet. */
  states: string[];
  /** A letter of it has been echoed, so what is typed here is not hidden. */
  echoed: boolean;
  since: number;
}

/**
 * Nothing is shown until the program has echoed a letter of the same run, and whatever is unforeseen ends the run.
 * So a prompt that does not echo never shows a key.
 */
export class Echo {
  private run?: Run;

  constructor(
    private readonly screen: { cols: number; buffer: { active: IBuffer } },
    private readonly link: Link,
  ) {}

  get patienceMs(): number {
    return 3 * this.link.roundTripMs + PATIENCE_MS;
  }

  /** To be told before the key is sent. */
  typed(key: string, now: number): void {
    const { baseY, cursorY, cursorX } = this.screen.buffer.active;
    // While earlier keys may still be echoed, their echo could be taken for this one's.
    if (now - this.link.settledAt > this.link.roundTripMs)
      this.run ??= { row: baseY + cursorY, column: cursorX, states: [""], echoed: false, since: now };
    const { run } = this;
    if (!run) return;
    const last = run.states.at(-1) ?? "";
    const next = key === BACKSPACE && last ? last.slice(0, -1) : NARROW.test(key) ? last + key : undefined;
    if (run.states.length === 1) run.since = now;
    if (next === undefined || run.column + next.length >= this.screen.cols) this.end();
    else run.states.push(next);
  }

  /** To be told after each piece of output. */
  drawn(now: number): void {
    const { run } = this;
    if (!run) return;
    const buffer = this.screen.buffer.active;
    const there = buffer.baseY + buffer.cursorY === run.row && buffer.cursorX >= run.column;
    const seen = buffer.getLine(run.row)?.translateToString(false, run.column, buffer.cursorX) ?? "";
    const reached = there ? run.states.indexOf(seen) : -1;
    if (reached < 0) this.end();
    if (reached <= 0) return;
    run.states.splice(0, reached);
    run.echoed ||= /[\p{L}\d]/u.test(seen);
    run.since = now;
  }

  end(): void {
    this.run = undefined;
  }

  guess(now: number): Guess | undefined {
    if (this.run && this.run.states.length > 1 && now - this.run.since >= this.patienceMs) this.end();
    const { run } = this;
    if (!run?.echoed || run.states.length < 2 || this.link.roundTripMs < SLOW_MS) return undefined;
    if (ASKS_SECRET.test(this.screen.buffer.active.getLine(run.row)?.translateToString() ?? "")) return undefined;
    const [seen = "", expected = ""] = [run.states[0], run.states.at(-1)];
    let same = 0;
    while (same < seen.length && seen[same] === expected[same]) same++;
    return { row: run.row, column: run.column + same, text: expected.slice(same), covers: seen.length - same + 1 };
  }
}
