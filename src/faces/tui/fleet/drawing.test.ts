import { expect, test } from "bun:test";
import { DrawingFilter } from "./drawing.ts";

const DRAWN = "\x1b[2J\x1b[3;4H\x1b[38;2;1;2;3mé😀\x1b[0m\r\n\x1b[?2004h\x1b7\x1b(0q\x1b(B\x1b[2 q";
const OTHER = [
  "\x1b]52;c;aGk=\x07",
  "\x1b]0;title\x1b\\",
  `\x1b_G${"A".repeat(600)}\x1b\\`,
  "\x1b[6n",
  "\x1b[c",
  "\x1b[>1u",
  "\x1b[?1004h",
  "\x1b[?2026$p",
  "\x1b[3J",
  "\x1b[21t",
  "\x1bZ",
  "\x05",
  "\u009b",
];

test("what draws gets through and nothing else, wherever the stream is cut", () => {
  const bytes = Buffer.from(OTHER.map((sequence) => sequence + DRAWN).join(""));
  for (const size of [1, 2, 3, 7, 300, bytes.length]) {
    const filter = new DrawingFilter();
    let out = "";
    for (let at = 0; at < bytes.length; at += size) out += filter.pass(bytes.subarray(at, at + size));
    expect(out).toBe(DRAWN.repeat(OTHER.length));
  }
});

test("dropping a sequence never joins its neighbours into another", () => {
  for (const text of ["\x1b\x05]52;c;aGk=\x07", "\x1b[\x1b[c6n", "\x1b\x1b[c[6n", "\x1b[6\x00n"])
    expect(new DrawingFilter().pass(Buffer.from(text))).not.toContain("\x1b");
});
