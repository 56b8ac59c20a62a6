import { expect, test } from "bun:test";
import { lex } from "./lexer.ts";

const table = (columns: number) => `${"|a".repeat(columns)}\n${"|-".repeat(columns)}\n${"b\n".repeat(100)}`;

test.each(["*", "*a ", "**a ", "_a ", "~~a ", "*a_ ", "[", "![", "[](", "[a](b ("])(
  "a paragraph of thousands of %j is one text",
  (sign) => {
    const text = `x ${sign.repeat(800)}**bold**`;
    expect(lex(text)?.[0]).toMatchObject({ type: "paragraph", tokens: [{ type: "text", raw: text }] });
  },
);

test("what is nested or spread beyond any use is not parsed, and what is only rich is", () => {
  for (const sign of [">", "> ", "- ", "1. ", "> - "]) {
    expect(lex(`${sign.repeat(1000)}x`)).toBeUndefined();
    expect(lex(`${sign.repeat(6)}x`)).toBeDefined();
  }
  expect(lex(table(1000))).toBeUndefined();
  expect(lex(table(64))?.[0].type).toBe("table");
  expect(JSON.stringify(lex("**a** [b](c) ".repeat(60))).match(/"strong"|"link"/g)).toHaveLength(120);
});
