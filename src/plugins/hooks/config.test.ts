import { expect, test } from "bun:test";
import { readHooks } from "./config.ts";

test("a null is a key that was left out, and spaces around the type do not turn a guard off", () => {
  const handler = { type: " Command ", command: "make", timeout: null, args: null, async: null };
  expect(readHooks({ PreToolUse: [{ matcher: null, hooks: [handler] }] }, [], [])).toEqual([
    { event: "PreToolUse", source: "settings", matcher: "", command: "make" },
  ]);
});
