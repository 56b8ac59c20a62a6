import { isUnfinished } from "../agent/recovery.ts";
import { HearthError, HeldElsewhere, toFailure } from "../protocol/errors.ts";
import type { Event } from "../protocol/events.ts";
import type { Position } from "../protocol/following.ts";
import type { Opened, ParamsOf } from "../protocol/methods.ts";
import { shortId } from "../store/ids.ts";
import { keptOpening } from "./openings.ts";
import type { Peers } from "./peers/peers.ts";
import { Relays } from "./peers/relays.ts";
import type { Peer } from "./peers/socket.ts";
import type { Services } from "./services.ts";
import type { Session } from "./session.ts";
import type { Sessions } from "./sessions.ts";

type Opening = ParamsOf<"thread.open">;

/** These name a thread, but are about the store or about this host. */
const NEVER_FORWARDED = /^(?:thread\.(?:open|read|rename|fork|delete|close|detach)|artifact\.read|host\..*)$/;
/** Twice is as once, so they are sent again when a holder goes without answering. */
const REPEATABLE = /^thread\.(?:send|open|connect|interrupt|mode|window|wait)$/;
const MOST_ATTEMPTS = 5;

/** Takes each call about a thread to the host that runs it, and takes the thread over when that one has gone. */
export class Router {
  private readonly relays: Relays;
  /** The threads that were opened here while another host had them. */
  private readonly joined = new Map<string, { opening: Opening; release(): void }>();
  private closed = false;

  constructor(
    private readonly services: Services,
    private readonly sessions: Sessions,
    private readonly peers: Peers,
  ) {
    this.relays = new Relays(services, peers, (thread) => void (this.closed || this.lost(thread).catch(() => {})));
  }

  async call(name: string, params: unknown, here: (params: unknown) => Promise<unknown>): Promise<unknown> {
    const { thread, key } = params as { thread?: unknown; key?: string };
    if (typeof thread !== "string" || NEVER_FORWARDED.test(name) || this.sessions.peek(thread)?.working)
      return here(params);
    const { id } = await this.services.store.findThread(thread);
    const whole = { ...(params as object), thread: id, ...(name === "thread.send" && { key: key ?? shortId(12) }) };
    return this.persisting(name, async () => {
      const own = this.sessions.peek(id) ?? this.joined.get(id)?.opening.options;
      const peer = await this.holder(id, !!own);
      if (peer) return this.forward(peer, id, name, whole);
      await this.reopen(id, this.joined.has(id) && (await this.hasWork(id)));
      return here(whole);
    });
  }

