import { afterEach, expect, setSystemTime, test } from "bun:test";
import { mkdirSync, rmSync, statSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import * as fc from "fast-check";
import { fileTools } from "../../../test/support/file-tools.ts";
import { scratch } from "../../../test/support/scratch.ts";
import { estimateTokens } from "../../agent/tokens.ts";
import { FileCache, LIMITS } from "./cache.ts";
import { Collector } from "./collector.ts";
import { mayHold, probesOf, sketchOf } from "./sketch.ts";

afterEach(() => setSystemTime());

/** So that no file counts as just changed. */
const later = () => setSystemTime(Date.now() + 60_000);
const numbered = (count, text) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`f${n}.js`, text(n)]));

function workspace(files, options = {}, limits = {}) {
  const tools = fileTools(files, options);
  const collector = new Collector(new FileCache({ ...LIMITS, ...limits }));
  const collect = async (request) => {
    const output = await collector.collect(request, tools.context);
    tools.context.thread.entries.push({ kind: "result", data: output });
    const { structured, truncated } = output.data;
    return { ...structured, truncated, text: output.text, paths: structured.files.map(({ path }) => path) };
  };
  return { ...tools, collect };
}

test("a sketch never rules out a word that the text has, in any letter case", async () => {
  const word = fc.stringMatching(/^[a-zA-Z0-9_$éÉяЯ漢]{1,12}$/);
  await fc.assert(
    fc.property(fc.string({ size: "large" }), word, fc.string(), (before, found, after) =>
      mayHold(sketchOf(Buffer.from(before + found + after)), probesOf(found.toLowerCase())),
    ),
  );
  expect(mayHold(sketchOf(Buffer.from("some other text")), probesOf("missing"))).toBeFalse();
});

test("rare words, paths and declarations rank first, and lines have their numbers", async () => {
  const { collect } = workspace({
    ...numbered(150, () => "the queue\n"),
    "caller.js": "retryDelay(queue);\n",
    "timing.js": "// one\n// two\nfunction retryDelay(queue) {\n}\n// five\n",
    "docs/retrydelay.md": "The queue waits.\n",
  });
  const found = await collect({ query: "the RetryDelay queue", limit: 3 });
  expect(found).toMatchObject({ paths: ["timing.js", "docs/retrydelay.md", "caller.js"], more: true, truncated: true });
  expect(found.files[0].excerpts).toEqual([{ line: 2, text: "// two\nfunction retryDelay(queue) {\n}" }]);
  expect(found.text).toMatch(/^timing.js \(5 lines, hash \w{12}\)\n2:\/\/ two\n3:function/m);
  const all = await collect({ query: "absent" });
  expect(all).toMatchObject({ paths: [], more: false, text: expect.stringMatching(/^No matches/) });
});

test("patch takes the hashes and excerpts of files however they were saved, until a file changes", async () => {
  const text = "one\r\nneedle\r\n";
  const files = { crlf: text, bom: `\ufeff${text}`, wide: Buffer.from(`\ufeff${text}`, "utf16le"), bin: "needle\0" };
  const { collect, call, at, text: read } = workspace(files);
  const found = await collect({ query: "needle" });
  expect(found.paths.toSorted()).toEqual(["bom", "crlf", "wide"]);
  for (const { excerpts } of found.files) expect(excerpts).toEqual([{ line: 1, text: "one\nneedle" }]);
  const changes = found.files.map(({ path, hash, excerpts }) => ({ path, hash, old: excerpts[0].text, new: "a\nb" }));
  expect((await call("patch", { changes })).error).toBeUndefined();
  expect(read("crlf")).toBe("a\r\nb\r\n");
  expect((await call("patch", { changes })).error).toBe("stale");
  writeFileSync(at("crlf"), "theirs");
  const [{ hash }] = (await collect({ paths: ["crlf"] })).files;
  expect((await call("patch", { changes: [{ path: "crlf", hash, content: "ours" }] })).error).toBeUndefined();
});

