// One long thread, and a store of many.
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { dayBefore } from "../../src/plugins/spending/ledger.ts";
import type { Draft } from "../../src/protocol/entries.ts";
import { SqliteStore } from "../../src/store/sqlite-store.ts";
import { field } from "../../test/support/page-thread.ts";
import { called, ended, replied, type Stored, said, storeThreads } from "../../test/support/stored-threads.ts";
import { randomSource, zipfText } from "../content.ts";
import { range } from "../scenario.ts";
import { holds } from "./faces.ts";
import { everywhere, type Input, saying, type Ways } from "./trial.ts";

const [FIRST, LAST] = ["Aardvark burrows", "Zebras graze"];
const TURNS_A_WINDOW = 60;

/** Turns of two messages, from a few words to a few hundred. Every other has a call, and the talk is compacted as it grows. */
function talker(seed: number): (turns: number, first: string, last: string) => Draft[] {
  const [random, text] = [randomSource(seed), zipfText(seed + 1)];
  const words = (most: number): string => text(2 + most ** random());
  const turn = (at: number, question: string, answer: string): Draft[] => {
    const calls = at % 2 ? [] : [{ id: `c${at}`, name: "bash", args: { command: `make ${text(1)}` } }];
    const output = range(calls.length * 8).reduce((all) => `${all}${words(30)}\n`, "");
    const code = at % 7 ? "" : `\n\n\`\`\`py\n${words(20)}\n${words(20)}\n\`\`\``;
    const compaction = { summary: text(at % TURNS_A_WINDOW ? 0 : 300), notes: [], tokensBefore: 9e4, tokensAfter: 900 };
    return [
      ...(at && compaction.summary ? [{ kind: "compaction", data: { ...compaction, method: "model" } } as Draft] : []),
      said(`${question}${words(60)}`, { key: `k${at}` }),
      ...calls.flatMap(({ id, args }) => [
        replied("", { calls, finish: "calls" }),
        ...called(id, "bash", args.command, { text: output, data: { exitCode: 0 } }),
      ]),
      replied(`${words(300)}${code}\n\n- **${text(1)}** ${words(12)}\n\n${answer}`),
      ended(),
    ];
  };
  return (turns, first, last) =>
    range(turns).flatMap((at) => turn(at, at ? "" : `${first} `, at === turns - 1 ? last : ""));
}

export const thread: Input = {
  name: "thread",
  title: "10,000 messages",
  sizes: { small: 10, large: 10_000 },
  async make(messages, { place: { cwd }, home, turn, stall }) {
    const [id, title] = ["long", "The long one"];
    await storeThreads(home, [{ id, title, cwd, drafts: talker(21)(messages / 2, `${FIRST} deep`, LAST) }]);
    const store = new SqliteStore(join(home, "threads.db"));
    // `hearth mcp serve` sends only to threads that it has started.
    await store.updateState(`mcp:tasks:${cwd}`, () => [id]);
    await store.close();
    const opening = { thread: id, last: LAST };
    const step = turn();
    let copy = "";
    const operations: Record<string, Ways> = {
      "Follow it from its start": {
        async client({ host }) {
          let [first, answers] = ["", 0];
          const stop = await host.follow(id, (event) => {
            for (const { kind, data } of event.type === "entry"
              ? [event.entry]
              : event.type === "branch"
                ? event.entries
                : []) {
              if (kind === "user") first ||= data.text;
              if (kind === "end") answers++;
            }
          });
          stop();
          if (answers < messages / 2) throw new Error(`only ${answers} turns came`);
          holds(first, FIRST);
        },
      },
      "The next turn": everywhere({
        async any(face) {
          await step.any?.(face);
          opening.last = "is over.";
        },
      }),
      "The turn after that": everywhere(step),
      "/undo": { ...everywhere(saying("/undo", "back to before")), mcp: undefined },
      "/redo": { ...everywhere(saying("/redo", "redone.")), mcp: undefined },
      "/compact": { acp: (face) => face.say("/compact", "Compacted") },
      "Read its first page": { mcp: async (face) => holds(await face.call("read", { thread: id }), FIRST) },
      "Join a turn under way with attach": { attached: (face) => face.join(["attach"], stall()) },
      "Join a turn under way with --resume": { attached: (face) => face.join([], stall()) },
      "Find its first message": {
        cli: (face) => face.run(["threads", "search", FIRST], `${FIRST} deep`),
        terminal: (face) => face.press("C-f", "Text in this thread").then(() => face.type(FIRST, "1 of 1 ")),
        client: async ({ host }) => holds(await host.call("thread.search", { text: FIRST }), `${FIRST} deep`),
        async page(face) {
          await face.page.keyboard.press("Control+f");
          await face.fill(".talk-find input", FIRST, "1 of 1", ".talk-find");
        },
      },
      "Choose a turn to rewind to": saying("/rewind", "Go back to before which turn?"),
      "What fills the window": {
        terminal: (face) => face.say("/context", "Context"),
        client: async ({ host }) => holds(await host.call("thread.window", { thread: id }), '"items":[{'),
      },
      "Its audit": {
        terminal: (face) => face.say("/inspect audit", "ok: bash make"),
        client: async ({ host }) => holds(await host.call("inspector.read", { thread: id, tab: "Audit" }), "make"),
      },
      Export: {
        cli: (face) => face.run(["threads", "export", id], LAST),
        async terminal(face) {
          await face.say("/export talk.md", "Saved as");
          holds(readFileSync(join(cwd, "talk.md"), "utf8"), FIRST);
          rmSync(join(cwd, "talk.md"));
        },
        client: async ({ host }) => holds((await host.call("thread.read", { thread: id })).entries[0], FIRST),
        async page(face) {
          await field(face.page).fill("/export talk.md");
          const [download] = await Promise.all([face.page.waitForEvent("download"), face.page.keyboard.press("Enter")]);
          holds(readFileSync(await download.path(), "utf8"), FIRST);
        },
      },
      Fork: {
        ...saying("/fork", "This is the copy"),
        async cli(face) {
          copy = (await face.run(["threads", "fork", id], "\n")).trim();
        },
        async client({ host }) {
          copy = (await host.call("thread.fork", { thread: id })).id;
          holds(await host.call("thread.read", { thread: copy, last: 6 }), "is over.");
        },
      },
      Delete: {
        cli: (face) => face.run(["threads", "delete", copy], `Deleted ${copy}`),
        client: async ({ host }) => holds(await host.call("thread.delete", { thread: copy }), copy),
        async page(face) {
          const [doomed] = (await face.server.host.call("thread.list", {})).filter(({ forkedFrom }) => forkedFrom);
          await face.go(`thread/${doomed?.id}`, "is over.");
          await face.click("[aria-label='Thread actions']", "Delete the thread");
          await face.click("dialog button:text-is('Delete the thread')", "goes for good");
          await face.click("dialog button:text-is('Delete')", "2 threads");
        },
      },
    };
    return { opening, operations };
  },
};

