import * as z from "zod/mini";
import { AUDIT_OUTCOMES, type AuditPage } from "./audit.ts";
import {
  DECISIONS,
  type Entry,
  type EntryKinds,
  type JsonSchema,
  MODES,
  type ModelChoice,
  type ThreadInfo,
} from "./entries.ts";
import type { Event, Input, WindowUse } from "./events.ts";
import type { Position } from "./following.ts";
import type {
  Check,
  CommandOutcome,
  Opened,
  Permission,
  Presence,
  Rights,
  SearchHit,
  SettingRow,
  SettingValue,
  SubcommandOutcome,
  SubcommandRow,
  Table,
  WatchedRun,
  WindowItem,
} from "./results.ts";

export type * from "./results.ts";

/** A row of the method table. `result` exists only as a type. */
export interface Method<Params = unknown, Result = unknown> {
  summary: string;
  params: z.ZodMiniType<Params>;
  /** `read`: it changes nothing, so a read-only token may call it. `local`: it is never served over the network. */
  reach?: "read" | "local";
  result?: Result;
}

/** `method<Result>()(summary, shape)`: two calls, so that the result is stated and the parameters are inferred. */
export function method<Result = void>() {
  return <Shape extends z.core.$ZodShape>(
    summary: string,
    shape: Shape,
    reach?: Method["reach"],
  ): Method<z.output<z.ZodMiniObject<Shape>>, Result> => ({ summary, params: z.object(shape), reach });
}

/** A method as programs are told of it. */
export interface MethodRow extends Pick<Method, "summary" | "reach"> {
  name: string;
  /** Only when schemas were asked for. */
  params?: JsonSchema;
}

type Holding = Presence & { threads: { thread: string; working: boolean }[] };

const thread = z.string();
const text = z.string();
const limit = z.optional(z.int().check(z.positive()));
const position = z.optional(z.int().check(z.nonnegative()));
/** Settings by key. They outrank every other source, as flags do. */
const options = z.optional(z.record(z.string(), z.unknown()));

