import { calibration } from "../../agent/budget.ts";
import { type Chunk, type Model, ModelError } from "../../agent/model.ts";
import { lineage, type Thread } from "../../agent/thread.ts";
import { estimateTokens } from "../../agent/tokens.ts";
import type { Sending, StepOutcome, Turn } from "../../agent/turn.ts";
import { whereIs } from "../../engines/where.ts";
import { latest, type Usage } from "../../protocol/entries.ts";
import { Stop } from "../../protocol/errors.ts";
import { grown } from "../../protocol/text.ts";
import { addUsage, dollars, knownCost, NO_USAGE } from "../../protocol/usage.ts";
import { isFree, priced, requirePrice, type Tariff, tariffOf } from "../../sdk/prices.ts";
import { type Ledger, sum } from "./ledger.ts";

/** The provider had begun to work. Any other error before the first output is a refusal, which is not billed. */
const BILLED_FAULTS = new Set(["incomplete_stream", "model_output_unparsed"]);

/** For a request whose counts the server never stated. */
function estimate({ request, turn, model }: Sending, written: string): Usage {
  const { entries } = turn.thread;
  const texts = request.messages.map(
    (message) => message.text + JSON.stringify("calls" in message ? message.calls : ""),
  );
  const own = model === turn.model;
  const counted = estimateTokens([request.system, JSON.stringify(request.tools), ...texts].join("\n"));
  const input = Math.round(counted * (own ? calibration(entries) : 1));
  // Where the cache was in use, it held the request before this one.
  const before = own ? entries.findLast((entry) => entry.kind === "assistant" && entry.data.usage) : undefined;
  const last = (before && latest([before], "assistant")?.usage) ?? NO_USAGE;
  const cached = last.cached || last.cacheWritten ? Math.min(input, last.input) : 0;
  return { input, cached, output: estimateTokens(written), estimated: true };
}

/** Counts that came before a reply failed may lag behind it, and only a stated cost says that they were billed. */
function unfinished(counted: Usage, written: string): Usage {
  if (counted.cost !== undefined) return counted;
  return { ...counted, output: Math.max(counted.output, estimateTokens(written)), estimated: true };
}

/** Prices and counts requests, and keeps the limits. */
export class Meter {
  /** A limit of these threads has stopped a subagent. It stops them too, even on a model that is free. */
  private readonly stopped = new WeakMap<Thread, Stop>();

  constructor(private readonly ledger: Ledger) {}

  private async reached({ id, spawners, settings: { maxCost, maxDailyCost } }: Thread): Promise<Stop | undefined> {
    const stop = (whose: string, usage: Usage, limit: number, flag: string): Stop | undefined => {
      const spent = knownCost(usage);
      const message = `${whose} cost ${dollars(spent)}, and the limit is ${dollars(limit)}; ${flag} sets it.`;
      return spent >= limit ? new Stop("cost_limit", message) : undefined;
    };
    const own = maxCost !== undefined && (await this.ledger.ofThread(id));
    const family = own && spawners[0] && (await this.ledger.ofThread(spawners[0]));
    const today = maxDailyCost !== undefined && sum(await this.ledger.ofDay());
    return (
      (own && stop("This thread has", own.usage, maxCost, "--max-cost")) ||
      (family &&
        stop("The member that spawned this thread, with all under it, has", family.usage, maxCost, "--max-cost")) ||
      (today && stop("Today's requests have", today.usage, maxDailyCost, "--max-daily-cost")) ||
      undefined
    );
  }

  /** Throws unless the model may be sent a request. */
  private async admit(thread: Thread, model: Model): Promise<void> {
    if (isFree(tariffOf(model, thread.settings))) return;
    const threads = lineage(thread);
    for (const [at, each] of threads.entries()) {
      const { maxCost, maxDailyCost } = each.settings;
      if ((maxCost ?? maxDailyCost) === undefined) continue;
      requirePrice(model, thread.settings, maxCost === undefined ? "--max-daily-cost" : "--max-cost");
      const stop = await this.reached(each);
      if (!stop) continue;
      for (const above of threads.slice(at, -1)) this.stopped.set(above, stop);
      throw stop;
    }
  }

