import { join } from "node:path";
import { toFailure } from "../../protocol/errors.ts";
import type { Host, Presence } from "../../protocol/methods.ts";
import type { Holder } from "../../store/store.ts";
import type { Services } from "../services.ts";
import { Door, forget, others, socketOf } from "./presence.ts";
import type { Peer } from "./socket.ts";

/** A Hearth that takes longer to answer is taken for suspended. */
const ANSWER_MS = 1000;
const LEASE_CHECK_MS = 2000;

export const inTime = <Result>(answer: Promise<Result>): Promise<Result | undefined> =>
  Promise.race([answer, Bun.sleep(ANSWER_MS).then(() => undefined)]);

/** Settles once the peer has answered the cheapest of calls, or has gone. */
export const answers = (peer: Peer): Promise<boolean> =>
  peer.call("inspector.tabs", {}).then(
    () => true,
    () => false,
  );

/** This host's way to the others that share its store, and theirs to it. */
export class Peers {
  private readonly folder: string;
  private readonly connections = new Map<string, Promise<Peer | undefined>>();
  private readonly telling = new Set<Promise<unknown>>();
  private door?: Door | "failed";

  constructor(
    private readonly services: Pick<Services, "paths" | "store">,
    private readonly host: Host,
  ) {
    this.folder = join(services.paths.data, "run");
  }

  /** A host that cannot be reached still works, and the others are told that its threads are busy. */
  open(): void {
    try {
      this.door ??= new Door(this.folder, this.services.store.holder, this.host);
    } catch {
      this.door = "failed";
    }
  }

  announce(url: string): void {
    if (!(this.door instanceof Door)) this.door = new Door(this.folder, this.services.store.holder, this.host);
    this.door.announce(url);
  }

  list(): Presence[] {
    return others(this.folder, this.services.store.holder);
  }

  /** With this one. */
  all(): Presence[] {
    return others(this.folder, "");
  }

  /** Undefined when it does not listen. */
  connect(id: string): Promise<Peer | undefined> {
    const connection = this.connections.get(id) ?? this.dial(id);
    this.connections.set(id, connection);
    return connection;
  }

  private async dial(id: string): Promise<Peer | undefined> {
    const { dial } = await import("./socket.ts");
    try {
      const peer = await dial(socketOf(this.folder, id));
      peer.closed.then(() => this.connections.delete(id));
      return peer;
    } catch (error) {
      this.connections.delete(id);
      // Its process id may still exist: as a zombie, or since a reboot as another program's.
      if (toFailure(error).code !== "econnrefused") return undefined;
      await this.services.store.lapseLeases(id);
      forget(this.folder, id);
      return undefined;
    }
  }

  /** A holder at work is waited for as long as its lease lasts. One at rest has to answer now. */
  async holder({ id, state }: Holder): Promise<Peer | undefined> {
    const peer = await this.connect(id);
    return peer && (state === "working" || (await inTime(answers(peer)))) ? peer : undefined;
  }

  /** Hangs up on the peer once the thread's lease has lapsed, so that nothing waits for it any longer. */
  watchLease(thread: string, peer: Peer): Disposable {
    const check = async (): Promise<void> => {
      if ((await this.services.store.holderOf(thread))?.state === "lapsed") await peer.close();
    };
    const timer = setInterval(() => check().catch(() => {}), LEASE_CHECK_MS).unref();
    return { [Symbol.dispose]: () => clearInterval(timer) };
  }

  /** Tells the others that this host has taken the thread, or let it go. */
  tell(thread: string): void {
    for (const { id } of this.list()) {
      const told: Promise<unknown> = this.connect(id)
        .then((peer) => void peer?.call("host.moved", { thread }).catch(() => {}))
        .catch(() => {})
        .finally(() => this.telling.delete(told));
      this.telling.add(told);
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.telling);
    if (this.door instanceof Door) this.door.close();
    for (const peer of await Promise.all(this.connections.values())) await peer?.close();
  }
}
