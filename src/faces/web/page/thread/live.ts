import { signal } from "@preact/signals";
import { useLayoutEffect, useMemo } from "preact/hooks";
import type { Entry, EntryKinds, ThreadInfo } from "../../../../protocol/entries.ts";
import { type Failure, toFailure } from "../../../../protocol/errors.ts";
import type { Event } from "../../../../protocol/events.ts";
import { oneLine } from "../../../../protocol/text.ts";
import { emptyView, reduce, type View } from "../../../../protocol/view.ts";
import { infoOf } from "../composer/opening.ts";
import { turn } from "../parts/turns.ts";
import { host, persist } from "../shell/link.ts";

const TAIL_ENTRIES = 120;
const PAGE_ENTRIES = 600;
const LARGE_PAGE_ENTRIES = 10_000;
/** The newest entry of these kinds counts, however far back it is. */
const LASTING = ["mode", "model", "options", "rewind"] as const;

/** No card is older than its reply, so folding can begin at one. */
const canBegin = ({ parent, kind, data }: Entry): boolean =>
  parent === null || (kind === "assistant" && !data.alongside);

/** Follows a thread from its end, and reads further back when asked to. It only reads, so it opens nothing. */
export class Live {
  /** Changed in place. A component that reads `frame` is drawn again when it has, once a frame at most. */
  readonly view: View = emptyView();
  readonly frame = signal(0);
  /** There once the end of the thread is in the view. */
  readonly info = signal<ThreadInfo | undefined>(undefined);
  readonly failure = signal<Failure | undefined>(undefined);
  /** Whether the view has caught up, and events come as they happen. */
  following = false;
  /** How many items have been put before those that came first. An item's index less this never changes. */
  added = 0;
  /** Whether `recall` has ended. */
  recalled = false;
  /** The child thread of each `task` call. */
  readonly children = new Map<string, string>();
  /** The messages that joined a turn, and began none. */
  readonly steering = new Set<string>();
  /** A plan as the user rewrote it, by the id of the notice that approves it. */
  readonly plans = new Map<string, string>();
  private rewritten: string | undefined;
  private readonly lasting = new Map<string, Entry>();
  private readonly listeners = new Set<(event: Event) => void>();
  private readonly stop = new AbortController();
  /** The oldest entry that has been read, and those from it on that are not folded yet. */
  private oldest: Entry | undefined;
  private unfolded: Entry[] = [];
  private resolutions: Entry[] = [];
  private reading: Promise<void> | undefined;
  private paintIsDue = false;

  constructor(
    readonly thread: string,
    /** The least time between two paints. */
    private readonly paceMs = 0,
  ) {}

  /** Whether the view begins where the thread does. */
  get whole(): boolean {
    return !this.oldest?.parent;
  }

  /** Whether a turn is being worked on. One whose Hearth has gone is `running`, and idle. */
  get busy(): boolean {
    return this.view.running && this.view.activity.phase !== "idle";
  }

  /** Gives the listener each event after the view has taken it. Returns the way to stop. */
  listen(listener: (event: Event) => void): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  async start(): Promise<void> {
    const { thread, view, stop } = this;
    this.failure.value = undefined;
    try {
      const { info, inbox, entries } = await this.read(TAIL_ENTRIES);
      const newest = entries.at(-1);
      this.fold(view, await this.fromBeginning(entries, TAIL_ENTRIES));
      view.inbox = inbox;
      this.info.value = info;
      const leave = await host.follow(thread, (event) => this.receive(event), {
        after: newest?.seq,
        entry: newest?.id,
      });
      if (stop.signal.aborted) return leave();
      stop.signal.addEventListener("abort", leave);
      this.following = true;
      this.changed();
    } catch (error) {
      if (!stop.signal.aborted) this.failure.value = toFailure(error);
    }
  }

  newest<Kind extends (typeof LASTING)[number]>(kind: Kind): EntryKinds[Kind] | undefined {
    return this.lasting.get(kind)?.data as EntryKinds[Kind] | undefined;
  }

  /** Reads what still holds from before the view's start, and what only an open thread tells by itself. */
  async recall(): Promise<void> {
    const { thread, view, stop } = this;
    const kinds = this.whole ? [] : LASTING.filter((kind) => !this.lasting.has(kind));
    const read = (kind: string) => host.call("thread.read", { thread, last: 1, kinds: [kind] });
    const found = await persist(() => Promise.all(kinds.map(read)), stop.signal);
    for (const entry of found.flatMap(({ entries }) => entries)) this.note(entry, false);
    view.mode = this.newest("mode")?.mode ?? view.mode;
    view.model ??= this.newest("model")?.id;
    view.options ??= this.newest("options")?.values;
    this.recalled = true;
    this.changed();
    // Last, since the process that has the thread answers this, and may be suspended.
    const { usage } = await persist(() => host.call("usage.thread", { thread }), stop.signal);
    view.spent ??= usage;
    this.changed();
  }

