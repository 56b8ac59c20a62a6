import { afterAll, beforeAll, expect, test } from "bun:test";
import { type Engine, startLlama } from "../support/engines.ts";
import { turn } from "../support/engines-turn.ts";
import { project } from "../support/program.ts";
import { say, toolCall, writePuppet } from "../support/puppet.ts";

const WINDOW = 4096;
let engine: Engine;
beforeAll(async () => {
  engine = await startLlama(await writePuppet(), { context: WINDOW });
});
afterAll(() => engine?.stop());

const on = (backend: string) => ["--backend", backend, "--base-url", engine.url];

test("one thread moves through Chat Completions, Messages and Responses with its tool history", async () => {
  const backends = ["llamacpp", "anthropic", "responses", "llamacpp"];
  // The puppet's next reply is whatever the file that it has read says.
  const place = project(Object.fromEntries(backends.map((_, at) => [`${at}.txt`, say(`Answer ${at}.`)])));
  let before = 0;
  for (const [at, backend] of backends.entries()) {
    const prompt = say(`Reading ${at}.${toolCall("read", { path: `${at}.txt` })}`);
    const { receipt, all } = await turn(place, prompt, [...on(backend), ...(at > 0 ? ["-c"] : [])]);
    expect(receipt).toMatchObject({ status: "done", text: `Answer ${at}.`, steps: 2 });
    expect(all("model")).toMatchObject([{ backend, window: WINDOW }]);
    expect(all("result")).toMatchObject([{ status: "ok", call: { tool: "read", title: `${at}.txt` } }]);
    // The engine finds in its cache all that the last wire sent: the history is the same, token for token.
    const [first, second] = all("assistant").map(({ usage }) => usage);
    expect(first.cached).toBeGreaterThanOrEqual(before);
    expect(second.cached).toBeGreaterThanOrEqual(first.input);
    before = second.input;
  }
});

test.each(["anthropic", "responses"])(
  "%s: reasoning goes back, so the engine does not read the step again",
  async (backend) => {
    const place = project({ "a.txt": say("Done.") });
    const prompt = say(`<think>\nLet me look at it.\n</think>\n\n${toolCall("read", { path: "a.txt" })}`);
    const { receipt, all } = await turn(place, prompt, on(backend));
    expect(receipt).toMatchObject({ status: "done", text: "Done." });
    const [first, second] = all("assistant");
    expect(first.reasoning).toContain("Let me look at it.");
    expect(second.usage.cached).toBeGreaterThan(first.usage.input + 5);
  },
);

test.each(["anthropic", "responses"])("%s: a reply that the limit cut is known for one", async (backend) => {
  const flags = [...on(backend), "--max-tokens", "3", "--max-steps", "1"];
  const { all } = await turn(project(), say("one two three four five six"), flags);
  expect(all("assistant")[0]).toMatchObject({ text: "one two three", finish: "length" });
});
