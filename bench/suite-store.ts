// A store that has been in use for years, asked through `hearth rpc`.
import { join } from "node:path";
import type { Entry } from "../src/protocol/entries.ts";
import { SqliteStore } from "../src/store/sqlite-store.ts";
import { hostOf } from "../test/support/rpc.ts";
import { scratch } from "../test/support/scratch.ts";
import { VOCABULARY, wordOf, zipfText } from "./content.ts";
import type { Suite } from "./scenario.ts";
import { median, scenario } from "./scenario.ts";

const THREADS = 10_000;
const ENTRIES = 100;
const LIMIT = 100;

/** Each step is a reply, an intent and a result. */
async function fill(home: string): Promise<void> {
  const store = new SqliteStore(join(home, "threads.db"));
  const text = zipfText(6);
  const call = { id: "call", tool: "read", title: "a file" };
  const drafts = [
    () => ({ kind: "assistant", data: { text: text(20), calls: [], finish: "stop" } }),
    () => ({ kind: "intent", data: { call, args: {}, changes: false } }),
    () => ({ kind: "result", data: { call, status: "ok", text: text(60), ms: 1 } }),
  ];
  for (let number = 0; number < THREADS; number++) {
    const id = `t${number}`;
    const entries = Array.from({ length: ENTRIES }, (_, at) => {
      const draft = at === 0 ? { kind: "user", data: { key: "", text: text(20) } } : drafts[at % 3]?.();
      return { ...draft, id: `e${at}`, parent: at ? `e${at - 1}` : null, seq: at + 1, time: number } as Entry;
    });
    await store.createThread({ id, title: text(8), cwd: number % 100 ? "/" : home, created: number, updated: number });
    await store.lease(id);
    await store.append(id, entries.pop() as Entry, { earlier: entries });
    await store.release(id, true);
  }
  await store.close();
}

const within = { digits: 1, target: { atMost: 50 } };

const threads = scenario({
  name: "threads",
  runs: 1,
  only: ["hearth"],
  metrics: {
    newest: { label: `List the newest ${LIMIT} of 10,000 threads, ms`, ...within },
    folder: { label: "List one folder's, ms", ...within },
    all: { label: "List all of them, ms", ...within },
    rare: { label: "Search a million entries for a rare word, ms", ...within },
    common: { label: "For the commonest word, ms", ...within },
    several: { label: "For the three commonest, ms", ...within },
    path: { label: "For a path, ms", ...within },
    start: { label: "For a word's first two letters, ms", ...within },
    signs: { label: "For punctuation that no thread holds, ms" },
  },
  async measure({ command }) {
    const home = scratch();
    await fill(home);
    const env = { PATH: process.env.PATH, HOME: scratch(), HEARTH_HOME: home, HEARTH_ENGINES: "[]" };
    await using host = hostOf(Bun.spawn([...command, "rpc"], { cwd: scratch(), env, stdin: "pipe" }));
    const timed = async (ask: () => Promise<unknown[]>, finds = true): Promise<number> => {
      const times: number[] = [];
      for (let round = 0; round < 5; round++) {
        const started = performance.now();
        if ((await ask()).length > 0 !== finds) throw new Error("a wrong answer");
        times.push(performance.now() - started);
      }
      return median(times);
    };
    const search = (text: string, finds?: boolean): Promise<number> =>
      timed(() => host.call("thread.search", { text, limit: LIMIT }), finds);
    return {
      newest: await timed(() => host.call("thread.list", { limit: LIMIT })),
      folder: await timed(() => host.call("thread.list", { cwd: home, limit: LIMIT })),
      all: await timed(() => host.call("thread.list", {})),
      rare: await search(wordOf(VOCABULARY - 1)),
      common: await search(wordOf(1)),
      several: await search([1, 2, 3].map(wordOf).join(" ")),
      path: await search(`${wordOf(1)}/${wordOf(2)}.ts`),
      start: await search(wordOf(1).slice(0, 2)),
      signs: await search("<=>", false),
    };
  },
});

export const storeSuite: Suite = { prepare: async () => undefined, scenarios: [threads] };
