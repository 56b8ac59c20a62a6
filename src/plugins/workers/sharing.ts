/** What a worker's store asks of the server's. The first argument of each is a thread. */
export type SharedOperation =
  | "findThread"
  | "children"
  | "entries"
  | "tail"
  | "branchEnd"
  | "landmarks"
  | "inputs"
  | "append"
  | "addInput"
  | "removeInput"
  | "configure"
  | "spent"
  | "createChild"
  | "closeChild";

/** The events that a worker sends. The server makes the others from what it stores. */
export const PASSED_ON = ["text", "reasoning", "draft", "output", "activity", "window", "status", "toast"];

/** Deltas wait this long for a read or write to travel with. Their batches are most of what a server is sent. */
export const EVENTS_MS = 100;
