// What the items of a transcript say, whichever face draws them.
import { duration, tokens } from "../protocol/amounts.ts";
import type { EntryKinds, Image, ResultStatus, Todo, TurnSummary } from "../protocol/entries.ts";
import type { Card, Item } from "../protocol/view.ts";

export type Level = "info" | "warning" | "error";

export const CUT_OFF = "Cut off by the output limit";
const RESOLUTIONS = { done: "you found that it took effect", "not-done": "you found that it did not take effect" };
const OUTCOMES: Partial<Record<ResultStatus, string>> = {
  refused: "refused",
  cancelled: "cancelled",
  unknown: "outcome unknown",
};

/** "42 lines · 12ms", "refused". */
export function outcomeText({ status, data, ms }: EntryKinds["result"]): string {
  const said = data?.summary || (data?.exitCode ? `exit ${data.exitCode}` : "");
  return OUTCOMES[status] ?? [said, duration(ms)].filter(Boolean).join(" · ");
}

export const resolutionText = ({ outcome, note }: EntryKinds["resolution"]): string =>
  `Resolved: ${RESOLUTIONS[outcome]}${note ? `: ${note}` : ""}`;

export const doubtText = ({ data }: EntryKinds["result"]): string =>
  `${data?.summary ?? "Hearth ended"} while this ran.`;

export const compactionText = ({ tokensBefore, tokensAfter }: EntryKinds["compaction"]): string =>
  `Compacted from ${tokens(tokensBefore)} to ${tokens(tokensAfter)} tokens`;

/** Whether the result is what a command printed, of which the end matters most. */
export const isPrinted = ({ data }: EntryKinds["result"]): boolean => data?.exitCode !== undefined || !!data?.timedOut;

/** A turn that went well ends without a word. */
export function endingOf({ status, error }: TurnSummary): [Level, string] | undefined {
  if (status === "done") return undefined;
  if (status === "interrupted") return ["info", "Interrupted"];
  const reason = error ? `: ${error.message}` : "";
  return status === "failed" ? ["error", `Failed${reason}`] : ["warning", `Stopped${reason}`];
}

export function imagesOf(item: Item): Image[] {
  return (item.kind === "user" ? item.data.images : item.kind === "card" ? item.result?.images : undefined) ?? [];
}

/** How many calls the card at `index` is nested in. */
export function depthOf(card: Card, items: Item[], index: number): number {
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

/** The last list of the turn that ends at `index`. */
export function finalTodos(items: Item[], index: number): Todo[] {
  for (let at = index - 1; at >= 0 && items[at]?.kind !== "end"; at--) {
    const item = items[at];
    if (item?.kind === "card" && item.result?.data?.todos) return item.result.data.todos;
  }
  return [];
}
