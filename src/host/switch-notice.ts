import { windowUse } from "../agent/budget.ts";
import { visible } from "../agent/conversation.ts";
import type { ModelInfo } from "../agent/model.ts";
import type { Entry, EntryKinds, ModelChoice } from "../protocol/entries.ts";
import { count } from "../protocol/text.ts";

function movement(before: ModelChoice, { away, via }: ModelChoice): string | undefined {
  if (away && away !== before.away) return `Its text now leaves this machine: ${away} gets the history too.`;
  if (away) return undefined;
  if (via) return via === before.via ? undefined : `Its text now goes to ${via}, which may pass it on.`;
  return before.away && "Its text no longer leaves this machine.";
}

/** What the new model does not get. A vendor's agent says for itself what it is handed. */
function losses(before: ModelChoice, now: ModelInfo, entries: readonly Entry[]): string[] {
  const seen = visible(entries);
  const replies = seen.flatMap(({ kind, data }) => (kind === "assistant" ? data : []));
  if (now.agent || replies.length === 0) return [];
  const images = seen.flatMap(({ data }) => ("images" in data && data.images) || []).length;
  // That of earlier models was spoken of as they were left, and the new model may be one of them.
  const origin = replies.at(-1)?.sealed?.origin;
  const signed = origin ? replies.filter(({ sealed }) => sealed?.origin === origin).length : 0;
  const { used } = windowUse(entries, now.window);
  const lost = [
    "The cache is not carried over, so the history is read again.",
    signed > 0 && `The signed reasoning of ${count(signed, "step")} goes only to the model that wrote it.`,
    now.vision === false && images > 0 && `It cannot see the ${count(images, "image")} in the history.`,
    now.window < before.window &&
      `The window is ${now.window} tokens, not ${before.window}${used > now.window ? ", so the history will be compacted" : ""}.`,
  ];
  return lost.filter((line) => typeof line === "string");
}

/** Tells the user what changes when a thread goes on with another model. */
export function switchNotice(before: ModelChoice, now: ModelInfo, entries: readonly Entry[]): EntryKinds["notice"] {
  const name = ({ id, backend }: ModelChoice): string => (before.id === now.id ? `${id} (${backend})` : id);
  const lead = `This thread used ${name(before)} and now goes on with ${name(now)}.`;
  const text = [lead, movement(before, now), ...losses(before, now, entries)].filter(Boolean).join(" ");
  return { level: now.away && now.away !== before.away ? "warning" : "info", text };
}
