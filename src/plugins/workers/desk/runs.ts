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
  return wanted.length > 0 ? `No worker has ${wanted.join(" and ")}.` : "No worker is there.";
}

/** Takes each remote run from rest to the queue, and back to rest. */
export class Runs {
  readonly open = new Set<RemoteRun>();
  /** Every poll asks for them, and thousands of runs may be open. */
  private knownNeeds?: Need[];
  private readonly loaded = new Map<string, RemoteRun>();

  constructor(
    readonly context: PluginContext,
    readonly threads: Threads,
    readonly crew: Crew,
    readonly dispatch: Dispatch,
  ) {}

  adopt(record: RunRecord): RemoteRun {
    const run = this.loaded.get(record.thread) ?? new RemoteRun(record, this.context, this.threads);
    this.loaded.set(record.thread, run);
    return run;
  }

  /** The run that the thread is, or works for. */
  async of(thread: string): Promise<RemoteRun | undefined> {
    const { storage } = this.context;
    const own = this.loaded.has(thread) ? thread : await storage.get<string>(placedKey(thread));
    const record = own && (this.loaded.get(own)?.record ?? (await storage.get<RunRecord>(RUN_PREFIX + own)));
    return record ? this.adopt(record) : undefined;
  }

  /** Takes up the runs that the last server had. Their workers go on where they were. */
  async recover(): Promise<void> {
    for (const record of await this.context.storage.list<RunRecord>(RUN_PREFIX)) {
      if (!record.open) continue;
      const run = this.adopt(record);
      this.open.add(run);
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
    await run.letGo();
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
    const { state, why, worker, branch } = this.describe(run);
    const labels = { queued: why ? `Queued. ${why}` : "Queued", running: `on ${worker}`, blocked: "", resting: branch };
    const label = labels[state] || undefined;
    if (run.shown === `${state} ${label}`) return;
    run.shown = `${state} ${label}`;
    run.emit({ type: "status", status: { topic: TOPIC, label } });
    const phase = state === "resting" ? "idle" : "waiting";
    run.emit({ type: "activity", activity: state === "queued" ? { phase: "working", label: `${label}` } : { phase } });
  }
}
