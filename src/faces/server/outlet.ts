import type { Event } from "../../protocol/events.ts";
import { type Position, positionAfter } from "../../protocol/following.ts";
import type { Limits } from "./limits.ts";

/**
 * Gives events to the listener from a position on, and resolves with the way to stop once it is up to date.
 * With undefined it has given only a part, and is to be asked again.
 */
export type Source = (listener: (event: Event) => void, from: Position) => Promise<(() => void) | undefined>;

const READY = "event: ready\ndata: {}\n\n";
const HEARTBEAT = ":\n\n";

/** An event goes to all its readers in a row, so it is written out once. */
let newest: { event: Event; frame: string } | undefined;

function frameOf(event: Event): string {
  if (newest?.event !== event) {
    const position = positionAfter(event);
    const id = position ? `id: ${position.after}:${position.entry ?? ""}\n` : "";
    newest = { event, frame: `${id}data: ${JSON.stringify(event)}\n\n` };
  }
  return newest.frame;
}

/**
 * One reader's server-sent events. Once too much waits for it, it is given nothing more. When it has taken that,
 * a thread's stream goes on from the store, and any other ends.
 */
export class Outlet {
  private backlog = "";
  /** Of the frames in the backlog. One large entry does not make a reader slow. */
  private longest = 0;
  private paused = false;
  private closed = false;
  private ready = false;
  private lastTaken = performance.now();
  private stop?: () => void;
  private wake?: () => void;
  private cut?: () => void;

  constructor(
    private readonly source: Source,
    /** Undefined for a stream that cannot be resumed. */
    private position: Position | undefined,
    private readonly limits: Limits,
    private readonly onClose: () => void,
  ) {}

  async open(): Promise<void> {
    this.paused = false;
    const stop = await this.source((event) => this.take(event), this.position ?? {});
    this.stop = stop;
    this.paused ||= !stop;
    if (this.closed || this.paused) return stop?.();
    if (!this.ready) this.write(READY);
    this.ready = true;
  }

  private take(event: Event): void {
    if (this.paused || this.closed) return;
    if (this.backlog.length - this.longest > this.limits.backlogBytes) {
      this.paused = true;
      this.stop?.();
      return;
    }
    this.position &&= positionAfter(event) ?? this.position;
    this.write(frameOf(event));
  }

  private write(frame: string): void {
    if (!this.backlog) this.lastTaken = performance.now();
    this.longest = Math.max(this.backlog ? this.longest : 0, frame.length);
    this.backlog += frame;
    this.wake?.();
  }

  beat(): void {
    if (!this.backlog) this.write(HEARTBEAT);
    else if (performance.now() - this.lastTaken > this.limits.stallMs) this.close();
  }

  close(): void {
    if (this.closed) return;
    this.closed = true;
    this.backlog = "";
    this.stop?.();
    this.wake?.();
    this.cut?.();
    this.onClose();
  }

  private async next(): Promise<string | undefined> {
    while (!this.backlog && !this.closed) {
      if (!this.paused) await new Promise<void>((wake) => (this.wake = wake));
      else if (this.position) await this.open().catch(() => this.close());
      else this.close();
    }
    const text = this.backlog;
    this.backlog = "";
    return text || undefined;
  }

  body(): ReadableStream {
    return new ReadableStream(
      {
        start: (stream) => {
          this.cut = () => stream.close();
          if (this.closed) stream.close();
        },
        pull: async (stream) => {
          const text = await this.next();
          if (text && !this.closed) stream.enqueue(text);
        },
        cancel: () => {
          this.cut = undefined;
          this.close();
        },
      },
      { highWaterMark: 0 },
    );
  }
}
