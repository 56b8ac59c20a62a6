import type { Thread } from "../../agent/thread.ts";
import { latest } from "../../protocol/entries.ts";
import { badUsage } from "../../protocol/errors.ts";
import type { CommandOutcome } from "../../protocol/methods.ts";
import { count, oneLine } from "../../protocol/text.ts";
import type { CommandContext } from "../../sdk/plugin.ts";
import type { Values } from "../../store/settings-file.ts";
import type { Agents } from "./agents.ts";
import { modelValues, savedChoice } from "./model-choice.ts";
import { type Agent, allSources, findAgent, NO_AGENT, summaryOf } from "./roster.ts";
import { DEFAULT_STYLE, styleOf } from "./seat.ts";

const detail = (isNow: boolean, text = ""): string => [isNow && "now", oneLine(text, 200)].filter(Boolean).join(" · ");

/** Stored at once, so that the choice holds on resume even if no message follows. */
async function keep(agents: Agents, thread: Thread): Promise<void> {
  const { agent, style, owner, memory } = thread.settings;
  const all = Object.entries({ ...latest(thread.entries, "options")?.values, agent, style, owner, memory });
  await thread.append({
    kind: "options",
    data: { values: Object.fromEntries(all.filter(([, value]) => value !== undefined)) },
  });
  await agents.announce(thread);
}

async function agentOf(agents: Agents, thread: Thread): Promise<Agent> {
  const agent = (await agents.seatOf(thread))?.agent;
  if (!agent) throw badUsage("This thread has no agent. Choose one with /agent.");
  return agent;
}

async function offerAgents({ context }: Agents, { cwd, settings }: Thread): Promise<string | CommandOutcome> {
  const now = settings.agent?.toLowerCase() ?? NO_AGENT;
  const rows = (await allSources(context, cwd)).map((source) => {
    const { description, problem } = summaryOf(source, settings);
    return [source.name, problem ? "cannot be used" : description];
  });
  if (rows.length === 0) return "There are no agents yet. Make one with: hearth agents new NAME";
  const choices = [...rows, [NO_AGENT, "no agent"]].map(([label = "", text]) => ({
    label,
    detail: detail(label.toLowerCase() === now, text),
    command: `/agent ${label}`,
  }));
  return { text: "Agent", choices };
}

export async function switchAgent(
  agents: Agents,
  thread: Thread,
  name: string,
  { useModel }: CommandContext,
): Promise<string | CommandOutcome> {
  const { context } = agents;
  const { id, cwd, settings } = thread;
  if (settings.owner) throw badUsage(`This thread belongs to the owner ${settings.owner}.`);
  if (!name) return offerAgents(agents, thread);
  const agent = name.toLowerCase() === NO_AGENT ? undefined : await findAgent(context, cwd, name, settings);
  const options: Values = { agent: agent?.name ?? NO_AGENT, style: null };
  const wanted = agent ? modelValues(agent, savedChoice(agent)) : {};
  // An address with no model of its own must not be asked for the present one.
  const model = Object.keys(wanted).length > 0 ? await useModel({ ...options, model: null, ...wanted }) : undefined;
  if (!model) await context.host.call("thread.configure", { thread: id, options });
  const { mode } = thread.settings;
  if (mode && mode !== settings.mode) await context.host.call("thread.mode", { thread: id, mode });
  await keep(agents, thread);
  return agent
    ? `Now working as ${agent.name}${model ? `, with ${model.info.id}` : ""}.`
    : "Now working with no agent.";
}

export async function setStyle(agents: Agents, thread: Thread, name: string): Promise<string | CommandOutcome> {
  const agent = await agentOf(agents, thread);
  if (name) {
    const style = styleOf(agent, name);
    await agents.context.host.call("thread.configure", { thread: thread.id, options: { style: name } });
    await keep(agents, thread);
    return `The style is ${style ?? DEFAULT_STYLE} from your next message on.`;
  }
  if (Object.keys(agent.styles).length === 0) return `${agent.name} has no styles. Add some to ${agent.file}.`;
  const now = styleOf(agent, thread.settings.style) ?? DEFAULT_STYLE;
  const rows = Object.entries({ [DEFAULT_STYLE]: agent.style, ...agent.styles });
  return {
    text: "Style",
    choices: rows.map(([label, text]) => ({ label, detail: detail(label === now, text), command: `/style ${label}` })),
  };
}

export async function start(agents: Agents, thread: Thread, number: string): Promise<string | CommandOutcome> {
  const { name, file, starters } = await agentOf(agents, thread);
  if (starters.length === 0) return `${name} has no starter prompts. Add some to ${file}.`;
  if (!number)
    return {
      text: "Start with",
      choices: starters.map((text, at) => ({ label: oneLine(text, 200), command: `/start ${at + 1}` })),
    };
  const draft = starters[Number(number) - 1];
  if (!draft) throw badUsage(`${name} has ${count(starters.length, "starter prompt")}. /start lists them.`);
  return { draft };
}
