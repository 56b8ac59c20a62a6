import { diffLines } from "../../../protocol/diff.ts";
import { fold, GAP, hang, type Part, part, safe } from "./rows.ts";
import { type Style, style, unstyled } from "./style.ts";

const PAINT: Record<string, Style> = { "+": style.good, "-": style.bad };

function row(gutter: string, text: string, paint: Style): Part {
  return part((width) => hang(gutter, fold(text, width - Bun.stringWidth(gutter), paint)));
}

/** A unified diff with line numbers, one part a line. Long lines are folded, never cut. */
export function diffParts(diff: string, titled = false): Part[] {
  let files = 0;
  return diffLines(safe(diff), titled).flatMap((line) => {
    if (line.kind === "gap") return row("", "⋮".padStart(line.digits), style.faint);
    if (line.kind === "file") return [...(files++ ? [GAP] : []), row("", line.text, style.strong)];
    if (line.kind !== "line") return row("", line.text, style.faint);
    const paint = PAINT[line.sign] ?? unstyled;
    return row(`${style.faint(String(line.number).padStart(line.digits))} ${paint(line.sign)} `, line.text, paint);
  });
}
