import type { Entry, ThreadInfo } from "../../../protocol/entries.ts";
import { badUsage, HearthError } from "../../../protocol/errors.ts";
import type { Event } from "../../../protocol/events.ts";
import { lane } from "../../../protocol/lane.ts";
import type { ParamsOf } from "../../../protocol/methods.ts";
import { Changes } from "../../../sdk/changes.ts";
import { spentBy } from "../../../sdk/spent-keys.ts";
import type { Values } from "../../../store/settings-file.ts";
import type { Store } from "../../../store/store.ts";
import { EVENTS_MS, PASSED_ON, type SharedOperation } from "../sharing.ts";
import type { Pass } from "./line.ts";

const MOST_WAITING_EVENTS = 5000;

/** The threads of one run, which are the server's, and their events on the way there. */
export class RemoteThreads {
  private readonly infos = new Map<string, ThreadInfo>();
  private readonly inOrder = lane();
  private events: Event[] = [];
  /** What the threads have used, as far as it has been read, and those keys that the server has yet to be sent. */
  private readonly spent = new Map<string, unknown>();
  private unsent: Values = {};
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
      const spent = this.unsent as ParamsOf<"worker.store">["spent"];
      clearTimeout(this.timer);
      [this.timer, this.unsent] = [undefined, {}];
      if (!operation && events.length === 0 && Bun.deepEquals(spent, {})) return undefined;
      // The server may have had the events of a call that is repeated.
      return this.pass.call("worker.store", { events, spent, operation, args }, { events: [] });
    });
    return answer as Promise<Result>;
  }

  /** Sends what waits for a read or write to travel with. */
  flush(): Promise<void> {
    return this.ask();
  }

  /** For the thread's later attempts. */
  keepOptions(options: Values): Promise<void> {
    return this.ask("configure", this.own.id, options);
  }

  /** Without a `change` it only reads. Nobody else writes these keys while the pass holds, so one read is enough. */
  private async countSpent<Value>(key: string, change?: (value: Value | undefined) => Value): Promise<Value> {
    const { spent } = this;
    const stored = spent.has(key) ? undefined : await this.ask("spent", spentBy(key).thread, key);
    if (!spent.has(key)) spent.set(key, stored ?? undefined);
    if (change) {
      this.unsent[key] = change(spent.get(key) as Value | undefined);
      spent.set(key, this.unsent[key]);
    }
    return spent.get(key) as Value;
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

  /** Plugins keep their state on this machine, as they do its engines' queues. Only what a run has spent goes with it. */
  storeOver(local: Store): Store {
    const { infos, own } = this;
    const nothing = async (): Promise<undefined> => undefined;
    const refuse = (): Promise<never> => Promise.reject(badUsage("A worker cannot do that. Ask the server."));
    // What the host keeps for whoever takes a thread over would stay here for ever, unread.
    const isKept = (key: string): boolean => !key.startsWith("host:");
    const isShared = (key: string): boolean => infos.has(spentBy(key).thread ?? "");
    const isServers = (): Promise<boolean> =>
      local.findThread(own.id).then(
        () => true,
        () => false,
      );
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
      getState: (key) => (isShared(key) ? this.countSpent(key) : local.getState(key)),
      listState: (prefix) => local.listState(prefix),
      updateState: async (key, change) => {
        if (!isShared(key)) return isKept(key) ? local.updateState(key, change) : change(undefined);
        // The days count for this machine's own limit and report too.
        if (spentBy(key).day && !(await isServers())) await local.updateState(key, change);
        return this.countSpent(key, change);
      },
      close: () => {
        clearTimeout(this.timer);
        return local.close();
      },
    };
  }
}
