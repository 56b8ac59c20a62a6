// What the server writes in a thread whose worker has gone. Pure.
import { closingEntries, lastTurn } from "../../../agent/recovery.ts";
import type { Choice, Draft, Entry } from "../../../protocol/entries.ts";
import { type UnknownCall, unresolved } from "../../../protocol/unresolved.ts";
import { nameOf, OUTCOMES } from "../../../sdk/resolving.ts";

const MOST_LISTED = 20;

export const OPTIONS = { done: `It ${OUTCOMES.done}`, "not-done": `It ${OUTCOMES["not-done"]}` };

/** Results for the calls that the worker left, and answers for its questions. The turn stays open. */
export const closingCalls = (entries: readonly Entry[]): Draft[] =>
  closingEntries(entries).filter(({ kind }) => kind !== "end");

export const leavesDoubt = (drafts: readonly Draft[]): boolean =>
  drafts.some(({ kind, data }) => kind === "result" && data.status === "unknown");

/** The calls of the open turn whose outcome is unknown. One that only made another such call is left out. */
export function inDoubt(entries: readonly Entry[]): UnknownCall[] {
  const calls = unresolved(lastTurn(entries));
  return calls.filter(({ call }) => calls.every((other) => other.call.parent !== call.id));
}

/** The calls in doubt that made this one, and have its outcome. */
export function makersOf({ call }: UnknownCall, entries: readonly Entry[]): UnknownCall[] {
  const calls = unresolved(lastTurn(entries));
  const maker = calls.find((other) => other.call.id === call.parent);
  const isLast = calls.filter((other) => other.call.parent === call.parent).length === 1;
  return maker && isLast ? [maker, ...makersOf(maker, entries)] : [];
}

export const questionOn = (call: UnknownCall, worker: string): Choice => ({
  title: `What became of ${nameOf(call)}?`,
  text: `The worker ${worker} was lost while this call ran. Check what it did outside the checkout. The run goes on once you say.`,
  options: Object.values(OPTIONS),
});

/** For a model that goes on in a new checkout, whose files are those of the entry with the number `saved`. */
export function lossNote(entries: readonly Entry[], saved: number): Draft {
  const lost = entries.flatMap(({ kind, data, seq }) =>
    seq > saved && kind === "intent" && data.changes && !data.call.parent ? `- ${nameOf(data)}` : [],
  );
  const more = lost.length > MOST_LISTED ? [`- and ${lost.length - MOST_LISTED} more`] : [];
  const lines = [
    "You go on in a new checkout, made from the last checkpoint. Background jobs and the files that git ignores are gone.",
    ...(lost.length > 0
      ? [
          "What these calls changed in the files is lost. What they did elsewhere still holds:",
          ...lost.slice(0, MOST_LISTED),
          ...more,
        ]
      : ["All your other changes are there."]),
  ];
  return { kind: "note", data: { text: lines.join("\n") } };
}
