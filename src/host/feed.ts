import { type Entry, liveBranch } from "../protocol/entries.ts";
import { afterReply, type Delta, type Event, type Input } from "../protocol/events.ts";
import { type Position, positionAfter } from "../protocol/following.ts";
import { grown } from "../protocol/text.ts";

type Listener = (event: Event) => void;

/** What the feed reads a thread's past from. */
export interface Past {
  entries(thread: string, after: number): Promise<Entry[]>;
  newest(thread: string): Promise<Entry | undefined>;
  inbox(thread: string): Promise<Input[]>;
}

/** All that has been published of one thread, as far as a client that comes later needs it. */
interface Channel {
  position: Position;
  draft: { text: string; reasoning: string };
  /** The newest activity, window, and status of each topic. */
  standing: Map<string, Delta>;
  followers: Set<Listener>;
  /** Followers, and whoever has the thread open. */
  users: number;
}

const IDLE: Delta = { type: "activity", activity: { phase: "idle" } };

function note(channel: Channel, event: Event): void {
  if (event.type === "text" || event.type === "reasoning")
    channel.draft[event.type] = grown(channel.draft[event.type], event.text);
  else if (event.type === "draft") channel.draft = { text: event.text, reasoning: event.reasoning };
  else if (event.type === "activity" || event.type === "window") channel.standing.set(event.type, event);
  else if (event.type === "status") channel.standing.set(`status ${event.status.topic}`, event);
  else if (event.type === "entry" && (event.entry.kind === "assistant" || event.entry.kind === "end")) {
    channel.draft = { text: "", reasoning: "" };
    const last = channel.standing.get("activity");
    if (last?.type === "activity") channel.standing.set("activity", { ...last, activity: afterReply(last.activity) });
  }
  channel.position = positionAfter(event) ?? channel.position;
}

/** Carries events to their listeners, each entry once, whether it was made here, relayed or found in the store. */
export class Feed {
  private readonly listeners = new Set<Listener>();
  private readonly channels = new Map<string, Channel>();

  constructor(
    private readonly past: Past,
    /** Nobody here has the thread open or follows it any more. */
    private readonly onUnused: (thread: string) => void,
  ) {}

  publish(event: Event): void {
    const channel = this.channels.get(event.thread);
    if (channel && event.type === "entry" && event.entry.seq <= (channel.position.after ?? 0)) return;
    if (channel) note(channel, event);
    for (const listener of this.listeners) listener(event);
    for (const listener of channel?.followers ?? []) listener(event);
  }

  /** Only its followers are told: to others, a failure is that of a turn. */
  deleted(thread: string): void {
    const error = { code: "unknown_thread", message: "The thread has been deleted." };
    for (const follower of this.channels.get(thread)?.followers ?? []) follower({ type: "failure", thread, error });
  }

  subscribe(listener: Listener): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** Undefined when nobody here has the thread open or follows it. */
  positionOf(thread: string): Position | undefined {
    return this.channels.get(thread)?.position;
  }

  /** Keeps the thread's state from now on, until the function that it returns is called. */
  async use(thread: string): Promise<() => void> {
    const newest = this.channels.has(thread) ? undefined : await this.past.newest(thread);
    const channel = this.channels.get(thread) ?? {
      position: { after: newest?.seq ?? 0, entry: newest?.id },
      draft: { text: "", reasoning: "" },
      standing: new Map([["activity", IDLE]]),
      followers: new Set(),
      users: 0,
    };
    this.channels.set(thread, channel);
    channel.users++;
    let released = false;
    return () => {
      if (released) return;
      released = true;
      if (--channel.users > 0) return;
      this.channels.delete(thread);
      this.onUnused(thread);
    };
  }

  /** Publishes what another process has stored since the last event. */
  async catchUp(thread: string): Promise<void> {
    const position = this.positionOf(thread);
    if (!position || position.entry === (await this.past.newest(thread))?.id) return;
    const events = await this.missed(thread, position);
    // A branch that was read before a newer entry came would take that entry back.
    if (this.positionOf(thread) === position) for (const event of events) this.publish(event);
  }

  /** The thread must be in `use`. Gives what lies after `from`, then how things stand, then all that follows. */
  async follow(thread: string, listener: Listener, from: Position): Promise<() => void> {
    const { position, draft, standing, followers } = this.channels.get(thread) as Channel;
    const present: Delta[] = [...standing.values(), { type: "draft", ...draft }];
    let early: Event[] | undefined = [];
    const follower: Listener = (event) => (early ? void early.push(event) : listener(event));
    followers.add(follower);
    try {
      const missed = await this.missed(thread, from, position.after);
      present.push({ type: "inbox", inputs: await this.past.inbox(thread) });
      for (const event of [...missed, ...present.map((delta) => ({ ...delta, thread })), ...early]) listener(event);
    } catch (error) {
      followers.delete(follower);
      throw error;
    }
    early = undefined;
    return () => followers.delete(follower);
  }

  private async missed(thread: string, { after = 0, entry: id }: Position, upTo = Infinity): Promise<Event[]> {
    const read = async (from: number): Promise<Entry[]> =>
      (await this.past.entries(thread, from)).filter(({ seq }) => seq <= upTo);
    const asEvent = (entry: Entry): Event => ({ type: "entry", thread, entry });
    if (after === 0) return liveBranch(await read(0)).map(asEvent);
    const [last, ...added] = await read(after - 1);
    const goesOn = last && last.id === (id ?? last.id) && added.every(({ kind }) => kind !== "rewind");
    return goesOn ? added.map(asEvent) : [{ type: "branch", thread, entries: liveBranch(await read(0)) }];
  }
}
