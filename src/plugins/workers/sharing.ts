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

/** The keys under which the plugin `spending` counts what a thread has used, in all and on one day. The server keeps them. */
export const SPENT = /^spending:(?:thread|(?<day>day:[\d-]{10})):(?<thread>\w+)$/;

/** Deltas wait this long for a read or write to travel with. Their batches are most of what a server is sent. */
export const EVENTS_MS = 100;
