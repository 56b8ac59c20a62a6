import type { Event } from "../../protocol/events.ts";
import { HOLDER_TOPIC } from "../../protocol/following.ts";
import { lanes } from "../../protocol/lane.ts";
import type { Services } from "../services.ts";
import { inTime, type Peers } from "./peers.ts";
import type { Peer } from "./socket.ts";

/** Brings the events of threads that other hosts hold into this host's feed. */
export class Relays {
  private readonly running = new Map<string, { peer: Peer; ready: Promise<unknown>; stop(): void }>();
  private readonly changing = lanes();

  constructor(
    private readonly services: Services,
    private readonly peers: Peers,
    /** The thread's holder has gone, or its lease has lapsed. */
    private readonly onLost: (thread: string) => void,
  ) {}

  /** Listens to whoever holds the thread now, if anyone here wants its events. */
  async update(thread: string): Promise<void> {
    await this.changing(thread, () => this.change(thread));
    // Outside the queue, since the holder may be waiting for this host in the same way.
    await this.running.get(thread)?.ready;
  }

  stop(thread: string): void {
    this.running.get(thread)?.stop();
  }

  private async change(thread: string): Promise<void> {
    const { store, feed, registry } = this.services;
    const holder = feed.positionOf(thread) && (await store.holderOf(thread));
    const peer = holder && (await this.peers.connect(holder.id));
    if (peer && this.running.get(thread)?.peer === peer) return;
    const isPlaced = peer && (await registry.place(thread));
    this.stop(thread);
    await feed.catchUp(thread);
    if (peer) this.start(thread, peer, isPlaced ? "remote" : `in process ${holder.pid}`);
  }

  /** `where` is shown while the thread is at work. */
  private start(thread: string, peer: Peer, where: string): void {
    const { feed } = this.services;
    let shown: string | undefined;
    const show = (label?: string): void => {
      if (label !== shown) feed.publish({ type: "status", thread, status: { topic: HOLDER_TOPIC, label } });
      shown = label;
    };
    const isOn = (): boolean => this.running.get(thread) === relay;
    const pass = (event: Event): void => {
      if (!isOn() || (event.type === "status" && event.status.topic === HOLDER_TOPIC)) return;
      feed.publish(event);
      if (event.type === "activity") show(/^(?:idle|warming)$/.test(event.activity.phase) ? undefined : where);
    };
    const watch = this.peers.watchLease(thread, peer);
    const following = peer.follow(thread, pass, feed.positionOf(thread)).catch(() => {});
    const relay = {
      peer,
      // A holder that is suspended must not keep its thread from being read.
      ready: inTime(following),
      stop: (): void => {
        this.running.delete(thread);
        watch[Symbol.dispose]();
        following.then((stop) => stop?.());
        if (!shown) return;
        show();
        feed.publish({ type: "draft", thread, text: "", reasoning: "" });
      },
    };
    this.running.set(thread, relay);
    peer.closed.then(() => {
      if (!isOn()) return;
      relay.stop();
      this.onLost(thread);
    });
  }
}