  /** No event tells of what another process has renamed or deleted. */
  async lookAgain(): Promise<void> {
    try {
      this.info.value = await infoOf(this.thread);
    } catch (error) {
      if (toFailure(error).code === "unknown_thread") this.failure.value = toFailure(error);
    }
  }

  leave(): void {
    this.stop.abort();
  }

  /** Puts the page before the oldest item in the view. */
  earlier(count = PAGE_ENTRIES): Promise<void> {
    this.reading ??= this.readEarlier(count).finally(() => {
      this.reading = undefined;
    });
    return this.reading;
  }

  async all(): Promise<void> {
    while (!this.whole) await this.earlier(LARGE_PAGE_ENTRIES);
  }

  changed(): void {
    if (this.paintIsDue) return;
    this.paintIsDue = true;
    const paint = (): void => {
      this.paintIsDue = false;
      this.frame.value++;
    };
    if (this.paceMs) setTimeout(turn, this.paceMs, paint);
    else turn(paint);
  }

  private read(last: number, before?: number): Promise<{ info: ThreadInfo; inbox: View["inbox"]; entries: Entry[] }> {
    return persist(
      () => host.call("thread.read", { thread: this.thread, branch: true, last, before }),
      this.stop.signal,
    );
  }

  /** Of these entries and any that lead to them, the ones from where folding can begin. The others wait for the next page. */
  private async fromBeginning(entries: Entry[], count: number): Promise<Entry[]> {
    const { branch } = this.view;
    for (let all = entries; ; ) {
      if (this.view.branch !== branch) return [];
      const at = all.findIndex(canBegin);
      const more = at < 0 && all[0] ? (await this.read(count, all[0].seq)).entries : [];
      if (more.length === 0) {
        [this.oldest, this.unfolded] = [all[0], all.slice(0, Math.max(0, at))];
        return all.slice(Math.max(0, at));
      }
      all = more.concat(all);
    }
  }

  private async readEarlier(count: number): Promise<void> {
    const { view, oldest } = this;
    if (!oldest?.parent) return;
    const { entries } = await this.read(count, oldest.seq);
    if (this.oldest !== oldest) return;
    const past = emptyView();
    const { resolutions } = this;
    this.resolutions = [];
    this.fold(past, (await this.fromBeginning(entries.concat(this.unfolded), count)).concat(resolutions));
    if (entries.length === 0) this.oldest = undefined;
    view.items = past.items.concat(view.items);
    this.added += past.items.length;
    this.changed();
  }

  private fold(view: View, entries: Entry[]): void {
    view.running = entries[0]?.kind === "assistant";
    for (const entry of entries) {
      this.note(entry, view.running);
      reduce(view, { type: "entry", thread: this.thread, entry });
    }
  }

  private note(entry: Entry, inTurn: boolean): void {
    const isNewest = entry.seq > (this.lasting.get(entry.kind)?.seq ?? 0);
    if (isNewest && LASTING.some((kind) => kind === entry.kind)) this.lasting.set(entry.kind, entry);
    if (entry.kind === "task") this.children.set(entry.data.call, entry.data.thread);
    else if (entry.kind === "resolution") this.resolutions.push(entry);
    else if (entry.kind === "user" && inTurn) this.steering.add(entry.id);
    else if (entry.kind === "plan" && entry.data.state === "edited") this.rewritten = entry.data.text;
    else if (entry.kind === "notice" && this.rewritten) {
      this.plans.set(entry.id, this.rewritten);
      this.rewritten = undefined;
    }
  }

  private receive(event: Event): void {
    const { view, info } = this;
    if (event.type === "branch") {
      [this.oldest, this.unfolded, this.resolutions, this.added] = [undefined, [], [], 0];
      reduce(view, { ...event, entries: [] });
      this.fold(view, event.entries);
    } else {
      if (event.type === "entry") this.note(event.entry, view.running);
      reduce(view, event);
    }
    if (event.type === "entry" && event.entry.kind === "user" && info.value?.title === "")
      info.value = { ...info.value, title: oneLine(event.entry.data.text, 80) || "(image)" };
    if (event.type === "title" && info.value) info.value = { ...info.value, title: event.title };
    if (event.type === "failure" && event.error.code === "unknown_thread") this.failure.value = event.error;
    for (const listener of this.listeners) listener(event);
    this.changed();
  }
}

/** Follows the thread for as long as the component is shown. */
export function useLive(thread: string, paceMs?: number): Live {
  const live = useMemo(() => new Live(thread, paceMs), [thread]);
  useLayoutEffect(() => {
    live.start();
    return () => live.leave();
  }, [live]);
  return live;
}
