import type { TurnStatus } from "../../protocol/entries.ts";

/** A child thread, as its parent's list shows it. `unfinished`: it has no end, and does not run in this Hearth. */
export interface TaskRow {
  thread: string;
  title: string;
  state: TurnStatus | "running" | "unfinished";
  /** 0 for the thread's own children, 1 for theirs. */
  depth: number;
  created: number;
}

declare module "../../protocol/methods.ts" {
  interface Methods {
    "tasks.list": Method<{ thread: string }, TaskRow[]>;
  }
}

declare module "../../protocol/entries.ts" {
  interface EntryKinds {
    /** The call with that id has started a child thread. */
    task: { call: string; thread: string; title: string; worktree?: string };
  }
}