export const uncompacted: Input = {
  name: "uncompacted",
  title: "10,000 messages, never compacted",
  sizes: { small: 10, large: 10_000 },
  async make(messages, { place: { cwd }, home, turn }) {
    const drafts = talker(21)(messages / 2, FIRST, LAST).filter(({ kind }) => kind !== "compaction");
    await storeThreads(home, [{ id: "long", title: "The long one", cwd, drafts }]);
    const isOver = messages > 1000;
    const operations: Record<string, Ways> = {
      "The next turn, which compacts it when large": {
        cli: turn(undefined, isOver ? /removed to save room.*Go on/s : /Go on/).any,
      },
    };
    return { opening: { thread: "long", last: LAST }, operations };
  },
};

export const threads: Input = {
  name: "threads",
  title: "10,000 threads",
  sizes: { small: 10, large: 10_000 },
  async make(count, { place: { cwd }, home, turn }) {
    const [talk, text, now] = [talker(31), zipfText(33), Date.now()];
    const [oldest, newest] = ["The oldest of all", "The newest of all"];
    const stored = range(count).map((at): Stored => {
      const title = at === 0 ? newest : at === count - 1 ? oldest : text(7);
      const drafts = talk(1 + (at % 5), title === oldest ? `${FIRST} deep` : "Please", at ? "" : LAST);
      const updated = now - 1000 - at * 250_000;
      return {
        id: `t${at}x`,
        title,
        forkedFrom: at % 10 === 5 ? `t${at + 1}x` : undefined,
        cwd: at % 2 ? `/projects/p${at % 40}` : cwd,
        created: updated,
        updated,
        drafts,
      };
    });
    await storeThreads(home, stored);
    const store = new SqliteStore(join(home, "threads.db"));
    for (const [at, { id }] of stored.entries()) {
      const [day, usage] = [dayBefore(at % 30), { input: at ? 9000 + at : 9e6, cached: 8000, output: 100 }];
      const row = { day, thread: id, model: `model-${at % 6}`, requests: at ? 3 : 900, usage };
      await store.updateState(`spending:day:${day}:${id}`, () => [row]);
    }
    await store.close();
    const step = turn();
    let doomed = 0;
    const operations: Record<string, Ways> = {
      List: {
        cli: (face) => face.run(["threads", "list"], oldest),
        terminal: (face) => face.say("/resume", newest),
        client: async ({ host }) => holds((await host.call("thread.list", {})).at(-1), oldest),
        page: (face) => face.go("threads", newest),
        acp: async (face) => holds(await face.list(), newest),
        mcp: async (face) => holds(await face.call("list_tasks", {}), newest),
      },
      "List, page by page to the end": {
        async acp(face) {
          let page = await face.list();
          while (page.nextCursor) page = await face.list(page.nextCursor);
          holds(page, oldest);
        },
      },
      "The resume picker": { page: (face) => face.say("/resume ", newest) },
      Home: { page: (face) => face.go("", "Recent") },
      "Search for a rare word": {
        ...saying("/search aardvark", `${FIRST} deep`),
        cli: (face) => face.run(["threads", "search", "aardvark"], `${FIRST} deep`),
        client: async ({ host }) => holds(await host.call("thread.search", { text: "aardvark" }), oldest),
      },
      "Search for a word of all": {
        ...saying("/search please", "Please"),
        cli: (face) => face.run(["threads", "search", "please"], `t${count - 2}x`),
        client: async ({ host }) => holds(await host.call("thread.search", { text: "please" }), newest),
      },
      Usage: {
        cli: (face) => face.run(["usage"], newest),
        terminal: (face) => face.say("/inspect usage", newest),
        client: async ({ host }) => holds((await host.call("usage.report", {})).threads[0], newest),
        page: (face) => face.go("manage/usage", newest),
      },
      Audit: {
        client: async ({ host }) => holds(await host.call("thread.audit", {}), "make"),
        page: (face) => face.go("manage/audit", "make"),
      },
      "A turn that writes a file": turn(["write", { path: "notes.md", content: "Noted.\n" }], /notes\.md/),
      "Delete one": {
        cli: (face) => face.run(["threads", "delete", `t${++doomed}x`], "Deleted"),
        client: async ({ host }) => holds(await host.call("thread.delete", { thread: `t${++doomed}x` }), `t${doomed}x`),
      },
      "First turn": everywhere(step),
      "A turn with -c": { cli: step.any },
      "Open with -c": { terminal: (face) => face.open(["-c"], "is over.") },
    };
    return { operations };
  },
};