  async follow(thread: string, listener: (event: Event) => void, from: Position): Promise<() => void> {
    const { store, feed } = this.services;
    const { id } = await store.findThread(thread);
    const release = await feed.use(id);
    try {
      await this.relays.update(id);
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

  /** Another host has taken the thread. */
  async moved(thread: string): Promise<void> {
    const session = this.sessions.peek(thread);
    // This host was suspended for longer than its lease.
    if (
      session?.working &&
      (await this.services.store.heldBy(this.services.store.holder)).every((held) => held.thread !== thread)
    )
      await this.giveUp(session, 0);
    await this.relays.update(thread);
  }

  /** Lets go of a thread without ending its turn, and goes on as a follower. */
  private async giveUp(session: Session, patienceMs?: number): Promise<void> {
    const { thread, opening } = session;
    await session.fence(patienceMs);
    this.joined.set(thread.id, { opening, release: await this.services.feed.use(thread.id) });
    await this.sessions.dismiss(thread.id);
  }

  async detach(thread: string): Promise<{ url: string }> {
    const { services, peers } = this;
    if (services.role.url) return { url: services.role.url };
    const session = await this.sessions.get(thread);
    const { id } = session.thread;
    if (session.parent) throw new HearthError("usage", "A task goes with its parent. Detach that.");
    const { server, url } = await (await import("./peers/server.ts")).serverOf(peers, services);
    await this.giveUp(session);
    // The server has another environment.
    const options = { ...services.settings.lasting(services.settings.fromVariables()), ...session.opening.options };
    try {
      await server.call("thread.open", { ...session.opening, options, resume: true });
    } catch (error) {
      await this.reopen(id, true);
      throw error;
    }
    await this.relays.update(id);
    return { url };
  }

  /** Goes on with the runs that an earlier server left. */
  async recover(): Promise<void> {
    const { store } = this.services;
    for (const thread of await store.served()) {
      const holder = await store.holderOf(thread);
      if (holder && (await this.peers.connect(holder.id))) continue;
      if (await this.hasWork(thread)) await this.takeOver(thread);
      else
        await store.lease(thread).then(
          () => store.release(thread, true),
          () => {},
        );
    }
  }

  /** This host has taken the thread. */
  async taken(thread: string): Promise<void> {
    this.relays.stop(thread);
    await this.services.feed.catchUp(thread);
    this.peers.tell(thread);
  }

  unused(thread: string): void {
    this.relays.stop(thread);
  }

  leave(thread: string): void {
    this.joined.get(thread)?.release();
    this.joined.delete(thread);
  }

  close(): void {
    this.closed = true;
  }

  /** The lease may change hands between looking it up and using it. */
  private async persisting<Result>(name: string, attempt: () => Promise<Result>): Promise<Result> {
    for (let attempts = 1; ; attempts++) {
      try {
        return await attempt();
      } catch (error) {
        const again =
          error instanceof HeldElsewhere || (toFailure(error).code === "disconnected" && REPEATABLE.test(name));
        if (!again || attempts === MOST_ATTEMPTS || this.closed) throw error;
      }
    }
  }

  /** Whoever has settings of their `own` for the thread runs it under those, unless another is at work on it. */
  private async holder(thread: string, own: boolean): Promise<Peer | undefined> {
    const holder = await this.services.store.holderOf(thread);
    return holder && (holder.state === "working" || !own) ? this.peers.holder(holder) : undefined;
  }

  private async forward(peer: Peer, thread: string, name: string, params: unknown): Promise<unknown> {
    using _ = this.peers.watchLease(thread, peer);
    return await peer.call(name as never, params as never);
  }

  open(opening: Opening): Promise<Opened> {
    return this.persisting("thread.open", () => this.openOnce(opening));
  }

  private async openOnce(opening: Opening): Promise<Opened> {
    const { sessions, services } = this;
    this.peers.open();
    const found = await sessions.find(opening);
    if (!found) return sessions.open(opening);
    const params = { ...opening, thread: found.id };
    const peer = await this.holder(found.id, !opening.join && (!!opening.options || !!opening.resume));
    if (!peer) {
      if (!opening.options && !opening.resume && !this.joined.has(found.id)) await this.reopen(found.id);
      const opened = await sessions.open(params);
      this.leave(found.id);
      await this.relays.update(found.id);
      return opened;
    }
    const opened = (await this.forward(peer, found.id, "thread.open", { ...params, join: true })) as Opened;
    const release = await services.feed.use(found.id);
    this.leave(found.id);
    this.joined.set(found.id, { opening: params, release });
    await this.relays.update(found.id);
    return { ...opened, joined: true };
  }

  /** Opens a thread that a client has opened here before, as it was opened then. */
  private async reopen(thread: string, resume?: boolean): Promise<void> {
    const { sessions } = this;
    const joined = this.joined.get(thread)?.opening;
    const session = sessions.peek(thread);
    if (session && !joined && !resume) {
      // Its entries are behind if another host has had the thread since.
      if (
        this.services.feed.positionOf(thread)?.after !== (session.thread.entries.at(-1)?.seq ?? 0) &&
        !session.working
      )
        await session.thread.catchUp();
      return;
    }
    const opening = joined ?? session?.opening ?? (await keptOpening(this.services, thread));
    if (!opening) return;
    const options = opening.options && this.services.settings.lasting(opening.options);
    await sessions.open({ ...opening, options, join: false, move: false, resume });
    this.leave(thread);
  }

  private async lost(thread: string): Promise<void> {
    const holder = await this.services.store.holderOf(thread);
    const alive = holder && (await this.peers.holder(holder));
    await this.relays.update(thread);
    if (!alive && !this.closed && (await this.hasWork(thread))) await this.takeOver(thread);
  }

  private async hasWork(thread: string): Promise<boolean> {
    const { store } = this.services;
    if ((await store.inputs(thread)).some(({ delivery }) => delivery !== "note")) return true;
    const [last] = await store.tail(thread, 1);
    return last?.kind !== "end" && isUnfinished(await store.entries(thread));
  }

  private async takeOver(thread: string): Promise<void> {
    await this.reopen(thread, true).catch((error: unknown) => {
      // Another follower was first, and says so itself.
      if (!(error instanceof HeldElsewhere))
        this.services.feed.publish({ type: "failure", thread, error: toFailure(error) });
    });
  }
}
