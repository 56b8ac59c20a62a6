// How runs on workers scale, how soon they start, and what each costs the one server. No peer has workers.
import { join } from "node:path";
import { EVENTS_MS } from "../src/plugins/workers/sharing.ts";
import { scratch } from "../test/support/scratch.ts";
import { providePackages, temporalProgram } from "../test/support/temporal.ts";
import { type Cluster, cluster, FILES, project } from "./cluster.ts";
import { type ChatRequest, mockServer } from "./mock.ts";
import { needsProc } from "./process-tree.ts";
import { median, quantile, range, type Suite, scenario, sum, within } from "./scenario.ts";
import { SimulatedWorker, TOKENS_A_SECOND } from "./simulated-worker.ts";
import type { Reply } from "./wire.ts";

/** The prompt of a run: `r` reads a file, `w` writes one and `c` runs a command. An answer follows. */
const stepsOf = (letters: string): string => `Steps: ${letters}.`;

function nextStep({ messages }: ChatRequest): Reply {
  const sent = JSON.stringify(messages);
  const taken = sent.split('"role":"assistant"').length - 1;
  const calls: Record<string, Reply["call"]> = {
    r: ["read", { path: "README.md", offset: 1, limit: taken + 1 }],
    w: ["write", { path: `new/${taken}.txt`, content: `${crypto.randomUUID()}\n`.repeat(30) }],
    c: ["bash", { command: "ls new" }],
  };
  const call = calls[/Steps: (\w*)\./.exec(sent)?.[1]?.[taken] ?? ""];
  return call ? { call } : { text: ["Done."] };
}

