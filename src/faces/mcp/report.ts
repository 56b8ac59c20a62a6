import * as z from "zod";
import { offerOf } from "../../client/offer.ts";
import type { Event } from "../../protocol/events.ts";
import { oneLine } from "../../protocol/text.ts";
import type { View } from "../../protocol/view.ts";

const MOST_ANSWER_CHARS = 20_000;
const MOST_NOTICES = 10;
const PAGE_CHARS = 20_000;
/** So that a client which gives up on a silent call hears something while the model thinks. */
export const HEARTBEAT_MS = 5000;

export const REPORT = z.object({
  thread: z.string(),
  status: z.enum(["working", "asking", "done", "stopped", "failed", "interrupted"]),
  answer: z.string().optional().describe("The agent's final answer."),
  detail: z.string().optional().describe("What it is doing or asking, or why it ended early."),
  notices: z
    .array(z.string())
    .optional()
    .describe("For the user, such as a call that was refused and how to allow it."),
});

export type Report = z.infer<typeof REPORT>;

export const isUnfinished = (view: View): boolean => view.running || view.inbox.length > 0;

export function answerOf(text: string): string {
  if (text.length <= MOST_ANSWER_CHARS) return text;
  return `${text.slice(0, MOST_ANSWER_CHARS).toWellFormed()}\n[Cut here. Call read for all of it.]`;
}

/** A page does not end in the middle of a character. */
export function pageOf(whole: string, offset = 0): { text: string; next?: number } {
  const end = offset + PAGE_CHARS + ((whole.codePointAt(offset + PAGE_CHARS - 1) ?? 0) > 0xffff ? 1 : 0);
  return { text: whole.slice(offset, end).toWellFormed(), next: end < whole.length ? end : undefined };
}

/** How the thread's newest turn stands. */
export function reportOf(thread: string, view: View, working: boolean): Report {
  const { items, questions } = view;
  const turn = items.slice(
    items.findLastIndex(({ kind }, at) => kind === "end" && (working || at < items.length - 1)) + 1,
  );
  const said = turn
    .flatMap((item) => (item.kind === "notice" ? oneLine(item.data.text, 1000) : []))
    .slice(-MOST_NOTICES);
  const base = { thread, ...(said.length > 0 && { notices: said }) };
  if (working && questions[0]) {
    const { title, text } = offerOf(questions[0]);
    return { ...base, status: "asking", detail: `It waits for the user: ${title} ${oneLine(text, 300)}` };
  }
  if (working) return { ...base, status: "working", detail: "Call wait for the answer." };
  const end = items.findLast((item) => item.kind === "end");
  if (!end || isUnfinished(view))
    return { ...base, status: "interrupted", detail: "It was cut off before it finished. Call send to go on." };
  const { status, text, error } = end.data;
  return { ...base, status, answer: answerOf(text), detail: error?.message };
}

/** The words for a progress notification, if the event is worth one. */
export function progressOf(event: Event): string | undefined {
  if (event.type === "entry" && event.entry.kind === "intent" && !event.entry.data.call.parent)
    return oneLine(`${event.entry.data.call.tool} ${event.entry.data.call.title}`);
  if (event.type !== "activity") return undefined;
  return event.activity.phase === "queued" ? "Waiting for the engine" : undefined;
}
