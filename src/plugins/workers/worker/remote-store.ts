import type { Entry, ThreadInfo } from "../../../protocol/entries.ts";
import { badUsage, HearthError } from "../../../protocol/errors.ts";
import type { Event } from "../../../protocol/events.ts";
import { Changes } from "../../../sdk/changes.ts";
import { lane } from "../../../sdk/lane.ts";
import type { Store } from "../../../store/store.ts";
import { EVENTS_MS, PASSED_ON, type SharedOperation } from "../sharing.ts";
import type { Pass } from "./line.ts";

const MOST_WAITING_EVENTS = 5000;

/** The threads of one run, which are the server's, and their events on the way there. */
export class RemoteThreads {
  private readonly infos = new Map<string, ThreadInfo>();
  private readonly inOrder = lane();
  private events: Event[] = [];
  private timer?: Timer;
  /** The calls that have an intent and no result. */
  private readonly running = new Set<string>();
  private readonly changes = new Changes();
  private stopping = false;

  constructor(
    private readonly pass: Pass,
    /** With the folder that it has on this machine. */
    private readonly own: ThreadInfo,
    /** Runs before an entry is stored. */
    private readonly before: (thread: string, entry: Entry) => Promise<void>,
  ) {
    this.infos.set(own.id, own);
  }

  publish(event: Event): void {
    // Only the server knows when the run has nothing left to do.
    const rests = event.type === "activity" && event.activity.phase === "idle" && event.thread === this.own.id;
    if (rests || !PASSED_ON.includes(event.type) || this.events.length >= MOST_WAITING_EVENTS) return;
    const last = this.events.at(-1);
    if (
      (event.type === "text" || event.type === "reasoning") &&
      last?.type === event.type &&
      last.thread === event.thread
    )
      last.text += event.text;
    else this.events.push({ ...event });
    this.timer ??= setTimeout(() => this.ask().catch(() => {}), EVENTS_MS);
  }

  /** One at a time, so that events and entries keep their order. */
  private ask<Result>(operation?: SharedOperation, ...args: unknown[]): Promise<Result> {
    const answer = this.inOrder(async () => {
      const events = this.events.splice(0);
      clearTimeout(this.timer);
      this.timer = undefined;
      if (!operation && events.length === 0) return undefined;
      // The server may have had the events of a call that is repeated.
      return this.pass.call("worker.store", { events, operation, args }, { events: [] });
    });
    return answer as Promise<Result>;
  }

  /** Writes no more once no call runs, which leaves the turn where another worker can go on with it. */
  async stopWriting(): Promise<void> {
    this.stopping = true;
    await this.changes.until(() => this.running.size === 0, this.pass.over.signal);
    await this.ask();
  }

  private async append(thread: string, entries: Entry[], sync?: boolean, delivers?: string): Promise<void> {
    const entry = entries.at(-1) as Entry;
    if (this.stopping && this.running.size === 0) {
      await this.changes.until(() => false, this.pass.over.signal);
    }
    if (entry.kind === "intent") this.running.add(entry.data.call.id);
    try {
      await this.before(thread, entry);
      await this.ask("append", thread, entries, sync, delivers);
    } finally {
      for (const { kind, data } of entries) if (kind === "result") this.running.delete(data.call.id);
      this.changes.tell();
    }
  }

  /** Plugins keep their state on this machine, as they do its engines' queues. */
  storeOver(local: Store): Store {
    const { infos, own } = this;
    const nothing = async (): Promise<undefined> => undefined;
    const refuse = (): Promise<never> => Promise.reject(badUsage("A worker cannot do that. Ask the server."));
    // What the host keeps for whoever takes a thread over would stay here for ever, unread.
    const isKept = (key: string): boolean => !key.startsWith("host:");
    return {
      holder: local.holder,
      createThread: async (info) => {
        if (!info.parent) throw new HearthError("refused", "A remote run starts no thread but subagents.");
        await this.ask("createChild", info.parent, info.id, info.title);
        infos.set(info.id, info);
      },
      forkThread: refuse,
      changeThread: nothing,
      deleteThread: (id) => this.ask("closeChild", id, true),
      dropIfUnused: nothing,
      findThread: async (id) => infos.get(id) ?? { ...(await this.ask<ThreadInfo>("findThread", id)), cwd: own.cwd },
      listThreads: async ({ parent, limit }) => (parent ? this.ask("children", parent, limit) : []),
      searchThreads: async () => [],
      recentMessages: async () => [],
      audit: refuse,
      entries: (...args) => this.ask("entries", ...args),
      tail: (...args) => this.ask("tail", ...args),
      branchEnd: (...args) => this.ask("branchEnd", ...args),
      landmarks: (thread) => this.ask("landmarks", thread),
      append: (thread, entry, { earlier = [], sync, delivers } = {}) =>
        this.append(thread, [...earlier, entry], sync, delivers),
      addInput: (...args) => this.ask("addInput", ...args),
      inputs: (thread) => this.ask("inputs", thread),
      removeInput: (...args) => this.ask("removeInput", ...args),
      // The pass is the lease.
      lease: async () => true,
      renew: nothing,
      release: async (id, leaving) => (leaving && id !== own.id ? this.ask("closeChild", id, false) : undefined),
      holderOf: nothing,
      heldBy: async () => [],
      served: async () => [],
      lapseLeases: (holder) => local.lapseLeases(holder),
      getState: (key) => local.getState(key),
      listState: (prefix) => local.listState(prefix),
      updateState: async (key, change) => (isKept(key) ? local.updateState(key, change) : change(undefined)),
      close: () => {
        clearTimeout(this.timer);
        return local.close();
      },
    };
  }
}
