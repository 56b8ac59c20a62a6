import type { Draft } from "../protocol/entries.ts";
import { badUsage } from "../protocol/errors.ts";
import { oneLine } from "../protocol/text.ts";
import type { UnknownCall } from "../protocol/unresolved.ts";

export const OUTCOMES = { done: "took effect", "not-done": "did not take effect" };
export const RESOLVE_USAGE = "[CALL] done|not-done [NOTE]";

export const nameOf = ({ call }: Pick<UnknownCall, "call">): string => `${call.tool} ${oneLine(call.title, 80)}`;

export interface Resolving {
  call: UnknownCall;
  outcome: keyof typeof OUTCOMES;
  /** The model is told first: a crash in between then leaves the call unresolved, which is the safe side. */
  drafts: Draft[];
  /** For the user. */
  reply: string;
}

/** What the words of `/resolve` record about one of these calls. */
export function resolving(calls: readonly UnknownCall[], text: string): Resolving {
  const [, id, word, note] = /^(?:(\w+)\s+)??(done|not-done)(?:\s+(.*))?$/is.exec(text.trim()) ?? [];
  if (!word) throw badUsage(`Say what happened: ${RESOLVE_USAGE}`);
  const [call, another] = calls.filter((each) => each.id.startsWith(id ?? ""));
  if (!call || another) throw badUsage(`Name one of these calls: ${calls.map((each) => each.id).join(", ")}`);
  const outcome = word.toLowerCase() as keyof typeof OUTCOMES;
  const fact = `${nameOf(call)} ${OUTCOMES[outcome]}.`;
  const told = `The user checked the call that was running when Hearth ended: ${fact}${note ? ` They add: ${note}` : ""}`;
  const drafts: Draft[] = [
    { kind: "note", data: { text: told } },
    { kind: "resolution", data: { result: call.id, outcome, note } },
  ];
  return { call, outcome, drafts, reply: `Recorded: ${fact}` };
}
