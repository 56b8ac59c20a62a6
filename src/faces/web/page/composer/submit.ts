// What the composer's keys and buttons do.
import { COMMAND_LINE, shellCommand } from "../../../../client/typed.ts";
import { badUsage, HearthError, toFailure } from "../../../../protocol/errors.ts";
import type { Input } from "../../../../protocol/events.ts";
import { runCommand } from "./commands.ts";
import type { Draft } from "./draft.ts";
import { blindness } from "./images.ts";
import { callOpen } from "./opening.ts";
import { type Message, nameOf, outbox, takeBack } from "./outbox.ts";

/** Runs a command or sends a message. A text that fails is in the field again. */
export async function submit(draft: Draft, delivery: Message["delivery"]): Promise<void> {
  const { thread } = draft.to;
  const text = draft.fresh;
  const command = shellCommand(text);
  if (!thread || !(command || COMMAND_LINE.test(text)))
    return draft.send(delivery, async (images) => {
      const why = thread && images.length > 0 && (await draft.track("Looking for the model", blindness(thread)));
      if (why) throw badUsage(why);
    });
  await draft.drop();
  try {
    if (command) await draft.track(text, callOpen("thread.call", { thread, tool: "bash", args: { command } }));
    else await runCommand(thread, text);
  } catch (error) {
    const { code, message } = toFailure(error);
    if (code === "interrupted") return;
    draft.restore({ text });
    throw code === "unreachable" ? new HearthError(code, `${message}. The command may or may not have run.`) : error;
  }
}

/** Takes the waiting messages back first, so that the end of the turn does not start them. */
export async function interrupt(draft: Draft, thread: string, waiting: Input[]): Promise<void> {
  for (const { id, to } of outbox.peek().toReversed()) if (nameOf(to) === draft.name) await draft.reclaim(id);
  await takeBack(thread, waiting);
  for (const input of (await callOpen("thread.withdraw", { thread })).toReversed())
    if (!waiting.some(({ key }) => key === input.key)) draft.restore(input);
  await callOpen("thread.interrupt", { thread });
}

/** Gives up what a command began. The text that it put in the field goes too, unless it has been changed. */
export async function backOut(draft: Draft, thread: string): Promise<void> {
  const { offer: { cancel, draft: given = "" } = {}, text } = draft.content.peek();
  if (!cancel) return;
  try {
    await runCommand(thread, cancel.command);
  } catch (error) {
    if (toFailure(error).code === "usage") draft.set({ offer: undefined });
    throw error;
  }
  const untouched = text === draft.content.peek().text && `${text}\n\n`.startsWith(`${given}\n\n`);
  draft.set({ offer: undefined, ...(untouched && { text: text.slice(given.length + 2) }) });
}
