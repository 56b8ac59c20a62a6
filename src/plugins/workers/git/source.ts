import type { Env } from "../../../store/paths.ts";

/** Where a run's code comes from, on the server. It is stored as JSON. */
export interface Source {
  /** The repository's git folder, shared by its worktrees. */
  repository: string;
  /** The run's folder, relative to the top of the checkout. */
  within: string;
  /** The commit that the run starts from. */
  base: string;
}

/** The branch that holds a run's result. */
export interface Delivered {
  branch: string;
  commit: string;
}

/** `uncommitted`: the folder has changes that the run will not have. It throws if the folder cannot be cloned. */
export declare function sourceOf(cwd: string, home: string, env: Env): Promise<Source & { uncommitted: boolean }>;

/** A run's side of the user's repository. It never touches a working tree or an index. */
export declare class Origin {
  constructor(source: Source, thread: string, env: Env);
  /** Writes to `file` what a worker that has the commits `has` lacks of `commit`. */
  pack(commit: string, has: readonly string[], file: string): Promise<void>;
  /** Checks and takes in a worker's upload, and keeps `commit` from being collected. It is on disk when this resolves. */
  take(file: string, commit: string): Promise<void>;
  /** Puts a result that has been taken in on a branch, never by force. Twice is as once, also with a kill between. */
  deliver(name: string, commit: string, earlier?: Delivered): Promise<Delivered>;
  /** Removes what `take` keeps. Branches stay. */
  forget(): Promise<void>;
}
