import { closingEntries, isUnfinished } from "../agent/recovery.ts";
import { liveBranch } from "../protocol/entries.ts";
import { badUsage, HearthError, HeldElsewhere, toFailure } from "../protocol/errors.ts";
import { isMessage } from "../protocol/events.ts";
import type { Opened, ParamsOf } from "../protocol/methods.ts";
import type { Values } from "../store/settings-file.ts";
import { keptOpening } from "./openings.ts";
import { inTime, type Peers } from "./peers/peers.ts";
import { Relays } from "./peers/relays.ts";
import type { Peer } from "./peers/socket.ts";
import type { Services } from "./services.ts";
import type { Session } from "./session.ts";
import type { Sessions } from "./sessions.ts";

type Opening = ParamsOf<"thread.open">;

/** A thread that was opened here while another host had it. */
interface Joined {
  opening: Opening;
  /** What held the other host back. A turn that it began goes on with no more rights. */
  restraints: Values;
  release(): void;
}

/** How threads come into this host's hands, and leave them. */
export class Custody {
  readonly relays: Relays;
  closed = false;
  private readonly joined = new Map<string, Joined>();
  /** Threads that have stopped here, and that the server does not have yet. */
  private readonly handovers = new Map<string, Promise<unknown>>();

  /** What is being done about runs that other hosts have left: for all as the server starts, and for single threads. */
  private recovering?: Promise<void>;
  private readonly takingUp = new Map<string, Promise<Peer | undefined>>();

  constructor(
    private readonly services: Services,
    private readonly sessions: Sessions,
    private readonly peers: Peers,
  ) {
    this.relays = new Relays(services, peers, (thread) => void (this.closed || this.lost(thread).catch(() => {})));
  }

  /** Whether a client here has given the thread settings of its own. */
  hasOwnSettings(thread: string): boolean {
    return !!(this.sessions.peek(thread) ?? this.joined.get(thread)?.opening.options);
  }

  hasJoined(thread: string): boolean {
    return this.joined.has(thread);
  }

  async join(thread: string, opening: Opening, holders: Opened["settings"]): Promise<void> {
    const release = await this.services.feed.use(thread);
    this.leave(thread);
    this.joined.set(thread, { opening, restraints: this.services.settings.restraints(holders), release });
  }

  leave(thread: string): void {
    this.joined.get(thread)?.release();
    this.joined.delete(thread);
  }

  /** Has the thread open and up to date, if a client has ever opened it here. No other host is at work on it. */
  async ready(thread: string): Promise<void> {
    const session = this.sessions.peek(thread);
    const joined = this.joined.get(thread);
    if (session && !joined) {
      const behind = this.services.feed.positionOf(thread)?.entry !== session.thread.entries.at(-1)?.id;
      if (behind && !session.working) await session.thread.catchUp();
      return;
    }
    await this.reopen(thread, !!joined && (await this.hasWork(thread)));
  }

  /** This host has taken the thread's lease. */
  async taken(thread: string): Promise<void> {
    this.relays.stop(thread);
    await this.services.feed.catchUp(thread);
    this.peers.tell(thread);
  }

  /** Another host has. */
  async moved(thread: string): Promise<void> {
    const { store } = this.services;
    const session = this.sessions.peek(thread);
    const overtaken = session?.working && (await store.heldBy(store.holder)).every((held) => held.thread !== thread);
    if (overtaken) {
      await session.fence(0);
      await this.giveUp(session);
    }
    await this.relays.update(thread);
  }

  async detach(thread: string): Promise<{ url: string }> {
    const { services, peers } = this;
    const { role } = services;
    if (role.url) return { url: role.url };
    const servers = (): Promise<typeof import("./peers/server.ts")> => import("./peers/server.ts");
    if (await services.registry.place(thread)) return { url: (await (await servers()).serverOf(peers, services)).url };
    const session = await this.sessions.get(thread);
    const { id, entries } = session.thread;
    if (session.parent) throw badUsage("A task goes with its parent. Detach that.");
    if (!entries.some(({ kind }) => kind === "user")) throw badUsage("There is nothing to detach yet.");
    const { server, url } = await (await servers()).serverOf(peers, services);
    await session.fence();
    const handover = this.handOver(session, server);
    this.handovers.set(
      id,
      handover.catch(() => {}),
    );
    await handover.finally(() => this.handovers.delete(id));
    return { url };
  }

  /** Until it ends, nobody has the thread, and a call would take it back or find it at rest. */
  handoverOf(thread: string): Promise<unknown> | undefined {
    return this.handovers.get(thread);
  }

  private async handOver(session: Session, server: Peer): Promise<void> {
    const { settings } = this.services;
    const { id } = session.thread;
    await this.giveUp(session);
    // The server has another environment, and may have been started with more rights.
    const given = { ...settings.lasting(settings.fromVariables()), ...session.opening.options };
    const options = settings.stacked(given, settings.restraints({ ...session.thread.settings }));
    try {
      await server.call("thread.open", { ...session.opening, options, resume: true });
    } catch (error) {
      await this.reopen(id, true);
      throw error;
    }
    await this.relays.update(id);
  }

