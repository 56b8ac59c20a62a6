import type { Chunk } from "../../agent/model.ts";
import type { Thread } from "../../agent/thread.ts";
import type { RequestContext } from "../../agent/turn.ts";
import { engineKey } from "../../engines/probe.ts";
import { latest } from "../../protocol/entries.ts";
import { HearthError } from "../../protocol/errors.ts";
import { pause } from "../../protocol/waiting.ts";
import type { Plugin, Storage } from "../../sdk/plugin.ts";
import { isAlive } from "../../store/lock.ts";
import { claim, REST_MS, TICKET_MS, type Ticket } from "./tickets.ts";

type Next = (context: RequestContext) => AsyncIterable<Chunk>;
type Change = (tickets: Ticket[], now: number) => Ticket[];
/** Applies a change to the live tickets of one engine, atomically for all running copies. */
type Queue = (change: Change) => Promise<Ticket[]>;

const POLL_MS = 25;

/** The threads whose child has used the engine since they last did. */
const displaced = new WeakSet<Thread>();

function queueOf(storage: Storage, baseUrl: string): Queue {
  const engine = engineKey(baseUrl);
  return async (change) => {
    const tickets = await storage.update<Ticket[] | undefined>(engine, (stored = []) => {
      const now = Date.now();
      const live = stored.filter(({ expires, pid }) => expires > now && (pid === process.pid || isAlive(pid)));
      const changed = change(live, now);
      return changed.length > 0 ? changed : undefined;
    });
    return tickets ?? [];
  };
}

function without(thread: string): Change {
  return (tickets) => tickets.filter((ticket) => ticket.thread !== thread);
}

function setting(thread: string, state: Ticket["state"], ms: number): Change {
  return (tickets, now) => [
    ...without(thread)(tickets, now),
    { thread, pid: process.pid, state, since: now, expires: now + ms },
  ];
}

async function* inTurn(queue: Queue, slots: number, context: RequestContext, next: Next): AsyncIterable<Chunk> {
  const { thread } = context.turn;
  // A parent waits for its child, so the slot that is kept for it is the child's.
  const isNotLent = (ticket: Ticket): boolean => ticket.thread !== thread.parent?.id || ticket.state !== "resting";
  let renewal: Timer | undefined;
  let comesBack = context.purpose === "aside";
  try {
    for (let polls = 0; ; polls++) {
      const tickets = await queue((live, now) => claim(live.filter(isNotLent), thread.id, process.pid, slots, now));
      if (tickets.some((ticket) => ticket.thread === thread.id && ticket.state === "running")) break;
      if (polls === 0) thread.emit({ type: "activity", activity: { phase: "queued" } });
      await pause(POLL_MS, context.signal);
    }
    renewal = setInterval(() => queue(setting(thread.id, "running", TICKET_MS)).catch(() => {}), TICKET_MS / 3);
    if (thread.parent) displaced.add(thread.parent);
    if (displaced.delete(thread)) await (await import("./give-back.ts")).giveSlotBack(context);
    for await (const chunk of next(context)) {
      if (chunk.type === "end" && chunk.calls.length > 0) comesBack = true;
      yield chunk;
    }
  } finally {
    clearInterval(renewal);
    // A ticket that cannot be given back lapses.
    await queue(comesBack ? setting(thread.id, "resting", REST_MS) : without(thread.id)).catch(() => {});
  }
}

/** A warm-up takes no ticket. It runs only while a slot is free, and ends the moment that real work needs it. */
async function* inSpareTime(queue: Queue, slots: number, context: RequestContext, next: Next): AsyncIterable<Chunk> {
  const controller = new AbortController();
  const yieldIfNeeded = async (): Promise<void> => {
    const tickets = await queue(without(context.turn.thread.id));
    if (tickets.length >= slots) controller.abort(new HearthError("busy", "The engine has real work."));
  };
  await yieldIfNeeded();
  controller.signal.throwIfAborted();
  const watch = setInterval(() => yieldIfNeeded().catch((error: unknown) => controller.abort(error)), POLL_MS);
  try {
    yield* next({ ...context, signal: AbortSignal.any([context.signal, controller.signal]) });
  } finally {
    clearInterval(watch);
  }
}

/** One queue for each engine, shared by all running copies, so that threads do not evict each other's prefixes. */
export const queuePlugin: Plugin = {
  name: "queue",
  setup: ({ storage }) => ({
    request(context, next) {
      const { slots, baseUrl } = context.turn.model.info;
      if (!slots) return next(context);
      return (context.purpose === "warm" ? inSpareTime : inTurn)(queueOf(storage, baseUrl), slots, context, next);
    },
    async closed({ id, entries }) {
      const model = latest(entries, "model");
      if (model) await queueOf(storage, model.baseUrl)(without(id));
    },
  }),
};
