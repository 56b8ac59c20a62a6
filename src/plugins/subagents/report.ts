import type { Thread } from "../../agent/thread.ts";
import type { Entry, Note, TurnSummary } from "../../protocol/entries.ts";
import type { Host } from "../../protocol/methods.ts";
import { count, oneLine, someOf } from "../../protocol/text.ts";
import { asOutsideData, isMarked } from "../../sdk/outside.ts";

export const MOST_LISTED = 12;
/** These only make other calls, which are listed themselves. */
const CARRIERS = ["use", "code"];

/** The calls of a child that could change something, by its entries and not by its word. */
export function deedsOf(entries: readonly Entry[]): string {
  const deeds = new Map<string, { name: string; outcome: string }>();
  for (const { kind, data } of entries) {
    if (kind === "intent" && data.changes && !CARRIERS.includes(data.call.tool))
      deeds.set(data.call.id, {
        name: oneLine(`${data.call.tool} ${data.call.title}`, 80),
        outcome: " (outcome unknown)",
      });
    const deed = kind === "result" && deeds.get(data.call.id);
    if (!deed || data.status === "unknown") continue;
    deed.outcome = data.status === "ok" ? "" : data.status === "cancelled" ? " (interrupted)" : " (failed)";
  }
  const lines = [...new Set(deeds.values().map(({ name, outcome }) => name + outcome))];
  return lines.length > 0 ? `It ran: ${someOf(lines, MOST_LISTED)}.` : "It changed nothing.";
}

/** What the parent's model is told of a child that has ended. */
export function answerOf(end: TurnSummary, entries: readonly Entry[], writes: boolean): string {
  const last = entries.findLast((entry) => entry.kind === "assistant" && entry.data.text.trim());
  const said = end.text || (last?.kind === "assistant" ? last.data.text.trim() : "");
  // Text from a page or a server does not become trustworthy by being retold.
  const retold = entries.some(({ kind, data }) => kind === "result" && isMarked(data.text));
  const answer = said && retold ? asOutsideData(said) : said;
  if (end.status === "done")
    return [answer || "The subagent gave no answer.", writes && deedsOf(entries)].filter(Boolean).join("\n\n");
  const why = `The subagent did not finish. ${end.error?.message ?? ""}`.trim();
  return [answer, `${why} ${deedsOf(entries)}`].filter(Boolean).join("\n\n");
}

/** Tells the model, once, what each child had done whose call Hearth did not live to end. */
export async function cutShort(host: Host, { entries }: Thread): Promise<Note[]> {
  const open = new Map<string, Entry<"task">["data"]>();
  for (const { kind, data } of entries) {
    if (kind === "task") open.set(data.thread, data);
    if (kind === "result") open.delete(data.data?.thread as string);
    if (kind === "note" && data.topic?.startsWith("task:")) open.delete(data.topic.slice("task:".length));
  }
  return Array.fromAsync(open.values(), async ({ thread, title, worktree }) => {
    // The parent may be a fork, whose original was deleted with its children.
    const child = await host.call("thread.read", { thread }).catch(() => undefined);
    const steps = count(child?.entries.filter(({ kind }) => kind === "assistant").length ?? 0, "step");
    const done = child ? `It had taken ${steps}. ${deedsOf(child.entries)}` : "What it had done is not known.";
    const where = worktree ? ` It worked in the worktree ${worktree}.` : "";
    return { topic: `task:${thread}`, text: `The task "${title}" was cut short. ${done}${where}` };
  });
}
