import { cleanText, oneLine, printable } from "../../../protocol/text.ts";
import { RESET, type Style, style, theme, unstyled } from "./style.ts";

/** The unit of layout: something small that can be drawn as rows at any width. */
export interface Part {
  /** What it was made from. Two parts with the same source show the same thing. */
  source: string;
  rows(width: number): string[];
}

/** A part that is drawn when it is first seen, and again only at another width or under another theme. */
export function part(draw: (width: number) => string[], source = ""): Part {
  let drawn: { width: number; theme: object; rows: string[] } | undefined;
  return {
    source,
    rows(width) {
      if (drawn?.width !== width || drawn.theme !== theme()) drawn = { width, theme: theme(), rows: draw(width) };
      return drawn.rows;
    },
  };
}

export const GAP: Part = part(() => [""]);

/** The way in for all text that the UI did not write itself. */
export function safe(text: string): string {
  return printable(text).replaceAll("\t", "    ");
}

/** A name or title as one line. */
export function safeLine(text: string): string {
  return oneLine(safe(text.slice(0, 2000)), 500);
}

/** What a program printed, without its colours and cursor movements. */
export function safeOutput(text: string): string {
  return safe(cleanText(text));
}

/** One row, cut with an ellipsis where it is too wide. */
export function fit(row: string, width: number): string {
  return Bun.stringWidth(row) <= width ? row : `${head(row, width - 1)}${width > 0 ? "…" : ""}`;
}

/** The first columns of a row, without a wide character that only half fits. */
export function head(row: string, width: number): string {
  const cut = Bun.sliceAnsi(row, 0, Math.max(0, width));
  return Bun.stringWidth(cut) > width ? Bun.sliceAnsi(row, 0, Math.max(0, width - 1)) : cut;
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: a style is an escape sequence
const STYLE_CODE = /\x1b\[(\d+)[\d;]*m/g;
const ENDED_BY: Record<string, string> = { 1: "22", 2: "22", 3: "23", 4: "24", 7: "27", 9: "29", 38: "39" };

/** Rows that each stand alone: Bun's wrapping carries only the innermost style over a break. */
function restyled(text: string): string[] {
  const rows = text.split("\n");
  if (rows.length === 1 || !text.includes("\x1b")) return rows;
  const open = new Map<string, string>();
  return rows.map((row) => {
    const before = [...open.values()].join("");
    for (const [sequence, code = ""] of row.matchAll(STYLE_CODE)) {
      const end = ENDED_BY[code];
      if (end) open.set(end, sequence);
      else if (code === "0") open.clear();
      else open.delete(code);
    }
    return before + row + (open.size ? RESET : "");
  });
}

/** Prose, broken between words. */
export function wrap(text: string, width: number): string[] {
  return restyled(Bun.wrapAnsi(text, Math.max(2, width), { hard: true }));
}

/** Text that is laid out already: each line keeps its indent. */
export function wrapLines(text: string, width: number): string[] {
  return text.split("\n").flatMap((line) => {
    const indent = Math.min(line.length - line.trimStart().length, width >> 1);
    return hang(" ".repeat(indent), wrap(line, width - indent));
  });
}

/** Code, broken at the edge with every space kept. */
export function fold(text: string, width: number, paint: Style = unstyled): string[] {
  return restyled(Bun.wrapAnsi(text, Math.max(2, width), { hard: true, wordWrap: false, trim: false })).map(paint);
}

/** Puts a marker before the first row and aligns the others under its text. */
export function hang(marker: string, rows: string[], rest = " ".repeat(Bun.stringWidth(marker))): string[] {
  return rows.map((row, index) => (index === 0 ? marker : rest) + row);
}

/** With empty rows added, up to the height. */
export function filled(rows: string[], height: number): string[] {
  while (rows.length < height) rows.push("");
  return rows;
}

/** Where a window on `length` rows starts, so that it has the one at `index` near its middle. */
export function firstAround(index: number, length: number, height: number): number {
  return Math.max(0, Math.min(index - (height >> 1), length - height));
}

export function pad(text: string, width: number, align = "left"): string {
  const room = Math.max(0, width - Bun.stringWidth(text));
  const before = align === "right" ? room : align === "center" ? room >> 1 : 0;
  return " ".repeat(before) + text + " ".repeat(room - before);
}

/** A line across the screen, with an optional title in it. */
export function rule(width: number, title = "", paint: Style = style.faint): string {
  const start = title ? `${paint("─")} ${fit(title, width - 4)} ` : "";
  return start + paint("─".repeat(Math.max(0, width - Bun.stringWidth(start))));
}

/** As many of the facts as fit in one row; the last ones go first. */
export function facts(all: (string | false | undefined)[], width: number): string {
  const kept = all.filter(Boolean);
  const row = (): string => kept.join(style.faint(" · "));
  while (kept.length > 1 && Bun.stringWidth(row()) > width) kept.pop();
  return fit(row(), width);
}

/** Names beside their wrapped descriptions, or above them where there is no room. */
export function columns(pairs: [name: string, text: string][]): Part[] {
  const widest = Math.max(...pairs.map(([name]) => Bun.stringWidth(name)));
  return pairs.map(([name, text]) =>
    part((width) => {
      const left = Math.min(widest + 2, 26, Math.floor(width * 0.4));
      const fits = Bun.stringWidth(name) < left;
      const rows = hang(pad(fits ? style.accent(name) : "", left), wrap(text, width - left));
      return fits ? rows : [style.accent(fit(name, width)), ...rows];
    }),
  );
}

/** The lines of a text, with very long ones in pieces so that none is costly to lay out. */
export function splitLines(text: string): string[] {
  return text.match(/[^\n]{1,4000}|(?<=^|\n)(?=\n)/gu) ?? [];
}

/** The row with some of its columns in another style. */
export function restyle(row: string, from: number, to: number, paint: Style): string {
  const middle = Bun.stripANSI(Bun.sliceAnsi(row, from, to));
  return middle ? Bun.sliceAnsi(row, 0, from) + RESET + paint(middle) + Bun.sliceAnsi(row, to) : row;
}
