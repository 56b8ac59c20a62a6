import { expect, test } from "bun:test";
import { TypeAhead } from "./type-ahead.ts";

const turn = () => new Promise(setImmediate);

test("keys wait for the work, keep their order, and wait again for work that one of them begins", async () => {
  const [first, second] = [Promise.withResolvers(), Promise.withResolvers()];
  let got = "";
  const keys = new TypeAhead(({ text }) => {
    got += text;
    if (text === "b") keys.during(second.promise);
  });
  const type = (text) => [...text].map((char) => keys.input({ data: char, text: char, pasted: false }));
  keys.during(first.promise);
  type("abc");
  expect(got).toBe("");
  first.reject(new Error("no panel"));
  while (got.length < 2) await turn();
  type("d");
  expect(got).toBe("ab");
  // The second never ends: its panel is there.
  keys.release();
  type("e");
  while (got.length < 5) await turn();
  expect(got).toBe("abcde");
});
