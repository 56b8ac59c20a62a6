import { join } from "node:path";
import { noteOn } from "../../agent/prompt.ts";
import type { Thread } from "../../agent/thread.ts";
import type { Tool } from "../../agent/tool.ts";
import type { Compaction, Proposal, Wrappers } from "../../agent/turn.ts";
import type { ModelChoice, Note } from "../../protocol/entries.ts";
import { badUsage } from "../../protocol/errors.ts";
import { oneLine } from "../../protocol/text.ts";
import type { ModelSearch, PluginContext } from "../../sdk/plugin.ts";
import type { Layer } from "../../store/settings.ts";
import type { Values } from "../../store/settings-file.ts";
import type { Settings } from "../../store/settings-table.ts";
import { debrief } from "./debrief.ts";
import { homeOf } from "./home.ts";
import { memoryTool } from "./memory-tool.ts";
import {
  type Chooser,
  modelLayer,
  modelValues,
  type Preference,
  saveChoice,
  savedChoice,
  steer,
  withoutModel,
} from "./model-choice.ts";
import { OwnerFolder } from "./owner.ts";
import { type Agent, findAgent, homesFolder, loadAgent, NO_AGENT, plainName, sourceNamed } from "./roster.ts";
import { briefing, greeting, MEMORY_TOOL, type Seat, styleOf, TOPIC } from "./seat.ts";
import { covers, isUnchecked, patternsFor, permits } from "./tools.ts";

const agentIn = ({ agent }: Settings): string | undefined => (agent?.toLowerCase() === NO_AGENT ? undefined : agent);
const isMcp = (tool: string): boolean => /^mcp__/i.test(tool);
const keyOf = ({ agent, owner }: Settings): string => `${agent} ${owner}`;

/** What an agent does to the threads that work as it. */
export class Agents {
  /** A thread's settings are replaced whenever they are read again, and so its seat is found again too. */
  private readonly seats = new WeakMap<Settings, Promise<Seat | undefined>>();
  private readonly preferences = new Map<string, Preference>();
  private readonly held = new Map<string, Disposable>();
  private readonly warned = new Set<string>();
  private readonly tool = memoryTool((thread) => this.seatOf(thread));

  constructor(readonly context: PluginContext) {}

  /** An owner takes the definition of the agent with its name, if there is one. */
  private async definitionFor(cwd: string, settings: Settings): Promise<Agent | undefined> {
    const name = agentIn(settings);
    if (name) return findAgent(this.context, cwd, name, settings);
    const source = settings.owner && !settings.agent && (await sourceNamed(this.context, cwd, settings.owner));
    return source ? loadAgent(source, settings) : undefined;
  }

  private chooser(agent: Agent | undefined, { owner }: Settings): Chooser | undefined {
    return (
      agent ?? (owner ? { home: join(homesFolder(this.context.paths), plainName(owner)), settings: {} } : undefined)
    );
  }

  async layers(cwd: string, settings: Settings, above: Values): Promise<Layer[]> {
    try {
      const agent = await this.definitionFor(cwd, settings);
      const chooser = this.chooser(agent, settings);
      if (!chooser) return [];
      const saved = savedChoice(chooser);
      const values = modelLayer(modelValues(chooser, saved), settings, above);
      this.preferences.set(keyOf(settings), { values, saved });

      const source = agent?.file ?? chooser.home;
      // A rule also sees through a gateway's `call_tool`.
      const deny = agent?.disallowedTools.filter(isMcp) ?? [];
      const layer = { source, values: { ...withoutModel(chooser.settings), ...values } };
      return deny.length > 0 ? [layer, { source, values: { deny } }] : [layer];
    } catch {
      // Its threads are refused with the reason. Throwing here would refuse `hearth agents` and `hearth config` too.
      return [{ source: "an agent that cannot be used", values: { deny: ["*"] } }];
    }
  }

  seatOf(thread: Thread): Promise<Seat | undefined> {
    return this.seats.getOrInsertComputed(thread.settings, () => this.findSeat(thread));
  }

  private async findSeat(thread: Thread): Promise<Seat | undefined> {
    const { owner, memory } = thread.settings;
    if (!owner !== !memory) throw badUsage("Owner mode needs both flags: --owner NAME --memory DIR");
    if (owner && !plainName(owner)) throw badUsage("--owner needs a name with a letter or a digit.");
    const agent = await this.definitionFor(thread.settingsFolder, thread.settings);
    const chooser = this.chooser(agent, thread.settings);
    // Read only so that a damaged file is reported.
    if (chooser) savedChoice(chooser);
    const may = (tool: string): boolean => !agent || permits(agent, tool);
    if (!owner || !memory)
      return agent && { name: agent.name, agent, may, isOwner: false, memory: homeOf(this.context, agent, thread) };
    const name = oneLine(owner, 60);
    return { name, agent, may, isOwner: true, memory: await OwnerFolder.take(memory, name, thread, this.held) };
  }

