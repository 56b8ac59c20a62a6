import { setTimeout as pause } from "node:timers/promises";
import * as z from "zod/mini";
import type { Entry } from "../protocol/entries.ts";
import { toFailure } from "../protocol/errors.ts";
import type { Event } from "../protocol/events.ts";
import type { Host, ParamsOf, ResultOf } from "../protocol/methods.ts";
import { emptyView, reduce } from "../protocol/view.ts";
import { PASSING } from "./http-wire.ts";

type Request = ParamsOf<"lender.run">["request"];
type Reply = ResultOf<"lender.run">;

/** A request that the server still waits for. */
interface Job {
  request: Request;
  stopped: boolean;
  /** What it has printed and the server has not been sent. */
  output: string;
  sending?: Promise<unknown>;
}

/** The rest of a request is checked where it runs. */
const OFFERS = z.object({ requests: z.array(z.looseObject({ id: z.string() })), open: z.array(z.string()) });
const RETRY_MS = 250;
/** A server that answers at once with nothing is not asked more often than this. */
const SHORTEST_ROUND_MS = 20;
const MOST_JOBS = 1000;
const MOST_OUTPUT_CHARS = 8000;
const LEAVING_MS = 1000;

const CANCELLED: Reply = { status: "cancelled", text: "Not run: it was interrupted." };

/** Serves one thread of a server from a thread of this machine's own host, one call at a time. */
export class Lending {
  private readonly client = crypto.randomUUID();
  private readonly view = emptyView();
  private readonly seen = new Set<string>();
  private readonly jobs = new Map<string, Job>();
  private running: Job | undefined;
  private work: Promise<unknown> = Promise.resolve();
  private briefing: Promise<unknown> = Promise.resolve();
  /** Notes that the server could not be given yet. */
  private untold: string[] = [];
  private unfollow?: () => void;
  private ended = false;

  constructor(
    private readonly hosts: { server: Host; local: Host },
    /** The server's thread. */
    readonly thread: string,
    /** The local thread, whose id the server never learns. */
    readonly own: string,
    private readonly tell: {
      changed(): void;
      called(entry: Entry<"intent" | "result">): void;
      toast(level: "info" | "warning", text: string): void;
    },
  ) {}

  /** What the local gate asks. Only the local host is ever given the answers. */
  get questions(): Entry<"question" | "choice">[] {
    return this.view.questions;
  }

  async start(): Promise<void> {
    const { local } = this.hosts;
    const [last] = (await local.call("thread.read", { thread: this.own, last: 1 })).entries;
    this.unfollow = await local.follow(this.own, (event) => this.receive(event), { after: last?.seq });
    await this.brief();
    void this.listen();
  }

  /** Gives the server the folder's instructions as they are now. It never fails, and never waits for a call. */
  brief(): Promise<unknown> {
    const { server, local } = this.hosts;
    const send = async (): Promise<void> => {
      if (this.running) return;
      const { instructions, notes } = await local.call("lender.brief", { thread: this.own });
      this.untold.push(...notes);
      await server.call("lending.brief", { thread: this.thread, instructions, notes: this.untold });
      this.untold = [];
    };
    this.briefing = this.briefing.then(send).catch(() => {});
    return this.briefing;
  }

  /** Stops what runs here and all that waits to, whether or not the server can be told. */
  interrupt(): void {
    for (const job of this.jobs.values()) this.stop(job);
  }

  async end(): Promise<void> {
    this.ended = true;
    this.interrupt();
    await Promise.race([this.work, pause(LEAVING_MS, undefined, { ref: false })]);
    this.unfollow?.();
    await this.hosts.local.call("thread.close", { thread: this.own });
  }

