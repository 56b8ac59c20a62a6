import type { AuditFilter, AuditPage } from "../protocol/audit.ts";
import type { Entry, ThreadInfo } from "../protocol/entries.ts";
import type { Input } from "../protocol/events.ts";
import type { SearchHit } from "../protocol/methods.ts";

export interface AppendOptions {
  /** Wait for the disk. Without it the entry survives the death of Hearth, but perhaps not of the machine. */
  sync?: boolean;
  /** The key of the input that this entry delivers; both happen or neither does. */
  delivers?: string;
  /** Entries that were held back, and are written with this one, ahead of it. */
  earlier?: readonly Entry[];
}

export interface Holder {
  id: string;
  pid: number;
  /** `lapsed`: it was at work, and has not renewed its lease. */
  state: "working" | "resting" | "lapsed";
}

/** Where threads are kept. It is asynchronous, so that it can be on another machine. */
export interface Store {
  /** The name under which it takes leases. */
  readonly holder: string;
  createThread(info: ThreadInfo): Promise<void>;
  /** Copies a thread's entries under a new identity. */
  forkThread(from: string, info: ThreadInfo): Promise<void>;
  changeThread(id: string, change: { cwd?: string; title?: string }): Promise<void>;
  /** Leaves no trace in the files. That takes long, so a thread that goes `withParent` leaves it to the parent's turn. */
  deleteThread(id: string, withParent?: boolean): Promise<void>;
  /** Removes the thread if it never got a message. */
  dropIfUnused(id: string): Promise<void>;
  /** Throws unless exactly one id starts with the prefix. */
  findThread(prefix: string): Promise<ThreadInfo>;
  /** Those that have a message, newest first: the children of `parent`, or those with none. */
  listThreads(filter: { cwd?: string; parent?: string; limit?: number }): Promise<ThreadInfo[]>;
  searchThreads(text: string, limit?: number): Promise<SearchHit[]>;
  /** Newest first, from the folder's newest threads. */
  recentMessages(cwd: string, limit: number): Promise<string[]>;

  entries(thread: string, after?: number, limit?: number): Promise<Entry[]>;
  /** The newest entries, oldest first. */
  tail(thread: string, count: number, kinds?: readonly string[]): Promise<Entry[]>;
  /** The end of the branch that leads to the entry with the number `before`, or of the live one. Large entries make it shorter. */
  branchEnd(thread: string, count: number, before?: number): Promise<Entry[]>;
  /** All that opening a thread needs from before its end: the changes of mode and options, and the results left unknown. */
  landmarks(thread: string): Promise<Entry[]>;
  /** The calls of all threads and the answers about them, newest first. */
  audit(filter: AuditFilter): Promise<AuditPage>;
  /** Throws unless this store holds the thread's lease. */
  append(thread: string, entry: Entry, options?: AppendOptions): Promise<void>;

  /** Synced. A key that was seen before is ignored. The first message gives the thread its title. */
  addInput(thread: string, input: Input): Promise<void>;
  inputs(thread: string): Promise<Input[]>;
  removeInput(thread: string, key: string): Promise<void>;

  /**
   * Takes the right to append, for `LEASE_MS`, and tells whether this store had it last. Throws while another live
   * process works on the thread. A `served` thread is one whose run a later server takes up.
   */
  lease(thread: string, served?: boolean): Promise<boolean>;
  /** Extends it, unless it has been lost. */
  renew(thread: string): Promise<void>;
  /** Gives the right up. This store stays on record as the holder, at rest, unless it is `leaving`. */
  release(thread: string, leaving?: boolean): Promise<void>;
  /** The other live process that had the thread last. */
  holderOf(thread: string): Promise<Holder | undefined>;
  /** The threads that a holder has, and whether it is at work on each. */
  heldBy(holder: string): Promise<{ thread: string; working: boolean }[]>;
  /** The threads that servers had last, other than this one. */
  served(): Promise<string[]>;
  /** That holder is known to be gone. */
  lapseLeases(holder: string): Promise<void>;

  getState<Value>(key: string): Promise<Value | undefined>;
  /** The values of all keys that start so. */
  listState<Value>(prefix: string): Promise<Value[]>;
  /** Atomic across processes; undefined removes the value. */
  updateState<Value>(key: string, change: (value: Value | undefined) => Value): Promise<Value>;

  close(): Promise<void>;
}

export const LEASE_MS = 60_000;
