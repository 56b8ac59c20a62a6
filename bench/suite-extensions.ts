// What skills, MCP servers and a large corpus cost. No peer is set up with them.

import { join } from "node:path";
import { exec } from "../test/support/install-cache.ts";
import { scratch } from "../test/support/scratch.ts";
import { ANSWER, prose, randomSource } from "./content.ts";
import { startTurn } from "./headless.ts";
import { mockServer } from "./mock.ts";
import { type Workplace, workplace } from "./peers.ts";
import type { Suite } from "./scenario.ts";
import { median, range, scenario } from "./scenario.ts";

const [SERVERS, SKILLS, STARTS] = [20, 200, 31];
const [FILES, PASSAGES_A_FILE, WORDS_A_PASSAGE, VOCABULARY, DIMENSIONS] = [100, 1000, 115, 50_000, 768];
/** By the ranks of their words, from rare to the very commonest. */
const QUERIES = [[9000, 20_000], [600, 700, 3000], [0, 1, 5, 40, 600, 3000], [100, 150, 200, 250], [0], [0, 1, 2, 3]];

const hearth = ({ harness, cwd, env }: Workplace, ...args: string[]) =>
  exec([...harness.command, ...args], { cwd, env });

const start = scenario({
  name: "start",
  runs: 1,
  only: ["hearth"],
  metrics: {
    plain: { label: "To the first request, ms", digits: 1 },
    added: { label: `Added by ${SERVERS} MCP servers and ${SKILLS} skills, ms`, digits: 1, target: { atMost: 10 } },
  },
  async measure(harness) {
    let [arrived, sent] = [0, ""];
    using server = mockServer((_, request) => {
      arrived = performance.now();
      sent = JSON.stringify(request.messages);
      return { text: [ANSWER] };
    });
    const skills = range(SKILLS).map((number) => [
      `.claude/skills/skill-${number}/SKILL.md`,
      `---\nname: skill-${number}\ndescription: ${prose(number + 1, 2)}\n---\n${prose(number + 1, 50)}\n`,
    ]);
    const places = [workplace(harness, server), workplace(harness, server, Object.fromEntries(skills))] as const;
    const program = [process.execPath, join(import.meta.dir, "../test/support/mcp-server.ts"), join(scratch(), "log")];
    for (const number of range(SERVERS)) {
      await hearth(places[1], "mcp", "add", `server${number}`, "--", ...program);
      await hearth(places[1], "mcp", "tools", `server${number}`);
    }
    const times: number[][] = [[], []];
    for (const _ of range(STARTS)) {
      for (const [index, place] of places.entries()) {
        const turn = startTurn(place, "hello", ANSWER);
        await turn.ended;
        times[index]?.push(arrived - turn.started);
      }
    }
    if (!sent.includes("skill-1") || !sent.includes("server1")) throw new Error("the model was not told of them");
    const [plain = 0, loaded = 0] = times.map(median);
    return { plain, added: loaded - plain };
  },
});

const wordOf = (rank: number): string => `w${rank.toString(36)}x`;

/** Files of passages whose words are about as frequent as one over their rank, as in real text. */
function corpus(): Record<string, string> {
  const random = randomSource(1);
  const word = (): string => wordOf(Math.floor(VOCABULARY ** random()) - 1);
  const passage = (): string => range(WORDS_A_PASSAGE).map(word).join(" ");
  const file = (number: number): string[] => [`docs/${number}.md`, range(PASSAGES_A_FILE).map(passage).join("\n\n")];
  return Object.fromEntries(range(FILES).map(file));
}

function embeddingServer() {
  const random = randomSource(2);
  return Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const { input } = (await request.json()) as { input: string | string[] };
      const vector = (): number[] => range(DIMENSIONS).map(() => Math.round(random() * 200 - 100));
      return Response.json({ data: range([input].flat().length).map((index) => ({ index, embedding: vector() })) });
    },
  });
}

const recall = scenario({
  name: "recall",
  runs: 1,
  only: ["hearth"],
  metrics: {
    text: { label: "Recall over 100,000 passages, slowest query, ms", target: { atMost: 50 } },
    vector: { label: `The same with ${DIMENSIONS}-dimension vectors, ms`, target: { atMost: 50 } },
  },
  async measure(harness) {
    let query = "";
    using server = mockServer((step) => (step % 2 ? { text: [ANSWER] } : { call: ["recall", { query }] }));
    using embedder = embeddingServer();
    const place = workplace(harness, server, corpus());
    const time = async (channel: string): Promise<number> => {
      const events = await hearth(place, ...harness.headless("hello"), "--json");
      const { data } = JSON.parse(events.split("\n").find((line) => line.includes('"kind":"result"')) ?? "").entry;
      if (!data.text.includes(`${channel})`)) throw new Error(`nothing was found by ${channel}: ${data.text}`);
      return data.ms;
    };
    const slowest = async (channel: string): Promise<number> => {
      const medians: number[] = [];
      for (const ranks of QUERIES) {
        query = ranks.map(wordOf).join(" ");
        medians.push(median([await time(channel), await time(channel), await time(channel)]));
      }
      return Math.max(...medians);
    };
    await hearth(place, "corpus", "add", "docs");
    const text = await slowest("text");
    Object.assign(place.env, { HEARTH_EMBEDDING_URL: embedder.url.origin, HEARTH_EMBEDDING_MODEL: "random" });
    await hearth(place, "corpus", "embed");
    return { text, vector: await slowest("vector") };
  },
});

export const extensionsSuite: Suite = { prepare: async () => undefined, scenarios: [start, recall] };
