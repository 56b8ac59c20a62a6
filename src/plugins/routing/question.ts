import { visible } from "../../agent/conversation.ts";
import { lastTurn } from "../../agent/recovery.ts";
import { clip } from "../../agent/tokens.ts";
import type { RequestContext } from "../../agent/turn.ts";
import type { Draft, Entry } from "../../protocol/entries.ts";
import { oneLine } from "../../protocol/text.ts";

export const FINISH = "finish";
export const INSTRUCTIONS = "Choose the coding agent's next step.";

/** What may come next, by name, each with a description. */
export type Options = Map<string, string>;

const RECENT_EVENTS = 8;

/** The listed tools that the thread may use now, and finishing. With `code` alone, that is code versus finish. */
export function optionsOf({ turn: { kit, thread }, request }: RequestContext): Options {
  const usable = request.tools.filter(({ name }) => {
    const tool = kit.tools.get(name);
    if (!tool || thread.mode === "chat") return false;
    return thread.mode === "build" || !tool.effects(tool.example, thread).some(({ kind }) => kind === "write");
  });
  const options = new Map(usable.map(({ name, description }) => [name, oneLine(description, 200)]));
  return options.set(FINISH, "Answer the user: the work is done, or needs no tool.");
}

export const listed = (options: Options): string =>
  [...options].map(([name, description]) => `- ${name}: ${description}`).join("\n");

/** Notes with a topic, such as instructions and memories, stay with the main model. */
function eventOf({ kind, data }: Draft): string | undefined {
  if (kind === "user") return `User: ${data.text}`;
  if (kind === "assistant" && data.text.trim()) return `Agent: ${data.text}`;
  if (kind === "note" && !data.topic) return `Note to the agent: ${data.text}`;
  if (kind !== "result" || data.call.parent) return undefined;
  return `Called ${data.call.tool} ${data.call.title} (${data.status}): ${data.text}`;
}

/** All that a separate decision model learns of the conversation: the request, and the last things that happened. */
export function digest(entries: readonly Entry[], tokens: number): string {
  const asked = lastTurn(entries).flatMap(({ kind, data }) => (kind === "user" ? data.text : []));
  const events = visible(entries)
    .flatMap((entry) => eventOf(entry) ?? [])
    .slice(-RECENT_EVENTS);
  const lines = events.map((event, at) => clip(event, at === events.length - 1 ? tokens * 0.3 : tokens * 0.06));
  return `The user's request:\n${clip(asked.join("\n"), tokens * 0.25)}\n\nWhat happened last:\n${lines.join("\n")}`;
}
