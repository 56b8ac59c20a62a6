// Threads written straight into a store, for sizes and states that would take long to come by.
import { join } from "node:path";
import type { Draft, Entry, ThreadInfo } from "../../src/protocol/entries.ts";
import { SqliteStore } from "../../src/store/sqlite-store.ts";

/** `parent` is the place of an earlier draft, from 1, where the entry does not follow the one before. */
export type Stored = Partial<ThreadInfo> & { id: string; cwd: string; drafts: (Draft & { parent?: number })[] };

const usage = { input: 9000, cached: 8000, output: 100 };

export const said = (text: string, more = {}): Draft => ({ kind: "user", data: { key: text, text, ...more } });
export const replied = (text: string, more = {}): Draft => ({
  kind: "assistant",
  data: { text, calls: [], finish: "stop", usage, ...more },
});
export const ended = (more = {}): Draft => ({
  kind: "end",
  data: { status: "done", text: "", steps: 1, refused: 0, usage, ...more },
});
export const ranOn = (more = {}): Draft => ({
  kind: "model",
  data: { backend: "llamacpp", baseUrl: "", id: "qwen3-8b", window: 32768, ...more },
});

export function called(id: string, tool: string, title: string, result = {}, parent?: string): Draft[] {
  const call = { id, tool, title, parent };
  return [
    { kind: "intent", data: { call, args: {}, changes: false } },
    { kind: "result", data: { call, status: "ok", text: "", ms: 42, ...result } },
  ];
}

/** Turns of a question and an answer of some length. Every fourth has a call, and every fifth some code. */
export function longTalk(messages: number): Draft[] {
  const turn = (_: unknown, at: number): Draft[] => {
    const words = "The handler reads the **queue** and writes each `record` to the ledger. ".repeat(1 + (at % 7));
    const code = at % 5 ? "" : `\n\n\`\`\`ts\n${`const limit${at} = offset("page");\n`.repeat(6)}\`\`\``;
    const call =
      at % 4 ? [] : called(`c${at}`, "bash", "npm test", { text: `run ${at}\n`.repeat(9), data: { exitCode: 0 } });
    return [
      said(`Question ${at + 1}.`),
      ...call,
      replied(`Answer ${at + 1}. ${words}\n\n- one\n- two${code}`),
      ended(),
    ];
  };
  return [ranOn(), ...Array.from({ length: messages / 2 }, turn).flat()];
}

export async function storeThreads(home: string, threads: Stored[]): Promise<void> {
  const store = new SqliteStore(join(home, "threads.db"));
  const time = Date.now();
  for (const { drafts, ...info } of threads) {
    await store.createThread({ title: info.id, created: time, updated: time, ...info });
    const entries = drafts.map(({ parent, ...draft }, at) => {
      const above = parent ?? at;
      return {
        ...draft,
        id: `e${at + 1}`,
        parent: above ? `e${above}` : null,
        seq: at + 1,
        time: info.updated ?? time,
      } as Entry;
    });
    const last = entries.pop();
    if (!last) continue;
    await store.lease(info.id);
    await store.append(info.id, last, { earlier: entries });
    await store.release(info.id, true);
  }
  await store.close();
}
