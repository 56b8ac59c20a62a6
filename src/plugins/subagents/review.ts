import { join } from "node:path";
import type { Thread } from "../../agent/thread.ts";
import type { ToolContext, ToolOutput } from "../../agent/tool.ts";
import type { Advice, Wrappers } from "../../agent/turn.ts";
import type { Effect } from "../../policy/effects.ts";
import type { Preview } from "../../protocol/entries.ts";
import { HearthError } from "../../protocol/errors.ts";
import { count } from "../../protocol/text.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { holdsWork } from "../../workspace/worktree-work.ts";
import type { WorktreeInput } from "./tools.ts";
import { describe, listAll, mergeIn, worktreesAround } from "./worktrees.ts";

/** One call, worked out before it is judged, so that what runs is exactly what was judged and shown. */
interface Plan {
  effects: Effect[];
  diff?: string;
  advice?: Advice;
  run(): Promise<ToolOutput>;
}

const keyOf = ({ action, name }: WorktreeInput): string => `${action} ${name}`;

/** The model's way to the worktrees: a diff is judged as reads of the project's files, and a merge as edits of them. */
export class Review {
  private readonly plans = new WeakMap<Thread, Map<string, Plan>>();

  constructor(private readonly context: PluginContext) {}

  readonly propose: Wrappers["propose"] = async (proposal, next) => {
    const { thread } = proposal.turn;
    const workOut = async (input: WorktreeInput): Promise<Plan> => {
      const plan = await this.plan(input, thread.cwd);
      this.plans.getOrInsert(thread, new Map()).set(keyOf(input), plan);
      return plan;
    };
    // Before the other plugins, so that a hook is asked about each file of a merge.
    const proposed = await workOut(proposal.args as WorktreeInput);
    const { args, advice } = await next(proposal);
    const plan = args === proposal.args ? proposed : await workOut(args as WorktreeInput);
    return { args, advice: advice?.decision === "deny" ? advice : (plan.advice ?? advice) };
  };

  effects(input: WorktreeInput, thread: Thread): Effect[] {
    return this.plans.get(thread)?.get(keyOf(input))?.effects ?? [{ kind: "other" }];
  }

  async preview(input: WorktreeInput, { thread }: ToolContext): Promise<Preview> {
    return { diff: this.planOf(input, thread).diff };
  }

  run(input: WorktreeInput, { thread }: ToolContext): Promise<ToolOutput> {
    return this.planOf(input, thread).run();
  }

  private planOf(input: WorktreeInput, thread: Thread): Plan {
    const plan = this.plans.get(thread)?.get(keyOf(input));
    if (!plan) throw new HearthError("bad_amendment", "A plugin changed this call after it was worked out.");
    return plan;
  }

  private async plan({ action, name = "" }: WorktreeInput, cwd: string): Promise<Plan> {
    const worktrees = await worktreesAround(this.context, cwd);
    if (action === "list") {
      const run = async (): Promise<ToolOutput> => ({
        text: (await listAll(worktrees)).map((each) => `${each.name}: ${each.state}`).join("\n") || "There are none.",
      });
      return { effects: [], run };
    }
    const worktree = worktrees.find(name);
    const touching = (kind: "read" | "write", files: string[]): Effect[] =>
      files.map((file) => ({ kind, path: join(worktrees.top, file) }));
    if (action === "merge") {
      const merge = await worktrees.planMerge(worktree);
      const diff = await worktrees.diff(merge.from, merge.to);
      const data = { diff, summary: count(merge.files.length, "file") };
      const effects: Effect[] = merge.files.length > 0 ? touching("write", merge.files) : [{ kind: "other" }];
      return { effects, diff, run: async () => ({ text: await mergeIn(worktrees, worktree, merge), data }) };
    }
    const work = await worktrees.work(worktree);
    const diff = await worktrees.diff(work.base, work.tree);
    if (action === "diff") {
      const output = {
        text: `${diff}It holds ${describe(work)}.`,
        data: { summary: count(work.files.length, "file") },
      };
      return { effects: touching("read", work.files), run: async () => output };
    }
    const discards = holdsWork(work);
    const run = async (): Promise<ToolOutput> => {
      const kept = await (discards ? worktrees.remove(worktree) : worktrees.removeIfEmpty(worktree));
      return kept ? { text: `Kept: it now holds ${describe(kept)}.`, failed: true } : { text: "Removed." };
    };
    const reason = `This discards work that is not merged: ${describe(work)}.`;
    return { effects: [{ kind: "other" }], diff, advice: discards ? { decision: "ask", reason } : undefined, run };
  }
}
