import type { CallContext } from "../../agent/turn.ts";
import type { Entry, TurnSummary } from "../../protocol/entries.ts";
import { type Failure, INTERRUPTED } from "../../protocol/errors.ts";
import type { Event } from "../../protocol/events.ts";
import type { Host } from "../../protocol/methods.ts";
import { oneLine } from "../../protocol/text.ts";
import { NO_USAGE } from "../../protocol/usage.ts";

export interface Ended {
  end: TurnSummary;
  entries: Entry[];
}

const unfinished = (status: TurnSummary["status"], error: Failure): TurnSummary => ({
  status,
  error,
  text: "",
  steps: 0,
  refused: 0,
  usage: NO_USAGE,
});

/** The line that an event of the child's is worth on the parent's card. */
function lineFor(event: Event): string | undefined {
  if (event.type === "activity") {
    const { activity } = event;
    if (activity.phase === "working") return activity.done ? undefined : activity.label;
    return activity.phase === "retrying" ? `Trying again: ${activity.reason}` : undefined;
  }
  if (event.type !== "entry") return undefined;
  const { kind, data } = event.entry;
  if (kind === "intent" && data.call.tool !== "use") return `→ ${data.call.tool} ${data.call.title}`;
  if (kind === "result" && data.status !== "ok" && data.call.tool !== "use") return `✗ ${data.call.tool}: ${data.text}`;
  return kind === "assistant" || kind === "notice" ? data.text : undefined;
}

/** Runs one turn of an open child, shows it on the call's card, and stops it with the call. */
export async function runChild(host: Host, thread: string, text: string, call: CallContext): Promise<Ended> {
  const { signal } = call;
  const entries: Entry[] = [];
  const { promise, resolve } = Promise.withResolvers<TurnSummary>();
  const unsubscribe = host.subscribe((event) => {
    if (event.thread !== thread) return;
    const line = oneLine(lineFor(event) ?? "", 200);
    if (line) call.output(`${line}\n`);
    if (event.type === "toast" && event.level === "warning") call.output(`${oneLine(event.text, 200)}\n`);
    if (event.type === "failure") resolve(unfinished("failed", event.error));
    if (event.type !== "entry") return;
    entries.push(event.entry);
    if (event.entry.kind === "end") resolve(event.entry.data);
  });
  // A child that is closed, or stopped before its turn began, stores no end.
  const stop = async (): Promise<void> => {
    await host.call("thread.interrupt", { thread }).catch(() => {});
    resolve(unfinished("interrupted", INTERRUPTED));
  };
  try {
    await host.call("thread.send", { thread, text });
    signal.addEventListener("abort", stop);
    if (signal.aborted) await stop();
    return { end: await promise, entries };
  } finally {
    signal.removeEventListener("abort", stop);
    unsubscribe();
  }
}
