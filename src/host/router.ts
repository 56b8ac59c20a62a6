import { HearthError, HeldElsewhere, toFailure } from "../protocol/errors.ts";
import type { Event } from "../protocol/events.ts";
import type { Position } from "../protocol/following.ts";
import type { Opened, ParamsOf } from "../protocol/methods.ts";
import type { Placement } from "../sdk/placement.ts";
import { shortId } from "../store/ids.ts";
import type { Custody } from "./custody.ts";
import type { Peers } from "./peers/peers.ts";
import type { Peer } from "./peers/socket.ts";
import { flagsFor, type Services } from "./services.ts";
import type { Sessions } from "./sessions.ts";

type Opening = ParamsOf<"thread.open">;

/** These name a thread, but are about the store or about this host. */
const NEVER_FORWARDED = /^(?:thread\.(?:open|read|post|rename|fork|delete|close|detach)|artifact\.read|host\..*)$/;
/** Twice is as once, so they are sent again when a holder goes without answering. */
const REPEATABLE = /^thread\.(?:send|open|connect|interrupt|mode|window|wait)$/;
const MOST_ATTEMPTS = 5;

/** Takes each call about a thread to the host that runs it. */
export class Router {
  constructor(
    private readonly services: Services,
    private readonly sessions: Sessions,
    private readonly peers: Peers,
    private readonly custody: Custody,
  ) {}

  /** A method that only `reads` opens nothing, since a read-only token may call it. */
  async call(
    name: string,
    params: unknown,
    here: (params: unknown) => Promise<unknown>,
    reads: boolean,
    gone?: AbortSignal,
  ): Promise<unknown> {
    const { thread, key, here: stays } = params as { thread?: unknown; key?: string; here?: boolean };
    if (typeof thread !== "string" || NEVER_FORWARDED.test(name)) return here(params);
    const waits = name === "thread.wait";
    if (!waits && this.runs(thread)) return here(params);
    const { id } = await this.services.store.findThread(thread);
    const whole = { ...(params as object), thread: id, ...(name === "thread.send" && { key: key ?? shortId(12) }) };
    const place = await this.services.registry.place(id);
    if (place) return reads && !waits ? here(whole) : this.persisting(name, () => place(name, whole, gone));
    return this.persisting(name, async () => {
      if (waits && this.runs(id)) {
        const session = this.sessions.peek(id);
        await here(whole);
        // A turn that has gone to another host has not ended.
        if (!session?.thread.fenced) return;
        if (this.custody.closed) throw new HearthError("disconnected", "Hearth is ending. The next server goes on.");
      }
      await this.custody.handoverOf(id);
      const peer = !stays && (await this.holder(id, this.custody.hasOwnSettings(id)));
      if (peer) return this.forward(peer, id, name, whole);
      if (!reads || (waits && this.custody.hasJoined(id))) await this.custody.ready(id);
      const heir = waits && (await this.custody.endCutOff(id));
      return heir ? this.forward(heir, id, name, whole) : here(whole);
    });
  }

  private runs(thread: string): boolean {
    return !!this.sessions.peek(thread)?.working && !this.custody.handoverOf(thread);
  }

  async follow(thread: string, listener: (event: Event) => void, from: Position): Promise<() => void> {
    const { store, feed, role, registry } = this.services;
    const { id } = await store.findThread(thread);
    const release = await feed.use(id);
    try {
      await this.custody.relays.update(id);
      const place = role.url ? await registry.place(id) : undefined;
      await place?.("thread.follow", { thread: id }).catch(() => {});
      const stop = await feed.follow(id, listener, from);
      return () => {
        stop();
        release();
      };
    } catch (error) {
      release();
      throw error;
    }
  }

  open(opening: Opening): Promise<Opened> {
    return this.persisting("thread.open", () => this.openOnce(opening));
  }

  private async openOnce(opening: Opening): Promise<Opened> {
    const { sessions, custody } = this;
    this.peers.open();
    const thread = (await sessions.find(opening))?.id;
    const { registry, role } = this.services;
    const place = await registry.place(thread, thread ? opening.options : { ...role.options, ...opening.options });
    if (place) return this.openAt(place, { ...opening, thread });
    if (!thread) return sessions.open(opening);
    const params = { ...opening, thread };
    const own = !opening.join && !!(opening.options ?? opening.resume);
    const peer = await this.holder(thread, own);
    let opened: Opened;
    if (peer) {
      opened = (await this.forward(peer, thread, "thread.open", { ...params, join: true })) as Opened;
      await custody.join(thread, params, opened.settings);
    } else {
      if (!own) await custody.ready(thread);
      opened = await sessions.open(params);
      custody.leave(thread);
    }
    await custody.relays.update(thread);
    return { ...opened, joined: peer && true };
  }

  private async openAt(place: Placement, opening: Opening): Promise<Opened> {
    const { role, settings } = this.services;
    if (role.url) return (await place("thread.open", opening)) as Opened;
    // The place knows the server's flags, and not this host's.
    const flags = flagsFor(this.services, !opening.thread);
    const options = opening.thread && !opening.options ? undefined : settings.stacked(flags, opening.options ?? {});
    const opened = (await place("thread.open", { ...opening, options })) as Opened;
    await this.custody.join(opened.info.id, opening, opened.settings);
    await this.custody.relays.update(opened.info.id);
    return opened;
  }

  /** The lease may change hands between looking it up and using it. */
  private async persisting<Result>(name: string, attempt: () => Promise<Result>): Promise<Result> {
    for (let attempts = 1; ; attempts++) {
      try {
        return await attempt();
      } catch (error) {
        const again =
          error instanceof HeldElsewhere || (toFailure(error).code === "disconnected" && REPEATABLE.test(name));
        if (!again || attempts === MOST_ATTEMPTS || this.custody.closed) throw error;
      }
    }
  }

  /** Whoever has settings of their `own` for the thread runs it under those, unless another is at work on it. */
  private async holder(thread: string, own: boolean): Promise<Peer | undefined> {
    const holder = await this.services.store.holderOf(thread);
    return holder && (holder.state !== "resting" || !own) ? this.peers.holder(holder) : undefined;
  }

  private async forward(peer: Peer, thread: string, name: string, params: unknown): Promise<unknown> {
    using _ = this.peers.watchLease(thread, peer);
    return await peer.call(name as never, params as never);
  }
}
