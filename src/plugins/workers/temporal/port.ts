import type { Env } from "../../../store/paths.ts";

export interface Temporal {
  /** The plugin's folder, which holds the packages. */
  folder: string;
  address: string;
  namespace: string;
  env: Env;
}

/** All that Temporal is told of a run: names and numbers, and nothing that a user, a model or a tool wrote. */
export interface Ticket {
  thread: string;
  /** Each time that a thread at rest is given work, it has a new round, and that a workflow. */
  round: number;
  /** The task queue of all workers that can run it. */
  queue: string;
  /** The task queue of the worker that has its checkout and its cache. */
  home?: string;
  /** A worker that is not heard from for this long is given up. */
  silenceSeconds: number;
}

/** What a worker has made of a ticket. */
export type Verdict =
  | { is: "over" }
  /** It has no room, is ending or cannot reach the server, so another may take it at once. */
  | { is: "declined" }
  /** It could not start it, so the run is offered again after a while. */
  | { is: "failed" }
  /** The worker with this task queue has the run, and lives. */
  | { is: "elsewhere"; home: string };

export type WorkflowState = "open" | "cancelled" | "ended" | "unknown";

/** The server's side. Each call that cannot reach Temporal throws within seconds, with the address and the cause. */
export interface Queue {
  /** Twice is as once while the workflow is open. One that has closed is started anew. */
  add(id: string, ticket: Ticket): Promise<void>;
  /** Also if it has closed, or never was. */
  cancel(id: string): Promise<void>;
  /** `cancelled` is also one that was terminated. */
  states(ids: readonly string[]): Promise<Map<string, WorkflowState>>;
  close(): Promise<void>;
}

export interface Taking {
  /** The worker's own task queue, which is always polled, however many runs it has. */
  home: string;
  /** Heartbeats go on for as long as this takes. What Temporal thinks of the activity meanwhile does not stop it. */
  take(ticket: Ticket): Promise<Verdict>;
  /** Told when Temporal stops answering, and with nothing when it is back. */
  trouble(cause?: string): void;
}

/** The worker's side. */
export interface Poller {
  /** The shared task queues to poll from now on. A poll that is under way may still bring a ticket. */
  poll(queues: readonly string[]): void;
  /** Stops polling, and resolves once the verdicts of the tickets in hand are sent, or cannot be. */
  close(): Promise<void>;
}
