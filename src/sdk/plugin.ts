import type { Dialog } from "../agent/dialog.ts";
import type { Model } from "../agent/model.ts";
import type { Thread } from "../agent/thread.ts";
import type { Tool } from "../agent/tool.ts";
import type { Middleware, Turn, Wrappers } from "../agent/turn.ts";
import type { Known } from "../engines/prefer.ts";
import type { ModelChoice, Note } from "../protocol/entries.ts";
import type {
  Check,
  CommandOutcome,
  FlagValues,
  Host,
  Method,
  SubcommandOutcome,
  SubcommandRow,
  Table,
} from "../protocol/methods.ts";
import type { Env, Paths } from "../store/paths.ts";
import type { ProjectFileRow, TrustedFiles } from "../store/project-files.ts";
import type { Layer } from "../store/settings.ts";
import type { Values } from "../store/settings-file.ts";
import type { Settings, SettingsTable } from "../store/settings-table.ts";
import type { Bundle } from "./bundle.ts";
import type { Placement, Threads } from "./placement.ts";
import type { Resident } from "./resident.ts";

/** JSON values by key, private to a plugin and shared by all running copies of Hearth. */
export interface Storage {
  get<Value>(key: string): Promise<Value | undefined>;
  /** The values of all keys that start so. */
  list<Value>(prefix: string): Promise<Value[]>;
  /** Changes a value atomically; returning undefined removes it. */
  update<Value>(key: string, change: (value: Value | undefined) => Value): Promise<Value>;
}

export interface PluginContext {
  storage: Storage;
  /** Where the plugin keeps files. It does not exist until the plugin makes it, with mode 0700. */
  folder: string;
  paths: Paths;
  env: Env;
  /** The same methods and events that the faces use. */
  host: Host;
  /** For a plugin that has a `place`. */
  threads(): Promise<Threads>;
  /** What all plugins' `findBundles` give. */
  bundles(): Promise<Bundle[]>;
}

export type CommandResult = Promise<string | CommandOutcome | undefined>;

export interface CommandContext {
  dialog: Dialog;
  /**
   * Goes on with the model that the options name, once no turn runs. If it cannot be had, or `prepare` throws,
   * nothing changes.
   */
  useModel(options: Values, prepare?: (model: Model) => Promise<void>): Promise<Model>;
}

/** A slash command. */
export type Command = {
  name: string;
  hint?: string;
  summary: string;
} /** An `exclusive` one waits for the running turn and then holds the thread, so it can append. */ & (
  | {
      exclusive?: boolean | ((thread: Thread, text: string) => boolean);
      run(thread: Thread, text: string, context: CommandContext): CommandResult;
    }
  /** Exclusive, and with a model to ask. Esc aborts the turn's signal. */
  | { work(turn: Turn, text: string): CommandResult }
);

/** With no thread, `useModel` only makes the model the one that was used last. */
export interface SubcommandContext extends CommandContext {
  cwd: string;
  /** `--project` was given. */
  project?: boolean;
  trusted: TrustedFiles;
  /** The environment for commands, as a thread's. */
  env: Env;
  settings: Settings;
  /** Reads them again, as after a change. */
  settingsNow(): Promise<Settings>;
  /** The settings that were given as flags. */
  options: Values;
  /** The subcommand's own, by name. */
  flags: FlagValues;
}

/** `hearth GROUP VERB WORDS`. The first of a group is what the group's name alone runs. */
export interface Subcommand extends SubcommandRow {
  /** It is given the defaults and no file is read, so it works when one does not parse. */
  withoutSettings?: boolean;
  run(words: string[], context: SubcommandContext): Promise<SubcommandOutcome>;
}

export interface Tab {
  name: string;
  /** It goes after the others, wherever its plugin stands. */
  last?: boolean;
  read(thread: Thread): Promise<Table>;
}

export interface PluginMethod<Params = unknown> extends Method<Params> {
  run(params: Params, gone?: AbortSignal): Promise<unknown>;
}

/** What a thread's model is found from. */
export interface ModelSearch {
  settings: Settings;
  /** The settings that were given for this run alone, by a flag or a command. */
  options: Values;
  /** Those of them that were given for this very thread, and not to the server that has it. */
  asked?: Values;
  known: Known;
  dialog: Dialog;
}

/** Whether the model may use the tool, or any of a group such as `mcp__SERVER`. */
export type ToolLimit = (tool: string) => boolean;

/** All that a plugin can add. Where several plugins wrap the same place, the earlier in the list is outermost. */
export interface Contribution extends Partial<Wrappers> {
  tools?: Tool[];
  commands?: Command[];
  /** Commands that depend on the folder. They never replace one of `commands`, and the first of a name wins. */
  findCommands?(cwd: string): Promise<Command[]>;
  subcommands?: Subcommand[];
  findBundles?(): Promise<Bundle[]>;
  /** The folder that a method's `cwd` of `@NAME` stands for. */
  findFolder?(name: string): Promise<string | undefined>;
  /** More settings, which follow from those of all other sources. Those `above` outrank them. */
  findSettings?(cwd: string, settings: Settings, above: Values): Promise<Layer[]>;
  /** Where a stored thread runs, or a new one with these options. By default the host that opens it runs it. */
  place?(thread: string | undefined, options?: Values): Promise<Placement | undefined>;
  /** The thread is being opened, and its entries may not be loaded yet. Throwing refuses it. */
  open?(thread: Thread): Promise<void>;
  /** The thread has been closed while Hearth goes on: end what runs for it, and hold no memory of it. */
  closed?(thread: Thread): Promise<void>;
  /** Tabs of the inspector. */
  tabs?: Tab[];
  methods?: Record<string, PluginMethod>;
  resident?: Resident;
  /** Keeps tools from the thread's model. What the user calls, as with `!`, is not held to it. */
  limitTools?(thread: Thread): Promise<ToolLimit | undefined>;
  /**
   * What the model should know as a turn starts. Each note has a topic, and is appended only when it has changed.
   * A note names no tool that the model `may` not use.
   */
  notes?(thread: Thread, model: Model, may: ToolLimit): Promise<Note[]>;
  /** A person is at the thread and nothing runs. The turn cannot append, and its signal aborts when work starts. */
  idle?(turn: Turn): Promise<void>;
  /** Wraps or replaces the way that models are found. */
  connect?: Middleware<ModelSearch, Promise<Model>>;
  /** The thread goes on with another model, because a command has set these options. */
  modelChanged?(thread: Thread, choice: ModelChoice, options: Values): Promise<void>;
  /** Whether this plugin's `process` wrapper confines the commands that no person approved. */
  confines?(thread: Thread): Promise<boolean>;
  /** The shell commands that this plugin runs outside the sandbox. Their scripts in the workspace are protected. */
  findUnconfined?(thread: Thread): Promise<string[]>;
  /** Rows for `hearth doctor`. One named "engine" takes the place of the search for engines. */
  checks?(settings: Settings, project: { cwd: string; trusted: TrustedFiles }): Promise<Check[]>;
  /** The thread is being deleted: remove all that it left with this plugin. */
  forget?(thread: string): Promise<void>;
  close?(): Promise<void>;
}

/** A capability. `setup` runs at every start, so it does no I/O and imports what is heavy on first use. */
export interface Plugin {
  name: string;
  settings?: SettingsTable;
  projectFiles?: ProjectFileRow[];
  setup(context: PluginContext): Contribution;
}
