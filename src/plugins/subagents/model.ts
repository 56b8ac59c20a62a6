import { lineage, notify, type Thread } from "../../agent/thread.ts";
import type { Turn } from "../../agent/turn.ts";
import { isCloudModel } from "../../engines/ollama.ts";
import { hostAway, whereIs } from "../../engines/where.ts";
import { HearthError } from "../../protocol/errors.ts";
import type { Host, Opened, SettingValue } from "../../protocol/methods.ts";
import { oneLine } from "../../protocol/text.ts";
import { optionsAt, splitModelName } from "../../sdk/model-name.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import type { Values } from "../../store/settings-file.ts";
import { namesOtherModel, type Settings } from "../../store/settings-table.ts";
import { findLocal, NOT_INHERITED } from "./local.ts";
import type { TaskInput } from "./tools.ts";

const YES = "Yes, for this thread";
const LOCAL = "local";
/** What models have learned to write when they mean no model in particular. */
const NO_CHOICE = /^(?:|inherit|default|auto|same|none|sonnet|opus|haiku)$/i;

const approved = new WeakMap<Thread, Set<string>>();

/** The model that a child is to use. */
export interface Assignment {
  options: Values;
  /** Nobody need be asked: the user's settings name it, or it takes work from another machine to this one. */
  agreed?: boolean;
  /** The user has named it, so it may be on another machine. */
  setUp?: boolean;
}

const refusal = (why: string): HearthError => new HearthError("refused", `${why} Leave out model and agent.`);

/** The settings' rows with none of the parent's flags. */
function savedRows(host: Host, thread: Thread, agent?: string): Promise<SettingValue[]> {
  const [{ cwd } = thread] = lineage(thread);
  const options = { trust: thread.settings.trust, ...(agent && { agent, baseUrl: null, backend: null }) };
  return host.call("settings.list", { cwd, options });
}

const valuesOf = (rows: SettingValue[]): Values => Object.fromEntries(rows.map(({ key, value }) => [key, value]));

/** What the agent itself sets, be it outranked or not. */
async function agentsOwn(host: Host, thread: Thread, agent: string): Promise<Partial<Settings>> {
  const [rows, others] = await Promise.all(
    [agent, "none"].map((name) => savedRows(host, thread, name).catch(() => [])),
  );
  return valuesOf(rows?.filter(({ source }) => !others?.some((other) => other.source === source)) ?? []);
}

/** The call's model, else its agent's, else the setting `taskModel`, else the parent's. */
export async function assign(context: PluginContext, parent: Turn, input: TaskInput): Promise<Assignment> {
  const { thread, model } = parent;
  const { taskModel, taskModels } = thread.settings;
  const { away, via } = whereIs(model, thread.settings);
  const given = input.model?.trim() ?? "";
  const named = NO_CHOICE.test(given) || given === model.info.id ? undefined : given;
  const agent = input.agent?.trim() ? await agentsOwn(context.host, thread, input.agent.trim()) : {};
  // Only an agent of the user's can name a server or a cloud model, and no flag of the parent's takes it elsewhere.
  if (!named && (agent.baseUrl || agent.backend || isCloudModel(agent.model ?? ""))) {
    const own = Object.entries(agent).filter(([key]) => key in NOT_INHERITED);
    const moves = agent.baseUrl || agent.backend || away;
    return { options: { ...(moves && NOT_INHERITED), ...Object.fromEntries(own) }, setUp: true };
  }
  const wanted = named ?? agent.model ?? (agent.localOnly ? LOCAL : given === model.info.id ? undefined : taskModel);
  if (!wanted) return { options: {} };
  const setUp = wanted === taskModel || taskModels.includes(wanted);
  const { id, place } = wanted.toLowerCase() === LOCAL ? { id: undefined, place: LOCAL } : splitModelName(wanted);
  if (place && place.toLowerCase() !== LOCAL) {
    if (!setUp) throw refusal("Only the user's settings can name a server for a subagent.");
    return { options: { ...NOT_INHERITED, ...optionsAt(place), model: id }, agreed: true, setUp };
  }
  if (!id && !away && !via) return { options: {} };
  // A file may be any file, so it takes the way on which the user is asked.
  if ((place || away) && (setUp || !/\.gguf$/i.test(id ?? ""))) {
    const options = await findLocal(context, parent, valuesOf(await savedRows(context.host, thread)), id);
    if (options) return { options, agreed: setUp || !!away || !id };
  }
  if (place)
    throw new HearthError(
      "no_model",
      `No model ${id ? `${oneLine(id)} ` : ""}was found on this machine. Tell the user.`,
    );
  return { options: named || !agent.model ? { model: id } : {}, agreed: setUp, setUp };
}

/** Throws unless the child stays with its parent's model, or the user allows the other. No engine is asked before. */
async function approveModel(parent: Turn, child: Partial<Settings>): Promise<void> {
  const { thread, dialog, model, tally } = parent;
  const id = child.model ?? model.info.id;
  const stays = id === model.info.id && [thread.settings.baseUrl, model.info.baseUrl].includes(child.baseUrl);
  if (stays || thread.settings.taskModels.includes(id)) return;
  const server = child.baseUrl ?? child.backend;
  const name = oneLine(server ? `${id} at ${server}` : id, 200);
  const known = approved.get(thread) ?? new Set();
  if (known.has(name)) return;
  if (!dialog.choose) {
    tally.refused++;
    const text = `Refused a task with the model ${name}. Allow it by adding the model to the setting taskModels.`;
    await notify(thread, "warning", text);
  }
  const how = hostAway(child.baseUrl) || isCloudModel(id) ? "It is not on this machine" : "It may have to be loaded";
  const text = `A subagent is to use ${name}, not ${model.info.id}. ${how}, and is sent all that the subagent reads.`;
  const answer = await dialog.choose?.({ title: "Use another model?", text, options: ["No", YES] });
  if (answer !== YES) throw refusal(`The user has not allowed the model ${oneLine(id)}.`);
  approved.set(thread, known.add(name));
}

/** Throws unless the child may use its model, and tells the user when text passes between here and elsewhere. */
export async function admitModel(
  host: Host,
  parent: Turn,
  child: Opened,
  { agreed, setUp }: Assignment,
): Promise<void> {
  const { thread, model } = parent;
  if (!namesOtherModel(child.settings, thread.settings)) return;
  if (!agreed) await approveModel(parent, child.settings);
  const from = whereIs(model, thread.settings);
  const { id, away, via } = await host.call("thread.connect", { thread: child.info.id });
  if (away === from.away) return;
  if (away && !setUp)
    throw refusal(`${oneLine(id)} runs at ${away}, which needs the user's setting taskModel or taskModels.`);
  const text = away
    ? `A subagent uses ${id}, so its task and all that it reads leave this machine, for ${away}.`
    : `A subagent uses ${id} ${via ? `at ${via}` : "on this machine"}. Its answer goes back to ${model.info.id}, and so to ${from.away}.`;
  if (thread.entries.some(({ kind, data }) => kind === "notice" && data.text === text)) return;
  await notify(thread, away ? "warning" : "info", text);
}
