import type { Env } from "../../../store/paths.ts";

/** Writes to `file` what `Origin.pack` gives. */
export type Download = (commit: string, has: readonly string[], file: string) => Promise<void>;

/** A state of the checkout as a commit, and the file that `Origin.take` needs for it. */
export interface Snapshot {
  commit: string;
  file: string;
}

export interface CheckoutPlan {
  /** Where the checkout is to be. Whatever is there is replaced. */
  folder: string;
  /** Where the worker keeps the history of this repository, for all its runs. */
  cache: string;
  base: string;
  /** The commit of the last `checkpoint` that the server has. */
  checkpoint?: string;
}

/** A worker's own clone for one run. The model's commands work in it, so nothing in it is trusted. */
export declare class Checkout {
  static make(plan: CheckoutPlan, download: Download, env: Env): Promise<Checkout>;
  /** One that this worker made before, as it is now. Undefined if it is gone or broken. */
  static reopen(plan: CheckoutPlan, env: Env): Promise<Checkout | undefined>;
  /** The files and the history as they are. It changes neither. Undefined when they are as the server has them. */
  checkpoint(): Promise<Snapshot | undefined>;
  /**
   * Commits what is not committed, and gives the commit for the branch, which descends from `delivered`, or else from
   * the base. Undefined when it would add nothing. The next `checkpoint` holds it.
   */
  result(message: string, delivered?: string): Promise<string | undefined>;
  /** The server has this one, so later ones leave out what it holds. Its file is removed. */
  uploaded(snapshot: Snapshot): Promise<void>;
}
