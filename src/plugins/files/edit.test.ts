import { describe, expect, test } from "bun:test";
import { applyPatch } from "diff";
import * as fc from "fast-check";
import { casesOfKind } from "../../../test/support/cases.ts";
import { fileTools } from "../../../test/support/file-tools.ts";
import { unifiedDiff } from "../../workspace/diff.ts";
import { replaceIn } from "./replace.ts";

const edited = (file: string, old: string, fresh: string, all = false) =>
  replaceIn(Buffer.from(file), "f", { old, new: fresh, all }).bytes.toString();

describe.each(casesOfKind("edit"))("case $id", ({ input, expected }) => {
  const bytesOf = (file) => (file.hex ? Buffer.from(file.hex, "hex") : Buffer.from(file.text));
  const writes = input.write_content_variants?.map((content) => ["write", { content }]);
  test.each(writes ?? [["edit", { old: input.old, new: input.new }]])("%s %j", async (name, args) => {
    const { call, bytes } = fileTools({ f: bytesOf(input.file) });
    const result = await call(name, { path: "f", ...args });
    expect(result.error).toBe(expected.error);
    expect(bytes("f")).toEqual(bytesOf(expected.file));
    if (expected.candidate_lines) expect(result.text).toContain(`lines ${expected.candidate_lines.join(", ")}`);
  });
});

test.each([
  ["replacement patterns stay literal", "a = 1\n", "1", "$& $1 $$", "a = $& $1 $$\n"],
  ["new lines get the file's CRLF", "a\r\nb\r\n", "a", "a\nx", "a\r\nx\r\nb\r\n"],
  ["so do those after an unended last line", "a\r\nb", "b", "b\nc", "a\r\nb\r\nc"],
  ["a leading line feed takes its carriage return", "a\r\nb\r\n", "\nb", "\nx\ny", "a\r\nx\r\ny\r\n"],
  ["CRLF sent for an LF file", "a\nb\n", "a\r\nb", "a\r\nc", "a\nc\n"],
  ["a spelled-out carriage return is meant", "a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"],
  ["repeated lines keep their own ends", "a\r\nb\nc\r\n", "a\nb\nc", "a\nb\nC", "a\r\nb\nC\r\n"],
  ["and their trailing space", "a  \nb\t\nc\n", "a\nb\nc", "a\nb\nC", "a  \nb\t\nC\n"],
  ["and their typography", "// “x” — y\nf()\n", '// "x" - y\nf()', '// "x" - y\ng()', "// “x” — y\ng()\n"],
  ["trailing space that the file lacks", "a\nb\n", "a  \nb ", "a\nc", "a\nc\n"],
  ["a no-break space", "a\u00a0b\n", "a b", "c", "c\n"],
  ["inner spacing", "x  =   1\ny\n", "x = 1", "x = 2", "x = 2\ny\n"],
  ["a dedented block", "    if x:\n        y\n", "if x:\n    y", "if x:\n    y\nz", "    if x:\n        y\n    z\n"],
  ["two spaces for four", "f\n    a\n    b\n", "  a\n  b", "  a\n  if c\n    b", "f\n    a\n    if c\n        b\n"],
  ["tabs for two spaces", "f {\n  a\n}\n", "\ta", "\tif b\n\t\ta", "f {\n  if b\n    a\n}\n"],
  ["an unindented first line", "{\n\ta\n\tb\n}", "a\n    b", "a\n    c\n    b", "{\n\ta\n\tc\n\tb\n}"],
  ["a line that steps out", "c\n\tf\n\t\ta\n", "        a", "        a\n    g", "c\n\tf\n\t\ta\n\tg\n"],
  ["deleting whole lines", "a\n\tb \r\nc\n", "  b\n", "", "a\nc\n"],
  ["a final line feed that the file lacks", "a\nlast", "last\n", "last\nmore\n", "a\nlast\nmore"],
  ["a first line feed that the file lacks", "first\n", "\nfirst", "\nzero\nfirst", "zero\nfirst\n"],
  ["numbers from search", "a\n  b\n  c\n", "2:  b\n3:  c", "2:  b\n  x\n3:  c", "a\n  b\n  x\n  c\n"],
  ["numbers from cat -n", "a\n\nb\n", "     1\ta\n     2\t\n     3\tb\n", "A\n\nb\n", "A\n\nb\n"],
  ["deleting numbered lines", "a\nb\nc\n", "2→b", "", "a\nc\n"],
  ["double escapes", 'f("a")\n\tg()\n', 'f(\\"a\\")\\n\\tg()', 'f(\\"b\\")\\n\\tg()', 'f("b")\n\tg()\n'],
  ["a real backslash", 'p("a\\n")\n', '"a\\n"', '"b\\n"', 'p("b\\n")\n'],
  [
    "lines sent as one",
    "f() {\r\n  a - b;\r\n}",
    "f() { a - b; }",
    "f() { a +  c * b; }",
    "f() {\r\n  a +  c * b;\r\n}",
  ],
  ["an exact match outranks loose ones", "a  b\na b\n", "a b", "c", "a  b\nc\n"],
])("%s", (_, file, old, fresh, expected) => {
  expect(edited(file, old, fresh)).toBe(expected);
});

