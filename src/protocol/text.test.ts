import { heapStats } from "bun:jsc";
import { expect, test } from "bun:test";
import { grown } from "./text.ts";

function liveStrings() {
  Bun.gc(true);
  return heapStats().objectTypeCounts.string ?? 0;
}

test("a text that has grown token by token is whole, and does not keep its tokens", () => {
  const token = (at: number) => [` word${at}`, "\ud83d", "\ude00", ""][at % 4] ?? "";
  const before = liveStrings();
  let text = "";
  for (let at = 0; at < 100_000; at++) text = grown(text, token(at));
  expect(liveStrings() - before).toBeLessThan(20_000);
  expect(text).toBe(Array.from({ length: 100_000 }, (_, at) => token(at)).join(""));
});
