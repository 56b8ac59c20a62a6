import type { Call, CallRef, Draft, Entry, EntryKinds, TurnSummary } from "../protocol/entries.ts";
import { addUsage, NO_USAGE } from "../protocol/usage.ts";

const UNKNOWN =
  "Hearth ended while this call ran, so it may or may not have taken effect. Check before you do anything like it again.";

const RESUMED = "The turn goes on in another Hearth process.";
/** A turn that ends Hearth every time must not be taken up for ever. */
const MOST_RESUMES_IN_A_ROW = 10;

/** The entries since the last end of a turn. */
export const lastTurn = (entries: readonly Entry[]): Entry[] =>
  entries.slice(entries.findLastIndex((entry) => entry.kind === "end") + 1);

/** Whether a turn has begun and not ended. */
export const isUnfinished = (entries: readonly Entry[]): boolean =>
  lastTurn(entries).some(({ kind }) => kind === "user");

/** Whether a call of the last turn has started and not ended. */
export function isCalling(entries: readonly Entry[]): boolean {
  const running = new Set<string>();
  for (const { kind, data } of lastTurn(entries)) {
    if (kind === "intent") running.add(data.call.id);
    if (kind === "result") running.delete(data.call.id);
  }
  return running.size > 0;
}

/** How a turn that was cut off goes on. */
export interface Resumption {
  drafts: Draft[];
  tally: TurnSummary;
  /** What is left of its last step: the calls that never started, and whether that step's reply had any. */
  left?: { calls: Call[]; more: boolean; text: string };
}

/** Undefined when there is no turn to go on with, and `closingEntries` apply. No call that started is run again. */
export function resumption(entries: readonly Entry[]): Resumption | undefined {
  const turn = lastTurn(entries);
  const closing = closingEntries(entries);
  const end = closing.pop();
  const at = turn.findLastIndex(({ kind }) => kind === "assistant" || kind === "user");
  const [last, ...after] = turn.slice(at);
  const reply = last?.kind === "assistant" ? last.data : undefined;
  const resumes = after.filter(({ kind, data }) => kind === "notice" && data.text === RESUMED).length;
  if (end?.kind !== "end" || reply?.finish === "aborted" || resumes >= MOST_RESUMES_IN_A_ROW) return undefined;

  const begun = after.flatMap(({ kind, data }) => (kind === "intent" || kind === "result" ? data.call.id : []));
  // The calls behind one whose outcome is unknown may rest on it.
  const inDoubt = [...after, ...closing].some(({ kind, data }) => kind === "result" && data.status === "unknown");
  const calls = reply && !inDoubt ? reply.calls.filter(({ id }) => !begun.includes(id)) : [];
  const drafts = closing.filter(({ kind, data }) => kind !== "result" || !calls.some(({ id }) => id === data.call.id));
  const more = !!reply?.calls.length || after.some(({ kind }) => kind === "note");
  return {
    drafts: [...drafts, { kind: "notice", data: { level: "info", text: RESUMED } }],
    tally: end.data,
    left: reply && { calls, more, text: more ? "" : reply.text.trim() },
  };
}

/** A call that only makes others has changed nothing if they have not. With none to show, it may have made them elsewhere. */
function mayHaveChanged({ call, changes, delegates }: EntryKinds["intent"], turn: readonly Entry[]): boolean {
  if (!delegates) return changes;
  const made = turn.filter(
    ({ kind, data }) => (kind === "intent" || kind === "question") && data.call.parent === call.id,
  );
  return made.length === 0 || made.some(({ kind, data }) => kind === "intent" && mayHaveChanged(data, turn));
}

/**
 * The entries that close a turn which Hearth did not live to end; none when the last turn has its end.
 * Every call gets a result, and nothing is run again.
 */
export function closingEntries(entries: readonly Entry[]): Draft[] {
  const turn = lastTurn(entries);
  const calls = new Map<string, { call: CallRef; started: boolean }>();
  const questions = new Set<string>();
  let usage = NO_USAGE;
  let steps = 0;
  for (const { id, kind, data } of turn) {
    if (kind === "assistant") {
      for (const call of data.calls)
        calls.set(call.id, { call: { id: call.id, tool: call.name, title: "" }, started: false });
      usage = addUsage(usage, data.usage);
      steps++;
    } else if (kind === "question") {
      questions.add(id);
      if (!data.from) calls.set(data.call.id, { call: data.call, started: false });
    } else if (kind === "choice") questions.add(id);
    else if (kind === "answer") questions.delete(data.question);
    else if (kind === "intent") calls.set(data.call.id, { call: data.call, started: mayHaveChanged(data, turn) });
    else if (kind === "result") calls.delete(data.call.id);
  }

  const drafts = [...questions].map(
    (question): Draft => ({ kind: "answer", data: { question, decision: "cancelled" } }),
  );
  // Newest first, so that a nested call ends before the call that made it.
  for (const { call, started } of [...calls.values()].reverse()) {
    const text = started ? UNKNOWN : "Not done: Hearth ended first. Nothing was changed by this call.";
    drafts.push({ kind: "result", data: { call, status: started ? "unknown" : "cancelled", text, ms: 0 } });
  }
  // A call that the user made has no turn around it.
  if (!turn.some((entry) => entry.kind === "user")) return drafts;
  const error = { code: "crashed", message: "Hearth ended in the middle of this turn." };
  return [...drafts, { kind: "end", data: { status: "interrupted", text: "", steps, refused: 0, usage, error } }];
}
