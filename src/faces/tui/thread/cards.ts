import type { ResultStatus } from "../../../protocol/entries.ts";
import { count } from "../../../protocol/text.ts";
import type { Card, Item } from "../../../protocol/view.ts";
import { keyLabel } from "../terminal/keys.ts";
import { diffParts } from "../text/diff.ts";
import { duration } from "../text/format.ts";
import { fit, hang, safeLine, safeOutput, wrap } from "../text/rows.ts";
import { type Style, style, unstyled } from "../text/style.ts";

const DIFF_LINES = 16;
const OUTPUT_LINES = 5;
/** The user ran the command in order to see its output. */
const OWN_OUTPUT_LINES = 30;
const RESOLUTIONS = { done: "you found that it took effect", "not-done": "you found that it did not take effect" };

const OUTCOMES: Record<ResultStatus, { mark: string; paint: Style; word?: string }> = {
  ok: { mark: "✓", paint: style.good },
  error: { mark: "✗", paint: style.bad },
  refused: { mark: "✗", paint: style.warning, word: "refused" },
  cancelled: { mark: "✗", paint: style.faint, word: "cancelled" },
  unknown: { mark: "?", paint: style.warning, word: "outcome unknown" },
};

/** The tool's name in bold, then what it works on. */
export function callTitle({ tool, title, byUser }: Card["call"]): string {
  return `${style.strong(byUser && tool === "bash" ? "!" : safeLine(tool))} ${safeLine(title)}`.trimEnd();
}

function header({ call, result }: Card, width: number): string {
  if (!result) return fit(`${style.accent("○")} ${callTitle(call)}`, width);
  const { mark, paint, word } = OUTCOMES[result.status];
  const { summary, exitCode } = result.data ?? {};
  const outcome = word ?? (summary ? safeLine(summary) : exitCode ? `exit ${exitCode}` : "");
  const notes = [outcome, !word && duration(result.ms)].filter(Boolean).join(" · ");
  const suffix = fit(` · ${notes}`, Math.max(width >> 1, width - Bun.stringWidth(callTitle(call)) - 2));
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
  if (resolution) {
    const note = resolution.note ? `: ${safeLine(resolution.note)}` : "";
    return wrap(style.faint(`Resolved: ${RESOLUTIONS[resolution.outcome]}${note}`), width);
  }
  if (result.status === "unknown")
    return wrap(
      style.warning(`${safeLine(result.data?.summary ?? "Hearth ended")} while this ran. Check, then /resolve.`),
      width,
    );
  if (result.data?.diff) {
    const lines = diffParts(result.data.diff, true);
    const rows = lines.slice(0, DIFF_LINES).flatMap((line) => line.rows(width).slice(0, 3));
    return [...rows, ...more(lines.length - DIFF_LINES)];
  }
  if (result.data?.exitCode !== undefined || result.data?.timedOut)
    return tail(result.text, width, call.byUser, !result.artifact);
  const text = result.status === "refused" ? (result.data?.refusal ?? "") : result.text;
  if (result.status === "ok" || !text) return [];
  const rows = wrap(safeOutput(text).trim(), width);
  return [...rows.slice(0, OUTPUT_LINES).map(style.faint), ...more(rows.length - OUTPUT_LINES)];
}

/** How many calls the card at `index` is nested in. */
function depthOf(card: Card, items: Item[], index: number): number {
  let depth = 0;
  for (let { parent } = card.call, at = index - 1; parent && at >= 0; at--) {
    const item = items[at];
    if (item?.kind !== "card" || item.call.id !== parent) continue;
    if (item.call.tool !== "use") depth++;
    parent = item.call.parent;
  }
  return depth;
}

/** A `use` reads as the call that it makes, and the plan has a block of its own. */
export function isShown(items: Item[], index: number): boolean {
  const card = items[index];
  if (card?.kind !== "card") return false;
  const { call, result } = card;
  if (!result) return call.tool !== "use" && call.tool !== "todo";
  if (call.tool !== "use") return !result.data?.todos;
  for (let at = index + 1, next = items[at]; next && next.kind !== "assistant"; next = items[++at]) {
    if (next.kind === "card" && next.call.parent === call.id) return false;
  }
  return true;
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
