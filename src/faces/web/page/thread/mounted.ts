import { createRef } from "preact";
import type { Live } from "./live.ts";

const FIRST_ROWS = 16;
const STEP_ROWS = 6;
/** Rows are mounted up to this many screens away, and dropped at twice that. */
const REACH_SCREENS = 1.25;
/** As when a hidden tab has drawn nothing for long. */
const MOST_NEW_ROWS = 60;
/** The page before is asked for while this many items are still to be scrolled through. */
const AHEAD_ITEMS = 150;
const NEAR_PIXELS = 8;

/**
 * Which items of a transcript have a row in the page: those on and around the screen, wherever that is.
 * Rows are never measured ahead, so the scroll bar spans only these.
 */
export class Mounted {
  /** The end of the thread stays in sight as it grows. */
  pinned = true;
  /** The element that scrolls, and the one in it that holds the rows. */
  readonly boxRef = createRef<HTMLElement>();
  readonly listRef = createRef<HTMLDivElement>();
  /** As in `Live.added`. With no `end`, the rows go on to the newest item. */
  private start: number | undefined;
  private end: number | undefined;
  private branch = 0;
  private drawn = { start: 0, count: 0 };
  private anchor: { row: Element; top: number } | undefined;
  private sought: number | undefined;
  private scrolled = 0;

  constructor(
    private readonly live: Live,
    private readonly redraw: () => void,
    private readonly wantEarlier: () => void,
  ) {}

  get box(): HTMLElement | null {
    return this.boxRef.current;
  }

  /** The indices of the items to draw. Called just before the rows change. */
  range(): [from: number, to: number] {
    const { view, added } = this.live;
    const count = view.items.length - added;
    if (view.branch !== this.branch || (this.pinned && count - this.drawn.count > MOST_NEW_ROWS)) this.reset();
    if (this.end === undefined && !this.pinned && count - this.drawn.count > MOST_NEW_ROWS) this.end = this.drawn.count;
    this.branch = view.branch;
    this.start ??= Math.max(-added, count - FIRST_ROWS);
    const row = this.start !== this.drawn.start && !this.pinned && this.rows()[this.rowAt(this.box?.scrollTop ?? 0)];
    this.anchor = row ? { row, top: row.getBoundingClientRect().top } : undefined;
    this.drawn = { start: this.start, count };
    return [this.start + added, (this.end ?? count) + added];
  }

  /** Called once they have. Not every browser holds the position by itself, and none does at the very top. */
  settle(): void {
    const { box, anchor, sought } = this;
    if (!box) return;
    [this.anchor, this.sought] = [undefined, undefined];
    const moved = anchor?.row.isConnected ? anchor.row.getBoundingClientRect().top - anchor.top : 0;
    if (sought !== undefined)
      box.scrollTop = (this.rows()[sought - this.drawn.start]?.offsetTop ?? 0) - box.clientHeight / 3;
    else if (this.pinned) box.scrollTop = box.scrollHeight;
    else if (Math.abs(moved) >= 1) box.scrollTop += moved;
    this.scrolled = box.scrollTop;
    this.fit();
  }

  /** Only the user's own way up lets go of the end: content that grows under it does not. */
  onScroll(): void {
    const { box, pinned } = this;
    if (!box) return;
    if (this.end === undefined && this.below() <= NEAR_PIXELS) this.pinned = true;
    else if (box.scrollTop < this.scrolled) this.pinned = false;
    this.scrolled = box.scrollTop;
    if (pinned !== this.pinned) this.redraw();
    this.fit();
  }

  /** What the user unfolds stays where it is. */
  hold(): void {
    this.pinned = false;
    requestAnimationFrame(() => {
      this.onScroll();
      this.redraw();
    });
  }

  goTo(index: number | "end"): void {
    const { view, added } = this.live;
    if (index === "end") this.reset();
    else {
      this.pinned = false;
      this.sought = index - added;
      this.start = Math.max(0, index - STEP_ROWS) - added;
      this.end = index + FIRST_ROWS < view.items.length ? this.sought + FIRST_ROWS : undefined;
    }
    this.redraw();
  }

  private reset(): void {
    [this.start, this.end, this.pinned] = [undefined, undefined, true];
  }

  private rows(): HTMLElement[] {
    return [...(this.listRef.current?.children ?? [])] as HTMLElement[];
  }

  /** The place of the first row that reaches below that height. */
  private rowAt(height: number): number {
    const rows = this.rows();
    const at = rows.findIndex((row) => row.offsetTop + row.offsetHeight > height);
    return at < 0 ? rows.length - 1 : at;
  }

  private below(): number {
    return this.box ? this.box.scrollHeight - this.box.scrollTop - this.box.clientHeight : 0;
  }

  private fit(): void {
    const { box, start, end, live } = this;
    // What is asked for is not drawn yet, or nothing can be seen.
    if (!box?.clientHeight || start !== this.drawn.start || this.sought !== undefined) return;
    const { scrollTop, clientHeight } = box;
    const reach = clientHeight * REACH_SCREENS;
    const [spare, needed] = [this.rowAt(scrollTop - 2 * reach), this.rowAt(scrollTop + clientHeight + 2 * reach) + 1];
    if (scrollTop < reach) this.start = Math.max(-live.added, start - STEP_ROWS);
    else if (spare >= STEP_ROWS) this.start = start + spare;
    if (end !== undefined && this.below() < reach)
      this.end = end + STEP_ROWS < this.drawn.count ? end + STEP_ROWS : undefined;
    else if (start + needed + STEP_ROWS <= (end ?? this.drawn.count)) this.end = start + needed;
    if (!live.whole && start + live.added < (this.pinned ? 1 : AHEAD_ITEMS)) this.wantEarlier();
    if (start !== this.start || end !== this.end) this.redraw();
  }
}
