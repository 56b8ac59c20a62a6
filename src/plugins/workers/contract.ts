import * as z from "zod/mini";
import { method } from "../../protocol/methods.ts";

/** What a worker says that it can do. The first model is for runs that name none. */
export const OFFER = z.object({
  name: z.string().check(z.regex(/^\w[\w.-]{0,63}$/)),
  models: z.array(z.string().check(z.maxLength(500))).check(z.maxLength(1000)),
  labels: z.array(z.string().check(z.maxLength(64))).check(z.maxLength(100)),
  slots: z.int().check(z.positive()),
});
export type Offer = z.output<typeof OFFER>;

export interface ListedWorker extends Offer {
  /** The name of its token. */
  token: string;
  /** When it was last heard from. */
  heard: number;
  alive: boolean;
  /** The threads that it runs now. */
  running: string[];
}

/** A thread that runs on workers. */
export interface ListedRun {
  thread: string;
  title: string;
  /** `blocked`: it waits for a person to say what became of a call. */
  state: "queued" | "running" | "blocked" | "resting";
  /** Why it is queued still. */
  why?: string;
  /** The worker that has it, or had it last. */
  worker?: string;
  branch?: string;
}

/** The topic of the status that says where a remote thread runs, or why it waits. */
export type WorkerTopic = "worker";

export const workersMethods = {
  "workers.list": method<ListedWorker[]>()("The workers that this server has heard from.", {}, "read"),
  "workers.runs": method<ListedRun[]>()(
    "These threads that run on workers, or all that are not at rest.",
    { threads: z.optional(z.array(z.string())) },
    "read",
  ),
};

type WorkersMethods = typeof workersMethods;

declare module "../../protocol/methods.ts" {
  interface Methods extends WorkersMethods {}
}