/** The host's own methods. Wherever a thread is named, a unique prefix of its id is enough. */
export const coreMethods = {
  "thread.open": method<Opened>()(
    "Open a thread for work: the one named, the folder's latest, or a new one. A named one stays in its own folder unless `move` is set. Unless `attended`, a call that would ask is refused. A new one with a `parent`, which must be open, starts from its options and model, never has more rights, and asks its questions there. A thread that is at work, here or in another Hearth, is joined as it is, and so is any open one with `join` or without `options`; options that differ are then refused. With `resume`, a turn that was cut off goes on. A new one may take its settings and trust from the folder `settingsFrom`. One with `spawners` is bounded: it keeps its options wherever it is opened, gains no right by a host's flags or variables, and its cost counts as theirs.",
    {
      cwd: z.string(),
      thread: z.optional(thread),
      move: z.optional(z.boolean()),
      latest: z.optional(z.boolean()),
      parent: z.optional(thread),
      title: z.optional(text),
      attended: z.boolean(),
      options,
      join: z.optional(z.boolean()),
      resume: z.optional(z.boolean()),
      settingsFrom: z.optional(z.string()),
      spawners: z.optional(z.array(z.string())),
    },
  ),
  "thread.close": method()("Stop what a thread and its children run, and let go of them. They stay in the store.", {
    thread,
  }),
  "thread.connect": method<ModelChoice & { vision?: boolean }>()(
    "Find the thread's model now, rather than at its first message.",
    { thread },
  ),
  "thread.send": method<{ key: string }>()(
    "Store a message and run it. Returns once it is on disk. With `here`, it is refused and not forwarded while another process runs the thread.",
    {
      thread,
      text,
      key: z.optional(z.string().check(z.minLength(1))),
      images: z.optional(z.array(z.object({ mime: z.string(), base64: z.string() }))),
      delivery: z.optional(z.enum(["steer", "queue"])),
      here: z.optional(z.boolean()),
    },
  ),
  "thread.post": method()(
    "Leave a note that the model gets with its next step, once for each key. It starts no turn.",
    { thread, text, key: z.string() },
    "local",
  ),
  "thread.rights": method<Rights>()(
    "What another thread needs to have this one's rights and model.",
    { thread },
    "local",
  ),
  "thread.may": method<boolean>()(
    "Whether the thread could make this call unasked, were its folder `cwd`.",
    { thread, tool: z.string(), args: z.record(z.string(), z.unknown()), cwd: z.string() },
    "local",
  ),
  "thread.withdraw": method<Input[]>()(
    "Take back the messages that have not been delivered, or the one with that key.",
    { thread, key: z.optional(z.string()) },
  ),
  "thread.call": method<EntryKinds["result"]>()(
    "Make a tool call as the user, once the running turn has ended. The model sees its result.",
    { thread, tool: z.string(), args: z.record(z.string(), z.unknown()) },
  ),
  "thread.configure": method<ModelChoice | undefined>()(
    "Change settings for this thread while it is open; null is the default. A new model is returned, or refused if it cannot be had.",
    { thread, options: z.record(z.string(), z.unknown()) },
  ),
  "thread.rename": method()("Give a thread a title.", { thread, title: text.check(z.regex(/\S/)) }),
  "thread.drop": method()("Take an item of `thread.window` out of the window. It stays in the store.", {
    thread,
    entry: z.string(),
  }),

  "thread.recall": method<string[]>()(
    "The messages last sent in a folder, newest first.",
    { cwd: z.string(), limit },
    "read",
  ),
  "thread.interrupt": method()("Stop the running turn. Returns once it has ended.", { thread }),
  "thread.wait": method()(
    "Returns once nothing runs in the thread and no message waits to. A turn whose Hearth has gone is ended first, unless another will go on with it.",
    { thread },
    "read",
  ),
  "thread.detach": method<{ url: string }>()(
    "Hand the thread to this machine's server, which is started if none runs. A call that is running ends first.",
    { thread },
    "local",
  ),
  "thread.answer": method()("Answer a question, named by its entry's id. `by` names an agent that answers.", {
    thread,
    by: z.optional(text),
    question: z.string(),
    decision: z.enum(DECISIONS),
    note: z.optional(text),
    args: z.optional(z.record(z.string(), z.unknown())),
  }),
  "thread.mode": method()("Set the mode that the gate enforces.", { thread, mode: z.enum(MODES) }),
  "thread.window": method<WindowUse & { items: WindowItem[] }>()(
    "What fills the model's window, part by part, and its largest items.",
    { thread },
  ),
  "thread.read": method<{ info: ThreadInfo; entries: Entry[]; inbox: Input[] }>()(
    "A thread's entries: those after a sequence number, up to a `limit`, or the `last` few, which may be of some `kinds` only. With `branch`, they are the last of the live branch, or those that lead to the entry with the number `before`, and end at about 1 MiB.",
    {
      thread,
      after: position,
      limit,
      last: limit,
      kinds: z.optional(z.array(z.string())),
      branch: z.optional(z.boolean()),
      before: limit,
    },
    "read",
  ),
  "thread.list": method<ThreadInfo[]>()(
    "Threads, newest first: the children of `parent`, or those with none.",
    {
      cwd: z.optional(z.string()),
      parent: z.optional(thread),
      limit,
    },
    "read",
  ),
  "thread.search": method<SearchHit[]>()(
    "Threads that hold all the words, newest first: 100 unless a `limit` is given.",
    { text, limit },
    "read",
  ),
  "thread.audit": method<AuditPage>()(
    "What was run, refused and approved in all threads, newest first. While a page has a `next`, go on with that as `before`.",
    {
      outcomes: z.optional(z.array(z.enum(AUDIT_OUTCOMES))),
      text: z.optional(text),
      before: limit,
      limit,
    },
    "read",
  ),
  "thread.fork": method<ThreadInfo>()("Copy a thread, to go on with it separately.", { thread }),
  "thread.delete": method<ThreadInfo>()("Remove a thread, its children, and all that they left.", { thread }),
  "model.find": method<ModelChoice & { agent?: boolean }>()(
    "The model that a new thread in this folder would use.",
    { cwd: z.string(), options },
    "local",
  ),
  "artifact.read": method<{ text: string; next?: number }>()(
    "A page of a call's whole output from a byte offset; `next` is the offset of the next page.",
    { thread, name: z.string(), offset: position },
    "read",
  ),
  "command.list": method<{ name: string; hint?: string; summary: string }[]>()(
    "The slash commands of plugins and, for a folder, of Markdown files.",
    { cwd: z.optional(z.string()) },
    "read",
  ),
  "command.run": method<CommandOutcome>()("Run a plugin's slash command.", { thread, name: z.string(), text }),
  "subcommand.list": method<SubcommandRow[]>()("What plugins add to the command line.", {}, "read"),
  "subcommand.run": method<SubcommandOutcome>()(
    "Run one of those. Its progress, warnings and choices are events whose `thread` is `id`. With a `title`, `subcommand.watch` lists it.",
    {
      id: z.string(),
      title: z.optional(text),
      group: z.string(),
      verb: z.optional(z.string()),
      words: z.array(text),
      cwd: z.string(),
      project: z.optional(z.boolean()),
      flags: z.optional(z.record(z.string(), z.union([z.literal(true), text, z.array(text)]))),
      attended: z.boolean(),
      options,
    },
  ),
  "subcommand.answer": method()("Pick an option of a subcommand's choice, or none.", {
    id: z.string(),
    option: z.optional(text),
  }),
  "subcommand.watch": method<{ version: string; runs: WatchedRun[] }>()(
    "How the runs that have a title stand, and how the last few ended. It waits a while for a change since the version `after`.",
    { after: z.optional(text) },
  ),
  "subcommand.interrupt": method()("Stop a subcommand, or forget one that has ended.", { id: z.string() }),
  "inspector.tabs": method<string[]>()("The names of the inspector's tabs.", {}, "read"),
  "inspector.read": method<Table>()("One tab, as it is now.", { thread, tab: z.string() }),
  "permissions.list": method<Permission[]>()("The rules in force for a thread, and where each comes from.", { thread }),
  "permissions.revoke": method()("Take back a grant, or `auto`.", { thread, rule: z.string() }),
  "settings.describe": method<SettingRow[]>()("Every setting, with its flag and variable.", {}, "read"),
  "settings.list": method<SettingValue[]>()(
    "The values in force in a folder, and where each comes from. Over the network, those that may hold secrets are withheld, unless `reveal` is true or their key.",
    {
      cwd: z.string(),
      options,
      bounded: z.optional(z.boolean()),
      reveal: z.optional(z.union([z.boolean(), z.string()])),
    },
  ),
  "settings.files": method<{ user: string; project: string }>()("The files that `settings.set` saves in.", {
    cwd: z.string(),
  }),
  "settings.set": method<{ file: string; before?: unknown }>()(
    "Save one setting, or remove it when `value` is left out.",
    {
      cwd: z.string(),
      /** A list names a key inside a setting, as in `["models", "qwen3", "topK"]`. */
      key: z.union([z.string(), z.array(z.string())]),
      value: z.optional(z.unknown()),
      project: z.optional(z.boolean()),
    },
  ),
  "project.trust": method<{ files: string[] }>()(
    "Trust a folder's own settings, hooks and servers until they change: the one file that the user was `shown`, or all.",
    { cwd: z.string(), shown: z.optional(z.object({ file: z.string(), text })) },
  ),
  "host.methods": method<MethodRow[]>()("Every method.", { schemas: z.optional(z.boolean()) }, "read"),
  "host.list": method<Holding[]>()(
    "The Hearths that run on this machine, and the threads that each holds.",
    {},
    "read",
  ),
  "host.watch": method<{ version: number; hosts: Holding[] }>()(
    "The same, once a thread has been taken or let go since the version `after`.",
    { after: z.optional(z.int()) },
    "local",
  ),
  "host.joined": method<boolean>()("Whether this host would go on with the thread's turn.", { thread }, "local"),
  "host.configure": method()(
    "Give every thread that is opened here these options, under its own. With a `url`, this host is a server: it takes up the runs that the last one left, and leaves its own to the next.",
    { options, url: z.optional(z.string()) },
    "local",
  ),
  "host.serve": method<{ started: boolean }>()(
    "Start this machine's server, unless one runs: with `flags` as the user's own, and else on demand. From then on, no other call of this host starts one.",
    { flags: z.optional(z.array(text)) },
    "local",
  ),
  "host.moved": method()("Another Hearth has taken the thread's lease, or let it go.", { thread }, "local"),
  "host.doctor": method<Check[]>()("Check the set-up.", { cwd: z.string(), options }),
};

type CoreMethods = typeof coreMethods;

/** Every method. A plugin adds its own by declaration merging. */
export interface Methods extends CoreMethods {}

export type MethodName = keyof Methods;
export type ParamsOf<Name extends MethodName> = Methods[Name] extends Method<infer Params, unknown> ? Params : never;
export type ResultOf<Name extends MethodName> = Methods[Name] extends Method<unknown, infer Result> ? Result : never;

/** All that a face can do: one table of methods and a subscription. */
export interface Host {
  /** `gone` says that the caller no longer listens, so a call that only waits may end. */
  call<Name extends MethodName>(name: Name, params: ParamsOf<Name>, gone?: AbortSignal): Promise<ResultOf<Name>>;
  /** Live events of every open thread. Returns the way to unsubscribe. */
  subscribe(listener: (event: Event) => void): () => void;
  /**
   * Gives the listener a thread's entries after `from`, then how things stand, then its live events, with no gap and no
   * entry twice, whichever process runs it. Resolves, with the way to stop, once it is up to date.
   */
  follow(thread: string, listener: (event: Event) => void, from?: Position): Promise<() => void>;
  /** Interrupts what runs and ends all that was started. */
  close(): Promise<void>;
}