test.each([
  ["an indented line is not the end of a word", "max = 1\n", "  x = 1", "  x = 2", "not in f"],
  ["a whole line is not the start of one", "x = 10\n", "x  = 1\n", "x = 2\n", "not in f"],
  ["a numbered key is no line number", '2: "a",\n', '1: "a"', '1: "b"', "not in f"],
  ["words are never joined", "ab\n", "a b", "c", "not in f"],
  ["joined lines that change across a break", "if a:\n  b\n", "if a: b", "if c: d", "not in f"],
  ["joined lines that only gain words", "if a:\n  b\n", "if a: b", "if a: c b", "not in f"],
  ["joined lines that only lose words", "if a:\n  c b\n", "if a: c b", "if a: b", "not in f"],
  ["joined lines that end inside a word", "limit =\n  100;", "limit = 10", "limit = 20", "not in f"],
  ["joined lines that start inside one", "max =\n 1", "x = 1", "x = 2", "not in f"],
  ["joined lines in two places", "{\na\n}\n{\na\n}", "{ a }", "{ b }", "lines 2, 5"],
  ["lines that are not level", "if a:\n\tb\nc\n", "  b\n  c", "  b\n  d", "not in f"],
  ["overlapping places", "a\na\na\n", "a\na", "b", "lines 1, 2"],
  ["indenting twice", "a\n    b\n", "a\n  b", "a\n    b", "already applied"],
  ["a repeated edit", "x\nlet total = 0;\n", "let total = 1;", "let total = 0;", "already applied: `new` is at line 2"],
])("refused: %s", (_, file, old, fresh, message) => {
  expect(() => edited(file, old, fresh)).toThrow(message);
});

test("all replaces every exact place, whatever its line ends, and never loose ones", () => {
  expect(edited("a\nb\na\r\nb\r\n", "a\nb", "c\nd", true)).toBe("c\nd\nc\r\nd\r\n");
  expect(edited("aaaaa", "aa", "b", true)).toBe("bba");
  expect(() => edited("a  b\na   b\n", "a b", "c", true)).toThrow("ambiguous");
  expect(() => edited("a\nb\na\n", "a", "c")).toThrow("lines 1, 3. Add a line next to it, or set all=true");
});

test("a miss shows the nearest real lines, ready to copy", () => {
  const file = Array.from({ length: 50 }, (_, n) => `\tconst item${n} = load(${n});`).join("\n");
  const message = "lines 30-33:\n\tconst item29 = load(29);\n\tconst item30 = load(30);\n\tconst item31 = load(31);";
  expect(() => edited(file, "let item30 = load(30)\nlet item31 = load(31)", "x")).toThrow(message);
  expect(() => edited(file, "nothing alike", "x")).toThrow("Nothing is like it");
});

test("every byte outside the span is unchanged, whatever the encoding and line ends", async () => {
  const noise = fc.array(fc.constantFrom("a", " ", "\t", "\n", "\r\n", "\r", "é", "“", "😀", "\ufffd", "\ud800", "$&"));
  const junk = fc.uint8Array({ min: 0x80, max: 0xfd, maxLength: 8 });
  const encodings = {
    utf8: [[], (text) => Buffer.from(text)],
    bom: [[0xef, 0xbb, 0xbf], (text) => Buffer.from(text)],
    latin1: [[], (text) => Buffer.from(text, "latin1")],
    le: [[0xff, 0xfe], (text) => Buffer.from(text, "utf16le")],
    be: [[0xfe, 0xff], (text) => Buffer.from(text, "utf16le").swap16()],
  };
  const names = fc.constantFrom(...Object.keys(encodings));
  const ends = fc.constantFrom("\n", "\r\n");
  const olds = fc.constantFrom("ONE(1, 2)\n\tTWO", "ONE(1,  2) \n    TWO", "ONE(1, 2)\\n\\tTWO");
  const property = fc.property(names, noise, noise, junk, ends, olds, (name, head, tail, bad, end, old) => {
    const [bom, encode] = encodings[name];
    const stray = name.length > 2 ? bad : [];
    const side = (parts) => [...encode("-"), ...stray, ...encode(parts.join("")), ...stray];
    const file = (middle) => Buffer.from([...bom, ...side(head), ...encode(middle), ...side(tail)]);
    const { bytes } = replaceIn(file(`ONE(1, 2)${end}\tTWO`), "f", { old, new: old.replace("TWO", () => "$& 2") });
    expect(bytes).toEqual(file(`ONE(1, 2)${end}\t$& 2`));
  });
  await fc.assert(property, { seed: 7, numRuns: 1000 });
});

