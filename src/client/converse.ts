import type { Image, ThreadInfo, TurnSummary } from "../protocol/entries.ts";
import { type Failure, INTERRUPTED } from "../protocol/errors.ts";
import type { CommandOutcome, Host } from "../protocol/methods.ts";
import { NO_USAGE } from "../protocol/usage.ts";
import { COMMAND_LINE } from "./typed.ts";

export const NOTHING_DONE = { text: "", steps: 0, refused: 0, usage: NO_USAGE };

export function failedWith(error: Failure): TurnSummary {
  return { ...NOTHING_DONE, status: error.code === "interrupted" ? "interrupted" : "failed", error };
}

/** Runs the text if it is one of the host's slash commands. Any other text is to be sent as it is. */
export async function interpret(host: Host, { id: thread, cwd }: ThreadInfo, typed: string): Promise<CommandOutcome> {
  const [, name, text = ""] = COMMAND_LINE.exec(typed) ?? [];
  const known = name && (await host.call("command.list", { cwd })).some((command) => command.name === name);
  return known ? host.call("command.run", { thread, name, text: text.trimStart() }) : { send: typed };
}

/** Resolves once the message is stored. `ended` is the end of the turn that takes it; earlier messages go first. */
export async function queueMessage(
  host: Host,
  thread: string,
  text: string,
  images: Image[] = [],
  key: string = crypto.randomUUID(),
): Promise<{ ended: Promise<TurnSummary> }> {
  const { promise, resolve } = Promise.withResolvers<TurnSummary>();
  let stored = false;
  let taken = false;
  const stop = host.subscribe((event) => {
    if (event.thread !== thread) return;
    if (event.type === "inbox") stored ||= event.inputs.some((input) => input.key === key);
    if (event.type === "failure") resolve(failedWith(event.error));
    // Idle with the message still in the inbox: the run was interrupted before its turn began.
    if (stored && !taken && event.type === "activity" && event.activity.phase === "idle")
      resolve(failedWith(INTERRUPTED));
    // After a break in a connection, what was missed may come as the whole branch.
    const entries = event.type === "entry" ? [event.entry] : event.type === "branch" ? event.entries : [];
    const wasTaken = taken;
    if (event.type === "branch") taken = false;
    for (const { kind, data } of entries) {
      if ("key" in data && data.key === key) taken = true;
      if (kind === "end" && taken) resolve(data);
    }
    // Another client has rewound the thread to before the message.
    if (wasTaken && !taken) resolve(failedWith(INTERRUPTED));
  });
  try {
    const attached = images.length > 0 ? images : undefined;
    await host.call("thread.send", { thread, key, text, images: attached, delivery: "queue" });
  } catch (error) {
    stop();
    throw error;
  }
  return { ended: promise.finally(stop) };
}
