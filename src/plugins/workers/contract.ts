import type {} from "../../protocol/methods.ts";

/** What a worker says that it can do. The first model is for runs that name none. */
export interface Offer {
  name: string;
  models: string[];
  labels: string[];
  slots: number;
}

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

declare module "../../protocol/methods.ts" {
  interface Methods {
    "workers.list": Method<Record<string, never>, ListedWorker[]>;
    "workers.runs": Method<{ threads?: string[] }, ListedRun[]>;
  }
}
