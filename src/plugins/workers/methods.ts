// What a worker and its server say to each other. Each call may be repeated when its answer was lost.
import * as z from "zod/mini";
import type { ThreadInfo } from "../../protocol/entries.ts";
import type { Input } from "../../protocol/events.ts";
import { method } from "../../protocol/methods.ts";
import type { Values } from "../../store/settings-file.ts";
import type { ListedRun, ListedWorker } from "./contract.ts";
import type { Delivered } from "./git/branch.ts";
import { NAME } from "./settings.ts";
import type { Verdict } from "./temporal/port.ts";

/** Of a file, in one call. */
export const PIECE_BYTES = 4 * 1024 * 1024;

/** A call of a face's, for the worker that has the thread. */
export interface Relayed {
  number: number;
  /** The run's own thread. */
  run: string;
  method: string;
  params: unknown;
}

export interface News {
  version: string;
  temporal: { address: string; namespace: string };
  silenceSeconds: number;
  /** Its own task queue, and the shared ones whose runs it can serve. */
  home: string;
  queues: string[];
  calls: Relayed[];
  /** Those of its passes that no longer hold. */
  fenced: string[];
}

/** All that a worker needs to start on a run. */
export interface Assignment {
  info: ThreadInfo;
  attended: boolean;
  options: Values;
  model: string;
  /** Names the repository, for the worker's cache. */
  repository: string;
  within: string;
  base: string;
  checkpoint?: string;
  delivered?: Delivered;
  /** The checkout that the worker has kept is the newest. */
  intact: boolean;
  /** Whole outputs that the model may want to read again, by name. */
  artifacts: string[];
}

const text = z.string();
const id = text.check(z.regex(/^\w{1,64}$/));
const commit = text.check(z.regex(/^[\da-f]{40,64}$/));
const offset = z.int().check(z.nonnegative());
const failure = z.object({ code: text, message: text });
const total = z.looseObject({ requests: offset, usage: z.looseObject({ input: z.number(), output: z.number() }) });
const texts = (most: number): z.ZodMiniArray<z.ZodMiniString> =>
  z.array(text.check(z.maxLength(500))).check(z.maxLength(most));

/** The server says whose token it is. `worker` is an id that the worker has made up and keeps. */
const from = { caller: z.object({ name: text }), worker: id };
/** One attempt at a run. A pass is made up for it, and holds until the server gives the run to another. */
const attempt = { ...from, run: id, pass: id };

const internal = {
  "workers.call": method<unknown>()(
    "Answer a call about a thread that runs on workers.",
    { method: text, params: z.unknown() },
    "local",
  ),
  "workers.check": method()(
    "Fail as a remote run in this folder and with these options would, and queue none.",
    { cwd: text, options: z.record(text, z.unknown()) },
    "local",
  ),
  "workers.forget": method()("Such a thread is being deleted.", { thread: text }, "local"),

  "worker.poll": method<News>()("Say what a worker offers, and wait for news since the version `after`.", {
    ...from,
    offer: z.object({
      name: text.check(z.regex(NAME)),
      models: texts(1000),
      labels: texts(100),
      slots: z.int().check(z.positive()),
    }),
    hearth: text,
    after: z.optional(text),
    passes: z.array(id),
  }),
  "worker.reply": method()("Answer a relayed call.", {
    ...from,
    number: z.number(),
    result: z.optional(z.unknown()),
    error: z.optional(failure),
  }),
  "worker.claim": method<Verdict | { is: "yours"; assignment: Assignment }>()(
    "Ask for the run of a ticket. `kept` is the pass under which the worker last had its checkout.",
    { ...attempt, round: z.int(), kept: z.optional(id) },
  ),
  "worker.store": method<unknown>()(
    "Publish a run's events, count what it has spent, and then read or write its threads.",
    {
      ...attempt,
      events: z.array(z.looseObject({ type: text, thread: text })),
      spent: z.optional(z.record(text, z.optional(z.union([total, z.array(total)])))),
      operation: z.optional(text),
      args: z.optional(z.array(z.unknown())),
    },
  ),
  "worker.download": method<{ base64: string; size: number }>()("A piece of a run's code, or of a whole output.", {
    ...attempt,
    file: z.union([z.object({ commit, has: z.array(commit) }), z.object({ artifact: id })]),
    offset,
  }),
  "worker.upload": method()("A piece of a run's next checkpoint, or of a whole output.", {
    ...attempt,
    artifact: z.optional(z.object({ thread: id, name: id })),
    offset,
    base64: text,
  }),
  "worker.checkpoint": method<Delivered | undefined>()(
    "The server has the files as of the entry `seq`, with the upload of `commit`. A `result` goes on the run's branch.",
    { ...attempt, seq: offset, commit: z.optional(commit), result: z.optional(commit) },
  ),
  "worker.finish": method<{ done: boolean; next?: Input }>()("End the attempt, unless more work has come.", attempt),
  "worker.release": method()("Give the run back, because the worker ends or, with a `cause`, cannot run it.", {
    ...attempt,
    cause: z.optional(text),
  }),
};

export const methods = {
  "workers.list": method<ListedWorker[]>()("The workers that this server has heard from.", {}, "read"),
  "workers.runs": method<ListedRun[]>()(
    "These threads that run on workers, or all that are not at rest.",
    { threads: z.optional(z.array(text)) },
    "read",
  ),
  ...internal,
};

type Internal = typeof internal;

declare module "../../protocol/methods.ts" {
  interface Methods extends Internal {}
}
