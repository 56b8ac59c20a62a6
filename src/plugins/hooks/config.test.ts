import { expect, test } from "bun:test";
import { readHooks } from "./config.ts";

test("a null is a key that was left out, and spaces around the type do not turn a guard off", () => {
  const handler = { type: " Command ", command: "make", timeout: null, args: null, async: null };
  expect(readHooks({ PreToolUse: [{ matcher: null, hooks: [handler] }] }, [], [])).toEqual([
    { event: "PreToolUse", source: "settings", matcher: "", command: "make" },
  ]);
});

test("an event that a file names twice keeps the hooks of both", () => {
  const event = (command: string) => `"PreToolUse": [{ "hooks": [{ "command": "${command}" }] }]`;
  const text = `{ // pasted\n "hooks": { ${event("a")}, ${event("b")}, }, "hooks": { ${event("c")} } }`;
  expect(readHooks({}, [["settings.json", text]], []).map(({ command }) => command)).toEqual(["a", "b", "c"]);
});

test("a file that is only nearly JSON blocks, and is not read in part", () => {
  const text = `{ "hooks": {\n'PreToolUse': [{ "hooks": [{ "command": "a" }] }] } }`;
  const broken = readHooks({}, [["settings.json", text]], []).map((hook) => hook.broken);
  expect(broken).toEqual(Array(2).fill(expect.stringContaining("the file cannot be used")));
});
