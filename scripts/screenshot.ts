// Makes docs/screenshot.png from the cells of the real program as it runs the demo. Needs rsvg-convert.
import type { IBufferCell, Terminal } from "@xterm/headless";
import { project } from "../test/support/program.ts";
import { IDLE, READY, terminal } from "../test/support/terminal.ts";

const CELL = { width: 9, height: 20 };
const MARGIN = 20;
const FONT = 'font-family="JetBrains Mono, DejaVu Sans Mono, Noto Sans Mono CJK JP, monospace" font-size="15"';
const BASIC = ["#000", "#cd3131", "#0a9b5c", "#b5a000", "#2472c8", "#bc3fbc", "#1191ad", "#ccc"];
const [PAPER, INK] = ["#17181c", "#dcdde1"];

/** One of xterm's first 232 colours. */
function colourOf(index: number): string {
  if (index < 16) return BASIC[index % 8] ?? "";
  const level = (step: number): number => [0, 95, 135, 175, 215, 255][Math.floor((index - 16) / step) % 6] ?? 0;
  return `rgb(${level(36)},${level(6)},${level(1)})`;
}

function drawCell(cell: IBufferCell, x: number, y: number): string {
  const colour = cell.isFgPalette() ? colourOf(cell.getFgColor()) : INK;
  const box = `<rect x="${x}" y="${y}" width="${CELL.width * cell.getWidth()}" height="${CELL.height}" fill="${colour}"/>`;
  const look = [
    `fill="${cell.isInverse() ? PAPER : colour}"`,
    cell.isBold() && 'font-weight="bold"',
    cell.isItalic() && 'font-style="italic"',
    cell.isDim() && 'fill-opacity="0.55"',
  ].filter(Boolean);
  const text =
    cell.getChars().trim() &&
    `<text x="${x}" y="${y + 14}" ${look.join(" ")}>${Bun.escapeHTML(cell.getChars())}</text>`;
  return (cell.isInverse() ? box : "") + text;
}

/** Saves the terminal's screen as a PNG. */
async function photograph({ buffer, cols, rows }: Terminal, file: string): Promise<void> {
  let cells = "";
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < cols; column++) {
      const cell = buffer.active.getLine(buffer.active.baseY + row)?.getCell(column);
      if (cell) cells += drawCell(cell, MARGIN + column * CELL.width, MARGIN + row * CELL.height);
    }
  }
  const size = `width="${cols * CELL.width + 2 * MARGIN}" height="${rows * CELL.height + 2 * MARGIN}"`;
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" ${size} ${FONT}><rect ${size} rx="10" fill="${PAPER}"/>${cells}</svg>`;
  await Bun.$`rsvg-convert --zoom 2 --output ${file} < ${new Blob([svg])}`;
}

if (import.meta.main) {
  const place = project();
  const env = { TMPDIR: place.env.HOME ?? "" };
  await using ui = terminal(place, ["--demo"], { columns: 100, rows: 46, env, background: "1717/1818/1c1c" });
  for (const tool of ["bash", "edit", "bash"]) {
    await ui.sees(new RegExp(`Allow ${tool}\\?.*${READY}`, "s"));
    ui.press("y");
  }
  await ui.sees(IDLE);
  await photograph(ui.emulator, "docs/screenshot.png");
}
