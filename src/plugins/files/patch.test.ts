import { expect, test } from "bun:test";
import { chmodSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import * as fc from "fast-check";
import { fileTools } from "../../../test/support/file-tools.ts";

const FILES = { a: "one\ntwo\n", b: "bee\nbee\n", c: "sea\n" };

test("edits, creations, moves and deletions have one preview and name every path", async () => {
  const { tool, context, at, text, tree } = fileTools(FILES);
  chmodSync(at("b"), 0o777);
  const changes = [
    { path: "a", old: "one", new: "1" },
    { path: "a", old: "two", new: "2", content: "", to: "", delete: false },
    { path: "b", old: "bee", new: "B", all: true },
    { path: "b", to: "sub/b" },
    { path: "c", delete: true },
    { path: "d", content: "dee\n" },
  ];
  const input = { changes };
  const writes = tool("patch")
    .effects(input, context.thread)
    .filter(({ kind }) => kind === "write");
  expect(writes.map(({ path }) => path)).toEqual(["a", "b", "sub/b", "c", "d"].map(at));
  const { diff } = await tool("patch").preview(input, context);
  expect(diff.match(/^(---|\+\+\+) .*/gm).join(" ")).toBe(
    "--- a +++ a --- b +++ sub/b --- c +++ /dev/null --- /dev/null +++ d",
  );
  expect(tree()).toEqual(["a", "b", "c"]);

  expect((await tool("patch").run(input, context)).data).toMatchObject({ diff, summary: "+5 −5" });
  expect(tree()).toEqual(["a", "d", "sub", "sub/b"]);
  expect(["a", "d", "sub/b"].map(text)).toEqual(["1\n2\n", "dee\n", "B\nB\n"]);
  expect(statSync(at("sub/b")).mode & 0o777).toBe(0o777);
});

test.each([
  ["ambiguous", { path: "b", old: "bee", new: "B" }],
  ["duplicate", { path: "./a", content: "x" }],
  ["duplicate", { path: "link", content: "x" }],
  ["stale", { path: "c", delete: true, hash: "000000000000" }],
  ["exists", { path: "b", to: "c" }],
  ["not_found", { path: "gone", delete: true }],
  ["bad_change", { path: "c" }],
  ["bad_change", { path: "c", old: "sea" }],
  ["bad_change", { path: "c", content: "x", delete: true }],
])("one change that is %s stops all: %j", async (code, change) => {
  const { call, text, at } = fileTools(FILES);
  symlinkSync("a", at("link"));
  const result = await call("patch", { changes: [{ path: "a", old: "one", new: "1" }, change] });
  expect([result.error, result.text]).toEqual([code, expect.stringContaining("Change 2")]);
  expect(["a", "b", "c"].map(text)).toEqual(Object.values(FILES));
});

test("a failure while writing undoes what was written, folders too", async () => {
  const { call, text, tree } = fileTools(FILES);
  const changes = [
    { path: "c", delete: true },
    { path: "a", old: "one", new: "1" },
    { path: "new/x", content: "a file" },
    { path: "new/x/y", content: "below a file" },
  ];
  expect((await call("patch", { changes })).text).toContain("Could not write new/x/y, and nothing was changed");
  expect([tree(), text("a")]).toEqual([["a", "b", "c"], FILES.a]);
});

test("read's hash passes, and neither a move nor a deletion hides a change made elsewhere", async () => {
  const { call, at, tree } = fileTools(FILES);
  const { hash } = (await call("read", { path: "c" })).data;
  await call("patch", { changes: [{ path: "c", delete: true, hash }] });
  await call("read", { path: "a" });
  writeFileSync(at("a"), "theirs\n");
  expect((await call("patch", { changes: [{ path: "a", delete: true }] })).error).toBe("stale");
  await call("patch", { changes: [{ path: "a", to: "z" }] });
  expect((await call("write", { path: "z", content: "mine" })).error).toBe("stale");
  expect(tree()).toEqual(["b", "z"]);
});

test("any changes are made as if one after another, or none is", () => {
  const path = fc.constantFrom("a", "b", "c", "d", "e");
  const change = fc.oneof(
    fc.record({
      path,
      old: fc.constantFrom("e", "one", "bee", "X"),
      new: fc.constantFrom("X", ""),
      all: fc.constant(true),
    }),
    fc.record({ path, content: fc.constantFrom("X\n", "") }),
    fc.record({ path, to: path }),
    fc.record({ path, delete: fc.constant(true) }),
  );
  const applied = (files, { path, old, new: fresh, content, to }) => {
    const { [path]: text, ...others } = files;
    if (old) return { ...others, [path]: text.replaceAll(old, fresh) };
    if (content !== undefined) return { ...others, [path]: content };
    return to ? { ...others, [to]: text } : others;
  };
  return fc.assert(
    fc.asyncProperty(fc.array(change, { minLength: 1, maxLength: 3 }), async (changes) => {
      const { call, text, tree } = fileTools(FILES);
      const { error } = await call("patch", { changes });
      const files = Object.fromEntries(tree().map((name) => [name, text(name)]));
      expect(files).toEqual(error ? FILES : changes.reduce(applied, FILES));
    }),
    { seed: 14, numRuns: 60 },
  );
});
