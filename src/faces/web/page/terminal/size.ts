import { FitAddon } from "@xterm/addon-fit";
import type { Terminal as Emulator } from "@xterm/xterm";
import { host } from "../shell/link.ts";

const SMALLEST_FONT = 7;
/** Each new size redraws the terminal for all who read it, so a window that is being dragged waits. */
const REST_MS = 120;

const bounded = (cells: number): number => Math.max(2, Math.min(1000, cells));

/**
 * A terminal has one size and any number of views. A view sets it only in answer to its own user, never to a size that
 * another has set, so two cannot fight. Any other view shrinks its font to show the whole.
 */
export class Size {
  private readonly fit = new FitAddon();
  /** What this view has room for. */
  private room = "";
  private wanted = { columns: 0, rows: 0 };
  private asking = false;
  private timer?: ReturnType<typeof setTimeout>;

  constructor(
    private readonly terminal: string,
    private readonly emulator: Emulator,
    box: HTMLElement,
    private readonly view: { font(): number; mayResize(): boolean },
    stop: AbortSignal,
  ) {
    emulator.loadAddon(this.fit);
    emulator.onResize(() => this.measure());
    const changed = (): void => {
      const ours = this.fits || this.asking || this.timer !== undefined;
      this.measure();
      if (ours) this.claimSoon();
    };
    const boxes = new ResizeObserver(changed);
    boxes.observe(box);
    for (const event of ["focus", "resize"]) addEventListener(event, () => this.claimSoon(), { signal: stop });
    stop.addEventListener("abort", () => {
      boxes.disconnect();
      clearTimeout(this.timer);
    });
  }

  private get fits(): boolean {
    return this.room === `${this.emulator.cols} ${this.emulator.rows}`;
  }

  measure(): void {
    const { emulator } = this;
    const font = this.view.font();
    emulator.options.fontSize = font;
    const room = this.fit.proposeDimensions();
    if (!room?.rows || !emulator.element?.clientWidth) return;
    this.wanted = { columns: bounded(room.cols), rows: bounded(room.rows) };
    this.room = `${this.wanted.columns} ${this.wanted.rows}`;
    if (this.asking || this.timer !== undefined) return;
    const scale = Math.min(1, room.cols / emulator.cols, room.rows / emulator.rows);
    emulator.options.fontSize = Math.max(SMALLEST_FONT, Math.floor(font * scale * 2) / 2);
  }

  claimSoon(): void {
    if (!this.view.mayResize() || !document.hasFocus()) return;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      this.timer = undefined;
      this.measure();
      void this.claim();
    }, REST_MS);
    this.measure();
  }

  async claim(): Promise<void> {
    if (this.fits || this.asking || !this.room || !this.view.mayResize() || !document.hasFocus()) return;
    this.asking = true;
    this.emulator.options.fontSize = this.view.font();
    await host.call("terminal.resize", { terminal: this.terminal, ...this.wanted }).catch(() => {});
    this.asking = false;
  }
}
