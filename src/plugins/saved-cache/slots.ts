import type { Chunk } from "../../agent/model.ts";
import type { RequestContext, Turn } from "../../agent/turn.ts";
import { choiceBehind } from "../../engines/connect.ts";
import type { Depot } from "../../engines/depot.ts";
import {
  forgetCaches,
  hasCache,
  type Instance,
  instanceOf,
  restoreSlot,
  saveSlot,
  trimSlot,
} from "../../engines/managed/caches.ts";
import { fitFor } from "../../engines/managed/plan.ts";
import { type Fields, fieldsOf } from "../../models/loose-json.ts";
import type { Storage } from "../../sdk/plugin.ts";
import { isAlive } from "../../store/lock.ts";

/** What one slot holds. */
interface Seat {
  thread: string;
  tokens: number;
  /** Those of them that are in the thread's file. */
  saved: number;
  used: number;
  /** The process whose request runs in it. */
  busy?: number;
}

/** The slots of one run of a model's server, as all running copies know them. */
interface Seating {
  instance: string;
  seats: Seat[];
  /** Threads that left a single slot with nothing loaded over them, so the engine has kept them in RAM. */
  parked: string[];
}

type Seatings = Record<string, Seating>;

const KEY = "seatings";
const MIB = 2 ** 20;
/** A warm-up that read only its stand-in message began where a trim would end, and going back to there aborts b9222. */
const STAND_IN_TOKENS = 8;
const MOST_PARKED = 16;
/** A file holds the whole cache, so it is written again only when that spares a resume a real share of the reading. */
const worthSaving = ({ tokens, saved }: Seat): boolean => tokens - saved >= Math.max(256, tokens / 20);

/** A template that thinks rewrites a finished turn, so a recurrent model's state after one would be of no use. */
const savesAfterTurn = ({ model }: Turn): boolean => !model.info.recurrent || !choiceBehind(model)?.offer.thinks;

/** A deleted thread leaves no file, and its slot is never saved again. */
export async function forgetThread(depot: Depot, storage: Storage, thread: string): Promise<void> {
  if (await storage.get(KEY)) {
    await storage.update<Seatings>(KEY, (all = {}) => {
      for (const seating of Object.values(all)) {
        seating.parked = seating.parked.filter((other) => other !== thread);
        for (const seat of seating.seats)
          if (seat.thread === thread) Object.assign(seat, { thread: "", tokens: 0, used: 0 });
      }
      return all;
    });
  }
  forgetCaches(depot, thread);
}

