import type { Values } from "../../../store/settings-file.ts";
import type { Delivered } from "../git/branch.ts";
import type { Source } from "../git/source.ts";

/** What a worker must have. */
export interface Need {
  model?: string;
  labels: string[];
}

/** The newest attempt at a run. */
export interface Attempt {
  /** The worker's key, and its name. */
  worker: string;
  name: string;
  pass: string;
  /** It goes on in the checkout of the one before. */
  intact: boolean;
  /** The pass no longer holds. */
  ended?: boolean;
}

/** What the server stores of a thread that runs on workers. */
export interface RunRecord {
  thread: string;
  source: Source;
  /** It stays the same during a round, whose workflow names its queue. */
  need: Need;
  /** The one that it used last, which is what the next worker needs. */
  model?: string;
  /** Who gets its text from its worker. */
  away?: string[];
  /** As it was opened, and what has been set in the thread since. */
  options: Values;
  chosen?: Values;
  attended: boolean;
  /** It has work. Each time that it gets some after a rest, it has a new round. */
  open: boolean;
  round: number;
  /** It was interrupted, so the messages that wait start no turn until another comes. */
  halted?: boolean;
  /** Those of this round, and why the last one failed. */
  attempts: number;
  cause?: string;
  attempt?: Attempt;
  /** The server has the files as they were at the entry with this number. */
  checkpoint: { commit?: string; seq: number };
  /** The model has been told what was lost up to the entry with this number. */
  told?: number;
  delivered?: Delivered;
  /** The open question on a call whose outcome is unknown, and the entry of that call's result. */
  asked?: { question: string; result: string };
}

export const RUN_PREFIX = "run:";

/** Under it stands the run's own thread, for that and for each of its subagents. */
export const placedKey = (thread: string): string => `placed:${thread}`;
