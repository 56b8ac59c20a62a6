// What the harness itself costs, against a model that answers at once.

import { join } from "node:path";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { ANSWER, sourceFiles, sourceMark, sourcePath } from "./content.ts";
import { startTurn } from "./headless.ts";
import type { ChatRequest } from "./mock.ts";
import { mockServer } from "./mock.ts";
import { workplace } from "./peers.ts";
import { needsProc, treeUse } from "./process-tree.ts";
import type { Suite } from "./scenario.ts";
import { scenario, sum } from "./scenario.ts";

const PROMPT = "hello";
const READS = 50;

function fixedTokens({ system, messages, tools }: ChatRequest): number {
  const contents = [system, ...messages.map(({ content }) => content)];
  const texts = contents.flatMap((content) => (Array.isArray(content) ? content.map(({ text }) => text) : [content]));
  return sum([...texts, JSON.stringify(tools)].map((text) => countTokens(text ?? ""))) - countTokens(PROMPT);
}

const oneShot = scenario({
  name: "one-shot",
  runs: 9,
  metrics: {
    tokens: { label: "Fixed prompt, tokens", target: { atMost: 570 } },
    time: { label: "One-shot turn, ms", target: { share: 0.5 } },
    memory: { label: "One-shot peak memory, MiB", target: { atMost: 60 } },
  },
  async measure(harness) {
    const requests: ChatRequest[] = [];
    using server = mockServer((_, request) => {
      requests.push(request);
      return { text: [ANSWER] };
    });
    const place = workplace(harness, server);
    // The first turn in a home creates its files. The last is watched, which would slow the timed one.
    await startTurn(place, PROMPT, ANSWER).ended;
    const timed = startTurn(place, PROMPT, ANSWER);
    const time = (await timed.ended) - timed.started;
    const watched = startTurn(place, PROMPT, ANSWER);
    let memory = 0;
    const sampler = setInterval(() => {
      memory = Math.max(memory, treeUse(watched.pid).peakMiB);
    }, 1);
    await watched.ended.finally(() => clearInterval(sampler));
    return { tokens: requests[0] && fixedTokens(requests[0]), time, memory };
  },
});

const steps = scenario({
  name: "steps",
  runs: 5,
  metrics: { step: { label: `Read step, mean of ${READS}, ms`, digits: 1, target: { share: 0.5, of: "pi" } } },
  async measure(harness) {
    let [first, last, history] = [0, 0, ""];
    using server = mockServer((step, request) => {
      if (step === 0) first = performance.now();
      if (step < READS) return { call: harness.read(join(place.cwd, sourcePath(step))) };
      last = performance.now();
      history = JSON.stringify(request.messages);
      return { text: [ANSWER] };
    });
    const place = workplace(harness, server, sourceFiles(READS));
    await startTurn(place, PROMPT, ANSWER).ended;
    for (let file = 0; file < READS; file++) {
      if (!history.includes(sourceMark(file))) throw new Error(`${sourcePath(file)} never reached the model`);
    }
    return { step: (last - first) / READS };
  },
});

export const harnessSuite: Suite = { prepare: async () => needsProc(), scenarios: [oneShot, steps] };
