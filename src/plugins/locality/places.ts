import type { Model } from "../../agent/model.ts";
import { lineage, type Thread } from "../../agent/thread.ts";
import { hostAway, whereIs } from "../../engines/where.ts";
import type { Place } from "../../protocol/events.ts";

interface Seen {
  model?: Model;
  /** Who else has been sent text since the last message. */
  others: Set<string>;
  shown?: Place;
}

/** Tells the faces where each thread's text goes. */
export class Places {
  private readonly seen = new WeakMap<Thread, Seen>();

  private of(thread: Thread): Seen {
    const seen = this.seen.get(thread) ?? { others: new Set() };
    this.seen.set(thread, seen);
    return seen;
  }

  show(thread: Thread, model = this.of(thread).model): void {
    const seen = this.of(thread);
    const { settings } = thread;
    const { away, via } = model ? whereIs(model, settings) : {};
    const helpers = [settings.routing !== "off" && hostAway(settings.routerUrl), hostAway(settings.embeddingUrl)];
    const all = new Set([away, ...helpers, ...seen.others].filter((who) => typeof who === "string"));
    const localOnly = !!settings.localOnly;
    const place = { away: localOnly ? [] : [...all], via, connected: !!model, localOnly };
    if (!Bun.deepEquals(place, seen.shown)) thread.emit({ type: "status", status: { topic: "place", place } });
    Object.assign(seen, { model, shown: place });
  }

  /** What a subagent or a decision model is sent comes from the threads above it too. */
  sending(thread: Thread, own: Model, model: Model): void {
    const { away } = whereIs(model, thread.settings);
    for (const each of lineage(thread)) {
      if (away && (each !== thread || model !== own)) this.of(each).others.add(away);
      this.show(each, each === thread ? own : undefined);
    }
  }

  /** A turn begins, or another model is taken. */
  renew(thread: Thread, model?: Model): void {
    this.of(thread).others.clear();
    this.show(thread, model);
  }
}
