import type { Thread } from "../../agent/thread.ts";
import { latest } from "../../protocol/entries.ts";
import { badUsage } from "../../protocol/errors.ts";
import type { Contribution, Plugin, PluginContext } from "../../sdk/plugin.ts";
import type { Goals } from "./goals.ts";
import type { Run } from "./run.ts";
import { settings, wishKey } from "./settings.ts";

function setup(context: PluginContext): Contribution {
  const runs = new WeakMap<Thread, Run>();
  /** The threads that have had to do with a goal. All others pay for a look at their entries and at one stored key. */
  const involved = new WeakSet<Thread>();
  let goals: Goals | undefined;

  async function goalsFor(thread: Thread): Promise<Goals> {
    involved.add(thread);
    const { Goals } = await import("./goals.ts");
    goals ??= new Goals(context, runs);
    return goals;
  }
  const hasGoal = (thread: Thread): boolean => involved.has(thread) || !!latest(thread.entries, "goal");
  /** The goal that a subagent works for. */
  const runAbove = ({ parent }: Thread): Run | undefined => parent && (runs.get(parent) ?? runAbove(parent));

  return {
    commands: [
      {
        name: "goal",
        hint: "[TEXT|FILE|pause|resume|stop|verify COMMAND]",
        summary: "Work until an objective is met, or through a task file",
        // Nothing may wait behind a goal that runs, which holds the thread anyway.
        exclusive: (thread, text) =>
          /^\s*(?:stop|verify)\b/i.test(text) && !runs.has(thread) && !goals?.wishes.get(thread),
        run: async (thread, text) => (await goalsFor(thread)).command(thread, text),
      },
    ],
    async open(thread) {
      // A child has its parent's flags, but a task of its own.
      if (thread.parent) return;
      const { goal, verify } = thread.settings;
      if (goal) await (await goalsFor(thread)).wish(thread, goal, verify);
      else if (verify) throw badUsage("--verify needs --goal. To run a command after edits, use --check.");
    },
    async turn(turn, next) {
      const { thread } = turn;
      if (hasGoal(thread) || (!thread.parent && (await context.storage.get(wishKey(thread.id)))))
        return (await goalsFor(thread)).turn(turn, next);
      return runAbove(thread)?.turnBelow(turn, next) ?? next(turn);
    },
    step: (turn, next) =>
      runs.get(turn.thread)?.step(turn, next) ?? runAbove(turn.thread)?.stepBelow(turn, next) ?? next(turn),
    async idle({ thread }) {
      if (hasGoal(thread)) (await goalsFor(thread)).remind(thread);
    },
    // The command runs confined, but a model that could rewrite its script could make it pass.
    findUnconfined: async (thread) => [(runs.get(thread) ?? runAbove(thread))?.goal.verify ?? []].flat(),
    forget: (thread) => context.storage.update(wishKey(thread), () => undefined),
    close: async () => goals?.wishes.close(),
  };
}

/** Takes turns until an objective is met or blocked, or a limit is reached. */
export const goalPlugin: Plugin = { name: "goal", settings, setup };
