import { expect, test } from "bun:test";
import { appendFileSync, cpSync, readFileSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { faultCase } from "../../test/support/cases.ts";
import { scratch } from "../../test/support/scratch.ts";
import { openDatabase } from "./database.ts";
import { MIGRATIONS } from "./schema.ts";
import { SqliteStore } from "./sqlite-store.ts";

const info = { id: "t1", title: "title", cwd: "/", created: 1, updated: 1 };
const entry = (seq: number, text: string) =>
  ({ id: `e${seq}`, parent: null, seq, time: 1, kind: "note", data: { text } }) as const;

async function storeWith(...texts: string[]) {
  const path = join(scratch(), "threads.db");
  const store = new SqliteStore(path);
  await store.createThread(info);
  await store.lease(info.id);
  for (const [at, text] of texts.entries()) await store.append(info.id, entry(at + 1, text));
  return { store, path };
}

test("session-damaged-log: a torn last write costs only that write, and the thread goes on", async () => {
  const { store, path } = await storeWith("a\u2028b", "two", "torn");
  await store.release(info.id);
  const crashed = scratch();
  cpSync(join(path, ".."), crashed, { recursive: true, filter: (name) => !name.endsWith("-shm") });
  const log = join(crashed, "threads.db-wal");
  // The last two frames of the log are the release and the end of the third entry.
  truncateSync(log, statSync(log).size - 4120 - 100);
  appendFileSync(log, faultCase("session-damaged-log").input.file.text);
  const reopened = new SqliteStore(join(crashed, "threads.db"));
  const database = openDatabase(join(crashed, "threads.db"), MIGRATIONS);
  database.run("UPDATE leases SET expires = 0");
  await reopened.lease(info.id);
  await reopened.append(info.id, entry(3, "four"));
  expect((await reopened.entries(info.id)).map(({ data }) => data.text)).toEqual(["a\u2028b", "two", "four"]);
});

test("a host whose lease lapsed and was taken cannot write", async () => {
  const { store, path } = await storeWith("one");
  const other = new SqliteStore(path);
  await expect(other.lease(info.id)).rejects.toThrow("running in another Hearth");
  openDatabase(path, MIGRATIONS).run("UPDATE leases SET expires = 0");
  await other.lease(info.id);
  await expect(store.append(info.id, entry(2, "late"))).rejects.toThrow("taken over");
});

test("a migration keeps the data, a failed one changes nothing, and a newer store is refused", async () => {
  const { store, path } = await storeWith("kept");
  await store.close();
  expect(() => openDatabase(path, [...MIGRATIONS, "DELETE FROM entries", "nonsense"])).toThrow("Cannot open");
  const migrated = openDatabase(path, [...MIGRATIONS, "ALTER TABLE entries ADD extra"]);
  expect(migrated.query("SELECT data, extra FROM entries").all()).toEqual([{ data: '{"text":"kept"}', extra: null }]);
  expect(() => openDatabase(path, MIGRATIONS)).toThrow("newer Hearth");
});

test("a file that is no store is named and left alone", () => {
  const path = join(scratch(), "threads.db");
  writeFileSync(path, "not a database ".repeat(100));
  expect(() => openDatabase(path, MIGRATIONS)).toThrow(path);
  expect(readFileSync(path, "utf8")).toBe("not a database ".repeat(100));
});

const said = (seq: number, text: string) => ({ ...entry(seq, text), kind: "user", data: { key: "", text } }) as const;

test("search finds starts of words, neighbours within a word and any script, in forks too, and not what was deleted", async () => {
  const { store, path } = await storeWith();
  const texts = ["The Café has src/cart.ts", "the cart => 東京タワー", "ts and zebraword"];
  for (const [at, text] of texts.entries()) await store.append(info.id, said(at + 1, text));
  await store.forkThread(info.id, { ...info, id: "t2", updated: 0 });
  const found = async (text: string) =>
    (await store.searchThreads(text)).map(({ thread, snippet }) => `${thread.id} ${snippet}`);
  for (const [text, at] of Object.entries({
    CAFE: 0,
    "café zebra": 0,
    "src/cart.t": 0,
    "=> the": 1,
    京タ: 1,
    "zeb =>": 2,
  }))
    expect(await found(text)).toEqual([`t1 ${texts[at]}`, `t2 ${texts[at]}`]);
  for (const text of ["ts.cart", "art", "東タ", "cart missing", "cart <=", 'a" OR "b'])
    expect(await found(text)).toEqual([]);
  await store.deleteThread("t2");
  await store.createThread({ ...info, id: "t3" });
  expect(await found("zebra")).toEqual([`t1 ${texts[2]}`]);
  await store.deleteThread("t1");
  expect(readFileSync(path, "latin1")).not.toContain("ebraword");
});

test("the words of a thread that is deleted with its parent leave the file too", async () => {
  const { store, path } = await storeWith();
  await store.createThread({ ...info, id: "child", parent: info.id });
  await store.lease("child");
  await store.append("child", said(1, "zebraword"));
  await store.close();
  expect(readFileSync(path, "latin1")).toContain("ebraword");
  await store.deleteThread("child", true);
  await store.deleteThread(info.id);
  expect(readFileSync(path, "latin1")).not.toContain("ebraword");
});

test("a word whose write failed is indexed when it comes again", async () => {
  const { store } = await storeWith("one");
  await expect(store.append(info.id, said(2, "zebra"), { delivers: {} as never })).rejects.toThrow();
  await store.append(info.id, said(2, "zebra"));
  expect(await store.searchThreads("zebra")).toHaveLength(1);
});

test("another database is migrated by its own steps alone", () => {
  const path = join(scratch(), "other.db");
  const steps = ["CREATE TABLE a (x)", "CREATE TABLE b (x)"];
  openDatabase(path, steps.slice(0, 1)).close();
  expect(openDatabase(path, steps).query("SELECT name FROM sqlite_schema").all()).toEqual([
    { name: "a" },
    { name: "b" },
  ]);
});

test("a branch is read from its end in pages, past what was rewound, and large entries make a page shorter", async () => {
  const { store } = await storeWith();
  const parents = [null, "e1", "e2", "e3", "e4", "e2", "e6", "e7"];
  for (const [at, parent] of parents.entries())
    await store.append(info.id, { ...entry(at + 1, at === 6 ? "x".repeat(2 ** 20) : "x"), parent });
  const page = async (count: number, before?: number) =>
    (await store.branchEnd(info.id, count, before)).map(({ seq }) => seq);
  expect([await page(1), await page(9), await page(2, 7), await page(9, 6), await page(9, 1)]).toEqual([
    [8],
    [7, 8],
    [2, 6],
    [1, 2],
    [],
  ]);
  expect(await page(9, 5)).toEqual([1, 2, 3, 4]);
});
