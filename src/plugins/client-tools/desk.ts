import type { ToolOutput } from "../../agent/tool.ts";
import type { CallContext } from "../../agent/turn.ts";
import type { ParamsOf, ResultOf } from "../../protocol/methods.ts";
import { oneLine } from "../../protocol/text.ts";
import { shortId } from "../../store/ids.ts";
import type { Reply, Request } from "./contract.ts";
import { rootOf } from "./refusals.ts";

/** How long a client that asks for work is kept waiting. Its next question is the sign that it lives. */
const LONGEST_WAIT_MS = 10_000;
/** The client that came last is offered a request first, so that one terminal gets all the questions. */
const HEAD_START_MS = 1000;
const MOST_CLIENTS = 16;

const NOBODY = "No client with --client-tools took this call.";
const VANISHED = "The client that runs the tools went away during this call";

interface Waiting {
  request: Request;
  thread: string;
  call: CallContext;
  patienceMs: number;
  expiry: Timer;
  toAll: boolean;
  taker?: string;
  settle(reply: Reply | undefined): void;
}

function unanswered({ taker, call }: Waiting): ToolOutput {
  if (!taker) {
    call.turn.tally.refused++;
    const text = `Not run. ${NOBODY} Stop, and tell the user.`;
    return { text, failed: true, verdict: "refused", data: { refusal: NOBODY } };
  }
  if (!call.changes) return { text: `${VANISHED}. Nothing was changed.`, failed: true };
  const text = `${VANISHED}, so it may or may not have taken effect. Check before you do anything like it again.`;
  return { text, failed: true, verdict: "unknown", data: { summary: "The client went away" } };
}

/**
 * The server's side: calls that wait for a client. They are in no event and no entry, so a replay holds none,
 * and each is taken by one client before it starts.
 */
export class Desk {
  private readonly waiting = new Map<string, Waiting>();
  private readonly wakers = new Set<{ thread: string; wake(): void }>();
  /** By thread, the oldest first. */
  private readonly clients = new Map<string, string[]>();

  async handOver(call: CallContext): Promise<ToolOutput> {
    const { tool, args, budget, model, signal, turn } = call;
    const root = rootOf(call.thread);
    const ended = root.entries.findLastIndex(({ kind }) => kind === "end");
    const first = root.entries.slice(ended + 1).find((entry) => entry.kind === "user");
    const id = shortId(12);
    const begun = { id: first?.id ?? id, text: oneLine(first?.data.text ?? call.ref.title) };
    const { promise, resolve: settle } = Promise.withResolvers<Reply | undefined>();
    const giveUp = (): void => settle(undefined);
    const patienceMs = root.settings.clientTimeout * 1000;
    const waiting: Waiting = {
      request: { id, tool: tool.name, args, budget, window: model.window, turn: begun },
      thread: root.id,
      call,
      patienceMs,
      expiry: setTimeout(giveUp, patienceMs),
      toAll: false,
      settle,
    };
    const widen = setTimeout(
      () => {
        waiting.toAll = true;
        if (!waiting.taker) this.wake(root.id);
      },
      Math.min(HEAD_START_MS, patienceMs / 2),
    );
    signal.addEventListener("abort", giveUp);
    if (signal.aborted) giveUp();
    this.waiting.set(id, waiting);
    this.wake(root.id);

    const reply = await promise;
    for (const timer of [widen, waiting.expiry]) clearTimeout(timer);
    signal.removeEventListener("abort", giveUp);
    this.waiting.delete(id);
    this.wake(root.id);
    if (!reply) signal.throwIfAborted();
    if (!reply) return unanswered(waiting);
    const { status, unasked, notes = [], ...output } = reply;
    if (unasked) turn.tally.refused++;
    for (const note of notes) await call.thread.post(note);
    return status === "ok" ? output : { ...output, failed: true, verdict: status };
  }

  /** Answers once there is a request that the client does not have, or one that it has is over. */
  async next({ thread, client, has }: ParamsOf<"lending.next">): Promise<ResultOf<"lending.next">> {
    const known = this.clients.get(thread) ?? [];
    if (!known.includes(client)) this.clients.set(thread, [...known, client].slice(-MOST_CLIENTS));
    const own = this.of(thread).filter(({ taker }) => taker === client);
    for (const { expiry } of own) expiry.refresh();
    const now = this.offers(thread, client, has);
    if (now.requests.length > 0 || has.some((id) => !now.open.includes(id))) return now;

    const { promise, resolve: wake } = Promise.withResolvers<void>();
    const waker = { thread, wake };
    const timer = setTimeout(wake, Math.min(LONGEST_WAIT_MS, ...own.map(({ patienceMs }) => patienceMs / 3)));
    this.wakers.add(waker);
    await promise;
    clearTimeout(timer);
    this.wakers.delete(waker);
    return this.offers(thread, client, has);
  }

  take({ thread, client, id }: ParamsOf<"lending.take">): boolean {
    const waiting = this.waiting.get(id);
    if (waiting?.thread !== thread) return false;
    waiting.taker ??= client;
    if (waiting.taker !== client) return false;
    waiting.expiry.refresh();
    // From now on the client has to ask often enough.
    this.wake(thread);
    return true;
  }

  /** What comes after the call has been given up is dropped. */
  report({ thread, client, id, output, reply }: ParamsOf<"lending.report">): void {
    const waiting = this.waiting.get(id);
    if (waiting?.thread !== thread || waiting.taker !== client) return;
    waiting.expiry.refresh();
    if (output) waiting.call.output(output);
    if (reply) waiting.settle(reply);
  }

  forget(thread: string): void {
    this.clients.delete(thread);
  }

  close(): void {
    for (const { wake } of this.wakers) wake();
  }

  private of(thread: string): Waiting[] {
    return [...this.waiting.values()].filter((waiting) => waiting.thread === thread);
  }

  private offers(thread: string, client: string, has: string[]): ResultOf<"lending.next"> {
    const isNewest = this.clients.get(thread)?.at(-1) === client;
    const offered = this.of(thread).filter(({ taker, toAll }) => (taker ? taker === client : toAll || isNewest));
    const requests = offered.map(({ request }) => request);
    return {
      requests: requests.filter(({ id }) => !has.includes(id)),
      open: this.of(thread).map(({ request }) => request.id),
    };
  }

  private wake(thread: string): void {
    for (const waker of this.wakers) if (waker.thread === thread) waker.wake();
  }
}
