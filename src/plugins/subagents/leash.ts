import type { Turn, Wrappers } from "../../agent/turn.ts";
import { verdictOn } from "../../agent/verdict.ts";
import type { Verdict } from "../../policy/effects.ts";
import type { Note } from "../../protocol/entries.ts";
import { Stop } from "../../protocol/errors.ts";
import { count } from "../../protocol/text.ts";
import { inParentsFolder } from "../../sdk/paths.ts";
import type { ToolLimit } from "../../sdk/plugin.ts";

export type Reach = "read" | "write" | "worktree";

const READ_ONLY = "This task only reads. Say in your answer what should be changed.";

const BRIEFS: Record<Reach, string> = {
  read: "You can only read.",
  write: "You may change files.",
  worktree: "You may change files, by relative path, in a git worktree of your own. You need not commit.",
};

/**
 * Holds one child to what its parent could do at this moment. The host gives it the parent's mode, rules and grants;
 * this adds all that plugins hold the parent to.
 */
export class Leash {
  readonly notes: Note[];

  constructor(
    readonly parent: Turn,
    readonly reach: Reach,
    /** 1 for the child of a thread that has no parent. */
    readonly depth: number,
  ) {
    const text = `You are a subagent, given one task. ${BRIEFS[reach]} Only your last message is passed on, so put all the results in it.`;
    this.notes = [{ topic: "task", pinned: true, text }];
  }

  async limitTools(): Promise<ToolLimit> {
    const { kit, thread } = this.parent;
    const mayNest = this.depth < thread.settings.taskDepth;
    const may = await kit.limit();
    return (tool) => (mayNest || (tool !== "task" && tool !== "worktree")) && may(tool);
  }

  readonly judge: Wrappers["judge"] = async (call, next) => {
    const own = await next(call);
    const changes = !own.readOnly && call.effects.some(({ kind }) => kind !== "delegate");
    if (own.decision === "deny") return own;
    if (this.reach === "read" && changes) return { ...own, decision: "deny", reason: READ_ONLY, grants: [] };
    const { parent } = this;
    const effects = call.effects.map((effect) =>
      "path" in effect ? { ...effect, path: inParentsFolder(call.thread, effect.path) } : effect,
    );
    const asParent = { ...call, turn: parent, thread: parent.thread, effects };
    // Ordinary approvals are in the child's own verdict already, which is asked for with and without --yes.
    return stricter(own, await verdictOn(asParent, { yes: true }));
  };

  readonly step: Wrappers["step"] = (turn, next) => {
    const { taskSteps, maxSteps } = this.parent.thread.settings;
    const { steps } = turn.tally;
    if (steps < Math.min(taskSteps, maxSteps)) return next(turn);
    const limit = taskSteps < maxSteps ? "taskSteps" : "--max-steps";
    return Promise.reject(new Stop("max_steps", `Stopped after ${count(steps, "step")}; ${limit} sets the limit.`));
  };
}

function stricter(own: Verdict, parents: Verdict): Verdict {
  if (parents.decision === "allow") return own;
  const { decision, reason, grants } = parents;
  const guarded = own.guarded || parents.guarded;
  return own.guarded && decision === "ask" ? own : { ...own, decision, reason, grants, guarded };
}
