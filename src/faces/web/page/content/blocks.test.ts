import { expect, test } from "bun:test";
import { BLOCK_CHARS } from "../../../../client/markdown-lines.ts";
import { Blocks } from "./blocks.ts";

function cut(text: string, step = text.length) {
  const blocks = new Blocks();
  for (let at = 0; at < text.length; at += step) blocks.append(text.slice(at, at + step));
  blocks.end();
  return blocks.closed;
}

const texts = (text: string) => cut(text).map((block) => block.source ?? block.pieces.join(""));

const REPLY =
  "# Title\nOne\ntwo\n\n- a\n\n  more of a\n- b\n  ```sh\n  ls\n\n    -l\n  ```\n  after\n- ```js\n  c\n  ```\n\nEnd\n````\n```\n";

test("a reply is cut into the same blocks however it arrives, and with whatever line ends", () => {
  expect(texts(REPLY)).toEqual([
    "# Title\nOne\ntwo\n\n",
    "- a\n\n  more of a\n- b\n",
    "ls\n\n  -l\n",
    "after\n",
    "- ```js\n  c\n  ```\n\n",
    "End\n",
    "```\n",
  ]);
  expect(cut(REPLY).map(({ nested }) => +nested)).toEqual([0, 0, 1, 1, 0, 0, 0]);
  for (const step of [1, 2, 7]) expect(cut(REPLY.replaceAll("\n", "\r\n"), step)).toEqual(cut(REPLY));
});

test.each([
  ["one word", "😀".repeat(50_000)],
  ["one line", "word ".repeat(20_000)],
  ["one paragraph", "a line\n".repeat(15_000)],
  ["one list", "- item\n".repeat(15_000)],
  ["one table", `| a |\n|---|\n${"| cell |\n".repeat(10_000)}`],
])("what is parsed again stays short in %s", (_, text) => {
  const blocks = new Blocks();
  let longest = 0;
  for (let at = 0; at < text.length; at += 500) {
    blocks.append(text.slice(at, at + 500));
    longest = Math.max(longest, blocks.open()?.source.length ?? 0);
  }
  expect(longest).toBeLessThan(2 * BLOCK_CHARS + 2);
  expect(texts(text).every((source) => source.isWellFormed())).toBe(true);
  const bare = (whole: string) => whole.replaceAll("| a |\n|---|", "").replace(/\s/g, "");
  expect(bare(texts(text).join(""))).toBe(bare(text));
});

test("each part of a long table has its head, and a long fence is short pieces of exactly its text", () => {
  const parts = texts(`| a |\n|---|\n${"| cell |\n".repeat(1000)}`);
  expect(parts.length).toBeGreaterThan(1);
  expect(parts.every((part) => part.startsWith("| a |\n|---|\n| cell |"))).toBe(true);
  const code = `${"x = 1\n".repeat(5000)}${"y ".repeat(20_000)}\n`;
  const [{ pieces }] = cut(`\`\`\`\n${code}\`\`\``, 100);
  expect(pieces.join("")).toBe(code);
  expect(Math.max(...pieces.map(({ length }) => length))).toBeLessThan(2 * BLOCK_CHARS);
});
