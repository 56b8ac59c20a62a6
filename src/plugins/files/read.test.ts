import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { fileTools } from "../../../test/support/file-tools.ts";
import { fits } from "../../agent/tokens.ts";
import { cleanText } from "../../protocol/text.ts";

const numbered = (lines: number) => Array.from({ length: lines }, (_, n) => `line ${n + 1}\n`).join("");
const PNG = Buffer.from("89504e470d0a1a0a0000000d49484452", "hex");

test("a range is plain text that says where to go on", async () => {
  const { call } = fileTools({ f: numbered(9) });
  const read = async (args) => (await call("read", { path: "f", ...args })).text;
  expect(await read({})).toBe(numbered(9));
  expect(await read({ offset: 2, limit: 2 })).toBe("line 2\nline 3\n[Lines 2-3 of 9. Go on with offset=4.]");
  expect(await read({ offset: 0, limit: 0 })).toBe(numbered(9));
  expect(await read({ offset: -2 })).toBe("line 8\nline 9\n");
  expect(await read({ path: "f:9" })).toBe("line 9\n");
  expect(await read({ offset: 10 })).toBe("offset=10 is past the end: f has 9 lines.");
  expect(await read({ path: "f:1:50" })).toBe("Line 1 of f ends before column 50.");
});

const TEXT = `${numbered(60)}${"é😀 ਊĀ\u0a00 word".repeat(150)}\r\n\n${"\x01".repeat(500)}\n${" ".repeat(5000)}end`;

test.each([
  ["UTF-8", Buffer.from(TEXT), TEXT],
  ["UTF-8 with a mark", Buffer.from(`\ufeff${TEXT}`), TEXT],
  ["UTF-16LE", Buffer.from(`\ufeff${TEXT}`, "utf16le"), TEXT],
  ["UTF-16BE", Buffer.from(`\ufeff${TEXT}`, "utf16le").swap16(), TEXT],
  ["bytes that are no UTF-8", Buffer.from("café, ".repeat(300), "latin1"), "caf\ufffd, ".repeat(300)],
])("following the hints gives all of a file in %s, each page within the budget", async (_, bytes, expected) => {
  const { call } = fileTools({ f: bytes }, { budget: 200 });
  let whole = "";
  for (let args = { path: "f" }; args; ) {
    const { text } = await call("read", args);
    expect(fits(cleanText(text), 200)).toBe(true);
    const [hint = "", offset, path] = /\[Lines .*offset=(\d+)\.\]$|\n\[Line .*path="(.*)"\.\]$/.exec(text) ?? [];
    whole += text.slice(0, text.length - hint.length);
    args = hint && (path ? { path } : { path: "f", offset: Number(offset) });
  }
  expect(whole).toBe(expected);
});

test("the end of a large file is read without counting its lines, unless their numbers are shown", async () => {
  const { call } = fileTools({ log: `${`${"x".repeat(99)}\n`.repeat(200_000)}one\n\nlast` });
  const end = await call("read", { path: "log", offset: -3 });
  expect([end.text, end.data?.summary]).toEqual(["one\n\nlast", "the last 3 lines"]);
  const read = async (offset) => (await call("read", { path: "log", offset, limit: 1 })).text;
  expect(await read(-3)).toBe("one\n[Lines 200001-200001 of 200003. Go on with offset=200002.]");
  expect(await read(-30_003)).toBe(await read(170_001));
});

test.each(["a", "a\n", "\n", "\n\na\n\n", "a\r\n\u0a0ab\r\nc"])("%j is the same read from either end", async (text) => {
  const { call } = fileTools({ f: text, wide: Buffer.from(`\ufeff${text}`, "utf16le") });
  const lines = text.split(/(?<=\n)/).length;
  for (const path of ["f", "wide"]) {
    const read = async (offset) => (await call("read", { path, offset, limit: 1 })).text;
    for (let back = 1; back <= lines + 1; back++)
      expect(await read(-back)).toBe(await read(Math.max(1, lines - back + 1)));
  }
});

test("a file too large to hold is read at any depth, and the read can be stopped", async () => {
  const log = `${`${"x".repeat(99)}\n`.repeat(200_000)}last\n`;
  const { call, tool, context } = fileTools({ log });
  expect((await call("read", { path: "log", offset: 200_001 })).text).toBe("last\n");
  expect((await call("read", { path: "log", limit: 1 })).text).toEndWith("[Lines 1-1 of 19 MiB. Go on with offset=2.]");
  const stop = new AbortController();
  const reading = tool("read").run({ path: "log", offset: -100_000 }, { ...context, signal: stop.signal });
  stop.abort();
  await expect(reading).rejects.toThrow("aborted");
});

test("images are known by their bytes", async () => {
  const files = { "a.txt": PNG, "b.png": "text", big: Buffer.concat([PNG, Buffer.alloc(5 * 2 ** 20)]) };
  const { call } = fileTools(files);
  expect((await call("read", { path: "a.txt" })).images).toEqual([
    { mime: "image/png", base64: PNG.toString("base64") },
  ]);
  expect((await call("read", { path: "b.png" })).text).toBe("text");
  expect((await call("read", { path: "big" })).error).toBe("too_large");
  const blind = fileTools({ a: PNG }, { vision: false });
  expect((await blind.call("read", { path: "a" })).text).toBe("a is an image, and small cannot see images.");
});

test("binaries and pipes are refused, and an empty file says so", async () => {
  const { call, at } = fileTools({ bin: Buffer.of(1, 0, 2), empty: "" });
  Bun.spawnSync(["mkfifo", at("pipe")]);
  expect((await call("read", { path: "bin" })).text).toBe("bin is a binary file of 3 bytes, not text.");
  expect((await call("read", { path: "pipe" })).error).toBe("not_a_file");
  expect((await call("read", { path: "empty" })).text).toBe("[empty is empty.]");
});

test("a folder is listed in pages", async () => {
  const { call } = fileTools({ "sub/x": "", b: "", a: "", ".dot": "" });
  expect((await call("read", { path: "." })).text).toBe(".dot\na\nb\nsub/\n");
  expect((await call("read", { path: "", limit: 1 })).text).toBe(".dot\n[Lines 1-1 of 4. Go on with offset=2.]");
});

test("a missing file names near ones", async () => {
  const { call } = fileTools({ "src/deep/Parser.ts": "", "src/main.ts": "" });
  expect((await call("read", { path: "parser.ts" })).text).toContain("Nearest: src/deep/Parser.ts");
  expect((await call("read", { path: "src/mian.ts" })).text).toContain("Nearest: src/main.ts");
  expect((await call("read", { path: "src/guess.py" })).text).toBe(
    "src/guess.py does not exist. src has: deep/, main.ts",
  );
});

test("an artifact has no effects; other paths are absolute, with ~ expanded", async () => {
  const { call, tool, context, at } = fileTools();
  const { name, path } = context.thread.artifacts.reserve();
  writeFileSync(path, "one\0\ntwo\n");
  const effects = (path) => ["read", "search"].flatMap((id) => tool(id).effects({ path }, context.thread));
  expect(effects(name)).toEqual([]);
  expect((await call("read", { path: `${name}:2` })).text).toBe("two\n");
  expect((await call("search", { path: name, pattern: "two" })).text).toBe(`${name}\n2:two`);
  expect(effects("~/x")[0]).toEqual({ kind: "read", path: `${homedir()}/x` });
  expect(effects(".env:3")[0]).toEqual({ kind: "read", path: at(".env") });
});
