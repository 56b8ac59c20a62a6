// The terminal UIs, in tmux at 120x40, against the mock.
import type { LongReply } from "./content.ts";
import { ANSWER, fenceReply, LAST_WORD, markdownReply, prose, sourceFiles, sourcePath, WORDS } from "./content.ts";
import { startTurn } from "./headless.ts";
import { mockServer } from "./mock.ts";
import type { Endpoint, Installed, Workplace } from "./peers.ts";
import { workplace } from "./peers.ts";
import { needsProc, treeUse } from "./process-tree.ts";
import type { Figure, Scenario, Suite } from "./scenario.ts";
import { median, quantile, scenario } from "./scenario.ts";
import type { Terminal } from "./terminal.ts";
import { needsTmux, openTerminal, PROBE } from "./terminal.ts";

const LONG_PROMPT = "Explain it all";
const SETTLE_MS = 3000;
const IDLE_MEMORY_MS = 10_000;
/** A runtime tidies its memory once after the start. That counts, but a short wait would pass it off as a rate. */
const IDLE_MS = 60_000;
const REPLY_TOKENS = 20_000;
const TOKENS_PER_SECOND = 500;
const STREAM_LIMIT_MS = 60_000;
const SAMPLE_MS = 10;
const KEY_EVERY_MS = 1000;
const LONG_THREAD_MESSAGES = 10_000;

/** A home and a project that have been used before, so that no first-run work is measured. */
async function usedWorkplace(harness: Installed, server: Endpoint, files = {}): Promise<Workplace> {
  const place = workplace(harness, server, { "AGENTS.md": "Be brief.\n", ...files });
  await startTurn(place, "hello", ANSWER).ended;
  return place;
}

async function launchToEcho(place: Workplace): Promise<number> {
  using terminal = await openTerminal(place);
  return (await terminal.ready()) - terminal.started;
}

const launch = scenario({
  name: "launch",
  runs: 9,
  metrics: { echo: { label: "Launch to echo, ms", target: { share: 0.5 } } },
  async measure(harness) {
    using server = mockServer(() => ({ text: [ANSWER] }));
    return { echo: await launchToEcho(await usedWorkplace(harness, server)) };
  },
});

const idle = scenario({
  name: "idle",
  runs: 1,
  metrics: {
    memory: { label: "Idle memory, MiB", target: { atMost: 50 } },
    firstCpu: { label: "Idle CPU in the first 10 s, ms" },
    cpu: { label: "Idle CPU over a minute, ms a second", digits: 1, target: { atMost: 1 } },
  },
  async measure(harness) {
    using server = mockServer(() => ({ text: [ANSWER] }));
    using terminal = await openTerminal(await usedWorkplace(harness, server));
    await terminal.ready();
    await Bun.sleep(SETTLE_MS);
    const before = treeUse(terminal.pid);
    await Bun.sleep(IDLE_MEMORY_MS);
    const soon = treeUse(terminal.pid);
    await Bun.sleep(IDLE_MS - IDLE_MEMORY_MS);
    const after = treeUse(terminal.pid);
    if (after.residentMiB === 0) throw new Error("it exited while idle");
    return {
      memory: soon.residentMiB,
      firstCpu: soon.cpuMs - before.cpuMs,
      cpu: (after.cpuMs - before.cpuMs) / (IDLE_MS / 1000),
    };
  },
});

async function* paced(tokens: string[]): AsyncGenerator<string> {
  const start = performance.now();
  for (const [index, token] of tokens.entries()) {
    const wait = start + (index * 1000) / TOKENS_PER_SECOND - performance.now();
    if (wait > 0) await Bun.sleep(wait);
    yield token;
  }
}

interface Watched {
  finished: boolean;
  framesPerSecond: number;
  partsSeen: number;
  echoMs: number[];
}

/** Samples the screen until the reply's last word shows, and meanwhile types a key each second. */
async function watchStream(terminal: Terminal): Promise<Watched> {
  const start = performance.now();
  const replyWords = new RegExp(WORDS.join("|"), "g");
  const parts = new Set<string>();
  const echoMs: number[] = [];
  let [frames, shown, finished] = [0, "", false];
  let sampled = start;
  let typedAt: number | undefined;
  while (!finished && performance.now() - start < STREAM_LIMIT_MS) {
    const screen = await terminal.screen();
    const now = performance.now();
    if (typedAt && screen.includes(PROBE.repeat(echoMs.length + 3))) {
      echoMs.push(now - typedAt);
      typedAt = undefined;
    } else if (!typedAt && now - start > (echoMs.length + 1) * KEY_EVERY_MS) {
      typedAt = now;
      await terminal.type(PROBE);
    }
    if (now - sampled >= SAMPLE_MS) {
      sampled = now;
      // Only the reply's own words count, or a spinner would pass for progress.
      const words = screen.match(replyWords)?.join() ?? "";
      if (words !== shown) frames++;
      shown = words;
      for (const part of screen.match(/Part\d+/g) ?? []) parts.add(part);
      finished = screen.includes(LAST_WORD);
    }
    await Bun.sleep(typedAt ? 1 : SAMPLE_MS);
  }
  if (typedAt) echoMs.push(performance.now() - typedAt);
  return { finished, framesPerSecond: frames / ((performance.now() - start) / 1000), partsSeen: parts.size, echoMs };
}