  /** Goes on with the runs that an earlier server left. */
  recover(): Promise<void> {
    this.recovering = this.recoverAll();
    return this.recovering;
  }

  private async recoverAll(): Promise<void> {
    const { store } = this.services;
    for (const thread of await store.served()) {
      const holder = await store.holderOf(thread);
      if (holder && (await this.peers.connect(holder.id))) continue;
      await this.reporting(thread, async () => {
        if (await this.hasWork(thread)) return this.reopen(thread, true);
        await store.lease(thread);
        await store.release(thread, true);
      });
    }
  }

  /** Lets go of a fenced thread, which does not end its turn, and goes on as a follower. */
  private async giveUp({ thread, opening }: Session): Promise<void> {
    await this.join(thread.id, opening, { ...thread.settings });
    await this.sessions.dismiss(thread.id);
  }

  private async lost(thread: string): Promise<void> {
    // First, since a dying process may take one more connection. If that passes for life below, the relay on it ends here again.
    await this.relays.update(thread);
    const holder = await this.services.store.holderOf(thread);
    const alive = holder && (await this.peers.holder(holder));
    if (alive || this.closed || (await this.services.registry.place(thread))) return;
    await this.reporting(thread, async () => {
      if (await this.hasWork(thread)) await this.takeUp(thread);
    });
    if (!this.sessions.peek(thread)?.working && !(await this.services.store.holderOf(thread)))
      this.services.feed.publish({ type: "activity", thread, activity: { phase: "idle" } });
  }

  /** Sees to a turn whose host has gone, for a caller who waits for its end. Returns another host that goes on with it. */
  async endCutOff(thread: string): Promise<Peer | undefined> {
    const { store } = this.services;
    await this.recovering;
    if (this.sessions.peek(thread)?.working || !(await this.isCutOff(thread))) return undefined;
    const holder = await store.holderOf(thread);
    if (holder) throw new HeldElsewhere("busy", `Process ${holder.pid} has thread ${thread}, and does not answer.`);
    const heir = await this.takeUp(thread);
    if (heir || !(await this.awaitsServer(thread))) return heir;
    throw new HearthError(
      "no_server",
      `The server that ran thread ${thread} has ended. \`hearth serve\` goes on with it.`,
    );
  }

  private async awaitsServer(thread: string): Promise<boolean> {
    return !this.services.role.url && (await this.services.store.served()).includes(thread);
  }

  private takeUp(thread: string): Promise<Peer | undefined> {
    const work = this.takingUp.get(thread) ?? this.goOnOrEnd(thread).finally(() => this.takingUp.delete(thread));
    this.takingUp.set(thread, work);
    return work;
  }

  private async goOnOrEnd(thread: string): Promise<Peer | undefined> {
    if (this.joined.has(thread)) return void (await this.reopen(thread, true));
    for (const { id } of this.peers.list()) {
      const peer = await this.peers.connect(id);
      if (peer && (await inTime(peer.call("host.joined", { thread }).catch(() => false)))) return peer;
    }
    // Under what rules that turn began is not known here, so it is ended.
    await this.ready(thread);
    const session = this.sessions.peek(thread);
    if (session) await session.runWaiting();
    // A holder that is only suspended loses nothing by being watched.
    else if (!(await this.services.store.holderOf(thread)) && !(await this.awaitsServer(thread)))
      await this.endTurn(thread);
    return undefined;
  }

  /** Without opening the thread, so that nothing else in it runs. */
  private async endTurn(thread: string): Promise<void> {
    const { store, hold, append } = (await import("./unopened.ts")).unopened(this.services);
    const held = await hold(thread);
    try {
      for (const draft of closingEntries(liveBranch(await store.entries(thread)))) await append(thread, draft);
    } finally {
      await held.release(true);
    }
  }

  /** Opens a thread as a client has opened it here before. */
  private async reopen(thread: string, resume: boolean): Promise<void> {
    const { settings } = this.services;
    const joined = this.joined.get(thread);
    const opening = joined?.opening ?? (await keptOpening(this.services, thread));
    if (!opening) return;
    const own = settings.lasting(opening.options ?? {});
    const options = resume && joined ? settings.stacked(own, joined.restraints) : own;
    await this.sessions.open({ ...opening, options, join: false, move: false, resume });
    this.leave(thread);
  }

  private async hasWork(thread: string): Promise<boolean> {
    return (await this.services.store.inputs(thread)).some(isMessage) || this.isCutOff(thread);
  }

  private async isCutOff(thread: string): Promise<boolean> {
    return isUnfinished(await this.services.store.tail(thread, 1, ["user", "end", "rewind"]));
  }

  /** Nobody waits for the work, so its failure goes to those who follow the thread. */
  private async reporting(thread: string, work: () => Promise<void>): Promise<void> {
    await work().catch((error: unknown) => {
      // Another follower was first, and says so itself.
      if (!(error instanceof HeldElsewhere))
        this.services.feed.publish({ type: "failure", thread, error: toFailure(error) });
    });
  }
}
