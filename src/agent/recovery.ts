import { addUsage, type CallRef, type Draft, type Entry, NO_USAGE } from "../protocol/entries.ts";

const UNKNOWN =
  "Hearth ended while this call ran, so it may or may not have taken effect. Check before you do anything like it again.";

/**
 * The entries that close a turn which Hearth did not live to end; none when the last turn has its end.
 * Every call gets a result, and nothing is run again.
 */
export function closingEntries(entries: readonly Entry[]): Draft[] {
  const turn = entries.slice(entries.findLastIndex((entry) => entry.kind === "end") + 1);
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
    else if (kind === "intent") calls.set(data.call.id, { call: data.call, started: data.changes });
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