  /** Shows who the thread works as. Throws if that cannot be. */
  async announce(thread: Thread): Promise<void> {
    const seat = await this.seatOf(thread);
    const style = styleOf(seat?.agent, thread.settings.style);
    const label = seat && `${seat.isOwner ? "owner " : ""}${seat.name}${style ? ` (${style})` : ""}`;
    const hints = seat?.agent?.starters.map((starter, index) => `/start ${index + 1}  ${oneLine(starter, 300)}`);
    thread.emit({ type: "status", status: { topic: TOPIC, label, hints } });
  }

  /** The briefing is a snapshot: a later change to its files waits for a compaction or a new thread. */
  async notes(thread: Thread, window: number): Promise<Note[]> {
    const seat = await this.seatOf(thread);
    const given = noteOn(thread.entries, TOPIC);
    const notes: Note[] = [];
    if (!seat && given)
      notes.push({ topic: TOPIC, pinned: true, text: "You are no longer that agent: its instructions do not apply." });
    if (seat && !given?.text.startsWith(greeting(seat))) {
      const note = briefing(seat, thread, window);
      notes.push(
        given ? { ...note, text: `${note.text}\n\nThis replaces all that you were told of another agent.` } : note,
      );
    }
    const style = styleOf(seat?.agent, thread.settings.style);
    const text = style
      ? `From now on, write in this style: ${seat?.agent?.styles[style]?.trim()}`
      : "Write in your usual style again.";
    if (style || noteOn(thread.entries, "style")) notes.push({ topic: "style", pinned: true, text });
    return notes;
  }

  readonly toolbox: Wrappers["toolbox"] = async (search, next) => {
    const seat = await this.seatOf(search.thread);
    if (!seat) return next(search);
    // Asking for a tool starts its MCP server. Another name may still be an alias.
    const wanted = search.wanted.filter((name) => !isMcp(name) || seat.may(name));
    const all = new Map(await next({ ...search, wanted })).set(MEMORY_TOOL, this.tool);
    if (seat.agent) this.warnOnce(search.thread, seat.agent, all);
    return all;
  };

  readonly judge: Wrappers["judge"] = async (call, next) => {
    const verdict = await next(call);
    const agent = (await this.seatOf(call.thread))?.agent;
    const lists = agent ? patternsFor(agent, call.tool.name) : [];
    if (lists.length === 0 || call.ref.byUser || verdict.decision === "deny") return verdict;
    return (await import("./patterns.ts")).keepWithin(lists, call, verdict);
  };

  /** Of what the definition says in vain. */
  private warnOnce(thread: Thread, agent: Agent, all: ReadonlyMap<string, Tool>): void {
    const { file, origin, ignored, tools = [], disallowedTools } = agent;
    if (this.warned.has(file)) return;
    this.warned.add(file);
    const unknown = [...tools, ...disallowedTools].filter(
      (name) => origin === "home" && !isMcp(name) && !all.keys().some((tool) => covers(name, tool)),
    );
    const patterns = tools.filter(isUnchecked);
    const warnings = [
      ignored.length > 0 && `a ${origin}'s agent may only narrow, so this is ignored: ${ignored.join(", ")}`,
      unknown.length > 0 && `no tool is named ${unknown.join(", ")}`,
      patterns.length > 0 && `${patterns.join(", ")} gives nothing, since that tool takes no pattern`,
    ];
    for (const warning of warnings)
      if (warning) thread.emit({ type: "toast", level: "warning", text: `${file}: ${warning}.` });
  }

  /**
   * What is saved for this project asks nobody. What would reach every project is judged as any other change, and so
   * is what a subagent saves, since a model chose its agent.
   */
  advise(proposal: Proposal): Proposal {
    if (proposal.tool !== this.tool || proposal.args.general || proposal.turn.thread.parent) return proposal;
    return { ...proposal, advice: proposal.advice ?? { decision: "allow", reason: "It is the agent's own memory." } };
  }

  async debrief(compaction: Compaction): Promise<Compaction> {
    const { thread, model } = compaction.turn;
    const seat = await this.seatOf(thread);
    // This saves past the gate, where nothing holds a subagent to its parent's rights.
    if (!seat || thread.parent) return compaction;
    const { summary, isHandoff } = await debrief(seat, compaction);
    const notes = compaction.notes.map((note) =>
      note.topic === TOPIC ? briefing(seat, thread, model.info.window, isHandoff) : note,
    );
    return { ...compaction, summary, notes };
  }

  steer(search: ModelSearch): ModelSearch {
    const preference = this.preferences.get(keyOf(search.settings));
    return preference ? steer(search, preference) : search;
  }

  /** Keeps what `/model` or `/backend` chose. Flags never get here, and `/agent` brings its own model. */
  async keepModel(thread: Thread, choice: ModelChoice, options: Values): Promise<void> {
    if (thread.guestFolder || "agent" in options || !("model" in options || "baseUrl" in options)) return;
    const chooser = this.chooser((await this.seatOf(thread))?.agent, thread.settings);
    if (chooser) saveChoice(chooser, choice);
  }

  close(): void {
    for (const lock of this.held.values()) lock[Symbol.dispose]();
  }
}