async function timed(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

async function cpuOf({ serverCpuMs }: Cluster, work: () => Promise<unknown>): Promise<number> {
  const before = serverCpuMs();
  await work();
  return serverCpuMs() - before;
}

async function requireBranches({ client }: Cluster, runs: number): Promise<void> {
  const threads = (await client.call("thread.list", {})).map(({ id }) => id);
  const { length } = (await client.call("workers.runs", { threads })).filter(({ branch }) => branch);
  if (length !== runs) throw new Error(`${length} runs have a branch, and not ${runs}`);
}

const [BATCH_RUNS, STEP_MS] = [12, 1000];

const batch = scenario({
  name: "batch",
  runs: 1,
  only: ["hearth"],
  metrics: {
    one: { label: `A batch of ${BATCH_RUNS} runs of 5 steps on one worker, s`, digits: 1 },
    four: { label: "On four, s", digits: 1 },
    gain: { label: "Times as fast", digits: 2, target: { atLeast: 3.5 } },
  },
  async measure(harness) {
    async function* late(text: Reply["text"] = []): AsyncGenerator<string> {
      await Bun.sleep(STEP_MS);
      yield* text;
    }
    using model = mockServer((_, request) => {
      const { text, call } = nextStep(request);
      return { text: late(text), call };
    });
    const { copy } = await project();
    const seconds = async (workers: number): Promise<number> => {
      await using all = await cluster(harness, model);
      await Promise.all(range(workers).map((number) => all.addWorker(`w${number}`)));
      const [cwd, tasks] = [await copy(), range(BATCH_RUNS).map(() => ({ prompt: stepsOf("rwcw") }))];
      const ms = await timed(() => all.batch(cwd, tasks));
      await requireBranches(all, BATCH_RUNS);
      return ms / 1000;
    };
    const [one, four] = [await seconds(1), await seconds(4)];
    return { one, four, gain: one / four };
  },
});

const STARTS = 20;
const IDLE_MS = 200;
const SOON = { target: { atMost: 500 } };

const start = scenario({
  name: "start",
  runs: 1,
  only: ["hearth"],
  metrics: {
    first: { label: `From fleet.spawn to the model, in a new repository of ${FILES} files: median, ms`, ...SOON },
    first95: { label: "95th percentile, ms", ...SOON },
    later: { label: "In one that the worker has had: median, ms", ...SOON },
    later95: { label: "95th percentile, ms", ...SOON },
  },
  async measure(harness) {
    let asked = 0;
    using model = mockServer(() => {
      asked = performance.now();
      return { text: ["Done."] };
    });
    const { copy } = await project();
    await using all = await cluster(harness, model);
    await all.addWorker("w");
    const delay = async (name: string, cwd: string): Promise<number> => {
      await Bun.sleep(IDLE_MS);
      const called = performance.now();
      await all.run(name, cwd, "hello");
      return asked - called;
    };
    const [first, later]: [number[], number[]] = [[], []];
    for (const number of range(STARTS)) {
      const cwd = await copy();
      first.push(await delay(`first${number}`, cwd));
      later.push(await delay(`later${number}`, cwd));
    }
    return {
      first: median(first),
      first95: quantile(first, 0.95),
      later: median(later),
      later95: quantile(later, 0.95),
    };
  },
});

const [SHORT_RUNS, LONG_STEPS] = [20, 40];

const costs = scenario({
  name: "costs",
  runs: 1,
  only: ["hearth"],
  metrics: {
    run: { label: "The server's CPU for a run's start and end, with its branch, ms" },
    checkpoint: { label: "For a checkpoint, ms", digits: 1 },
  },
  async measure(harness) {
    using model = mockServer((_, request) => nextStep(request));
    const { cwd } = await project();
    await using all = await cluster(harness, model);
    await all.addWorker("w");
    await all.run("warm", cwd, stepsOf("rw"));
    const short = await cpuOf(all, async () => {
      for (const number of range(SHORT_RUNS)) await all.run(`short${number}`, cwd, stepsOf("w"));
    });
    const long = (letter: string): Promise<number> =>
      cpuOf(all, () => all.run(letter, cwd, stepsOf(`w${letter.repeat(LONG_STEPS)}`)));
    const [reading, writing] = [await long("r"), await long("w")];
    await requireBranches(all, SHORT_RUNS + 3);
    return { run: short / SHORT_RUNS, checkpoint: (writing - reading) / LONG_STEPS };
  },
});

const SIMULATED = 50;
const [WARM_UP_MS, LOAD_MS] = [2000, 5000];

const startSimulated = async (all: Cluster, stack: DisposableStack): Promise<SimulatedWorker[]> =>
  Array.fromAsync(range(SIMULATED), async (number) => stack.use(await SimulatedWorker.start(all, `w${number}`)));

const limit = scenario({
  name: "limit",
  runs: 1,
  only: ["hearth"],
  metrics: {
    entries: { label: `Entries a second from ${SIMULATED} simulated workers` },
    entry: { label: "The server's CPU for an entry, ms", digits: 2 },
    text: { label: `For a second of one run's text, at ${TOKENS_A_SECOND} tokens, ms`, digits: 2 },
    mixed: { label: "Entries a second with 4 s of text before each step" },
  },
  async measure(harness) {
    using model = mockServer(() => ({ text: [] }));
    const { cwd } = await project();
    await using all = await cluster(harness, model);
    using stack = new DisposableStack();
    const workers = await startSimulated(all, stack);
    const threads: string[] = [];
    for (const [number, worker] of workers.entries()) {
      const { thread = "" } = await all.queue(`run${number}`, cwd, "hello");
      const isQueued = async (): Promise<boolean> =>
        (await all.client.call("workers.runs", { threads: [thread] }))[0]?.state === "queued";
      await within(10_000, "queued run", isQueued);
      await worker.claim(thread);
      threads.push(thread);
    }
    const stored = (): number => sum(workers.map(({ entries }) => entries));
    /** Each worker does this again and again for so long. */
    const load = async (ms: number, work: (worker: SimulatedWorker) => Promise<unknown>) => {
      const [before, started] = [stored(), performance.now()];
      let times = 0;
      const repeat = async (worker: SimulatedWorker): Promise<void> => {
        for (; performance.now() - started < ms; times++) await work(worker);
      };
      const cpuMs = await cpuOf(all, () => Promise.all(workers.map(repeat)));
      const entries = stored() - before;
      return { cpuMs, times, entries, rate: entries / ((performance.now() - started) / 1000) };
    };
    const writing = async (worker: SimulatedWorker): Promise<void> => {
      for (const _ of range(4000 / EVENTS_MS)) await worker.stream();
      await worker.step();
    };
    await load(WARM_UP_MS, (worker) => worker.step());
    const steps = await load(LOAD_MS, (worker) => worker.step());
    const mixed = await load(LOAD_MS, writing);
    // Out of step with each other, since a server that is woken for each batch pays more for it.
    const text = await load(LOAD_MS, (worker) => worker.stream().then(() => Bun.sleep(2 * EVENTS_MS * Math.random())));
    const newest = threads.map(async (thread) => (await all.client.call("thread.read", { thread, last: 1 })).entries);
    if (sum((await Promise.all(newest)).flat().map(({ seq }) => seq)) !== stored())
      throw new Error("entries are missing");
    return {
      entries: steps.rate,
      entry: steps.cpuMs / steps.entries,
      text: (text.cpuMs / text.times) * (1000 / EVENTS_MS),
      mixed: mixed.rate,
    };
  },
});

const [BACKLOG, BACKLOG_MS] = [1000, 15_000];

const backlog = scenario({
  name: "backlog",
  runs: 1,
  only: ["hearth"],
  metrics: {
    queueing: { label: `Queueing a batch of ${BACKLOG.toLocaleString("en")} runs, s`, digits: 1 },
    waiting: { label: `The server while they wait, with ${SIMULATED} workers that poll, % of a core`, digits: 1 },
  },
  async measure(harness) {
    using model = mockServer(() => ({ text: [] }));
    const { cwd } = await project();
    await using all = await cluster(harness, model);
    using stack = new DisposableStack();
    await startSimulated(all, stack);
    const tasks = range(BACKLOG).map((number) => ({ prompt: `Task ${number}` }));
    const queueing = await timed(() => all.batch(cwd, tasks, "--no-wait"));
    await Bun.sleep(WARM_UP_MS);
    const cpuMs = await cpuOf(all, () => Bun.sleep(BACKLOG_MS));
    if ((await all.client.call("workers.runs", {})).length !== BACKLOG) throw new Error("not all runs are queued");
    return { queueing: queueing / 1000, waiting: (100 * cpuMs) / BACKLOG_MS };
  },
});

export const workersSuite: Suite = {
  prepare: async () =>
    needsProc() ??
    Promise.all([temporalProgram(), providePackages(join(scratch(), "workers"))]).then(
      () => undefined,
      (error: Error) => error.message.replace(/\.$/, ""),
    ),
  scenarios: [batch, start, costs, limit, backlog],
};
