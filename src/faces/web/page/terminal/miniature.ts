// A light drawing of a terminal for a tile: xterm.js only parses, and the rows that fit become plain spans. Loaded on use.
import { Terminal as Emulator, type IBufferCell, type IBufferLine } from "@xterm/xterm";
import { turn } from "../parts/turns.ts";
import { dark } from "../shell/theme.ts";
import { css, numbered, type Palette, paletteOf, readable } from "./colours.ts";
import { follow } from "./output.ts";
import { widenEmoji } from "./widths.ts";

const [SMALLEST_FONT, LARGEST_FONT] = [10, 13];
/** In ems. The width is that of the usual fonts, and only decides how much is left out. */
const [CELL_WIDTH, LINE_HEIGHT] = [0.6, 1.25];

type Span = [text: string, style: string];

const styles = new Map<string, string>();
const MOST_STYLES = 4096;

function styleOf(cell: IBufferCell, palette: Palette): string {
  const own = (value: number, rgb: boolean, usual: number): number =>
    value < 0 ? usual : rgb ? value : numbered(palette, value);
  const ink = own(cell.getFgColor(), cell.isFgRGB(), palette.foreground);
  const paper = own(cell.getBgColor(), cell.isBgRGB(), palette.background);
  const [front, back] = cell.isInverse() ? [paper, ink] : [ink, paper];
  const key = `${front} ${back} ${cell.isBold()} ${palette.background}`;
  let style = styles.get(key);
  if (!style) {
    style = `color:${css(readable(front, back))}`;
    if (back !== palette.background) style += `;background:${css(back)}`;
    if (cell.isBold()) style += ";font-weight:600";
    if (styles.size >= MOST_STYLES) styles.clear();
    styles.set(key, style);
  }
  return style;
}

function spansOf(line: IBufferLine, columns: number, cell: IBufferCell, palette: Palette): Span[] {
  const spans: Span[] = [];
  let span: Span = ["", ""];
  let [ink, paper, flags] = [Number.NaN, 0, 0];
  for (let column = 0; column < columns && line.getCell(column, cell); column++) {
    if (cell.getWidth() === 0) continue;
    const [front, back] = [cell.getFgColor() + cell.getFgColorMode(), cell.getBgColor() + cell.getBgColorMode()];
    const now = cell.isBold() | cell.isInverse();
    if (front !== ink || back !== paper || now !== flags) {
      [ink, paper, flags] = [front, back, now];
      span = ["", styleOf(cell, palette)];
      spans.push(span);
    }
    span[0] += (!cell.isInvisible() && cell.getChars()) || " ";
  }
  if (!span[1].includes("background")) span[0] = span[0].trimEnd();
  return spans.filter(([text]) => text);
}

function rowOf(spans: Span[]): HTMLElement {
  const row = document.createElement("div");
  for (const [text, style] of spans) {
    const span = row.appendChild(document.createElement("span"));
    span.textContent = text;
    span.style.cssText = style;
  }
  return row;
}

/** Shows the end of a terminal's screen in the box until `stop`. Resolves when the program has ended. */
export function miniature(terminal: string, box: HTMLElement, stop: AbortSignal): Promise<void> {
  const emulator = new Emulator({ scrollback: 0, allowProposedApi: true });
  widenEmoji(emulator.unicode);
  const cell = emulator.buffer.active.getNullCell();
  let room = { width: 0, height: 0 };
  let drawn: { key: string; row: HTMLElement }[] = [];

  const draw = (): void => {
    const buffer = emulator.buffer.active;
    const palette = paletteOf(dark.peek());
    let end = emulator.rows;
    while (
      end > 0 &&
      !buffer
        .getLine(end - 1)
        ?.translateToString(true)
        .trim()
    )
      end--;
    if (end === 0 && drawn.length === 0) return;
    const font = Math.max(SMALLEST_FONT, Math.min(LARGEST_FONT, Math.floor(room.width / emulator.cols / CELL_WIDTH)));
    const height = Math.round(font * LINE_HEIGHT);
    const columns = Math.ceil(room.width / font / CELL_WIDTH) + 1;
    // A row that has only moved keeps its element, and so is not styled and shaped again.
    const spare = drawn;
    drawn = [];
    for (let at = Math.max(0, end - Math.floor(room.height / height)); at < end; at++) {
      const spans = spansOf(buffer.getLine(at) as IBufferLine, columns, cell, palette);
      const key = spans.join();
      const found = spare.findIndex((old) => old.key === key);
      drawn.push((found >= 0 && spare.splice(found, 1)[0]) || { key, row: rowOf(spans) });
    }
    for (const { row } of spare) row.remove();
    drawn.forEach(({ row }, at) => void (box.children[at] === row || box.insertBefore(row, box.children[at] ?? null)));
    box.style.fontSize = `${font}px`;
    box.style.lineHeight = `${height}px`;
  };

  const sizes = new ResizeObserver(([entry]) => {
    room = entry?.contentRect ?? room;
    draw();
  });
  sizes.observe(box);
  const unthemed = dark.subscribe(draw);
  stop.addEventListener("abort", () => {
    sizes.disconnect();
    unthemed();
    emulator.dispose();
  });
  const shown = async (): Promise<void> => {
    if (drawn.length === 0) box.replaceChildren();
    await turn(() => stop.aborted || draw());
  };
  return follow(terminal, emulator, shown, stop);
}
