import type { Thread } from "../../agent/thread.ts";
import { clip } from "../../agent/tokens.ts";
import type { Note } from "../../protocol/entries.ts";
import { badUsage, toFailure } from "../../protocol/errors.ts";
import { oneLine } from "../../protocol/text.ts";
import { styleNamed } from "./definition.ts";
import type { Memory, Part } from "./memory.ts";
import type { Agent } from "./roster.ts";

/** Who a thread works as. An owner needs no definition. */
export interface Seat {
  name: string;
  agent?: Agent;
  isOwner: boolean;
  memory: Memory;
  /** Whether its definition leaves it the tool. */
  may(tool: string): boolean;
}

export const MEMORY_TOOL = "agent_memory";
export const DEFAULT_STYLE = "default";
export const TOPIC = "agent";

/** Beyond this, a larger window is no reason to give more. */
const LARGEST_WINDOW = 131_072;
/** With no example, which a small model copies into a call at once. */
const USAGE = `If asked to remember something, use the tool ${MEMORY_TOOL} (args: save, correction or handoff; read for a [name] below).`;

export const greeting = ({ name, isOwner, memory }: Seat): string =>
  isOwner ? `You are ${name}, the owner of the memory in ${memory.folder}.` : `You are the agent "${name}".`;

export function partsOf({ agent, memory }: Seat): Part[] {
  const read = (): string => agent?.instructions ?? "";
  return [{ name: "instructions", heading: "Your instructions", share: 1 / 6, read }, ...memory.parts];
}

/** The name of the style in force, if any. Throws for one that the agent does not have. */
export function styleOf(agent: Agent | undefined, wanted = DEFAULT_STYLE): string | undefined {
  const name = wanted.toLowerCase() === DEFAULT_STYLE ? agent?.style : wanted;
  const found = agent && name && styleNamed(agent, name);
  if (found || !name) return found || undefined;
  const others = agent
    ? `${agent.name} has: ${[DEFAULT_STYLE, ...Object.keys(agent.styles)].join(", ")}`
    : "Styles belong to an agent, and this thread has none";
  throw badUsage(`There is no style "${oneLine(name)}". ${others}.`);
}

/** All that the agent is told of itself, as it is on disk now. The model and the user both learn of a cut. */
export function briefing(seat: Seat, thread: Thread, window: number, hasOwnHandoff?: boolean): Note {
  const warn = (text: string): void => thread.emit({ type: "toast", level: "warning", text });
  const remembers = seat.may(MEMORY_TOOL);
  const section = ({ name, heading, share, read }: Part): string => {
    try {
      const whole = read(hasOwnHandoff);
      const marker = `[cut to fit the window${remembers ? `; ${MEMORY_TOOL} {"read":"${name}"} gives all of it` : ""}]`;
      const text = clip(whole, Math.min(window, LARGEST_WINDOW) * share, () => marker);
      if (text !== whole)
        warn(`${seat.name}'s ${name} was cut to fit this window: the model is given its start and end.`);
      return text && `${heading}:\n${text}`;
    } catch (error) {
      warn(`${seat.name}'s ${name} was not loaded. ${toFailure(error).message}.`);
      return "";
    }
  };
  const opening = remembers ? `${greeting(seat)} ${USAGE}` : greeting(seat);
  return { topic: TOPIC, pinned: true, text: [opening, ...partsOf(seat).map(section)].filter(Boolean).join("\n\n") };
}
