import { depthOf, doubtText, isPrinted, isShown, outcomeText, resolutionText } from "../../../client/items.ts";
import type { ResultStatus } from "../../../protocol/entries.ts";
import { count } from "../../../protocol/text.ts";
import type { Card, Item } from "../../../protocol/view.ts";
import { keyLabel } from "../terminal/keys.ts";
import { diffParts } from "../text/diff.ts";
import { fit, hang, safeLine, safeOutput, wrap } from "../text/rows.ts";
import { type Style, style, unstyled } from "../text/style.ts";

const DIFF_LINES = 16;
const OUTPUT_LINES = 5;
/** The user ran the command in order to see its output. */
const OWN_OUTPUT_LINES = 30;

const OUTCOMES: Record<ResultStatus, { mark: string; paint: Style }> = {
  ok: { mark: "✓", paint: style.good },
  error: { mark: "✗", paint: style.bad },
  refused: { mark: "✗", paint: style.warning },
  cancelled: { mark: "✗", paint: style.faint },
  unknown: { mark: "?", paint: style.warning },
};

/** The tool's name in bold, then what it works on. */
export function callTitle({ tool, title, byUser }: Card["call"]): string {
  return `${style.strong(byUser && tool === "bash" ? "!" : safeLine(tool))} ${safeLine(title)}`.trimEnd();
}

function header({ call, result }: Card, width: number): string {
  if (!result) return fit(`${style.accent("○")} ${callTitle(call)}`, width);
  const { mark, paint } = OUTCOMES[result.status];
  const suffix = fit(
    ` · ${safeLine(outcomeText(result))}`,
    Math.max(width >> 1, width - Bun.stringWidth(callTitle(call)) - 2),
  );
  return fit(`${paint(mark)} ${callTitle(call)}`, width - Bun.stringWidth(suffix)) + style.faint(suffix);
}

function more(hidden: number): string[] {
  return hidden > 0 ? [style.faint(`… ${count(hidden, "more line")} (${keyLabel("output")})`)] : [];
}

function tail(output: string, width: number, byUser?: boolean, whole = true): string[] {
  const most = byUser ? OWN_OUTPUT_LINES : OUTPUT_LINES;
  const lines = safeOutput(output).trimEnd().split("\n");
  if (!lines.at(-1)) return [];
  const rows = lines.slice(-most).map((line) => (byUser ? unstyled : style.faint)(fit(line, width)));
  return whole ? [...more(lines.length - most), ...rows] : [style.faint(`… (${keyLabel("output")})`), ...rows];
}

function body({ call, output, result, resolution }: Card, width: number): string[] {
  if (!result && call.tool === "task")
    return [...tail(output, width).slice(-OUTPUT_LINES), style.faint(fit("/tasks opens it", width))];
  if (!result) return tail(output, width, call.byUser).slice(call.byUser ? -OWN_OUTPUT_LINES : -OUTPUT_LINES);
  if (resolution) return wrap(style.faint(safeLine(resolutionText(resolution))), width);
  if (result.status === "unknown")
    return wrap(style.warning(`${safeLine(doubtText(result))} Check, then /resolve.`), width);
  if (result.data?.diff) {
    const lines = diffParts(result.data.diff, true);
    const rows = lines.slice(0, DIFF_LINES).flatMap((line) => line.rows(width).slice(0, 3));
    return [...rows, ...more(lines.length - DIFF_LINES)];
  }
  if (isPrinted(result)) return tail(result.text, width, call.byUser, !result.artifact);
  const text = result.status === "refused" ? (result.data?.refusal ?? "") : result.text;
  if (result.status === "ok" || !text) return [];
  const rows = wrap(safeOutput(text).trim(), width);
  return [...rows.slice(0, OUTPUT_LINES).map(style.faint), ...more(rows.length - OUTPUT_LINES)];
}

/** Whether the last thing drawn above is a card. A reply of nothing but calls draws nothing. */
export function followsCard(items: Item[], index: number): boolean {
  for (let at = index - 1; at >= 0; at--) {
    const item = items[at];
    if (isShown(items, at)) return true;
    const blank = item?.kind === "assistant" && !item.data.text.trim() && !item.data.reasoning?.trim();
    if (item?.kind !== "card" && !blank) break;
  }
  return false;
}

export function drawCard(card: Card, items: Item[], index: number, width: number): string[] {
  const margin = " ".repeat(2 * Math.min(depthOf(card, items, index), 4));
  const room = width - margin.length;
  const details = body(card, room - 4).map((row) => fit(`  ${style.faint("│")} ${row}`, room));
  return hang(margin, [header(card, room), ...details]);
}
