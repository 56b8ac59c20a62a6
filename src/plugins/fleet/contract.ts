import * as z from "zod/mini";
import { DECISIONS, type Entry } from "../../protocol/entries.ts";
import { method } from "../../protocol/methods.ts";

export type MemberState = "working" | "idle" | "blocked" | "exited";

/** What is known of a member at this moment. */
export interface Condition {
  state: MemberState;
  /** A few words on why, such as the call that waits for approval. */
  detail?: string;
  model?: string;
  /** Who gets its text, if that leaves this machine. */
  away?: string;
  /** Its text stays on this machine. */
  localOnly?: boolean;
  /** Tokens in the window, cached ones included. */
  used?: number;
  window?: number;
  /** It has run into a usage limit, which resets at `until` where that is known. */
  limited?: { until?: number };
  /** It was lost with a reboot, and `fleet.restore` brings it back with its conversation. */
  restorable?: boolean;
}

/** A thread or a terminal that the user has running. */
export interface Member extends Condition {
  id: string;
  name: string;
  /** `hearth` for a thread. */
  cli: string;
  cwd: string;
  place?: string;
  thread?: string;
  terminal?: string;
  /** The id of the member that spawned it. */
  parent?: string;
  /** The name of its worktree, as `hearth worktrees` has it. */
  worktree?: string;
  /** It runs on workers. */
  remote?: true;
  /** It was not spawned: a `thread` is open in some Hearth, and a `subagent` works for its parent. */
  guest?: "thread" | "subagent";
  created: number;
  /** When its state last changed. */
  since: number;
  /** Mail that it has not acknowledged. */
  mail: number;
  /** It is idle because its last turn failed. */
  failed?: true;
  /** Messages that it has not taken yet, if there are any. */
  queued?: number;
}

/** Something that a member waits for a person to answer. */
export interface Ask {
  id: string;
  member: string;
  since: number;
  title: string;
  text: string;
  /** What `fleet.answer` takes as `option`. With none, it can only be answered in the terminal. */
  options: string[];
  /** Of a thread: the question itself, with its diff and arguments. */
  question?: Entry<"question" | "choice">;
}

/** Something that happened. Signals are stored, and waits, the digest and notifications are made from them. */
export interface Signal {
  seq: number;
  time: number;
  /** Empty for one that is about no member, such as a schedule that could not start. */
  member: string;
  name: string;
  kind:
    | "spawned"
    | "sent"
    | "finished"
    | "failed"
    | "blocked"
    | "answered"
    | "limited"
    | "exited"
    | "mail"
    | "noted"
    | "interrupted";
  text?: string;
  /** The text is of a member that is local-only, and must not be passed on. */
  localOnly?: boolean;
  /** Then its name is made of the first words of its conversation. */
  guest?: Member["guest"];
}

export interface Waited {
  name: string;
  state: MemberState;
  /** False when the time ran out, or the member can no longer get there. */
  met: boolean;
  /** Its last turn failed, or the last message could not be delivered. `detail` says why. */
  failed?: boolean;
  detail?: string;
}

/** What has become of the work that a member was given. */
export interface Standing {
  outcome: "queued" | "running" | "blocked" | "finished" | "failed";
  /** Why it is queued still, is blocked, or has failed. */
  cause?: string;
  /** It is blocked by an ask of the inbox. */
  asks?: true;
  worker?: string;
  branch?: string;
}

export interface Result extends Standing, Pick<Member, "name" | "thread" | "worktree"> {
  /** Of its spawn. */
  key: string;
  member: string;
  /** It has left the fleet. */
  stopped: boolean;
}

export interface Letter {
  id: string;
  /** A member's name, or `user`. */
  from: string;
  text: string;
  time: number;
  expires: number;
}

export interface CliRow {
  name: string;
  title: string;
  /** Where its program is; absent when it is not installed. */
  path?: string;
  /** The version of the real program that the row was tried with. */
  tried?: string;
}

/** A name, an id, or a start of either that only one has. */
const member = z.string();
const text = z.string();
const flag = z.optional(z.boolean());
const key = z.optional(text.check(z.minLength(1)));
/** The pass of the member that calls. Without one, the caller is the user. */
const as = z.optional(text);
/**
 * A person approved the very call that does this: a tool passes its call's `byPerson`. Without that, a thread neither
 * spawns a terminal nor sends to or wakes one, so its tool gives such a call the effect `unconfined`.
 */
const byPerson = flag;
/** The variables of the command that calls. */
const env = z.record(z.string(), z.string());
const seconds = z.optional(z.number().check(z.gte(0)));

