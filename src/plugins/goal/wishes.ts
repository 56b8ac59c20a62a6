import type { Thread } from "../../agent/thread.ts";
import type { Entry } from "../../protocol/entries.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { wishKey } from "./settings.ts";
import type { Goal } from "./state.ts";

/** A goal that the user has asked for. The next turn takes it up; one that is `typed` waits for the message that its command gave. */
export interface Wish extends Pick<Goal, "objective" | "verify" | "file"> {
  typed: boolean;
  /** The number of the thread's newest entry at that time. */
  after: number;
}

const since = ({ after }: Wish, entries: readonly Entry[]): Entry[] => entries.filter(({ seq }) => seq > after);

/** The goals that have not begun. They are stored too, since another Hearth may take the turn that begins one. */
export class Wishes {
  private readonly own = new WeakMap<Thread, Wish>();
  /** Those that were flags of this process, which is no server, by thread. */
  private readonly passing = new Map<string, Wish>();

  constructor(private readonly context: PluginContext) {}

  get(thread: Thread): Wish | undefined {
    return this.own.get(thread);
  }

  async add(thread: Thread, given: Omit<Wish, "after">): Promise<void> {
    const { host, storage } = this.context;
    const after = (await thread.history()).at(-1)?.seq ?? 0;
    const wish = { ...thread.redacted(given), after };
    await storage.update(wishKey(thread.id), () => wish);
    this.own.set(thread, wish);
    if (!wish.typed && !(await host.call("host.list", {})).some(({ url, pid }) => url && pid === process.pid))
      this.passing.set(thread.id, wish);
  }

  /** Learns of one that another Hearth was given, and of one that another has begun. */
  async catchUp(thread: Thread): Promise<void> {
    const stored = await this.context.storage.get<Wish>(wishKey(thread.id));
    const own = this.own.get(thread);
    const wish = stored ?? own;
    if (!wish) return;
    const later = since(wish, await thread.history());
    const message = later.findIndex(({ kind }) => kind === "user");
    // As when no model was found. Whoever sends a message after that, and elsewhere, does not expect a goal.
    const missed = !own && !wish.typed && message >= 0 && later.slice(message).some(({ kind }) => kind === "end");
    if (missed || later.some(({ kind }) => kind === "goal")) await this.remove(thread);
    else this.own.set(thread, wish);
  }

  /** From now on only a later Hearth would find it, if this one ends before the goal is in the thread. */
  take(thread: Thread): void {
    this.own.delete(thread);
    this.passing.delete(thread.id);
  }

  async remove(thread: Thread): Promise<void> {
    this.take(thread);
    await this.context.storage.update(wishKey(thread.id), () => undefined);
  }

  /** A flag that no message has followed ends with its run. */
  async close(): Promise<void> {
    const { host, storage } = this.context;
    for (const [thread, { after }] of this.passing) {
      // An unused thread has been dropped.
      const read = await host.call("thread.read", { thread, after }).catch(() => undefined);
      if (!read?.inbox.length && !read?.entries.some(({ kind }) => kind === "user"))
        await storage.update(wishKey(thread), () => undefined);
    }
  }
}