  private record(thread: Thread, model: Model, usage: Usage): Promise<void> {
    const { away, via } = whereIs(model, thread.settings);
    return this.ledger.add(thread, { model: model.info.id, provider: away ?? via }, usage);
  }

  begin({ thread }: Turn): void {
    this.stopped.delete(thread);
  }

  /** A step that nobody charges for is counted from its entry, so that its stream is left alone. */
  send(sending: Sending, next: (sending: Sending) => AsyncIterable<Chunk>): AsyncIterable<Chunk> {
    const uncharged = tariffOf(sending.model, sending.turn.thread.settings) === "none";
    return uncharged && sending.purpose !== "aside" ? next(sending) : this.metered(sending, next);
  }

  private async *metered(sending: Sending, next: (sending: Sending) => AsyncIterable<Chunk>): AsyncIterable<Chunk> {
    const { turn, model, signal } = sending;
    const { thread, tally } = turn;
    const tariff = tariffOf(model, thread.settings);
    await this.admit(thread, model);
    signal.throwIfAborted();
    let written = "";
    let owed = true;
    let counted: Usage | undefined;
    const onCounted = (usage: Usage): void => {
      counted = usage;
    };
    try {
      for await (const chunk of next({ ...sending, request: { ...sending.request, onCounted } })) {
        if (chunk.type === "end" && chunk.usage) {
          const usage = priced(chunk.usage, tariff);
          owed = false;
          await this.record(thread, model, usage);
          yield { ...chunk, usage };
        } else {
          if (chunk.type === "end") written += chunk.calls.length > 0 && !written ? JSON.stringify(chunk.calls) : "";
          else if (chunk.type !== "draft" && chunk.type !== "prefill") written = grown(written, chunk.text);
          yield chunk;
        }
      }
    } catch (error) {
      const begun = !!written || !!counted || signal.aborted;
      owed &&= begun || (error instanceof ModelError && BILLED_FAULTS.has(error.code));
      throw error;
    } finally {
      if (owed && tariff !== "none") {
        // Not in the chunk, where it would pass for the server's count of the window.
        const usage = priced(counted ? unfinished(counted, written) : estimate(sending, written), tariff);
        tally.usage = addUsage(tally.usage, usage);
        await this.record(thread, model, usage);
      }
    }
  }

  async step(turn: Turn, next: (turn: Turn) => Promise<StepOutcome>): Promise<StepOutcome> {
    const { thread, model, tally } = turn;
    const stop = this.stopped.get(thread);
    if (stop) throw stop;
    await this.admit(thread, model);
    const tariff = tariffOf(model, thread.settings);
    if (tariff !== "none" && !model.info.agent) return next(turn);
    const [from, before] = [thread.entries.at(-1)?.seq ?? 0, tally.usage];
    try {
      return await next(turn);
    } finally {
      const added = thread.entries.slice(thread.entries.findLastIndex(({ seq }) => seq <= from) + 1);
      const replies = added.flatMap(({ kind, data }) => (kind === "assistant" ? data : []));
      const stated = replies.flatMap(({ usage }) => usage ?? []);
      if (!model.info.agent) for (const usage of stated) await this.record(thread, model, usage);
      else if (turn.signal.aborted || added.some(({ kind }) => kind === "assistant" || kind === "intent")) {
        const usage = agentsCost(stated, tariff);
        const children = added.flatMap(({ kind, data }) => (kind === "result" && data.data?.childUsage) || []);
        tally.usage = [usage, ...children].reduce((all, more) => addUsage(all, more), before);
        await this.record(thread, model, usage);
      }
    }
  }
}

/** A vendor's program reports list prices even under a subscription, so the user's price of nothing outranks it. */
function agentsCost(stated: Usage[], tariff: Tariff): Usage {
  const free = isFree(tariff);
  if (stated.length === 0) return { ...NO_USAGE, ...(free ? { cost: 0 } : { costAtLeast: 0 }) };
  return stated.map((usage) => priced(free ? { ...usage, cost: 0 } : usage, tariff)).reduce((a, b) => addUsage(a, b));
}
