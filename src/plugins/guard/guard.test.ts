import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { rounds } from "./cycles.ts";
import { isDangling } from "./dangling.ts";
import { repetitionWatch } from "./repetition.ts";

const flagged = (text: string, kind: "reasoning" | "text" = "reasoning") => {
  const watch = repetitionWatch();
  return (text.match(/[\s\S]{1,5}/g) ?? []).some((piece) => watch(kind, piece));
};

test("any unit that is repeated without end is caught", async () => {
  const unit = fc.string({ minLength: 1, maxLength: 3000, size: "max" });
  await fc.assert(
    fc.property(fc.string(), unit, (start, text) => flagged(start + text.repeat(Math.ceil(20_000 / text.length)))),
    { seed: 1, numRuns: 40 },
  );
});

test("real text, counting and a short refrain are not", () => {
  expect(flagged(readFileSync(new URL("../../../package-lock.json", import.meta.url), "utf8"))).toBe(false);
  expect(
    flagged(
      Array.from(
        { length: 2000 },
        (_, row) => `| row ${row} | the same words in every single row of this long table |\n`,
      ).join(""),
    ),
  ).toBe(false);
  expect(flagged("hello\n".repeat(500), "text")).toBe(false);
});

test.each([
  ["a", 1],
  ["aaa", 3],
  ["xababab", 3],
  ["abcabca", 2],
  ["abacad", 1],
  ["aaab", 1],
])("%s has gone round %d times", (steps, expected) => {
  expect(rounds([...steps])).toBe(expected);
});

test.each([
  "Here is the fix:",
  "Found it. Now I'll update the test.",
  "Let me check the config",
  'Here is the right command.\n{"name": "write", "arguments": {"path": "a", "content": ""}}',
  "OK, next, I will run the tests...",
])("%j dangles", (text) => {
  expect(isDangling(text)).toBe(true);
});

test.each([
  "Done. Let me know if you need more.",
  "I will update it if you agree.",
  "Shall I run it?",
  "Fix:\n```\nx\n```",
  "I'll be here.",
  "Understood. I will use pnpm from now on.",
  "Use this header:\nfor i in range(10):",
])("%j is an answer", (text) => {
  expect(isDangling(text)).toBe(false);
});
