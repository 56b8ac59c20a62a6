import type { Draft, Entry, EntryKinds, Mode } from "../protocol/entries.ts";
import type { Delta } from "../protocol/events.ts";
import type { Artifacts } from "../store/artifacts.ts";
import type { TrustedFiles } from "../store/project-files.ts";
import type { Settings } from "../store/settings-table.ts";

/** Whether it is a child in another folder than its parent's, so that nothing there is needed once it is closed. */
export const worksApart = ({ parent, cwd }: Thread): boolean => !!parent && parent.cwd !== cwd;

/** The thread and those that it works for, the topmost first. */
export const lineage = (thread: Thread): Thread[] => [...(thread.parent ? lineage(thread.parent) : []), thread];

/** An open thread, as the loop and plugins see it. The host supplies it, and with it all I/O. */
export interface Thread {
  readonly id: string;
  /** The workspace, as a real path. */
  readonly cwd: string;
  /** Where its settings and trust come from: the workspace, or the project that it is a worktree or a part of. */
  readonly settingsFolder: string;
  /** The open thread that this one works for. */
  readonly parent?: Thread;
  /** The ids of the members of the fleet that spawned it, the nearest last. */
  readonly spawners: readonly string[];
  /** Set when it is another machine's, and so saves no setting here: a folder that is removed with its workspace. */
  readonly guestFolder?: string;
  readonly settings: Settings;
  /** Those of the plugins' `projectFiles` that the user trusts. */
  readonly trusted: TrustedFiles;
  readonly mode: Mode;
  /** The live branch, oldest first. */
  readonly entries: readonly Entry[];
  readonly artifacts: Artifacts;
  /** The environment for commands: Hearth's own, less the keys of models. */
  readonly env: Readonly<Record<string, string | undefined>>;
  /**
   * Stores an entry and tells every face. Only during a turn or a command. `sync` waits for the disk; a `lazy` entry
   * is written only with a later one, which must follow.
   */
  append(draft: Draft, options?: { sync?: boolean; lazy?: boolean }): Promise<Entry>;
  /** Every entry, of every branch. */
  history(): Promise<Entry[]>;
  /** Makes that entry of any branch the end of the conversation; null is its start. The mode and grants stay as they are. */
  rewind(to: string | null): Promise<void>;
  /** The value without the keys of models, as it would be stored. */
  redacted<Value>(value: Value): Value;
  emit(delta: Delta): void;
  /** Leaves a note, at any time, that the model gets with its next step. */
  post(text: string): Promise<void>;
}

/** Leaves a notice in the thread, which the user sees and the model does not. */
export async function notify(thread: Thread, level: EntryKinds["notice"]["level"], text: string): Promise<void> {
  await thread.append({ kind: "notice", data: { level, text } });
}
