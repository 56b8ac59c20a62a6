import { INTERRUPTED } from "../../../protocol/errors.ts";
import { localTime } from "../../../protocol/text.ts";
import type { Threads } from "../../../sdk/placement.ts";
import type { PluginContext } from "../../../sdk/plugin.ts";
import type { ListedRun, WorkerTopic } from "../contract.ts";
import type { Crew } from "./crew.ts";
import type { Dispatch } from "./dispatch.ts";
import { type Ending, RemoteRun } from "./remote-run.ts";
import { type Need, placedKey, RUN_PREFIX, type RunRecord } from "./run.ts";

const TOPIC: WorkerTopic = "worker";

function needInWords({ model, labels }: Need): string {
  const wanted = [model ? `the model ${model}` : [], labels.map((label) => `the label ${label}`)].flat();
  return wanted.length > 0
    ? `No worker has ${wanted.join(" and ")}.`
    : "No worker is running. Start one with: hearth worker";
}

/** Takes each remote run from rest to the queue, and back to rest. */
export class Runs {
  readonly open = new Set<RemoteRun>();
  /** Every poll asks for them, and thousands of runs may be open. */
  private knownNeeds?: Need[];
  /** Since when, of those whose threads are still on record as the server's. */
  private readonly resting = new Map<RemoteRun, number>();
  /** A run is one object for as long as anything uses it. */
  private readonly loaded = new Map<string, WeakRef<RemoteRun>>();
  private readonly unloading = new FinalizationRegistry<string>((thread) => {
    if (!this.loaded.get(thread)?.deref()) this.loaded.delete(thread);
  });

  constructor(
    readonly context: PluginContext,
    readonly threads: Threads,
    readonly crew: Crew,
    readonly dispatch: Dispatch,
  ) {}

  adopt(record: RunRecord): RemoteRun {
    const known = this.loaded.get(record.thread)?.deref();
    if (known) return known;
    const run = new RemoteRun(record, this.context, this.threads);
    this.loaded.set(record.thread, new WeakRef(run));
    this.unloading.register(run, record.thread);
    return run;
  }

  /** The run that the thread is, or works for. */
  async of(thread: string): Promise<RemoteRun | undefined> {
    const { storage } = this.context;
    const own = this.loaded.has(thread) ? thread : await storage.get<string>(placedKey(thread));
    const record = own && (this.loaded.get(own)?.deref()?.record ?? (await storage.get<RunRecord>(RUN_PREFIX + own)));
    return record ? this.adopt(record) : undefined;
  }

  /** Takes up the runs that the last server had. Their workers go on where they were. */
  async recover(): Promise<void> {
    for (const record of await this.context.storage.list<RunRecord>(RUN_PREFIX)) {
      if (!record.open) continue;
      const run = this.adopt(record);
      this.open.add(run);
      run.stirred = true;
      await run.hold().catch(() => this.open.delete(run));
      this.show(run);
    }
  }

  /** Those of the open runs, each once. */
  needs(): Need[] {
    this.knownNeeds ??= [
      ...new Map([...this.open].map(({ record: { need } }) => [JSON.stringify(need), need])).values(),
    ];
    return this.knownNeeds;
  }

  /** Starts a round. It is stored before the work that calls for it, so that no work is ever without one. */
  async queue(run: RemoteRun, attempts = 0): Promise<void> {
    await run.hold();
    await run.save({
      open: true,
      round: run.record.round + 1,
      need: run.need,
      attempts,
      cause: undefined,
      asked: undefined,
    });
    run.submitted = false;
    this.open.add(run);
    this.resting.delete(run);
    this.knownNeeds = undefined;
    this.show(run);
    void this.submit(run);
  }

  async submit(run: RemoteRun): Promise<void> {
    const { record } = run;
    const { round, attempt, need } = record;
    const { dispatch, crew } = this;
    const submitted = await dispatch.submit(record, attempt && crew.lives(attempt.worker) ? attempt.worker : undefined);
    if (record.round === round) run.submitted = submitted;
    this.show(run);
    if (submitted && dispatch.remember(need)) for (const hand of crew.living()) hand.wake();
  }

  /** The worker is told, in case it lives. */
  async fence(run: RemoteRun, change?: Partial<RunRecord>): Promise<void> {
    const hand = run.attempt && this.crew.hands.get(run.attempt.worker);
    await run.endAttempt(change);
    hand?.giveUp(run.record.thread);
    hand?.wake();
  }

