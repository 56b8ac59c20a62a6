// Hearth's own llama.cpp and its library. No peer has either.

import { truncateSync } from "node:fs";
import { join } from "node:path";
import { llamaProgram } from "../test/support/engines.ts";
import { promptReads } from "../test/support/managed.ts";
import { scratch } from "../test/support/scratch.ts";
import { trainedModel } from "../test/support/trained-model.ts";
import { prose } from "./content.ts";
import type { Installed } from "./peers.ts";
import { trainedPath } from "./recorder.ts";
import type { Suite } from "./scenario.ts";
import { median, scenario } from "./scenario.ts";
import { needsTmux, openTerminal } from "./terminal.ts";

const FILES = 200;
const HEADER_BYTES = 8 * 2 ** 20;
const THREAD_TOKENS = 4000;
const RESUME_LIMIT_MS = 600_000;
const NO_CACHE = { HEARTH_CACHE_DISK: "0" };

/** Runs Hearth in a home of its own, and gives its last line and its milliseconds, also after a turn that was cut. */
function hearthWith({ command }: Installed, variables: Record<string, string>) {
  const cwd = scratch();
  const env = { PATH: process.env.PATH ?? "", HOME: scratch(), HEARTH_ENGINES: "[]", ...variables };
  const run = async (args: string[], more: Record<string, string> = {}) => {
    const started = performance.now();
    const child = Bun.spawn([...command, "--json", ...args], { cwd, env: { ...env, ...more }, stderr: "ignore" });
    const output = await child.stdout.text();
    return { data: JSON.parse(output.trim().split("\n").at(-1) ?? ""), ms: performance.now() - started };
  };
  return Object.assign(run, { cwd, env });
}

const library = scenario({
  name: "library",
  runs: 1,
  only: ["hearth"],
  metrics: {
    cold: { label: `List ${FILES} GGUFs, the first time, ms` },
    warm: { label: `List ${FILES} GGUFs, ms`, target: { atMost: 100 } },
  },
  async measure(harness) {
    const [model, root] = [Bun.file(await trainedPath()), scratch()];
    const header = await model.slice(0, HEADER_BYTES).bytes();
    for (let index = 0; index < FILES; index++) {
      const path = join(root, `publisher/model-${index}/model-${index}.gguf`);
      await Bun.write(path, header);
      // The weights are a hole, and each size differs, so that no file is a copy of another.
      truncateSync(path, model.size + index);
    }
    const hearth = hearthWith(harness, { HEARTH_MODEL_ROOTS: root });
    const times: number[] = [];
    for (let listing = 0; listing < 10; listing++) {
      const { data, ms } = await hearth(["models", "list"]);
      if (data.length !== FILES) throw new Error(`it listed ${data.length} models`);
      times.push(ms);
    }
    return { cold: times[0], warm: median(times.slice(1)) };
  },
});

const savedCache = scenario({
  name: "saved-cache",
  runs: 3,
  only: ["hearth"],
  metrics: {
    tokens: { label: "The thread, tokens" },
    restored: { label: "Resume after an engine restart, from the saved cache, s", digits: 2 },
    prefilled: { label: "The same by prefill, s", digits: 2 },
    ratio: { label: "Prefill over the saved cache", digits: 1, target: { atLeast: 10 } },
    answered: { label: "Resume and answer a new message, from the saved cache, s", digits: 2 },
    answeredRatio: { label: "Prefill over the saved cache, with that answer", digits: 1 },
  },
  async measure(harness) {
    const [home, model] = [scratch(), await trainedPath()];
    const variables = { HEARTH_HOME: home, HEARTH_MODEL: model, HEARTH_LLAMA_SERVER: await llamaProgram() };
    const hearth = hearthWith(harness, variables);
    const turn = ["--max-tokens", "1", "--max-steps", "1", "-p"];
    const restart = async (): Promise<void> => {
      await hearth(["models", "stop"]);
      await hearth(["models", "load", model]);
    };
    const resume = async (more: Record<string, string>): Promise<number> => {
      await restart();
      const earlier = promptReads(home).length;
      using terminal = await openTerminal({ harness, cwd: hearth.cwd, env: { ...hearth.env, ...more } }, ["-c"]);
      while (promptReads(home).length === earlier) {
        if (performance.now() - terminal.started > RESUME_LIMIT_MS) throw new Error("the engine was never warmed");
        await Bun.sleep(10);
      }
      return performance.now() - terminal.started;
    };
    const answer = async (more: Record<string, string>) => {
      await restart();
      return hearth(["-c", ...turn, "Go on."], more);
    };
    try {
      await hearth([...turn, prose(1, 270)]);
      const [restored, prefilled] = [await resume({}), await resume(NO_CACHE)];
      const [answered, slowly] = [await answer({}), await answer(NO_CACHE)];
      const tokens = answered.data.usage.input;
      if (tokens < THREAD_TOKENS) throw new Error(`the thread has only ${tokens} tokens`);
      return {
        tokens,
        restored: restored / 1000,
        prefilled: prefilled / 1000,
        ratio: prefilled / restored,
        answered: answered.ms / 1000,
        answeredRatio: slowly.ms / answered.ms,
      };
    } finally {
      await hearth(["models", "stop"]);
    }
  },
});

export const engineSuite: Suite = {
  async prepare() {
    const [model] = await Promise.all([trainedModel(), llamaProgram()]);
    return "unavailable" in model ? model.unavailable : needsTmux();
  },
  scenarios: [library, savedCache],
};