test("unchanged files are not read again, and every kind of change is seen", async () => {
  const { collect, at } = workspace({ "a.js": "needle 1", "b.js": "thread 2", "c.js": "needle 3", "d.js": "needle" });
  mkdirSync(at("empty"));
  utimesSync(at("b.js"), 1000, 1000);
  later();
  await collect({ query: "needle" });
  expect(await collect({ query: "needle" })).toMatchObject({ reads: 0, paths: ["d.js", "a.js", "c.js"] });
  expect((await collect({ query: "thread" })).reads).toBe(1);
  const { ctimeMs } = statSync(at("b.js"));
  // The same size, inode and modification time.
  while (statSync(at("b.js")).ctimeMs === ctimeMs) writeFileSync(at("b.js"), "needle 2");
  utimesSync(at("b.js"), 1000, 1000);
  rmSync(at("a.js"));
  writeFileSync(at("empty/e.js"), "needle");
  writeFileSync(at(".ignore"), "c.js\n");
  expect((await collect({ query: "needle" })).paths.toSorted()).toEqual(["b.js", "d.js", "empty/e.js"]);
});

test("a file that was read in the tick of its last change is not trusted by its times", async () => {
  const { collect, at } = workspace({ "a.js": "needle" });
  setSystemTime(Math.floor(statSync(at("a.js")).ctimeMs));
  await collect({ paths: ["a.js"] });
  later();
  expect((await collect({ paths: ["a.js"] })).reads).toBe(1);
  expect((await collect({ paths: ["a.js"] })).reads).toBe(0);
});

test.each([{ files: 5 }, { sketchBytes: 200 }, { textBytes: 30 }])("a full cache reads again: %j", async (limits) => {
  const files = numbered(20, (n) => (n % 2 ? "the needle" : "the thread"));
  const { collect } = workspace(files, {}, "sketchBytes" in limits ? { ...limits, textBytes: 110 } : limits);
  later();
  await collect({ query: "needle", limit: 20 });
  const again = await collect({ query: "needle", limit: 20 });
  expect(again.paths).toHaveLength(10);
  expect(again.reads).toBeGreaterThan(0);
});

test("folders give what search gives, also when a rule comes after the cache", async () => {
  const names = ["open.js", ".env", "built/a.js", "private/a.js", "asked.js", "unsearched.js", "uncollected.js"];
  const files = { ...Object.fromEntries(names.map((name) => [name, "needle"])), ".gitignore": "built\n" };
  const { collect, context, at } = workspace(files);
  const outside = scratch({ "far.js": "needle" });
  symlinkSync(outside, at("folder-link"));
  symlinkSync(`${outside}/far.js`, at("file-link.js"));
  symlinkSync(at("private"), at("alias"));
  later();
  expect((await collect({ query: "needle" })).paths).toHaveLength(5);
  const deny = ["read(private/**)", "search(unsearched.js)", "collect(uncollected.js)"];
  Object.assign(context.thread.settings, { deny, ask: ["read(asked.js)"] });
  expect(await collect({ query: "needle", limit: 1 })).toMatchObject({ paths: ["open.js"], more: false });
  expect((await collect({ glob: "*.js" })).paths).toEqual(["open.js"]);
  expect((await collect({ paths: ["alias"] })).paths).toEqual([]);
  expect((await collect({ paths: ["built/a.js"] })).paths).toEqual(["built/a.js"]);
});

test("the text keeps within the budget, and says what it leaves out", async () => {
  const long = `${"x ".repeat(5000)}needle${" y".repeat(5000)}`;
  const files = { ...numbered(40, () => "some line\n".repeat(99)), long, big: "needle\n".repeat(2e5), bin: "\0" };
  const { collect } = workspace(files, { budget: 600 });
  const listed = await collect({ glob: "*.js" });
  expect(estimateTokens(listed.text)).toBeLessThanOrEqual(600);
  expect(listed.text).toMatch(/^f0.js \(\d+ of 99 lines.*There are more files/s);
  const found = await collect({ query: "needle" });
  expect(found.text).toMatch(/^long .*\n1:[x ]+needle[y ]+…\n\[Skipped: big \(too large to scan\)\]$/);
  expect((await collect({ paths: ["none", "bin", "f1.js", "./f1.js"] })).skipped).toEqual([
    { path: "none", why: "does not exist" },
    { path: "bin", why: "binary" },
  ]);
  await expect(collect({ paths: ["lung"] })).rejects.toThrow("lung does not exist. Nearest: long");
  await expect(collect({ query: " " })).rejects.toThrow("Give a query");
  await expect(collect({ query: "=>" })).rejects.toThrow("no words");
});
