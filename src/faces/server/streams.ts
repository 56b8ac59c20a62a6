import { badUsage } from "../../protocol/errors.ts";
import type { Position } from "../../protocol/following.ts";
import type { Host } from "../../protocol/methods.ts";
import type { Admitted } from "./guard.ts";
import { type Limits, Slots } from "./limits.ts";
import { Outlet, type Source } from "./outlet.ts";
import { headersFor } from "./replies.ts";

const PAGE_ENTRIES = 200;

/** The header outranks the query, since a browser comes back with the URL that it began with. */
function positionOf(request: Request): Position {
  const query = new URL(request.url).searchParams;
  const given = request.headers.get("last-event-id") || `${query.get("after") ?? 0}:${query.get("entry") ?? ""}`;
  const [, after, entry] = /^(\d{1,15})(?::(.*))?$/.exec(given) ?? [];
  if (!after) throw badUsage("Last-Event-ID is an event's id, and after is a sequence number.");
  return { after: Number(after), entry: entry || undefined };
}

/** `follow` reads all that was missed at once, so a long past is given page by page first. A rewind is left to it. */
function threadSource(host: Host, thread: string): Source {
  return async (listener, from) => {
    const { info, entries } = await host.call("thread.read", { thread, after: from.after, limit: PAGE_ENTRIES });
    const goesOn = (!from.entry || entries[0]?.parent === from.entry) && entries.every(({ kind }) => kind !== "rewind");
    if (entries.length < PAGE_ENTRIES || !goesOn) return host.follow(thread, listener, from);
    for (const entry of entries) listener({ type: "entry", thread: info.id, entry });
    return undefined;
  };
}

/** The event streams that are open. */
export class Streams {
  /** With the token of each. */
  private readonly outlets = new Map<Outlet, string>();
  private readonly slots: Slots;
  private timers: Timer[] = [];

  constructor(
    private readonly host: Host,
    private readonly limits: Limits,
  ) {
    this.slots = new Slots(limits.streams, "streams");
  }

  /** A thread's events, or without one the live events of all. */
  async open(request: Request, caller: Admitted, thread?: string): Promise<Response> {
    const { host, limits } = this;
    const position = thread === undefined ? undefined : positionOf(request);
    const source: Source =
      thread === undefined ? async (listener) => host.subscribe(listener) : threadSource(host, thread);
    const release = this.slots.take(caller.name);
    const outlet: Outlet = new Outlet(source, position, limits, () => {
      release();
      this.outlets.delete(outlet);
      if (this.outlets.size === 0) for (const timer of this.timers) clearInterval(timer);
    });
    if (this.outlets.size === 0) this.startTimers();
    this.outlets.set(outlet, caller.token);
    request.signal.addEventListener("abort", () => outlet.close());
    if (request.signal.aborted) outlet.close();
    try {
      await outlet.open();
    } catch (error) {
      outlet.close();
      throw error;
    }
    return new Response(outlet.body(), { headers: headersFor("text/event-stream") });
  }

  private startTimers(): void {
    const beat = (): void => {
      for (const outlet of this.outlets.keys()) outlet.beat();
    };
    this.timers = [
      setInterval(beat, this.limits.heartbeatMs),
      setInterval(() => this.recheck(), this.limits.recheckMs),
    ];
  }

  /** Another process may have revoked a token. */
  private async recheck(): Promise<void> {
    for (const token of new Set(this.outlets.values())) {
      if (await this.host.call("access.check", { token }).catch(() => undefined)) continue;
      for (const [outlet, own] of this.outlets) if (own === token) outlet.close();
    }
  }

  close(): void {
    for (const outlet of this.outlets.keys()) outlet.close();
  }
}
