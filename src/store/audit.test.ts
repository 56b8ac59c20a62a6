import { expect, test } from "bun:test";
import { join } from "node:path";
import { scratch } from "../../test/support/scratch.ts";
import type { AuditFilter } from "../protocol/audit.ts";
import { SqliteStore } from "./sqlite-store.ts";

const call = (title: string) => ({ id: title, tool: "bash", title });
const result = (title: string, status = "ok") => ({ kind: "result", data: { call: call(title), status, text: "" } });
const info = (id: string, created = 0) => ({ id, title: `Thread ${id}`, cwd: "/shop", created, updated: created });

async function storeWith(drafts: object[]) {
  const store = new SqliteStore(join(scratch(), "threads.db"));
  await store.createThread(info("a"));
  await store.lease("a");
  const entries = drafts.map((draft, at) => ({ id: `e${at}`, parent: null, seq: at + 1, time: at + 1, ...draft }));
  await store.append("a", entries.at(-1), { earlier: entries.slice(0, -1) });
  return Object.assign(store, { [Symbol.asyncDispose]: () => store.close() });
}

async function pagesOf(store: SqliteStore, filter: AuditFilter) {
  const pages = [await store.audit(filter)];
  while (pages.at(-1).next) pages.push(await store.audit({ ...filter, before: pages.at(-1).next }));
  return pages.map(({ rows }) => rows.map(({ title }) => title));
}

test("an answer is told with its call and who gave it; other answers, and a fork's copies, are left out", async () => {
  await using store = await storeWith([
    { kind: "question", data: { call: call("make") } },
    { kind: "question", data: { call: call("which?"), form: { type: "text" } } },
    { kind: "choice", data: { title: "Download?" } },
    { kind: "answer", data: { question: "e1", decision: "once" } },
    { kind: "answer", data: { question: "e2", decision: "no" } },
    { kind: "answer", data: { question: "e0", decision: "always", by: "lead" } },
    {
      kind: "result",
      data: { call: call("sudo"), status: "refused", text: "", data: { refusal: "A rule denies it." } },
    },
  ]);
  await store.forkThread("a", { ...info("b", 100), forkedFrom: "a" });
  expect((await store.audit({})).rows).toMatchObject([
    { thread: { id: "a" }, title: "sudo", outcome: "refused", by: "model", detail: "A rule denies it." },
    { thread: { id: "a" }, title: "make", outcome: "approved", by: "agent lead", detail: "from now on" },
  ]);
});

test("pages neither repeat nor skip a row, and a search that finds little is done in bounded steps", async () => {
  const titles = Array.from({ length: 4500 }, (_, at) => `step-${at}`);
  await using store = await storeWith([
    result("Needle", "refused"),
    ...titles.map((title, at) => result(title, at % 3 ? "ok" : "error")),
  ]);
  expect((await pagesOf(store, { limit: 700 })).flat()).toEqual([...titles.toReversed(), "Needle"]);
  expect(await pagesOf(store, { text: "needle SHOP" })).toEqual([[], [], ["Needle"]]);
  expect(await pagesOf(store, { outcomes: ["refused"] })).toEqual([["Needle"]]);
});