const stream = (name: string, title: string, makeReply: (length: number) => LongReply): Scenario =>
  scenario({
    name,
    runs: 1,
    metrics: {
      cpu: { label: `${title}: CPU, s`, digits: 1, target: { share: 0.5 } },
      memory: { label: `${title}: peak memory, MiB`, target: { atMost: 95 } },
      frames: { label: `${title}: frames a second`, target: { atLeast: 20 } },
      seen: { label: `${title}: parts seen on screen, %`, target: { atLeast: 100 } },
      echo: { label: `${title}: key echo, median, ms`, digits: 1 },
      slowEcho: { label: `${title}: key echo, 95th percentile, ms`, digits: 1, target: { atMost: 16 } },
    },
    async measure(harness) {
      const reply = makeReply(REPLY_TOKENS);
      let streamed = false;
      using server = mockServer((_, { messages }) => {
        if (streamed || !JSON.stringify(messages).includes(LONG_PROMPT)) return { text: [ANSWER] };
        streamed = true;
        return { text: paced(reply.tokens) };
      });
      using terminal = await openTerminal(await usedWorkplace(harness, server));
      await terminal.ready();
      await terminal.submit(LONG_PROMPT, terminal.started + SETTLE_MS);
      const before = treeUse(terminal.pid);
      await Bun.sleep(200);
      await terminal.type(PROBE.repeat(2));
      const { finished, framesPerSecond, partsSeen, echoMs } = await watchStream(terminal);
      // Work that is put off to the end of a reply, such as highlighting, counts too.
      if (finished) await Bun.sleep(1000);
      const after = treeUse(terminal.pid);
      if (after.residentMiB === 0 || partsSeen === 0)
        throw new Error(`it exited or showed no reply:\n${await terminal.screen()}`);
      const soFar = (value: number): Figure => (finished ? value : { atLeast: value });
      return {
        cpu: soFar((after.cpuMs - before.cpuMs) / 1000),
        memory: soFar(after.peakMiB),
        frames: framesPerSecond,
        seen: (100 * partsSeen) / reply.parts,
        echo: median(echoMs),
        slowEcho: quantile(echoMs, 0.95),
      };
    },
  });

const longThread = scenario({
  name: "long-thread",
  runs: 1,
  only: ["hearth"],
  metrics: {
    empty: { label: "Open an empty thread, ms" },
    long: { label: "Open a thread of 10,000 messages, ms" },
    ratio: { label: "The long thread over the empty one", digits: 2, target: { atMost: 2 } },
  },
  async measure(harness) {
    const steps = LONG_THREAD_MESSAGES / 2;
    using server = mockServer((step) =>
      step < steps ? { text: [prose(step + 1, 2)], call: harness.read(sourcePath(step)) } : { text: [ANSWER] },
    );
    const place = workplace(harness, server, sourceFiles(steps));
    const env = { ...place.env, HEARTH_MAX_STEPS: `${steps + 1}` };
    await startTurn({ ...place, env }, "Read everything", ANSWER).ended;
    const openLong = async (): Promise<number> => {
      using terminal = await openTerminal(place, ["-c"]);
      const shown = terminal.waitFor("last message", (screen) => screen.includes(ANSWER));
      return Math.max(...(await Promise.all([shown, terminal.ready()]))) - terminal.started;
    };
    const unused = workplace(harness, server);
    const times = { empty: [] as number[], long: [] as number[] };
    for (let opening = 0; opening < 9; opening++) {
      times.empty.push(await launchToEcho(unused));
      times.long.push(await openLong());
    }
    const [empty, long] = [median(times.empty), median(times.long)];
    return { empty, long, ratio: long / empty };
  },
});

export const terminalSuite: Suite = {
  prepare: async () => needsProc() ?? needsTmux(),
  scenarios: [
    launch,
    idle,
    stream("markdown", "Markdown reply", markdownReply),
    stream("fence", "One code fence", fenceReply),
    longThread,
  ],
};
