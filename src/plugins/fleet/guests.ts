import type { ThreadInfo } from "../../protocol/entries.ts";
import type { Host, ResultOf } from "../../protocol/methods.ts";
import { THREAD_CLI } from "./driver.ts";
import { nameFrom } from "./names.ts";
import { pace } from "./pace.ts";
import type { Roster } from "./roster.ts";
import type { Seat } from "./seat.ts";

/** Makes members of the threads that nobody spawned, for as long as some Hearth has them open. */
export class Guests {
  /** When the Hearth that has each thread started. */
  private held = new Map<string, number>();
  private readonly admitting = new Map<string, Promise<Seat>>();
  /** Those that have no message yet, and the way to stop listening for one. */
  private readonly untitled = new Map<string, Promise<() => void>>();

  constructor(
    private readonly roster: Roster,
    private readonly host: Host,
    private readonly ending: AbortSignal,
  ) {
    roster.observers.push((seat) => void this.seeOff(seat).catch(() => {}));
  }

  /** Resolves once those that are there now are members. */
  async start(): Promise<void> {
    const first = await this.host.call("host.watch", {}, this.ending);
    await this.count(first.hosts);
    const follow = async (): Promise<void> => {
      for (let { version } = first; ; ) {
        await pace(this.held.size, this.ending);
        const next = await this.host.call("host.watch", { after: version }, this.ending);
        version = next.version;
        await this.count(next.hosts);
      }
    };
    // It ends with the server.
    follow().catch(() => {});
  }

  private note(hosts: ResultOf<"host.list">): void {
    this.held = new Map(hosts.flatMap(({ threads, started }) => threads.map(({ thread }) => [thread, started])));
  }

  private async count(hosts: ResultOf<"host.list">): Promise<void> {
    this.note(hosts);
    for (const thread of this.untitled.keys()) if (!this.held.has(thread)) this.stopListening(thread);
    const known = new Set(this.roster.rows.map(({ thread }) => thread));
    const fresh = [...this.held.keys()].filter((thread) => !known.has(thread) && !this.untitled.has(thread));
    const leaving = this.roster.members.map((seat) => this.seeOff(seat));
    // One that fails has been deleted meanwhile.
    await Promise.allSettled([...fresh.map((thread) => this.meet(thread)), ...leaving]);
  }

  private async meet(thread: string): Promise<void> {
    if ((await this.infoOf(thread)).title) return void (await this.admit(thread));
    if (this.untitled.has(thread)) return;
    const listening = this.host.follow(thread, (event) => {
      const hasMessage =
        event.type === "inbox" ? event.inputs.length > 0 : event.type === "entry" && event.entry.kind === "user";
      if (hasMessage)
        this.admit(thread).then(
          () => this.stopListening(thread),
          () => {},
        );
    });
    this.untitled.set(thread, listening);
    await listening;
  }

  private stopListening(thread: string): void {
    this.untitled.get(thread)?.then(
      (stop) => stop(),
      () => {},
    );
    this.untitled.delete(thread);
  }

  private async infoOf(thread: string): Promise<ThreadInfo> {
    return (await this.host.call("thread.read", { thread, limit: 1 })).info;
  }

  /** The member of a thread that calls, which may be before the news of it has come. */
  async caller(thread: string): Promise<Seat | undefined> {
    if (this.roster.byThread(thread)) return this.admit(thread);
    this.note(await this.host.call("host.list", {}));
    return this.held.has(thread) ? this.admit(thread) : undefined;
  }

  private admit(thread: string): Promise<Seat> {
    const seat = this.admitting.get(thread) ?? this.seatFor(thread).finally(() => this.admitting.delete(thread));
    this.admitting.set(thread, seat);
    return seat;
  }

  private async seatFor(thread: string): Promise<Seat> {
    const { roster, host } = this;
    const { records } = roster;
    const known = roster.byThread(thread);
    if (known) return known;
    const { title, cwd, parent, created } = await this.infoOf(thread);
    const above = parent && (await this.admit(parent));
    const [end] = (await host.call("thread.read", { thread, last: 1, kinds: ["end"] })).entries;
    this.ending.throwIfAborted();
    const meanwhile = roster.byThread(thread);
    if (meanwhile) return meanwhile;
    // One that comes back has its id, and so its children and its mail, again.
    const earlier = roster.byId(thread)?.row.seen.last;
    // A turn that ended before its Hearth started is no news.
    const last = end && end.time < (this.held.get(thread) ?? Infinity) ? end.id : earlier;
    const seat = roster.seat({
      ...{ id: thread, name: nameFrom(title, roster.rows), cli: THREAD_CLI, cwd, thread, created },
      ...(above ? { guest: "subagent", parent: above.row.id } : { guest: "thread" }),
      seen: { state: "working", since: Date.now(), last },
    });
    records.save(seat.row);
    await roster.link(seat);
    return seat;
  }

  /** One that is at work stays until that has ended, or has gone on in another Hearth. */
  private async seeOff(seat: Seat): Promise<void> {
    const { guest, thread = "" } = seat.row;
    const isDue = (): boolean => !this.held.has(thread) && /^(?:idle|exited)$/.test(seat.report.state);
    if (!guest || seat.leaving.signal.aborted || !isDue()) return;
    this.note(await this.host.call("host.list", {}));
    if (isDue() && !seat.leaving.signal.aborted) this.roster.retire(seat, seat.report.detail ?? "It was closed.");
  }
}
