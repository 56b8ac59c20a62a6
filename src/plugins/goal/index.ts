import type { Thread } from "../../agent/thread.ts";
import { latest } from "../../protocol/entries.ts";
import { HearthError } from "../../protocol/errors.ts";
import type { Contribution, Plugin, PluginContext } from "../../sdk/plugin.ts";
import type { Goals, Wish } from "./goals.ts";
import type { Run } from "./run.ts";
import { settings } from "./settings.ts";

function setup(context: PluginContext): Contribution {
  const runs = new WeakMap<Thread, Run>();
  const wishes = new WeakMap<Thread, Wish>();
  /** The threads that have had to do with a goal. All others pay for a look at their entries and no more. */
  const involved = new WeakSet<Thread>();
  let loaded: Promise<Goals> | undefined;

  function goalsFor(thread: Thread): Promise<Goals> {
    involved.add(thread);
    loaded ??= import("./goals.ts").then(({ Goals }) => new Goals(context, runs, wishes));
    return loaded;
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
        exclusive: (thread, text) => /^\s*(?:stop|verify)\b/i.test(text) && !runs.has(thread) && !wishes.has(thread),
        run: async (thread, text) => (await goalsFor(thread)).command(thread, text),
      },
    ],
    async open(thread) {
      // A child has its parent's flags, but a task of its own.
      if (thread.parent) return;
      const { goal, verify } = thread.settings;
      if (goal) (await goalsFor(thread)).wish(thread, goal, verify);
      else if (verify)
        throw new HearthError("usage", "--verify needs --goal. To run a command after edits, use --check.");
    },
    async turn(turn, next) {
      if (hasGoal(turn.thread)) return (await goalsFor(turn.thread)).turn(turn, next);
      return runAbove(turn.thread)?.turnBelow(turn, next) ?? next(turn);
    },
    step: (turn, next) =>
      runs.get(turn.thread)?.step(turn, next) ?? runAbove(turn.thread)?.stepBelow(turn, next) ?? next(turn),
    async idle({ thread }) {
      if (hasGoal(thread)) (await goalsFor(thread)).remind(thread);
    },
    // The command runs confined, but a model that could rewrite its script could make it pass.
    findUnconfined: async (thread) => [(runs.get(thread) ?? runAbove(thread))?.goal.verify ?? []].flat(),
  };
}

/** Takes turns until an objective is met or blocked, or a limit is reached. */
export const goalPlugin: Plugin = { name: "goal", settings, setup };
