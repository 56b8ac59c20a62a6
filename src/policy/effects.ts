import type { Mode } from "../protocol/entries.ts";
import type { GitReach, GitSetting } from "../workspace/disk-git.ts";

/** What a call would do, computed from its arguments. A call with no effects touches nothing of the user's. */
export type Effect =
  /** `path` is absolute and as the call named it; the policy follows its links. */
  | { kind: "read" | "write"; path: string }
  /** A shell command, run in the workspace. */
  | { kind: "command"; command: string }
  /**
   * A connection. `host` is spelled as `parseDestination` gives it. A `request` is a single one that Hearth makes itself,
   * to wherever the model or a page points, so only public addresses are ordinary for it, and one that the user's settings
   * have `named`.
   */
  | { kind: "network"; host: string; port?: number; request?: boolean; named?: boolean }
  /** Runs outside the sandbox, which only a person can approve. */
  | { kind: "unconfined" }
  /** Makes further calls, each of which passes the gate itself. */
  | { kind: "delegate" }
  /** A change that the policy has no finer name for. Rules match it by the tool's name. */
  | {
      kind: "other";
      /** The tool that the call is passed on to. Rules match that too, and a grant is for it alone. */
      real?: string;
      /** More names that the real tool may go by, which only deny and ask rules match. */
      aliases?: string[];
    };

/** Rules such as `bash(git status *)`, `edit(src/**)` or a bare tool name. Deny outranks ask, and ask outranks allow. */
export interface Rules {
  allow: readonly string[];
  ask: readonly string[];
  deny: readonly string[];
}

export interface Verdict {
  decision: "allow" | "ask" | "deny";
  /** One short sentence for the user and the model, naming the rule or the part of a command that decided. */
  reason: string;
  /** The call changes nothing, so it may run beside others and needs no synced intent. */
  readOnly: boolean;
  /** It reaches a secret, protected or outside path, which `--yes` never approves. */
  guarded: boolean;
  /** The narrowest rules that would allow it from now on; empty when none may be offered. */
  grants: string[];
  /** It recognisably discards or publishes what no checkpoint brings back, so `auto` does not approve it. */
  destructive?: boolean;
  /** The real paths of files that its command is seen to change, which its checkpoint must hold, ignored or not. */
  targets?: string[];
}

/** The facts about the disk that judging needs, handed in so that the policy stays pure. */
export interface Disk {
  /** The path with every link followed, broken ones too, whether or not it exists. */
  realPath(path: string): string;
  /** What the path leads to. A folder that cannot be entered counts as a file. */
  kind(path: string): "file" | "folder" | undefined;
  /** A folder's entries; none when it cannot be listed. */
  list(folder: string): { name: string; kind: "file" | "folder" | "link" }[];
  /** The settings of the repositories around the folder that name programs which git would run. */
  gitPrograms(folder: string): GitSetting[];
  /** The `wanted` ones among the tracked files that a git command in the folder would reach. */
  gitReaches(folder: string, workspace: string, reach: GitReach, wanted: (path: string) => boolean): string[];
  /** The size of a file or link, if a checkpoint that is given its name can hold it. */
  holdableBytes(path: string): number | undefined;
  /** Whether all that lies at or under these workspace paths is in checkpoints, but for what matches `disposable`. */
  checkpointed(paths: readonly string[], workspace: string, disposable?: RegExp): boolean;
  /** Whether git's ignore files exclude this file of the workspace. */
  ignored(path: string, workspace: string): boolean;
}

export interface Situation {
  /** Real paths. */
  workspace: string;
  home: string;
  /** Hearth's own settings and data folders, which are protected wherever they are. */
  ownFolders: readonly string[];
  /** Files of the workspace that hooks, servers or mods run outside the sandbox. They are protected too. */
  scripts?: readonly string[];
  mode: Mode;
  /** `--yes`. */
  yes: boolean;
  /** `--approvals auto`. */
  auto?: boolean;
  /** Commands that no person approved will run confined. */
  sandboxed?: boolean;
  /** Finds that out. It takes time, so it is called only when a command is judged. */
  confines?(): Promise<boolean>;
  /** `--trust`. */
  trusted?: boolean;
  /** `--local-only`. */
  localOnly?: boolean;
  /** The real path of `$TMPDIR`, when that is not one of the usual temporary folders. */
  temp?: string;
  rules: Rules;
  disk: Disk;
}