test("a file of unknown encoding keeps its bytes inside the span too, and takes only ASCII", async () => {
  const { call, bytes } = fileTools({ f: Buffer.from("café = 1\n", "latin1") });
  const { text: shown } = await call("read", { path: "f" });
  await call("edit", { path: "f", old: shown, new: shown.replace("1", "2") });
  expect((await call("edit", { path: "f", old: "2", new: "ü" })).error).toBe("encoding");
  expect((await call("write", { path: "f", content: shown })).error).toBe("encoding");
  expect(bytes("f").toString("latin1")).toBe("café = 2\n");
});

test("the result is short, and the diff is in its data", async () => {
  const { call } = fileTools({ f: "1\n2\n3\n4\n5\n6\n7\n8\n9\n" });
  const { text, data } = await call("edit", { path: "f", old: "6", new: "six\nVI" });
  expect(text).toBe("Edited f at line 6.");
  expect(data.summary).toBe("+2 −1");
  expect(data.diff).toBe("--- f\n+++ f\n@@ -3,7 +3,8 @@\n 3\n 4\n 5\n-6\n+six\n+VI\n 7\n 8\n 9\n");
});

test("a diff turns the old text into the new", async () => {
  const text = fc.array(fc.constantFrom("a\n", "b\n", "\n", "c"), { maxLength: 12 }).map((parts) => parts.join(""));
  const property = fc.asyncProperty(text, text, text, text, async (head, a, b, tail) => {
    const diff = await unifiedDiff(["f", "f"], head + a + tail, head + b + tail);
    expect(applyPatch(head + a + tail, diff.text)).toBe(head + b + tail);
  });
  await fc.assert(property, { seed: 7, numRuns: 500 });
});

test("a huge diff is cut, and still counted", async () => {
  const diff = await unifiedDiff(["f", "f"], "old line\n".repeat(150_000), "new text\n".repeat(150_000));
  expect(diff.text.length).toBeLessThan(201_000);
  expect([diff.added, diff.removed]).toEqual([150_000, 150_000]);
});

test("an empty old only fills a missing or empty file, and the same text is no edit", async () => {
  const { call, text } = fileTools({ empty: "", full: "x\n" });
  await call("edit", { path: "deep/new", old: "", new: "a" });
  await call("edit", { path: "empty", old: "", new: "b" });
  expect((await call("edit", { path: "full", old: "", new: "c" })).text).toContain("is empty but full is not");
  expect((await call("edit", { path: "full", old: "x", new: "x" })).error).toBe("no_change");
  expect((await call("edit", { path: "ful", old: "x", new: "y" })).text).toContain("Nearest: full");
  expect(["deep/new", "empty", "full"].map(text)).toEqual(["a", "b", "x\n"]);
});

test("a placeholder in new is refused", async () => {
  const old = "f() {\n  a()\n  b()\n}";
  const { call, text } = fileTools({ f: old });
  const result = await call("edit", { path: "f", old, new: "f() {\n  // ... existing code ...\n  c()\n}" });
  expect([result.error, text("f")]).toEqual(["elided_content", old]);
});

test("a miss in a file that may not be read unasked is told only after the question", async () => {
  const { tool, context } = fileTools({ private: "KEY=hunter2\n", open: "KEY=none\n" }, { ask: ["read(private)"] });
  const input = { path: "private", old: "KEY=x", new: "KEY=y" };
  expect(await tool("edit").preview(input, context)).toEqual({});
  await expect(tool("edit").run(input, context)).rejects.toThrow("is not in private");
  await expect(tool("edit").preview({ ...input, path: "open" }, context)).rejects.toThrow("KEY=none");
});

test("however loosely an edit matches, white space is all that is taken loosely", async () => {
  const piece = fc.constantFrom("a", "b", "c", " ", "  ", "\t", "\n", "\r\n");
  const text = fc.array(piece, { minLength: 1, maxLength: 6 }).map((parts) => parts.join(""));
  const solid = (text) => text.replace(/\s/g, "");
  const property = fc.property(text, text, text, text, text, (head, gap, tail, sentGap, fresh) => {
    const spaces = (text) => text.replace(/\S/g, "");
    const old = `${spaces(tail)}X${spaces(sentGap)}Y${spaces(fresh)}`;
    let result: string;
    try {
      result = edited(`${head}X${spaces(gap)}Y${tail}`, old, `${fresh}Z`);
    } catch (error) {
      fc.pre(error.code !== "no_match");
      throw error;
    }
    expect(solid(result)).toBe(solid(`${head}${fresh}Z${tail}`));
    expect(result).toStartWith(head.trimEnd());
    expect(result).toEndWith(tail.trimStart());
  });
  await fc.assert(property, { seed: 7, numRuns: 300 });
});