export const fleetMethods = {
  "fleet.list": method<Member[]>()("Every member, those who need the user first.", { as }, "read"),
  "fleet.find": method<Member>()("The member that a name means, unless it has been stopped.", { member, as }, "read"),
  "fleet.watch": method<{ version: string; members: Member[]; asks: Ask[] }>()(
    "The members and what they ask, as soon as they differ from the version `after`, or once the time is up.",
    { after: z.optional(text), seconds },
    "read",
  ),
  "fleet.results": method<{ version: string; results: Result[] }>()(
    "How the members stand that the caller spawned with a key that starts so, stopped ones too. It waits as `fleet.watch` does.",
    { prefix: text, after: z.optional(text), seconds, as },
    "read",
  ),
  "fleet.signals": method<Signal[]>()(
    "What has happened after a sequence number or since a time, oldest first unless `newest`. With `seconds`, it waits for the first.",
    { after: z.optional(z.int()), since: z.optional(z.number()), limit: z.optional(z.int()), newest: flag, seconds },
    "read",
  ),
  "fleet.note": method()(
    "Store a signal of the kind `noted`, or one that says what has `failed` and is no member.",
    { member: z.optional(member), failed: z.optional(text), text },
    "local",
  ),
  "fleet.clis": method<CliRow[]>()("The programs that can be spawned.", {}, "read"),
  "fleet.installed": method<CliRow[]>()("The same, as a spawn with this `env` finds them.", { env }, "local"),
  "fleet.spawn": method<Member>()(
    "Start a member, and send it the prompt, or else start the `goal` of its options. The same `key` spawns once. `options` are settings, such as its model. A `bounded` thread gains no right by the server's flags and variables. A terminal on this machine gets `env` over the server's variables.",
    {
      name: z.optional(text),
      cli: z.optional(text),
      cwd: text,
      place: z.optional(text),
      worktree: flag,
      bounded: flag,
      prompt: z.optional(text),
      options: z.optional(z.record(z.string(), z.unknown())),
      env: z.optional(env),
      key,
      as,
      byPerson,
    },
  ),
  "fleet.adopt": method<Member>()("Make a tmux session of the user's a member.", {
    session: text,
    name: z.optional(text),
    as,
  }),
  "fleet.restore": method<Member[]>()("Bring back those members that a reboot ended, or all of them.", {
    members: z.optional(z.array(member)),
    as,
  }),
  "fleet.send": method<{ key: string }>()(
    "Store a message, and deliver it once the member can take it. The same `key` is delivered once, across restarts.",
    { member, text, key, as, byPerson },
  ),
  "fleet.wait": method<Waited[]>()(
    "Wait until each has done all that was sent to it, is blocked, has exited, or has said the `text`.",
    {
      members: z.array(member).check(z.minLength(1)),
      for: z.optional(z.enum(["idle", "blocked", "exit"])),
      text: z.optional(text),
      seconds,
      as,
    },
    "read",
  ),
  "fleet.read": method<{ text: string; from: "answer" | "screen"; branch?: string }>()(
    "The last answer, or a terminal's screen. A remote run's work is on its `branch`.",
    { member, screen: flag, as },
    "read",
  ),
  "fleet.interrupt": method()("Stop what a member is doing.", { member, as }),
  "fleet.stop": method()("End a member. A thread stays in the store, and an adopted session is only let go.", {
    member,
    as,
  }),
  "fleet.trim": method()(
    "Have a member compact or clear its conversation. It is refused unless the member is idle, and under no usage limit.",
    { member, how: z.enum(["compact", "clear"]), as },
  ),
  "fleet.answer": method()("Answer an ask: with one of its options, or for a thread as `thread.answer` does.", {
    ask: text,
    option: z.optional(text),
    decision: z.optional(z.enum(DECISIONS)),
    note: z.optional(text),
    args: z.optional(z.record(z.string(), z.unknown())),
    as,
  }),
  "fleet.post": method<{ id: string }>()("Leave mail for each recipient. With `wake`, an idle one gets it as a turn.", {
    to: z.array(member).check(z.minLength(1)),
    text,
    wake: flag,
    expiresSeconds: seconds,
    key,
    as,
    byPerson,
  }),
  "fleet.inbox": method<{ letters: Letter[]; asks: Ask[] }>()(
    "The caller's mail, and the asks that it may answer. Reading acknowledges nothing.",
    { as },
    "read",
  ),
  "fleet.acknowledge": method()("Remove these letters from the caller's inbox.", { letters: z.array(text), as }),
  "fleet.forget": method()(
    "A thread is being deleted: remove all that the fleet has of it.",
    { thread: text },
    "local",
  ),
};

type FleetMethods = typeof fleetMethods;

declare module "../../protocol/methods.ts" {
  interface Methods extends FleetMethods {
    /** Any Hearth answers this one itself, so it starts no server. */
    "fleet.pass": Method<{ thread: string }, string>;
  }
}
