import { Versions } from "../../sdk/changes.ts";
import { shortId } from "../../store/ids.ts";
import type { Output } from "./contract.ts";
import { type Control, unescaped } from "./control.ts";
import { Filter, partialCharacter } from "./filter.ts";
import { modesAfter, turningOn } from "./modes.ts";
import { captures, type Drawing, redraw } from "./redraw.ts";

const RING_BYTES = 256 * 1024;
/** Longer than any call waits. */
const UNREAD_MS = 90_000;
const TAIL_CHARACTERS = 48;
const QUIET_TRIES = 3;
const SHARED_MS = 5000;

/** The newest bytes of an unbroken run of output. A reader's position counts from its start. */
class Run {
  readonly id = shortId(8);
  end = 0;
  private readonly ring = Buffer.allocUnsafeSlow(RING_BYTES);

  constructor(private readonly filter: Filter) {}

  add(escaped: string): void {
    const bytes = this.filter.push(unescaped(escaped));
    for (let done = 0; done < bytes.length; ) {
      const written = this.ring.write(bytes.slice(done), this.end % RING_BYTES, "latin1");
      done += written;
      this.end += written;
    }
  }

  /** Undefined once they have been overwritten. */
  since(position: number): Buffer | undefined {
    const length = this.end - position;
    if (!(position >= 0 && length >= 0 && length <= RING_BYTES)) return undefined;
    const first = this.ring.subarray(position % RING_BYTES, (position % RING_BYTES) + length);
    return Buffer.concat([first, this.ring.subarray(0, length - first.length)]);
  }
}

/** One terminal's output. It is decoded and kept only while someone reads it. */
export class Feed {
  readonly changes = new Versions();
  modes = "";
  private run?: Run;
  private lastRead = 0;
  private tail = "";
  private held?: string[];
  private drawing?: Promise<Output>;
  /** The reset that broke the last run, for its other readers. Each of them would otherwise break the next. */
  private shared?: Output;

  /** `escaped` is as control mode gives it. */
  take(escaped: string): void {
    const recent = this.tail + escaped;
    this.tail = recent.slice(-TAIL_CHARACTERS);
    this.modes = modesAfter(this.modes, recent);
    if (this.run && performance.now() - this.lastRead > UNREAD_MS) this.run = undefined;
    if (this.held) this.held.push(escaped);
    else this.run?.add(escaped);
    this.changes.advance();
  }

  /** What comes next does not follow from what came before, so every reader gets a reset. */
  break(): void {
    this.run = this.shared = undefined;
    this.changes.advance();
  }

  /** Undefined when the reader needs a reset. */
  read(after: string | undefined): Output | undefined {
    this.lastRead = performance.now();
    const { run, shared } = this;
    const [id, position] = after?.split(".") ?? [];
    if (!run || !id) return undefined;
    if (id !== run.id) return run.end <= RING_BYTES ? shared : undefined;
    const bytes = run.since(Number(position));
    return bytes && { base64: bytes.toString("base64"), next: `${id}.${run.end}` };
  }

  reset(control: Control, pane: string): Promise<Output> {
    this.drawing ??= this.draw(control, pane).finally(() => {
      this.drawing = this.held = undefined;
    });
    return this.drawing;
  }

  /**
   * tmux may send a pane's later output before its reply to a capture, though never earlier output after it. So a capture
   * has a known place in the output only if none came while it was made, or if the output was paused until it.
   */
  private async draw(control: Control, pane: string): Promise<Output> {
    for (let tries = 0; tries < QUIET_TRIES; tries++) {
      const { version } = this.changes;
      const replies = await control.ask(...captures(pane));
      if (version !== this.changes.version) continue;
      const drawing = redraw(replies, turningOn(this.modes));
      this.run ??= new Run(new Filter(drawing.pending || partialCharacter(this.tail)));
      return resetOf(drawing, this.run);
    }
    await control.ask(["refresh-client", "-A", `${pane}:pause`]);
    const { modes } = this;
    const held: string[] = [];
    this.held = held;
    const replies = await control.ask(...captures(pane), ["refresh-client", "-A", `${pane}:continue`]);
    const drawing = redraw(replies.slice(0, -1), turningOn(modes));
    this.break();
    this.run = new Run(new Filter(drawing.pending));
    const reset = resetOf(drawing, this.run);
    this.held = undefined;
    for (const escaped of held) this.run.add(escaped);
    this.shared = reset;
    setTimeout(() => {
      if (this.shared === reset) this.shared = undefined;
    }, SHARED_MS).unref();
    return reset;
  }
}

function resetOf({ bytes, columns, rows }: Drawing, run: Run): Output {
  const base64 = Buffer.from(bytes, "latin1").toString("base64");
  return { base64, next: `${run.id}.${run.end}`, reset: { columns, rows } };
}
