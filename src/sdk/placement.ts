import type { Draft, Entry } from "../protocol/entries.ts";
import type { Event, Input } from "../protocol/events.ts";
import type { ArtifactFolder } from "../store/artifacts.ts";
import type { Values } from "../store/settings-file.ts";
import type { Store } from "../store/store.ts";

/**
 * Where a thread runs, if no Hearth on this machine does. It is given each call that would need the thread open,
 * and `thread.follow` when the server has a new follower.
 */
export type Placement = (method: string, params: unknown, gone?: AbortSignal) => Promise<unknown>;

/** What makes a host that of another machine's thread. */
export interface Guest {
  /** It is removed with the thread's workspace. */
  folder: string;
  /** Gives the store to use in place of this machine's. */
  storeOver(local: Store): Store;
}

/** What a plugin needs to keep a thread that it has placed, and to show it to every face. */
export interface Threads {
  store: Store;
  artifacts: ArtifactFolder;
  /** A client's options over the flags of this server, as a thread of its own would have them. */
  options(given: Values, isNew: boolean): Values;
  publish(event: Event): void;
  /** Takes the lease, and keeps what is published for clients that come later, until it is let go. */
  hold(thread: string): Promise<{ release(leaving?: boolean): Promise<void> }>;
  /** Stores a message as `thread.send` does. */
  addInput(thread: string, input: Input): Promise<void>;
  /** Adds to the live branch of a thread that is held, on disk and for its followers. */
  append(thread: string, draft: Draft, delivers?: string): Promise<Entry>;
}
