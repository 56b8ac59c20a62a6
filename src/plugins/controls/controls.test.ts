import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { attend } from "../../../test/support/host.ts";
import { call, modelServer } from "../../../test/support/model-server.ts";
import { expectExtends, expectLegal, expectOnlyGrows, lastText } from "../../../test/support/requests.ts";
import { askPlugin } from "../ask/index.ts";
import { filesPlugin } from "../files/index.ts";
import { inspectorPlugin } from "../inspector/index.ts";
import { modelsPlugin } from "../models/index.ts";
import { shellPlugin } from "../shell/index.ts";
import { spendingPlugin } from "../spending/index.ts";
import { todoPlugin } from "../todo/index.ts";
import { controlsPlugin } from "./index.ts";

const plugins = [
  filesPlugin,
  shellPlugin,
  controlsPlugin,
  modelsPlugin,
  inspectorPlugin,
  askPlugin,
  todoPlugin,
  spendingPlugin,
];

test("/ask extends the conversation and leaves the thread as it was", async () => {
  using server = modelServer(["Hello.", "A side answer.", "ok"]);
  await using user = await attend(plugins, server.url);
  await user.exchange("hi");
  const { seq } = user.view;
  expect(await user.command("/ask why?")).toEqual({ markdown: "A side answer." });
  expect([user.view.seq, server.requests[1].tool_choice]).toEqual([seq, "none"]);
  expectExtends(server.requests[1], server.requests[0]);
  await user.exchange("next");
  expect(JSON.stringify(server.requests[2])).not.toContain("why?");
});

test("/think and /system hold from the next message, without changing the prefix", async () => {
  using server = modelServer(() => "ok");
  await using user = await attend(plugins, server.url, { options: { think: "off" } });
  await user.exchange("one");
  await user.command("/think default");
  await user.command("/system Answer in French.");
  await user.exchange("two");
  expect(server.requests.map((body) => body.chat_template_kwargs?.enable_thinking)).toEqual([false, undefined]);
  expect(lastText(server.requests[1])).toBe("Answer in French.\n\ntwo");
  expect((await user.command("/system")).text).toEndWith("Answer in French.");
  expectOnlyGrows(server.requests);
});

test("/model switches engines with the history, and a model that is not there changes nothing", async () => {
  using first = modelServer(() => "from the first");
  using second = modelServer(() => "from the second");
  await using user = await attend(plugins, first.url, { options: { engines: [first.url, second.url] } });
  await user.exchange("one");
  await expect(user.command("/model nope")).rejects.toThrow('No model "nope"');
  await user.exchange("two");
  await user.command((await user.command("/model")).choices[1].command);
  await user.exchange("three");
  expect(first.requests).toHaveLength(2);
  expectExtends(second.requests[0], first.requests[1]);
});

test("a call by the user needs no question and no engine, obeys the mode, and reaches the model", async () => {
  using server = modelServer(["ok"]);
  await using user = await attend(plugins, server.url);
  const { host, thread } = user;
  const run = (command: string) => host.call("thread.call", { thread, tool: "bash", args: { command } });
  expect(await run("echo mine | tee made")).toMatchObject({ status: "ok", text: "mine\n" });
  await host.call("thread.mode", { thread, mode: "plan" });
  expect((await run("rm made")).status).toBe("refused");
  await user.exchange("see?");
  expect(lastText(server.requests[0])).toContain("echo mine | tee made\nmine\n");
  expectLegal(server.requests[0]);
});

test("a dropped item leaves the window and stays in the store", async () => {
  using server = modelServer([call("read", { path: "big" }), "Read.", "ok"]);
  await using user = await attend(plugins, server.url);
  const { host, thread } = user;
  writeFileSync(join(user.cwd, "big"), "bulky words\n".repeat(500));
  await user.exchange("read");
  const { used, items } = await host.call("thread.window", { thread });
  expect(items[0].label).toBe("read big");
  await host.call("thread.drop", { thread, entry: items[0].entry });
  expect((await host.call("thread.window", { thread })).used).toBeLessThan(used / 2);
  await user.exchange("next");
  expectLegal(server.requests[2]);
  expect(JSON.stringify(server.requests[2])).not.toContain("bulky");
  expect(JSON.stringify(await host.call("thread.read", { thread }))).toContain("bulky");
});

test("the model asks and plans, and the inspector shows it", async () => {
  using server = modelServer([
    call("todo", { items: ["- [x] look", "[>] ask", "fix"] }),
    call("ask", { question: "Which?", choices: ["a", "b"] }),
    "ok",
  ]);
  await using user = await attend(plugins, server.url);
  const tab = (name: string) => user.host.call("inspector.read", { thread: user.thread, tab: name });
  await user.send("go");
  expect(await user.answer("once", { note: "b" })).toMatchObject({
    reason: "Which?",
    form: { type: "choice", choices: ["a", "b"] },
  });
  await user.ended();
  expect(lastText(server.requests[2])).toBe("The user answers: b");
  expect((await tab("Plans")).rows.map((row) => row.slice(1).join())).toEqual([
    ",1 of 3 done",
    "done,look",
    "doing,ask",
    "open,fix",
  ]);
  expect((await tab("Tools")).rows.map((row) => row.slice(0, 3).join())).toEqual(["todo,1,0", "ask,1,0"]);
  expect((await tab("Usage")).rows).toEqual([["› go", "3", expect.any(String), "0", "21", "$0"]]);
  expect((await tab("Audit")).rows[0].slice(1)).toEqual(["end", "done after 3 steps"]);
  expect((await tab("Waiting")).rows).toEqual([]);
  expect(JSON.parse((await tab("Request")).text)).toEqual(server.requests[2]);
});
