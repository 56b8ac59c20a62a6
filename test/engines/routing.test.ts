import { afterAll, beforeAll, expect, test } from "bun:test";
import { type Engine, startLlama } from "../support/engines.ts";
import { tap, turn } from "../support/engines-turn.ts";
import { modelServer } from "../support/model-server.ts";
import { project } from "../support/program.ts";
import { say, writePuppet } from "../support/puppet.ts";
import { TASK } from "../support/puppet-task.ts";

let engine: Engine;
beforeAll(async () => {
  // With no cache in RAM, whatever takes the one slot really does push the conversation out.
  engine = await startLlama(await writePuppet(), { context: 4096, args: ["--cache-ram", "0"] });
});
afterAll(() => engine?.stop());

function routedTurn(settings: object) {
  const files = { ...TASK.files, ".hearth/settings.json": JSON.stringify({ routing: "decide", ...settings }) };
  return turn(project(files, [engine.url]), TASK.prompt, ["--trust"]);
}

function expectNothingReadTwice(all: (kind: string) => { usage }[]): void {
  const [first, second, third] = all("assistant").map(({ usage }) => usage);
  expect(second.cached).toBeGreaterThanOrEqual(first.input);
  expect(third.cached).toBeGreaterThanOrEqual(second.input);
}

test("a routed step reads no token twice", async () => {
  using decider = modelServer(["read", "edit", "finish"].map((choice) => JSON.stringify({ choice, confidence: 1 })));
  const { receipt, all } = await routedTurn({ routerUrl: decider.url });
  expect(receipt).toMatchObject({ status: "done", text: TASK.answer, steps: 3 });
  expect(all("route").map(({ outcome }) => outcome)).toEqual(["steered", "steered", "steered"]);
  expectNothingReadTwice(all);
  expect(all("notice")).toEqual([]);
});

// The puppet cannot answer these questions, so only what they do to the cache is of interest.
test("the main model's own decisions keep its cache, and the same engine under another address is noticed", async () => {
  const own = await routedTurn({ routerTimeout: 1 });
  expect(own.receipt).toMatchObject({ status: "done", text: TASK.answer });
  expect(own.all("route").length).toBeGreaterThan(1);
  expectNothingReadTwice(own.all);
  expect(own.stderr).not.toContain("read the conversation again");

  using disguised = tap(engine.url);
  const other = await routedTurn({ routerUrl: disguised.url, routerTimeout: 10 });
  expect(other.stderr).toContain("read the conversation again");
});

test("llama-server holds a reply to no form of tool_choice, which is why a note steers", async () => {
  const tools = [{ type: "function", function: { name: "read", parameters: { type: "object", properties: {} } } }];
  for (const tool_choice of ["required", { type: "function", function: { name: "read" } }]) {
    const body = JSON.stringify({
      messages: [{ role: "user", content: say("Hello.") }],
      tools,
      tool_choice,
      max_tokens: 12,
    });
    const { choices } = await (await fetch(`${engine.url}/v1/chat/completions`, { method: "POST", body })).json();
    expect(choices[0].message.content).toStartWith("Hello.");
  }
});
