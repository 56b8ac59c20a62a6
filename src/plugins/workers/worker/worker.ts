import { version } from "../../../../package.json";
import { HearthError, toFailure } from "../../../protocol/errors.ts";
import { Changes } from "../../../sdk/changes.ts";
import type { Offer } from "../contract.ts";
import type { News, Relayed } from "../methods.ts";
import type { Poller, Taking, Ticket, Verdict } from "../temporal/port.ts";
import { Job, type Shop } from "./job.ts";

const LONGEST_REST_MS = 60_000;
const DECLINED: Verdict = { is: "declined" };

/** Takes tickets while it has room and its server answers. */
export class Worker {
  private readonly jobs = new Map<string, Job>();
  /** Tickets for threads that stay with this worker, which wait here for a slot and go before all others. */
  private waiting = 0;
  private readonly changes = new Changes();
  private readonly ended = new AbortController();
  private news?: News;
  private poller?: Poller;
  /** Since when the server has not answered. */
  private cutOff?: number;
  private leaving = false;
  /** The runs that it has failed to start since its last success. */
  private readonly failed = new Set<string>();
  private resting?: Timer;

  constructor(
    private readonly shop: Shop,
    public offer: Offer,
    private readonly openPoller: (news: News, taking: Taking) => Promise<Poller>,
  ) {}

  /** Runs until it is ended, and throws if the server refuses it. */
  async run(): Promise<void> {
    try {
      for (;;) await this.poll();
    } catch (error) {
      if (!this.ended.signal.aborted) throw error;
    } finally {
      this.end();
      await Promise.all([...this.jobs.values()].map(({ verdict }) => verdict));
      await this.poller?.close();
    }
  }

  /** Ends once it has given its runs back, each as soon as no call of it runs. */
  async leave(): Promise<void> {
    this.leaving = true;
    this.changed();
    const given = Promise.allSettled([...this.jobs.values()].map((job) => job.handBack()));
    await Promise.race([given, this.changes.until(() => this.isCutOff)]);
    this.end();
  }

  /** Ends at once. Other workers find its runs as after a crash. */
  end(): void {
    this.leaving = true;
    this.ended.abort();
    for (const job of this.jobs.values()) job.abandon();
    this.changed();
  }

  private get isCutOff(): boolean {
    return Date.now() - (this.cutOff ?? Infinity) > (this.news?.silenceSeconds ?? 0) * 1000;
  }

  private changed(): void {
    const hasRoom = this.jobs.size + this.waiting < this.offer.slots;
    this.poller?.poll(hasRoom && !this.cutOff && !this.leaving && !this.resting ? (this.news?.queues ?? []) : []);
    this.changes.tell();
  }

  private async poll(): Promise<void> {
    const { line, say } = this.shop;
    const claimed = (): Job[] => [...this.jobs.values()].filter((job) => job.claimed);
    const news = await line.call(
      "worker.poll",
      () => ({
        offer: this.offer,
        hearth: version,
        after: this.news?.version,
        passes: claimed().map(({ pass }) => pass.id),
      }),
      this.ended.signal,
      (cause) => {
        if (!this.cutOff) say(`${cause} The worker keeps its runs, and tries again.`);
        this.cutOff ??= Date.now();
        this.changed();
      },
    );
    if (this.cutOff) say("The server answers again.");
    [this.news, this.cutOff] = [news, undefined];
    for (const job of claimed()) if (news.fenced.includes(job.pass.id)) job.abandon();
    for (const call of news.calls) void this.answer(call).catch(() => {});
    this.poller ??= await this.openPoller(news, {
      home: news.home,
      take: (ticket) => this.take(ticket),
      trouble: (cause) => say(cause ?? "Temporal answers again."),
    });
    this.changed();
  }

  private async answer({ number, run, method, params }: Relayed): Promise<void> {
    const relay = async (): Promise<unknown> => {
      const job = this.jobs.get(run);
      if (!job) throw new HearthError("worker_lost", `The worker ${this.offer.name} no longer has the thread.`);
      return job.relay(method, params);
    };
    const reply = await relay().then(
      (result) => ({ result }),
      (error: unknown) => ({ error: toFailure(error) }),
    );
    await this.shop.line.call("worker.reply", () => ({ number, ...reply }), this.ended.signal);
  }

  private async take(ticket: Ticket): Promise<Verdict> {
    const { jobs, changes } = this;
    const { thread, round } = ticket;
    // Temporal may have lost sight of a job that has gone on all the while.
    const running = jobs.get(thread);
    if (running?.ticket.round === round) return this.verdictOf(running);
    const hasRoom = (): boolean => !jobs.has(thread) && jobs.size < this.offer.slots;
    if (ticket.home === this.news?.home) {
      this.waiting++;
      this.changed();
      const mayGoOn = (): boolean =>
        hasRoom() || this.leaving || this.isCutOff || jobs.get(thread)?.ticket.round === round;
      while (!mayGoOn()) await changes.until(mayGoOn);
      this.waiting--;
    } else if (this.waiting > 0) return DECLINED;
    if (hasRoom() && !this.leaving && !this.cutOff) this.start(ticket);
    this.changed();
    const job = jobs.get(thread);
    return job?.ticket.round === round ? this.verdictOf(job) : DECLINED;
  }

  private start(ticket: Ticket): void {
    const { jobs, shop } = this;
    const job = new Job(ticket, shop);
    jobs.set(ticket.thread, job);
    void job.verdict.then(({ is }) => {
      jobs.delete(ticket.thread);
      if (is === "failed") this.restAfter(ticket.thread);
      else if (job.claimed) this.failed.clear();
      this.changed();
      return shop.benches.tidy((run) => jobs.has(run)).catch(() => {});
    });
  }

  /** One that fails run after run, as with a full disk, is quicker than all others and would use up every run's attempts. */
  private restAfter(thread: string): void {
    const { size } = this.failed.add(thread);
    if (size < 2) return;
    clearTimeout(this.resting);
    const wake = (): void => {
      this.resting = undefined;
      this.changed();
    };
    this.resting = setTimeout(wake, Math.min(LONGEST_REST_MS, 250 * 2 ** size));
  }

  /** A worker that is cut off lets Temporal offer the run to others. If none gets it, the job goes on later. */
  private async verdictOf(job: Job): Promise<Verdict> {
    await this.changes.until(() => this.jobs.get(job.ticket.thread) !== job || this.isCutOff);
    return this.jobs.get(job.ticket.thread) === job ? DECLINED : job.verdict;
  }
}
