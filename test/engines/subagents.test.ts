import { beforeAll, expect, test } from "bun:test";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { llamaProgram, startLlama } from "../support/engines.ts";
import { turn } from "../support/engines-turn.ts";
import { withServer } from "../support/managed.ts";
import { project } from "../support/program.ts";
import { say, toolCall, writePuppet } from "../support/puppet.ts";
import { scratch } from "../support/scratch.ts";

const facts = (word: string, length: number): string =>
  Array.from({ length }, (_, index) => `${word} ${index} is worth ${index * 7}.`).join(" ");

/** JSON's escapes keep the marks of the child's script from being read as the parent's. */
const delegating = (prompt: string): string =>
  toolCall("use", { tool: "task", args: { prompt } })
    .replace("000000000000<", "00000\\u0030000000<")
    .replaceAll("<|box", "\\u003c|box");

let puppet: string;
beforeAll(async () => {
  puppet = await writePuppet();
});

/** The puppet repeats the parent's one script for ever, so the turn is cut after the step that follows the child. */
async function delegate(place, parentFacts: number, childFacts: number, flags: string[] = []) {
  await Bun.write(join(place.cwd, "notes.txt"), `${facts("Item", childFacts)}\n${say("Found.")}`);
  const script = say(delegating(say(toolCall("read", { path: "notes.txt" }))));
  const { all } = await turn(place, `${facts("Fact", parentFacts)}\n${script}`, ["--max-steps", "2", ...flags]);
  expect(all("result").find(({ call }) => call.tool === "task")).toMatchObject({ status: "ok", text: "Found." });
  const [before, child, , after] = all("assistant").map(({ usage }) => usage);
  return { before, child, after };
}

test.each([
  ["one slot", 1, []],
  ["one slot", 80, []],
  ["two slots", 1, ["-np", "2"]],
  ["four slots that share their memory", 1, ["-np", "4", "--kv-unified"]],
])("on %s, a parent keeps its cache across a child that reads %d facts", async (_, read, args) => {
  await using engine = await startLlama(puppet, { args });
  const { before, child, after } = await delegate(project({}, [engine.url]), 60, read);
  expect(child.cached / child.input).toBeGreaterThan(0.7);
  expect(after.cached).toBeGreaterThanOrEqual(before.input);
});

test.each([1, 2])("and so it does on Hearth's own llama.cpp with %d slots", async (slots) => {
  const models = scratch();
  copyFileSync(puppet, join(models, "first.gguf"));
  await using place = withServer(await llamaProgram(), models);
  await place.run(["--model", "first", "-p", `/modelcfg slots ${slots}`]);
  const { before, after } = await delegate(place, 60, 1, ["--model", "first"]);
  expect(after.cached).toBeGreaterThanOrEqual(before.input);
});
