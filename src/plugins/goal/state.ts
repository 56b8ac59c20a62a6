import type { Entry } from "../../protocol/entries.ts";
import { type Limits, type Spent, spend } from "./limits.ts";

/** A checkbox of a task file, named so that it is found again after the file was edited. */
export interface TaskName {
  title: string;
  /** How many boxes with the same title come before it. */
  twin: number;
}

export interface Goal {
  objective: string;
  /** The task file's real path, relative where it is in the workspace. */
  file?: string;
  verify?: string;
  state: "running" | "paused" | "blocked" | "limited" | "done" | "dropped";
  /** Why it is in that state, as a sentence. */
  reason: string;
  limits: Limits;
  spent: Spent;
  /** Turns in a row that changed nothing. */
  unchanged: number;
  /** The id of the last reply that has been acted on. */
  judged?: string;
  /** The task in hand. Once it is `finished`, only its tick is owed. */
  task?: (TaskName & { finished?: boolean }) | null;
  /** Whether `verify` passed when the task in hand began. */
  passed?: boolean | null;
  /** When that model's usage limit ends. */
  reset?: { model: string; time: number } | null;
}

declare module "../../protocol/entries.ts" {
  interface EntryKinds {
    /** What has changed about the thread's goal. One with an objective is a new goal, and is whole. */
    goal: Partial<Goal>;
  }
}

/** The thread's newest goal, as its entries leave it. */
export function goalOf(entries: readonly Entry[]): Goal | undefined {
  const start = entries.findLastIndex(({ kind, data }) => kind === "goal" && data.objective);
  if (start < 0) return undefined;
  const goal = {} as Goal;
  let counted = 0;
  let reported = false;
  for (const { kind, data, time } of entries.slice(start)) {
    if (kind === "goal") {
      Object.assign(goal, data);
      [counted, reported] = [time, false];
    } else if (kind === "end" || kind === "rewind") {
      const crashed = kind === "end" && data.error?.code === "crashed";
      const goesOn = kind === "end" && data.status === "done";
      // Whoever missed the report because of a crash asks again, and that must not start the work over.
      if (goal.state === "running" ? !goesOn : goal.state === "done" && crashed && !reported)
        Object.assign(goal, { state: "paused", reason: crashed ? "Hearth ended in the middle." : "" });
      reported = true;
    } else if (goal.state === "running" && (kind === "assistant" || kind === "compaction")) {
      // What a crash kept from being summed up.
      goal.spent = spend(goal.spent, time - counted, data.usage);
      counted = time;
    }
  }
  return goal;
}

export function unfinishedGoal(entries: readonly Entry[]): Goal | undefined {
  const goal = goalOf(entries);
  return goal?.state === "done" || goal?.state === "dropped" ? undefined : goal;
}
