import type { ModelInfo } from "../../agent/model.ts";
import { machineOf, sameEngine } from "../../engines/probe.ts";
import type { Storage } from "../../sdk/plugin.ts";
import { isAlive } from "../../store/lock.ts";

export interface Work extends Pick<ModelInfo, "baseUrl" | "id"> {
  /** As its loader gives it. */
  variant?: string;
}

/** A thread, of this copy of Hearth or another, that is in the middle of a turn with a model. */
export interface Occupant extends Work {
  thread: string;
  pid: number;
  /** In minutes since 1970, so that most steps write nothing. */
  seen: number;
}

const KEY = "occupants";
/** A process id is used again in time, so an entry lapses unless it is renewed. */
const STALE_MINUTES = 5;
const RENEW_MS = 60_000;

const minutes = (): number => Math.floor(Date.now() / 60_000);

export const onEngine = (occupant: Occupant, baseUrl: string): boolean => sameEngine(occupant.baseUrl, baseUrl);

/** Who works with which model, shared by all running copies. */
export class Occupants {
  private readonly own = new Set<string>();
  private renewal?: Timer;

  constructor(private readonly storage: Storage) {}

  private living(stored: Occupant[] = []): Occupant[] {
    const lives = ({ pid, thread }: Occupant): boolean => (pid === process.pid ? this.own.has(thread) : isAlive(pid));
    return stored.filter((occupant) => minutes() - occupant.seen < STALE_MINUTES && lives(occupant));
  }

  async all(): Promise<Occupant[]> {
    return this.living(await this.storage.get(KEY));
  }

  has(thread: string): boolean {
    return this.own.has(thread);
  }

  /** The others on the model's machine. In the same step the thread is listed, if `may` says so of them. */
  async enter(thread: string, work: Work, may: (others: Occupant[]) => boolean = () => true): Promise<Occupant[]> {
    const { baseUrl, id, variant } = work;
    let near: Occupant[] = [];
    await this.storage.update<Occupant[]>(KEY, (stored) => {
      const living = this.living(stored);
      const others = living.filter((occupant) => occupant.thread !== thread);
      near = others.filter((occupant) => machineOf(occupant.baseUrl) === machineOf(baseUrl));
      if (!may(near)) return living;
      this.own.add(thread);
      this.renewal ??= setInterval(() => this.renew(), RENEW_MS).unref();
      const own = { thread, pid: process.pid, baseUrl, id, variant, seen: minutes() };
      return others.length < living.length
        ? living.map((occupant) => (occupant.thread === thread ? own : occupant))
        : [...living, own];
    });
    return near;
  }

  async leave(thread: string): Promise<void> {
    if (!this.own.delete(thread)) return;
    if (this.own.size === 0) {
      clearInterval(this.renewal);
      this.renewal = undefined;
    }
    await this.renew();
  }

  /** Keeps this copy's entries, and drops those of threads that have left. One that cannot be written lapses. */
  private async renew(): Promise<void> {
    const fresh = (occupant: Occupant): Occupant =>
      occupant.pid === process.pid ? { ...occupant, seen: minutes() } : occupant;
    await this.storage.update<Occupant[]>(KEY, (stored = []) => this.living(stored.map(fresh))).catch(() => {});
  }
}