  async rest(run: RemoteRun): Promise<void> {
    await run.endAttempt({ open: false, asked: undefined });
    this.open.delete(run);
    this.knownNeeds = undefined;
    this.show(run);
    await this.putDown(run);
  }

  /** After work on the thread, which may be at rest. */
  async putDown(run: RemoteRun): Promise<void> {
    if (run.record.open) return;
    this.resting.set(run, Date.now());
    await run.letGo();
  }

  /** For a queued run whose message was taken back or refused, or whose visitor has gone. */
  async restIfIdle(run: RemoteRun): Promise<void> {
    const { record } = run;
    if (!record.open || record.asked || run.attempt || (await run.hasWork())) return;
    void this.dispatch.cancel({ ...record });
    await this.rest(run);
  }

  /** Gives up the threads that have rested since before that time. Their last events have long reached other Hearths. */
  async leave(before: number): Promise<void> {
    const isDue = (run: RemoteRun): boolean => (this.resting.get(run) ?? Infinity) < before;
    for (const run of [...this.resting.keys()].filter(isDue))
      await run.inOrder(async () => {
        if (!isDue(run)) return;
        this.resting.delete(run);
        await run.hold();
        await run.letGo(undefined, true);
      });
  }

  /** Ends the turn with no help from a worker. After a failure the next message has its own turn, as on this machine. */
  async end(run: RemoteRun, ending: Ending): Promise<void> {
    if (!run.record.open) return;
    await this.fence(run);
    await run.endTurn(ending);
    void this.dispatch.cancel({ ...run.record });
    if (ending.status !== "interrupted" && (await run.messages()).length > 0) await this.queue(run);
    else await this.rest(run);
  }

  interrupt(run: RemoteRun): Promise<void> {
    return run.inOrder(() => this.end(run, { status: "interrupted", error: INTERRUPTED }));
  }

  async forget(thread: string): Promise<void> {
    const { storage } = this.context;
    const run = await this.of(thread);
    if (run?.record.thread === thread) {
      await this.interrupt(run);
      await run.origin.forget().catch(() => {});
      await storage.update(RUN_PREFIX + thread, () => undefined);
      this.loaded.delete(thread);
      this.resting.delete(run);
    }
    await storage.update(placedKey(thread), () => undefined);
  }

  /** Why no worker would take it now. */
  obstacle({ need }: RemoteRun): string | undefined {
    const served = this.crew.canServe(need);
    return this.dispatch.trouble ?? (served ? undefined : needInWords(need));
  }

  describe(run: RemoteRun): Omit<ListedRun, "title"> {
    const { thread, open, asked, attempt, delivered } = run.record;
    const about = { thread, worker: attempt?.name, branch: delivered?.branch };
    if (asked) return { ...about, state: "blocked" };
    if (!open) return { ...about, state: "resting", why: this.obstacle(run) };
    if (!run.attempt) return { ...about, state: "queued", why: this.obstacle(run) ?? run.record.cause };
    if (this.crew.lives(run.attempt.worker)) return { ...about, state: "running" };
    const heard = this.crew.hands.get(run.attempt.worker)?.heard;
    const silent = `The worker ${run.attempt.name} is silent${heard ? ` since ${localTime(heard)}` : ""}.`;
    return { ...about, state: "queued", why: [silent, this.obstacle(run)].join(" ").trim() };
  }

  /** Tells the faces where the run is, if that has changed. */
  show(run: RemoteRun): void {
    const { state, label } = this.standing(run);
    if (run.shown === `${state} ${label}`) return;
    run.shown = `${state} ${label}`;
    this.showStatuses(run);
    const phase = state === "resting" ? "idle" : "waiting";
    run.emit({ type: "activity", activity: state === "queued" ? { phase: "working", label: `${label}` } : { phase } });
  }

  private standing(run: RemoteRun): { state: ListedRun["state"]; label?: string } {
    const { state, why, worker, branch } = this.describe(run);
    const labels = { queued: why ? `Queued. ${why}` : "Queued", running: `on ${worker}`, blocked: "", resting: branch };
    return { state, label: labels[state] || undefined };
  }

  /** For the faces of the thread, which is the run's own or a subagent's. */
  showStatuses(run: RemoteRun, thread = run.record.thread): void {
    const { attempt, away = [] } = run.record;
    const worker = attempt ? `worker ${attempt.name}` : "a worker";
    const place = { away: [worker, ...away], connected: true, localOnly: false };
    run.emit({ type: "status", status: { topic: "place", place } }, thread);
    if (thread === run.record.thread)
      run.emit({ type: "status", status: { topic: TOPIC, label: this.standing(run).label } });
  }
}