/** Gives each thread a slot, fills it from the thread's file, and saves it there. */
export class Slots {
  private saving: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly depot: Depot,
    private readonly storage: Storage,
  ) {}

  private async change<Result>({ model, name }: Instance, change: (seating: Seating) => Result): Promise<Result> {
    let result: Result | undefined;
    await this.storage.update<Seatings>(KEY, (all = {}) => {
      const seating = all[model]?.instance === name ? all[model] : { instance: name, seats: [], parked: [] };
      result = change(seating);
      return { ...all, [model]: seating };
    });
    return result as Result;
  }

  /** Seats the thread, and tells who sat there before if that was another. */
  private take(
    instance: Instance,
    thread: string,
    count: number,
  ): Promise<{ slot: number; before?: Seat; cold: boolean }> {
    return this.change(instance, (seating) => {
      const { seats, parked } = seating;
      const own = seats.findIndex((seat) => seat.thread === thread);
      const order = ({ busy, used }: Seat): number => (busy && isAlive(busy) ? Number.MAX_SAFE_INTEGER : used);
      const oldest = seats.indexOf(seats.toSorted((a, b) => order(a) - order(b))[0] as Seat);
      const slot = own >= 0 ? own : seats.length < count ? seats.length : oldest;
      const before = own >= 0 ? undefined : seats[slot];
      seats[slot] = { thread, tokens: 0, saved: 0, ...seats[own], used: Date.now(), busy: process.pid };
      const cold = own < 0 && !parked.includes(thread) && hasCache(this.depot, instance, thread);
      const leaving = before && count === 1 && !cold ? [before.thread] : [];
      seating.parked = [...parked.filter((other) => other !== thread), ...leaving].slice(-MOST_PARKED);
      // A request that names its slot, and a restore, both overwrite what is there.
      return { slot, cold, before: count > 1 || cold ? before : undefined };
    });
  }

  private async save(
    turn: Turn,
    instance: Instance,
    slot: number,
    seat: Seat,
    stillHolds: () => Promise<boolean>,
  ): Promise<void> {
    const { settings } = turn.thread;
    const local = choiceBehind(turn.model)?.offer.local;
    if (!local || !worthSaving(seat)) return;
    const { need } = await fitFor(this.depot, local, settings, seat.tokens);
    const expects = need.cache / (turn.model.info.slots ?? 1);
    const cap = settings.cacheDisk * MIB;
    // A cache that cannot be saved costs only time.
    await saveSlot(this.depot, instance, slot, { thread: seat.thread, cap, expects, stillHolds }).catch(() => {});
  }

  async *request(
    context: RequestContext,
    next: (context: RequestContext) => AsyncIterable<Chunk>,
  ): AsyncIterable<Chunk> {
    const { turn, signal, request } = context;
    const { id, slots = 1 } = turn.model.info;
    const thread = turn.thread.id;
    await this.saving;
    const instance = await instanceOf(this.depot, id, signal);
    if (!instance) return yield* next(context);
    const { slot, before, cold } = await this.take(instance, thread, slots);
    let trims = false;
    let body: Fields = {};
    let end: Chunk | undefined;
    let restored: number | undefined;
    try {
      if (before && savesAfterTurn(turn)) await this.save(turn, instance, slot, before, async () => true);
      // Once begun, it is finished, so that a warm-up which yields still leaves the slot filled.
      if (cold) restored = await restoreSlot(this.depot, instance, slot, thread);
      const onSend = (sent: unknown): void => {
        body = fieldsOf(sent);
        request.onSend?.(sent);
      };
      for await (const chunk of next({
        ...context,
        request: { ...request, onSend, slot: slots > 1 ? slot : undefined },
      })) {
        if (chunk.type === "end") end = chunk;
        yield chunk;
      }
      const read = end?.type === "end" && end.usage ? end.usage.input - end.usage.cached : 0;
      trims = !!request.warmUp && !!turn.model.info.recurrent && read > STAND_IN_TOKENS;
      if (trims) await trimSlot(instance, slot, body, request.messages.at(-1)?.text.at(-1) ?? "", signal);
    } finally {
      const usage = end?.type === "end" ? end.usage : undefined;
      await this.change(instance, ({ seats }) => {
        const seat = seats[slot];
        if (seat?.thread !== thread) return;
        seat.busy = undefined;
        seat.saved = Math.min(restored ?? seat.saved, usage?.cached ?? Infinity);
        if (usage) seat.tokens = usage.input + usage.output;
      });
    }
    if (trims) this.saveSoon(turn);
  }

  turnEnded(turn: Turn): void {
    if (savesAfterTurn(turn) && !turn.thread.parent) this.saveSoon(turn);
  }

  /** Saves the thread's slot in the background, so that the answer does not wait for the disk. */
  private saveSoon(turn: Turn): void {
    const thread = turn.thread.id;
    const work = async (): Promise<void> => {
      const instance = await instanceOf(this.depot, turn.model.info.id, new AbortController().signal);
      if (!instance || turn.thread.settings.cacheDisk === 0) return;
      const seats = await this.change(instance, (seating) => seating.seats);
      const slot = seats.findIndex((seat) => seat.thread === thread);
      const seat = seats[slot];
      if (!seat) return;
      const stillHolds = (): Promise<boolean> =>
        this.change(instance, ({ seats: [...now] }) => {
          if (now[slot]?.thread !== thread) return false;
          now[slot].saved = seat.tokens;
          return true;
        });
      await this.save(turn, instance, slot, seat, stillHolds);
    };
    if (choiceBehind(turn.model)?.engine.managed) this.saving = this.saving.then(work).catch(() => {});
  }

  async settled(): Promise<void> {
    await this.saving;
  }
}
