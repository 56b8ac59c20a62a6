// What a real llama-server has to read, and how long the user waits for it.

import { writeBlankModel } from "../test/support/blank-model.ts";
import { llamaProgram } from "../test/support/engines.ts";
import { qwenVocabulary } from "../test/support/puppet.ts";
import { trainedModel } from "../test/support/trained-model.ts";
import { ANSWER, prose, sourceFiles, sourcePath } from "./content.ts";
import { startTurn } from "./headless.ts";
import type { Installed, Workplace } from "./peers.ts";
import { workplace } from "./peers.ts";
import type { Exchange, Recorder, Scripted } from "./recorder.ts";
import { startRecorder, trainedPath } from "./recorder.ts";
import type { Metric, Scenario, Suite } from "./scenario.ts";
import { median, scenario, sum, within } from "./scenario.ts";
import type { Terminal } from "./terminal.ts";
import { needsTmux, openTerminal } from "./terminal.ts";

const PROMPT = "Find out why the totals in the report are wrong";
const SUMMARY = prose(1, 8);
const STEPS = 20;
const EARLY_ENTER_MS = 3000;
/** How long the engine must be left alone for a harness to count as having no more to ask. */
const QUIET_MS = 1500;
const LIMIT_MS = 300_000;
const SHARED = { runs: 1, only: ["hearth", "pi"] };

const tokens = (label: string, share?: number): Metric => ({
  label: `${label}, tokens`,
  target: share ? { share, of: "pi" } : undefined,
});
const seconds = (label: string, share?: number): Metric => ({
  ...tokens(label, share),
  label: `${label}, s`,
  digits: 2,
});

const prefilled = (exchanges: Exchange[]): number => sum(exchanges.map((exchange) => exchange.prefilled));
const asked = (exchanges: Exchange[]): Exchange[] => exchanges.filter(({ warmUp }) => !warmUp);
const waitSince = (time: number, exchange?: Exchange): number => ((exchange?.firstToken || Number.NaN) - time) / 1000;

/** Waits until all requests have ended, at least `count` of them real, and no other has followed. */
async function quiet(exchanges: Exchange[], count = 0, ms = QUIET_MS): Promise<void> {
  let lastBusy = performance.now();
  await within(LIMIT_MS, "end to the requests", async () => {
    await Bun.sleep(20);
    if (asked(exchanges).length < count || exchanges.some(({ ended }) => !ended)) lastBusy = performance.now();
    return performance.now() - lastBusy > ms;
  });
}

interface Wait {
  /** Read for the first step itself. */
  own: number;
  seconds: number;
  exchanges: Exchange[];
}

/** Sends a message and waits for the end of its turn. */
async function send(recorder: Recorder, terminal: Terminal, text: string, replies: Scripted[], at = 0): Promise<Wait> {
  const exchanges = recorder.script(replies);
  const entered = await terminal.submit(text, at);
  await quiet(exchanges, replies.length, 300);
  const [first] = asked(exchanges);
  return { own: first?.prefilled ?? Number.NaN, seconds: waitSince(entered, first), exchanges };
}

/** Opens the terminal UI, and gives the list that its warm-ups are recorded in. */
async function open(recorder: Recorder, place: Workplace, args?: string[]): Promise<[Terminal, Exchange[]]> {
  const warmUps = recorder.script([]);
  return [await openTerminal(place, args), warmUps];
}

const headless = scenario({
  ...SHARED,
  name: "headless",
  metrics: {
    coldTokens: tokens("Headless, cold engine", 0.5),
    coldWait: seconds("Headless, cold engine", 0.5),
    secondTokens: tokens("Then in a second folder"),
    secondWait: seconds("Then in a second folder"),
  },
  async measure(harness) {
    await using recorder = await startRecorder(await trainedPath());
    const turn = async (place: Workplace, prompt: string): Promise<[number, number]> => {
      const exchanges = recorder.script([ANSWER]);
      const { started, ended } = startTurn(place, prompt, ANSWER);
      await ended;
      return [prefilled(exchanges), waitSince(started, asked(exchanges)[0])];
    };
    const place = workplace(harness, recorder);
    const [coldTokens, coldWait] = await turn(place, PROMPT);
    const [secondTokens, secondWait] = await turn(
      { ...workplace(harness, recorder), env: place.env },
      "List the tests",
    );
    return { coldTokens, coldWait, secondTokens, secondWait };
  },
});

const earlyEnter = scenario({
  ...SHARED,
  name: "early-enter",
  metrics: {
    all: tokens("Interactive, Enter after 3 s, with the warm-up"),
    wait: seconds("Interactive, Enter after 3 s"),
  },
  async measure(harness) {
    await using recorder = await startRecorder(await trainedPath());
    const [opened, warmUps] = await open(recorder, workplace(harness, recorder));
    using terminal = opened;
    await terminal.ready();
    const turn = await send(recorder, terminal, PROMPT, [ANSWER], terminal.started + EARLY_ENTER_MS);
    return { all: prefilled([...warmUps, ...turn.exchanges]), wait: turn.seconds };
  },
});

