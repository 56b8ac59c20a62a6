import { FitAddon } from "@xterm/addon-fit";
import type { Terminal as Emulator } from "@xterm/xterm";
import { host } from "../shell/link.ts";

const SMALLEST_FONT = 7;
/** Each new size redraws the terminal for all who read it, so a window that is being dragged waits. */
const REST_MS = 120;

const bounded = (cells: number): number => Math.max(2, Math.min(1000, cells));

type Cells = { columns: number; rows: number };

const same = (a: Cells, b?: Cells): boolean => a.columns === b?.columns && a.rows === b.rows;

/**
 * A terminal has one size and any number of views. A view sets it only in answer to its own user, never to a size that
 * another has set, so two cannot fight. Any other view shrinks its font to show the whole.
 */
export class Size {
  private readonly fit = new FitAddon();
  /** What this view has room for. */
  private room?: Cells;
  /** Until a new size comes with the output. */
  private asked?: Cells;
  private timer?: ReturnType<typeof setTimeout>;

  constructor(
    private readonly terminal: string,
    private readonly emulator: Emulator,
    box: HTMLElement,
    private readonly view: { font(): number; mayResize(): boolean },
    stop: AbortSignal,
  ) {
    emulator.loadAddon(this.fit);
    emulator.onResize(() => {
      this.asked = undefined;
      this.measure();
    });
    // The box also changes when a question is shown, and then in every view at once.
    const boxes = new ResizeObserver(() => (this.isOurs || this.timer ? this.claimSoon() : this.measure()));
    boxes.observe(box);
    for (const event of ["focus", "resize"]) addEventListener(event, () => this.claimSoon(), { signal: stop });
    stop.addEventListener("abort", () => {
      boxes.disconnect();
      clearTimeout(this.timer);
    });
  }

  private get isOurs(): boolean {
    return same(this.asked ?? { columns: this.emulator.cols, rows: this.emulator.rows }, this.room);
  }

  private get mayClaim(): boolean {
    return this.view.mayResize() && document.hasFocus();
  }

  private measure(): void {
    const { emulator } = this;
    const font = this.view.font();
    emulator.options.fontSize = font;
    const room = this.fit.proposeDimensions();
    if (!room?.rows) return;
    this.room = { columns: bounded(room.cols), rows: bounded(room.rows) };
    if (this.asked || this.timer) return;
    const scale = Math.min(1, room.cols / emulator.cols, room.rows / emulator.rows);
    emulator.options.fontSize = Math.max(SMALLEST_FONT, Math.floor(font * scale * 2) / 2);
  }

  claimSoon(): void {
    const rested = (): void => {
      this.timer = undefined;
      this.claim();
      this.measure();
    };
    clearTimeout(this.timer);
    this.timer = this.mayClaim ? setTimeout(rested, REST_MS) : undefined;
    this.measure();
  }

  claim(): void {
    if (!this.room || this.isOurs || !this.mayClaim) return;
    this.asked = this.room;
    host.call("terminal.resize", { terminal: this.terminal, ...this.room }).catch(() => {
      this.asked = undefined;
    });
  }
}
