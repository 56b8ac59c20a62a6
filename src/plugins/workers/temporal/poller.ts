import { toFailure } from "../../../protocol/errors.ts";
import { oneLine } from "../../../protocol/text.ts";
import { within } from "../../../protocol/waiting.ts";
import { Stepper, systemClock } from "../../../sdk/clock.ts";
import { Lane, type Origin } from "./lane.ts";
import { Link } from "./link.ts";
import { loadWorker } from "./packages.ts";
import type { Poller, Taking, Temporal, Ticket, Verdict } from "./port.ts";
import { type Job, WORKFLOW_QUEUE, type WorkerSdk } from "./sdk.ts";
import { Turnstile } from "./turnstile.ts";

const PROBE_MS = 2000;
const PROBE_AGAIN_MS = 500;
/** A queue that has not been wanted for this long loses its lane. */
const UNWANTED_MS = 10 * 60_000;
/** How long the last verdicts have to reach Temporal. */
const PARTING_MS = 3000;
const STARTING_MS = 5000;
const BEATS_IN_A_SILENCE = 4;

const prepared = new WeakSet<WorkerSdk>();

/** The SDK's runtime is one for the process, and would take its signals and write to its terminal. */
function prepare(sdk: WorkerSdk): void {
  if (prepared.has(sdk)) return;
  prepared.add(sdk);
  sdk.Runtime.install({
    logger: new sdk.DefaultLogger("ERROR", () => {}),
    shutdownSignals: [],
    // These would report the machine's name and load.
    workerHeartbeatInterval: 0,
    telemetryOptions: { logging: { filter: "off" } },
  });
}

interface Polled {
  lane: Lane;
  turnstile?: Turnstile;
  wantedAt: number;
}

class Polling implements Poller {
  private wanted: readonly string[] = [];
  private readonly polled = new Map<string, Polled>();
  private readonly endings = new Set<Promise<unknown>>();
  private readonly inHand = new Set<Promise<unknown>>();
  private readonly closing = new AbortController();
  private up = false;
  private troubled = false;
  /** Why a lane has ended by itself, since the last probe. */
  private fault?: string;
  private readonly watch = new Stepper(systemClock, this.closing.signal, () => this.probe());

  constructor(
    private readonly origin: Origin,
    private readonly bundle: string,
    private readonly link: Link,
    private readonly taking: Taking,
  ) {}

  async start(): Promise<void> {
    await this.watch.poke();
    await within(Promise.all([...this.polled.values()].map(({ lane }) => lane.started)), STARTING_MS);
  }

  poll(queues: readonly string[]): void {
    this.wanted = [...queues];
    this.arrange();
  }

  async close(): Promise<void> {
    this.closing.abort();
    this.stopLanes();
    while (this.inHand.size > 0) await Promise.all(this.inHand);
    await within(Promise.all(this.endings), PARTING_MS);
    await this.link.close();
  }

  /** The SDK retries its polls in silence, and ever more slowly. So Temporal is watched, and its return met with new lanes. */
  private async probe(): Promise<number> {
    const cause = await this.link
      .call((service, namespace) => service.describeNamespace({ namespace }))
      .then(
        () => undefined,
        (error) => toFailure(error).message,
      );
    if (this.closing.signal.aborted) return Infinity;
    this.up = !cause;
    if (cause) this.stopLanes();
    else this.arrange();
    const trouble = cause ?? this.fault;
    this.fault = undefined;
    if (this.troubled !== !!trouble) {
      this.troubled = !!trouble;
      this.taking.trouble(trouble);
    }
    return Date.now() + (cause ? PROBE_AGAIN_MS : PROBE_MS);
  }

  private stopLanes(): void {
    this.up = false;
    for (const { lane } of this.polled.values()) lane.stop();
    this.polled.clear();
  }

  private arrange(): void {
    if (!this.up) return;
    const now = performance.now();
    const needed = new Set([WORKFLOW_QUEUE, this.taking.home, ...this.wanted]);
    for (const queue of needed) if (!this.polled.has(queue)) this.open(queue);
    for (const [queue, polled] of this.polled) {
      polled.turnstile?.set(needed.has(queue));
      if (needed.has(queue)) polled.wantedAt = now;
      if (now - polled.wantedAt < UNWANTED_MS) continue;
      polled.lane.stop();
      this.polled.delete(queue);
    }
  }

  private open(queue: string): void {
    const turnstile = queue === WORKFLOW_QUEUE ? undefined : new Turnstile();
    const lane = new Lane(this.origin, queue, turnstile ? this.activityJob(turnstile) : this.workflowJob());
    this.polled.set(queue, { lane, turnstile, wantedAt: 0 });
    const ending = lane.ended
      .catch((error) => {
        if (lane.stopped) return;
        const cause = oneLine(toFailure(error).message, 200);
        this.fault = `Temporal at ${this.origin.options.address} cannot be polled: ${cause}`;
        this.polled.delete(queue);
      })
      .finally(() => this.endings.delete(ending));
    this.endings.add(ending);
  }

  private workflowJob(): Job {
    return {
      workflowBundle: { codePath: this.bundle },
      // With a cache, the next step of a workflow would wait for the worker that took the last one, dead or not.
      maxCachedWorkflows: 0,
      // Each poll of a worker that is cut off can swallow a step until that times out.
      maxConcurrentWorkflowTaskPolls: 2,
      maxConcurrentWorkflowTaskExecutions: 4,
      // A history that another version of the workflow wrote ends it, rather than holding it for ever.
      workflowFailureErrorTypes: { "*": ["NondeterminismError"] },
    };
  }

  private activityJob(turnstile: Turnstile): Job {
    const unused = { type: "fixed-size", numSlots: 2 } as const;
    return {
      activities: { take: (ticket) => this.take(ticket, turnstile) },
      maxConcurrentActivityTaskPolls: 1,
      // By default a heartbeat is held back for four fifths of the silence.
      maxHeartbeatThrottleInterval: 100,
      tuner: {
        activityTaskSlotSupplier: turnstile,
        workflowTaskSlotSupplier: unused,
        localActivityTaskSlotSupplier: unused,
        nexusTaskSlotSupplier: unused,
      },
    };
  }

  private async take(ticket: Ticket, turnstile: Turnstile): Promise<Verdict> {
    if (this.closing.signal.aborted) return { is: "declined" };
    const beats = setInterval(() => this.origin.sdk.heartbeat(), (ticket.silenceSeconds * 1000) / BEATS_IN_A_SILENCE);
    const verdict = this.verdictOn(ticket);
    this.inHand.add(verdict);
    setImmediate(() => turnstile.pass());
    try {
      return await verdict;
    } finally {
      clearInterval(beats);
      this.inHand.delete(verdict);
    }
  }

  /** Nothing but the verdict itself may reach Temporal's history. */
  private async verdictOn(ticket: Ticket): Promise<Verdict> {
    try {
      const verdict = await this.taking.take(ticket);
      return verdict.is === "elsewhere" ? { is: verdict.is, home: verdict.home } : { is: verdict.is };
    } catch {
      return { is: "failed" };
    }
  }
}

/** Resolves once it polls, or `trouble` has been told why it cannot. */
export async function openPoller(temporal: Temporal, taking: Taking): Promise<Poller> {
  const { sdk, bundle } = await loadWorker(temporal);
  const link = new Link(sdk, temporal);
  prepare(sdk);
  const origin = { sdk, options: link.options, namespace: temporal.namespace, identity: taking.home };
  const polling = new Polling(origin, bundle, link, taking);
  await polling.start();
  return polling;
}