/** The share of what the engine already held, in percent, that each step made it read again. */
function reread(steps: Exchange[]): number[] {
  return steps.slice(1).map(({ cached }, index) => {
    const before = steps[index] as Exchange;
    // The token that ends a reply is never read.
    const held = before.cached + before.prefilled + before.generated - 1;
    return (100 * Math.max(0, held - cached)) / held;
  });
}

const THREAD_METRICS = {
  startOwn: tokens("Interactive, once warm", 0.1),
  startAll: tokens("Interactive, once warm, with the warm-up"),
  startWait: seconds("Interactive, once warm", 0.1),
  stepTokens: tokens(`A step of ${STEPS}, median`),
  stepWait: seconds(`A step of ${STEPS}, median`),
  reread: { label: "Worst step, share of its prefix read again, %", digits: 1, target: { atMost: 2 } },
  resumeOwn: tokens("Resume after an engine restart, once warm", 0.1),
  resumeAll: tokens("Resume after an engine restart, with the warm-up"),
  resumeWait: seconds("Resume after an engine restart, once warm", 0.1),
  compactTokens: tokens("Compaction and the first step after it", 0.5),
  compactWait: seconds("Compaction and the first step after it", 0.5),
} satisfies Record<string, Metric>;

/** One thread: a long turn, a restart of both programs, a short turn, a compaction, and one more turn. */
async function liveThread(harness: Installed, model: string): Promise<Record<keyof typeof THREAD_METRICS, number>> {
  await using recorder = await startRecorder(model);
  // Hearth keeps no answered turn word for word, so pi is told to keep only the last, short one.
  const place = workplace(harness, { ...recorder, keptTokens: 5 }, sourceFiles(STEPS));
  const warmThenSend = async (terminal: Terminal, warmUps: Exchange[], text: string, replies: Scripted[]) => {
    await terminal.ready();
    await quiet(warmUps);
    return send(recorder, terminal, text, replies);
  };

  const [first, startWarmUps] = await open(recorder, place);
  const reads = Array.from({ length: STEPS }, (_, file) => harness.read(sourcePath(file)));
  const start = await warmThenSend(first, startWarmUps, PROMPT, [...reads, ANSWER]).finally(first[Symbol.dispose]);
  const steps = asked(start.exchanges);

  await recorder.restart();
  const [second, resumeWarmUps] = await open(recorder, place, ["-c"]);
  using terminal = second;
  const resume = await warmThenSend(terminal, resumeWarmUps, "Thanks, that helps", [ANSWER]);

  const compaction = recorder.script([SUMMARY]);
  await terminal.submit("/compact ");
  await within(
    LIMIT_MS,
    "summary",
    () => asked(compaction).length > 0 && asked(compaction).every(({ ended }) => ended),
  );
  await Bun.sleep(100);
  const after = await send(recorder, terminal, "Now carry on", [ANSWER]);
  return {
    startOwn: start.own,
    startAll: prefilled(startWarmUps) + start.own,
    startWait: start.seconds,
    stepTokens: median(steps.slice(1).map((step) => step.prefilled)),
    stepWait: median(steps.slice(1).map((step) => waitSince(step.arrived, step))),
    reread: Math.max(...reread(steps)),
    resumeOwn: resume.own,
    resumeAll: prefilled(resumeWarmUps) + resume.own,
    resumeWait: resume.seconds,
    compactTokens: prefilled([...compaction, ...after.exchanges]),
    compactWait: sum(asked(compaction).map((summary) => waitSince(summary.arrived, summary))) + after.seconds,
  };
}

const thread = scenario({
  ...SHARED,
  name: "thread",
  metrics: THREAD_METRICS,
  measure: async (harness) => liveThread(harness, await trainedPath()),
});

/** The same thread on another kind of model. Its size is not realistic, so only tokens are reported. */
function threadOn(name: string, title: string, architecture: Parameters<typeof writeBlankModel>[0]): Scenario {
  const keys = ["startOwn", "reread", "resumeOwn", "compactTokens"] as const;
  const metrics = keys.map((key) => [key, { ...THREAD_METRICS[key], label: `${title}: ${THREAD_METRICS[key].label}` }]);
  return {
    ...SHARED,
    name,
    metrics: Object.fromEntries(metrics),
    measure: async (harness) => liveThread(harness, await writeBlankModel(architecture)),
  };
}

export const prefillSuite: Suite = {
  async prepare() {
    const [model] = await Promise.all([trainedModel(), llamaProgram(), qwenVocabulary()]);
    return "unavailable" in model ? model.unavailable : needsTmux();
  },
  scenarios: [
    headless,
    earlyEnter,
    thread,
    threadOn("sliding-window", "Sliding window", "gemma3"),
    threadOn("hybrid", "Hybrid", "lfm2"),
  ],
};
