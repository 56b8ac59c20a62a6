// The processor time that Hearth spends on each streamed event of a hosted API.

import { HOSTED_BACKENDS, type HostedBackend } from "../src/store/settings-table.ts";
import { STREAMS } from "../test/support/hosted-streams.ts";
import { project } from "../test/support/program.ts";
import type { Installed } from "./peers.ts";
import { type Suite, scenario } from "./scenario.ts";

const PACED = 250;
/** Slow enough that each event wakes the program, which is the dearest case. */
const GAP_MS = 15;
const BURST = 50_000;

/** The processor time of one turn whose answer comes in that many events. */
async function turnMs({ command }: Installed, backend: HostedBackend, words: number, gapMs: number): Promise<number> {
  const text = Array.from({ length: words }, (_, at) => `w${at} `).join("");
  const events = STREAMS[backend]([{ text }], { cut: (whole) => whole.match(/\S+ /g) ?? [] });
  async function* paced(): AsyncGenerator<string> {
    for (const event of events) yield await Bun.sleep(gapMs).then(() => event);
  }
  using server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch({ method }) {
      if (method === "GET") return new Response("not found", { status: 404 });
      return new Response(gapMs ? paced() : events.join(""));
    },
  });
  const { cwd, env } = project();
  const flags = ["--backend", backend, "--base-url", server.url.origin, "--model", "m", "--json"];
  const child = Bun.spawn([...command, ...flags, "-p", "hello"], { cwd, env, stdin: "ignore", stderr: "ignore" });
  const [output] = await Promise.all([child.stdout.text(), child.exited]);
  const receipt = output.trimEnd().split("\n").at(-1) ?? "";
  if (JSON.parse(receipt).text !== text.trim()) throw new Error(`the answer did not arrive: ${receipt.slice(-300)}`);
  return Number(child.resourceUsage()?.cpuTime.total) / 1000;
}

const scenarios = HOSTED_BACKENDS.map((backend) =>
  scenario({
    name: backend,
    runs: 5,
    only: ["hearth"],
    metrics: {
      paced: { label: `${backend}: CPU for an event that comes alone, ms`, digits: 3, target: { atMost: 1 } },
      burst: { label: `${backend}: CPU for an event of ${BURST} at once, ms`, digits: 3, target: { atMost: 1 } },
    },
    async measure(harness) {
      const rest = await turnMs(harness, backend, 1, 0);
      return {
        paced: ((await turnMs(harness, backend, PACED, GAP_MS)) - rest) / PACED,
        burst: ((await turnMs(harness, backend, BURST, 0)) - rest) / BURST,
      };
    },
  }),
);

export const wiresSuite: Suite = { prepare: async () => undefined, scenarios };
