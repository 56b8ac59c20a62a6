import { HearthError } from "../protocol/errors.ts";
import type { Method } from "../protocol/methods.ts";
import type { PluginMethod } from "../sdk/plugin.ts";
import type { Resident, Running } from "../sdk/resident.ts";
import type { Peers } from "./peers/peers.ts";
import type { Services } from "./services.ts";

/** Runs the plugins' residents if this host is the server, and else takes their calls there. */
export class Residents {
  private readonly running = new Map<Resident, Promise<Running>>();
  private readonly closed = new Set<Resident>();
  private readonly ending = new AbortController();
  /** Not for a face that keeps asking, which would bring back a server that the user has ended. */
  private startsUnasked = true;

  constructor(
    private readonly services: Services,
    private readonly peers: Peers,
  ) {}

  private get all(): Resident[] {
    return this.services.registry.contributions.flatMap(({ resident }) => resident ?? []);
  }

  async contracts(): Promise<[string, Method][]> {
    return (await Promise.all(this.all.map((resident) => resident.contract()))).flatMap(Object.entries);
  }

  async method(name: string): Promise<PluginMethod | undefined> {
    const resident = this.all.findLast(({ group }) => name.startsWith(group));
    const row = (await resident?.contract())?.[name];
    return resident && row && { ...row, run: (params, gone) => this.call(resident, name, params, gone) };
  }

  private async call(resident: Resident, name: string, params: unknown, gone?: AbortSignal): Promise<unknown> {
    const { services, peers } = this;
    if (services.role.url) return this.answer(resident, name, params, gone);
    const { runningServer, serverOf } = await import("./peers/server.ts");
    const found = await (this.startsUnasked ? serverOf(peers, services) : runningServer(peers));
    if (!found) throw new HearthError("disconnected", "The server has ended.");
    return found.server.call(name as never, params as never);
  }

  /** One that has closed knows nothing any more, and what fails as the server ends may succeed with the next. */
  private async answer(resident: Resident, name: string, params: unknown, gone?: AbortSignal): Promise<unknown> {
    const { signal } = this.ending;
    try {
      const { handlers } = await this.start(resident);
      if (this.closed.has(resident)) throw signal.reason;
      return await handlers[name]?.(params, gone);
    } catch (error) {
      throw signal.aborted ? signal.reason : error;
    }
  }

  /** Whether it had to start one. */
  async serve(flags?: string[]): Promise<boolean> {
    const { services, peers } = this;
    this.startsUnasked = false;
    return !services.role.url && !!(await (await import("./peers/server.ts")).serverOf(peers, services, flags)).started;
  }

  /** One that fails is started again by the next call, which is told why. */
  startAll(): void {
    for (const resident of this.all) this.start(resident).catch(() => {});
  }

  private start(resident: Resident): Promise<Running> {
    let started = this.running.get(resident);
    if (!started) {
      const { signal } = this.ending;
      started = Promise.try(() => signal.throwIfAborted()).then(() =>
        resident.start(signal, this.services.role.options),
      );
      this.running.set(resident, started);
      started.catch(() => this.running.delete(resident));
    }
    return started;
  }

  /** The later ones first, since they call the earlier ones. */
  async close(): Promise<void> {
    this.ending.abort(new HearthError("disconnected", "The server is ending."));
    for (const resident of this.all.reverse()) {
      this.closed.add(resident);
      await this.running
        .get(resident)
        ?.then((running) => running.close?.())
        .catch(() => {});
    }
  }
}
