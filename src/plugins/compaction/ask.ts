import { windowUse } from "../../agent/budget.ts";
import { buildRequest, questionAfter, visible } from "../../agent/conversation.ts";
import { generate } from "../../agent/generate.ts";
import { estimateTokens, fits } from "../../agent/tokens.ts";
import type { Aside, Turn } from "../../agent/turn.ts";
import type { Entry, Usage } from "../../protocol/entries.ts";
import { Stop, toFailure } from "../../protocol/errors.ts";
import { cleanText, oneLine } from "../../protocol/text.ts";

/** For what a template adds, and for the error of the count. */
const MARGIN = 70;

/** Where the part starts that the model has not answered yet: its last calls with their results, or new messages. */
export function unansweredFrom(entries: readonly Entry[]): number {
  const last = entries.findLastIndex(({ kind }) => kind === "assistant" || kind === "end");
  const entry = entries[last];
  return entry?.kind === "assistant" && entry.data.calls.length > 0 ? last : last + 1;
}

/** Asks at the end of the live conversation, with the same tools, so that the engine reads only the question. */
export async function askAtEnd(turn: Turn, question: string, tokens: number): Promise<Aside & { usage?: Usage }> {
  const { thread, model, signal } = turn;
  const { window } = model.info;
  const all = thread.entries;
  const freeAfter = (start: Entry[]): number =>
    window - windowUse(start, window).used - estimateTokens(question) - MARGIN;
  // The longest start of the conversation that leaves room for the answer.
  const entries = [all.length, unansweredFrom(all), all.findLastIndex(({ kind }) => kind === "assistant")]
    .map((end) => all.slice(0, end))
    .find((start) => freeAfter(start) > tokens);
  if (!entries) return { failure: "the window had no room left to ask the model" };
  const replies = visible(entries).flatMap(({ kind, data }) => (kind === "assistant" ? data : []));
  if (replies.length === 0) return { failure: "the window held no work of the model's to ask it about" };

  const maxTokens = Math.floor(
    Math.min(freeAfter(entries), tokens * (replies.some((reply) => reply.reasoning) ? 4 : 1.5)),
  );
  const asking = buildRequest([...entries, questionAfter(entries, question)], thread.settings);
  const request = { ...asking, toolChoice: "none" as const, maxTokens };
  try {
    const { text: written, finish, calls, usage } = await generate({ turn, request, signal, purpose: "aside" });
    const text = cleanText(written).trim();
    if (calls.length > 0) return { failure: "the model called a tool in place of answering", usage };
    // What little is left when thinking used up the output is no account of the work.
    if (finish === "length" && fits(text, tokens / 2)) return { failure: "the model's answer was cut off", usage };
    if (!text) return { failure: "the model gave no answer", usage };
    return { text, cutOff: finish === "length", usage };
  } catch (error) {
    // The digest needs no model; if the engine is really gone, the next step says so.
    if (signal.aborted || error instanceof Stop) throw error;
    return { failure: `the request failed (${oneLine(toFailure(error).message, 200)})` };
  }
}
