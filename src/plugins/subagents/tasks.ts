import { notify, type Thread } from "../../agent/thread.ts";
import type { ToolOutput } from "../../agent/tool.ts";
import type { CallContext, Turn } from "../../agent/turn.ts";
import { badUsage, HearthError, toFailure } from "../../protocol/errors.ts";
import type { Opened } from "../../protocol/methods.ts";
import { count } from "../../protocol/text.ts";
import { addUsage } from "../../protocol/usage.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import type { Values } from "../../store/settings-file.ts";
import { runChild } from "./child.ts";
import type { TaskRow } from "./contract.ts";
import { Leash, type Reach } from "./leash.ts";
import { admitModel, assign } from "./model.ts";
import { Places } from "./places.ts";
import { answerOf } from "./report.ts";
import { type TaskInput, titleOf } from "./tools.ts";
import { handOver, worktreesAround } from "./worktrees.ts";

/** A child neither owns its parent's memory folder nor speaks in its style. */
const PARENTS_OWN = ["owner", "memory", "style"];
/** Other programs' built-in agents, which models name unprompted. Here they mean no agent, unless one has the name. */
const GENERIC_AGENT = /^(?:general(?:[-_ ]purpose)?|explorer?|plan|default|worker)$/i;

/** Starts the children of this host's threads, and knows those that run. */
export class Tasks {
  private readonly leashes = new Map<string, Leash>();
  private readonly places = new WeakMap<Thread, Places>();
  /** By the tally of the topmost turn, which stays the same object where a plugin wraps the turn. */
  private readonly started = new WeakMap<Turn["tally"], number>();

  constructor(private readonly context: PluginContext) {}

  leashOf({ id }: Thread): Leash | undefined {
    return this.leashes.get(id);
  }

  async list(parent: string, depth = 0): Promise<TaskRow[]> {
    const { host } = this.context;
    const children = (await host.call("thread.list", { parent })).sort((a, b) => b.created - a.created);
    const families = children.map(async ({ id: thread, title, created }): Promise<TaskRow[]> => {
      // A hook may leave a notice after the end.
      const last = (await host.call("thread.read", { thread, last: 20 })).entries.findLast(
        ({ kind }) => kind !== "notice",
      );
      const state = last?.kind === "end" ? last.data.status : this.leashes.has(thread) ? "running" : "unfinished";
      return [{ thread, title, created, depth, state }, ...(await this.list(thread, depth + 1))];
    });
    return (await Promise.all(families)).flat();
  }

  async run(input: TaskInput, call: CallContext): Promise<ToolOutput> {
    const { turn, thread, signal } = call;
    const reach = input.worktree ? "worktree" : input.write ? "write" : "read";
    await this.admit(turn, reach);
    const places = this.places.getOrInsert(thread, new Places());
    const most = Math.min(thread.settings.taskParallel, turn.model.info.slots ?? Infinity);
    using _ = await places.take(most, () => call.output("Waiting for an earlier task\n"));
    if (signal.aborted) return { text: "Not started: it was interrupted.", failed: true };
    return await (reach === "worktree" ? this.inWorktree(input, call) : this.delegate(input, call, reach, thread.cwd));
  }

  private topOf(turn: Turn): Turn {
    const above = this.leashOf(turn.thread)?.parent;
    return above ? this.topOf(above) : turn;
  }

  private async admit(turn: Turn, reach: Reach): Promise<void> {
    const refuse = (why: string): never => {
      throw new HearthError("refused", `${why} Do the work yourself.`);
    };
    const { thread, tally } = this.topOf(turn);
    const { taskDepth, taskCount } = thread.settings;
    const leash = this.leashOf(turn.thread);
    if ((leash?.depth ?? 0) >= taskDepth)
      refuse(`The setting taskDepth is ${taskDepth}, so no subagent can start here.`);
    if (reach !== "read" && (leash?.reach === "read" || (await turn.situation()).mode !== "build"))
      throw new HearthError("refused", "You can only read now, and so can a subagent. Leave out write and worktree.");
    const started = this.started.get(tally) ?? 0;
    if (started >= taskCount)
      refuse(`This turn has had ${count(started, "subagent")}, the most that taskCount allows.`);
    this.started.set(tally, started + 1);
  }

  private async inWorktree(input: TaskInput, call: CallContext): Promise<ToolOutput> {
    const worktrees = await worktreesAround(this.context, call.thread.cwd);
    const { worktree, cwd, inUse } = await worktrees.create(titleOf(input));
    const output = await this.delegate(input, call, "worktree", cwd, worktree.name).catch(
      (error: unknown): ToolOutput => ({ text: toFailure(error).message, failed: true }),
    );
    inUse[Symbol.dispose]();
    const { text, kept } = await handOver(worktrees, worktree);
    if (!kept) return output.data ? { ...output, text: `${output.text}\n${text}` } : output;
    const notice = `The worktree ${worktree.name} holds a task's changes. /worktrees or \`hearth worktrees\` reviews and merges them.`;
    await notify(call.thread, "info", notice);
    return { ...output, text: `${output.text}\n${text}`, data: { ...output.data, worktree: worktree.name } };
  }

  private async open(input: TaskInput, { thread }: CallContext, cwd: string, model: Values): Promise<Opened> {
    const own = PARENTS_OWN.filter((key) => (thread.settings as unknown as Values)[key] !== undefined);
    const options = { ...Object.fromEntries(own.map((key) => [key, null])), ...model };
    const open = (more: Values): Promise<Opened> =>
      this.context.host.call("thread.open", {
        cwd,
        parent: thread.id,
        title: titleOf(input),
        attended: true,
        options: { ...options, ...more },
      });
    // The parent's mode holds whatever this says. Only an agent adds one of its own.
    const plain = (): Promise<Opened> => open({ mode: "build" });
    const agent = input.agent?.trim();
    if (!agent) return plain();
    return open({ agent }).catch((error: unknown) => {
      if (GENERIC_AGENT.test(agent) && toFailure(error).code === "usage") return plain();
      const message = toFailure(error).message.replace(/See `hearth agents`.*/, "Leave out agent.");
      throw badUsage(message);
    });
  }

  private async delegate(
    input: TaskInput,
    call: CallContext,
    reach: Reach,
    cwd: string,
    worktree?: string,
  ): Promise<ToolOutput> {
    const { host } = this.context;
    const { turn, ref } = call;
    const assignment = await assign(this.context, turn, input);
    const child = await this.open(input, call, cwd, assignment.options);
    const { id: thread, title } = child.info;
    this.leashes.set(thread, new Leash(turn, reach, (this.leashOf(turn.thread)?.depth ?? 0) + 1));
    try {
      await admitModel(host, turn, child, assignment).catch(async (error: unknown) => {
        await host.call("thread.delete", { thread });
        throw error;
      });
      await turn.thread.append(
        { kind: "task", data: { call: ref.id, thread, title, worktree } },
        { sync: reach !== "read" },
      );
      const { end, entries } = await runChild(host, thread, input.prompt, call);
      turn.tally.usage = addUsage(turn.tally.usage, end.usage);
      turn.tally.refused += end.refused;
      const summary = [count(end.steps, "step"), end.status !== "done" && end.status].filter(Boolean).join(", ");
      const text = answerOf(end, entries, reach === "write");
      return { text, failed: end.status !== "done", data: { thread, summary, childUsage: end.usage } };
    } finally {
      // It is closed already when Hearth is ending.
      await host.call("thread.close", { thread }).catch(() => {});
      this.leashes.delete(thread);
    }
  }
}
