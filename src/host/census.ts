import type { ResultOf } from "../protocol/methods.ts";
import { Changes } from "../sdk/changes.ts";
import type { Store } from "../store/store.ts";
import type { Peers } from "./peers/peers.ts";
import type { Peer } from "./peers/socket.ts";

/** Which Hearth has which thread. */
export class Census {
  private version = 0;
  private readonly changes = new Changes();
  private readonly heard = new WeakSet<Peer>();

  constructor(
    private readonly store: Store,
    private readonly peers: Peers,
  ) {}

  /** A thread has been taken or let go, here or elsewhere. */
  changed(): void {
    this.version++;
    this.changes.tell();
  }

  list(): Promise<ResultOf<"host.list">> {
    return Promise.all(this.peers.all().map(async (host) => ({ ...host, threads: await this.store.heldBy(host.id) })));
  }

  async watch(after?: number, signal?: AbortSignal): Promise<ResultOf<"host.watch">> {
    await this.changes.until(() => this.version !== after, signal);
    const { version } = this;
    // One that is killed tells nobody, but its connection ends.
    for (const { id } of this.peers.list()) {
      const peer = await this.peers.connect(id);
      if (!peer || this.heard.has(peer)) continue;
      this.heard.add(peer);
      peer.closed.then(() => this.changed());
    }
    return { version, hosts: await this.list() };
  }
}