  private async listen(): Promise<void> {
    const { thread, client, jobs } = this;
    while (!this.ended) {
      const round = pause(SHORTEST_ROUND_MS);
      const answer = await this.hosts.server
        .call("lending.next", { thread, client, has: [...jobs.keys()] })
        .catch(() => undefined);
      const offers = OFFERS.safeParse(answer).data;
      if (!offers || this.ended) {
        await pause(RETRY_MS);
        continue;
      }
      const over = [...jobs.values()].filter(({ request }) => !offers.open.includes(request.id));
      for (const job of over) {
        jobs.delete(job.request.id);
        this.stop(job);
      }
      const fresh = offers.requests.filter((request) => this.accept(request as unknown as Request));
      if (fresh.length + over.length === 0) await round;
    }
  }

  private accept(request: Request): boolean {
    if (this.seen.has(request.id) || this.jobs.size >= MOST_JOBS) return false;
    this.seen.add(request.id);
    const job: Job = { request, stopped: false, output: "" };
    this.jobs.set(request.id, job);
    // Claimed at once, so that it does not expire behind a long command.
    const taken = this.persist(job, () => this.hosts.server.call("lending.take", this.naming(job)));
    this.work = this.work.then(async () => (await taken) === true && this.serve(job));
    return true;
  }

  private async serve(job: Job): Promise<void> {
    const { server, local } = this.hosts;
    await this.briefing;
    this.running = job;
    const failed = (error: unknown): Reply =>
      job.stopped ? CANCELLED : { status: "error", text: toFailure(error).message };
    const reply = job.stopped
      ? CANCELLED
      : await local.call("lender.run", { thread: this.own, request: job.request }).catch(failed);
    this.running = undefined;
    await job.sending;
    const report = (reply: Reply): Promise<void> => server.call("lending.report", { ...this.naming(job), reply });
    const unsendable = (error: unknown): Promise<void> => {
      const { code, message } = toFailure(error);
      if (PASSING.includes(code)) throw error;
      return report({ status: reply.status, text: `The call has ended, but its result was not taken: ${message}` });
    };
    await this.persist(job, () => report(reply).catch(unsendable));
  }

  /** Asks again while the server is away and may still wait for the job. */
  private async persist<Result>(job: Job, ask: () => Promise<Result>): Promise<Result | undefined> {
    for (;;) {
      try {
        return await ask();
      } catch (error) {
        if (this.ended || !this.jobs.has(job.request.id) || !PASSING.includes(toFailure(error).code)) return undefined;
      }
      await pause(RETRY_MS);
    }
  }

  private naming({ request }: Job): ParamsOf<"lending.take"> {
    return { thread: this.thread, client: this.client, id: request.id };
  }

  private stop(job: Job): void {
    job.stopped = true;
    if (job === this.running) this.hosts.local.call("thread.interrupt", { thread: this.own }).catch(() => {});
  }

  private receive(event: Event): void {
    const { running, view } = this;
    const { questions } = view;
    reduce(view, event);
    view.items = [];
    if (view.questions !== questions) this.tell.changed();
    const entry = event.type === "entry" ? event.entry : undefined;
    // The calls with no parent are only the way in.
    if ((entry?.kind === "intent" || entry?.kind === "result") && entry.data.call.parent) this.tell.called(entry);
    if (event.type === "toast") this.tell.toast(event.level, event.text);
    if (entry?.kind === "notice") this.tell.toast(entry.data.level, entry.data.text);
    // It was stopped before its call had begun, when there was nothing to interrupt.
    if (running?.stopped && (entry?.kind === "intent" || entry?.kind === "question")) this.stop(running);
    if (!running || event.type !== "output") return;
    running.output = (running.output + event.text).slice(-MOST_OUTPUT_CHARS);
    running.sending ??= this.sendOutput(running);
  }

  private async sendOutput(job: Job): Promise<void> {
    do {
      const { output } = job;
      job.output = "";
      await this.hosts.server.call("lending.report", { ...this.naming(job), output }).catch(() => {});
    } while (job.output);
    job.sending = undefined;
  }
}
