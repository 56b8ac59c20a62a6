import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fromJSONSchema } from "zod";
import * as z from "zod/mini";
import { faultCase } from "../../test/support/cases.ts";
import { attend } from "../../test/support/host.ts";
import { call, modelServer } from "../../test/support/model-server.ts";
import { until } from "../../test/support/program.ts";
import { expectLegal, expectOnlyGrows, lastText } from "../../test/support/requests.ts";
import { defineTool } from "../agent/tool.ts";
import { filesPlugin } from "../plugins/files/index.ts";
import { permissionsPlugin } from "../plugins/permissions/index.ts";
import { shellPlugin } from "../plugins/shell/index.ts";
import { usePlugin } from "../plugins/use/index.ts";
import type { Plugin } from "../sdk/plugin.ts";

const tools = [filesPlugin, shellPlugin, usePlugin];
const write = (path: string) => call("write", { path, content: "new\n" });

test("a message steers at the next step or waits for the end, and a key is delivered once", async () => {
  const gate = Promise.withResolvers<void>();
  using server = modelServer((_, index) => (index === 0 ? gate.promise.then(() => call("read", { path: "." })) : "ok"));
  await using user = await attend(tools, server.url);
  await user.send("start");
  await until(() => server.requests.length === 1);
  await user.send("later", { delivery: "queue" });
  await user.send("steer", { key: "k" });
  await user.send("steer", { key: "k" });
  expect(user.view.inbox.map((input) => input.text)).toEqual(["later", "steer"]);
  gate.resolve();
  await user.ended(2);
  await user.send("steer", { key: "k" });
  await user.ended(2);
  expect(server.requests.slice(1).map(lastText)).toEqual(["steer", "later"]);
  expectOnlyGrows(server.requests);
  expectLegal(server.requests[2]);
});

test("a title or a message that is empty once it is cleaned is refused, and the thread stays", async () => {
  using server = modelServer(["ok"]);
  await using user = await attend([], server.url);
  const { host, thread } = user;
  await user.exchange("keep this");
  await expect(host.call("thread.rename", { thread, title: "\x1b[0m" })).rejects.toThrow("The title is empty");
  await expect(user.send("\x1b[0m")).rejects.toThrow("The message is empty");
  await host.call("thread.close", { thread });
  expect(await host.call("thread.list", {})).toMatchObject([{ title: "keep this" }]);
});

test("a message that a slow plugin is delivering cannot be withdrawn as well", async () => {
  const [entered, gate] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  using server = modelServer(["ok"]);
  const message = (delivery, next) => {
    entered.resolve();
    return gate.promise.then(() => next(delivery));
  };
  await using user = await attend([{ name: "slow", setup: () => ({ message }) }], server.url);
  await user.send("taken");
  await entered.promise;
  await user.send("waiting", { delivery: "queue" });
  expect(await user.host.call("thread.withdraw", { thread: user.thread })).toMatchObject([{ text: "waiting" }]);
  gate.resolve();
  await user.ended();
  expect(server.requests.map((body) => lastText(body))).toEqual(["taken"]);
});

test("a message does not overtake a command that is slow to find", async () => {
  using server = modelServer(["ok"]);
  let sentBefore: number | undefined;
  const run = async (thread) => {
    sentBefore = thread.entries.filter(({ kind }) => kind === "user").length;
  };
  const findCommands = () => Bun.sleep(100).then(() => [{ name: "first", summary: "", exclusive: true, run }]);
  await using user = await attend([{ name: "slow", setup: () => ({ findCommands }) }], server.url);
  await Promise.all([user.command("/first"), user.exchange("second")]);
  expect([sentBefore, server.requests.map(lastText)]).toEqual([0, ["second"]]);
});

test("an interrupt cancels the open question, and waiting messages can be taken back", async () => {
  using server = modelServer([
    {
      calls: [
        ["write", { path: "a", content: "x" }],
        ["write", { path: "b", content: "x" }],
      ],
    },
  ]);
  await using user = await attend(tools, server.url);
  const { host, thread } = user;
  await user.send("start");
  await until(() => user.view.questions.length === 1);
  const question = user.view.questions[0].id;
  await user.send("waiting", { delivery: "queue" });
  await host.call("thread.interrupt", { thread });
  expect(user.ends()).toMatchObject([{ status: "interrupted" }]);
  await expect(host.call("thread.answer", { thread, question, decision: "once" })).rejects.toThrow("not open");
  expect(await host.call("thread.withdraw", { thread })).toMatchObject([{ text: "waiting" }]);
  expect(user.view.items.flatMap((item) => (item.kind === "card" ? item.result?.status : []))).toEqual([
    "cancelled",
    "cancelled",
  ]);
  expect(existsSync(join(user.cwd, "a"))).toBe(false);
});

test("answers: no with a note, yes with edited arguments, and for this thread", async () => {
  using server = modelServer([write("a"), write("b"), write("c"), write("d"), "ok", write("e"), "ok"]);
  await using user = await attend(tools, server.url);
  await user.send("go");
  expect((await user.answer("no", { note: "not there" })).preview.diff).toContain("+new");
  await user.answer("once", { args: { path: "b2", content: "mine" } });
  await user.answer("thread");
  await user.ended();
  expect(lastText(server.requests[1])).toContain("not there");
  expect(lastText(server.requests[2])).toContain("b2");
  expect(["a", "b", "b2", "c", "d"].filter((name) => existsSync(join(user.cwd, name)))).toEqual(["b2", "c", "d"]);
  await using another = await attend(tools, server.url, { cwd: user.cwd, home: user.home });
  await another.send("go");
  expect((await another.answer("once")).call.title).toBe("e");
});

test("always is saved as a rule for this folder alone", async () => {
  using server = modelServer((body) => (body.messages.length > 2 ? "ok" : write(`f${server.requests.length}`)));
  await using first = await attend(tools, server.url);
  await first.send("go");
  const { grants } = await first.answer("always");
  await first.ended();
  expect(JSON.parse(readFileSync(join(first.home, "settings.json"), "utf8")).folders[first.cwd].allow).toEqual(grants);
  await using sameFolder = await attend(tools, server.url, { cwd: first.cwd, home: first.home });
  await sameFolder.send("go");
  await sameFolder.ended();
  await using otherFolder = await attend(tools, server.url, { home: first.home });
  await otherFolder.send("go");
  expect((await otherFolder.answer("no")).grants).toEqual(grants);
});

test("edited arguments and a mode changed meanwhile are judged again", async () => {
  using server = modelServer([write("a"), write("b"), "ok"]);
  await using user = await attend(tools, server.url, { options: { deny: ["edit(locked)"] } });
  await user.send("go");
  await user.answer("once", { args: { path: "locked", content: "x" } });
  await until(() => user.view.questions.length === 1);
  await user.host.call("thread.mode", { thread: user.thread, mode: "plan" });
  await user.answer("once");
  await user.ended();
  expect(["a", "b", "locked"].filter((name) => existsSync(join(user.cwd, name)))).toEqual([]);
  expect(lastText(server.requests[2])).toContain("Plan mode: read and search");
});

test("an edit that cannot work asks nobody", async () => {
  using server = modelServer([call("edit", { path: "missing", old: "a", new: "b" }), "ok"]);
  await using user = await attend(tools, server.url);
  await user.send("go");
  await user.ended();
  expect(user.view.items.find((item) => item.kind === "card")?.result?.status).toBe("error");
});

test("read-only calls of one reply overlap, and others run alone and in order", async () => {
  const log: string[] = [];
  const probe = defineTool({
    name: "probe",
    description: "",
    input: z.object({ id: z.string(), waitFor: z.optional(z.string()) }),
    example: { id: "" },
    title: ({ id }) => id,
    effects: ({ id }) => (id.startsWith("w") ? [{ kind: "other" }] : []),
    async run({ id, waitFor }) {
      log.push(`+${id}`);
      await until(() => !waitFor || log.includes(waitFor));
      await Bun.sleep(1);
      log.push(`-${id}`);
      return { text: id };
    },
  });
  const calls = [{ id: "r1", waitFor: "-r2" }, { id: "r2" }, { id: "w1" }, { id: "w2" }, { id: "r3" }];
  using server = modelServer([{ calls: calls.map((args) => ["probe", args]) }, "ok"]);
  await using user = await attend([{ name: "probe", setup: () => ({ tools: [probe] }) }], server.url, {
    options: { yes: true },
  });
  await user.send("go");
  await user.ended();
  expect(log.join(" ")).toBe("+r1 +r2 -r2 -r1 +w1 -w1 +w2 -w2 +r3 -r3");
  expect(server.requests[1].messages.slice(-5).map(({ content }: { content: string }) => content)).toEqual(
    calls.map(({ id }) => id),
  );
});

test("mcp-schema-grammar: a plugin's tool is shown reduced and validated whole, and a late one changes no prefix", async () => {
  const input = fromJSONSchema(faultCase("mcp-schema-grammar").input.tool_schema);
  const plugin = (name: string): Plugin => ({
    name,
    setup: () => ({
      tools: [
        defineTool({
          name,
          description: "x",
          listed: true,
          input,
          example: {},
          title: () => "",
          effects: () => [],
          run: async () => ({ text: "ran" }),
        }),
      ],
    }),
  });
  using server = modelServer([
    call("odd", { o: { t: "!" } }),
    "ok",
    call("use", { tool: "late" }),
    call("use", { tool: "late", args: {} }),
    "ok",
  ]);
  const first = await attend([usePlugin, plugin("odd")], server.url);
  await first.send("go");
  await first.ended();
  await first.host.close();
  expect(JSON.stringify(server.requests[0].tools)).not.toMatch(/pattern|maxLength/);
  expect(lastText(server.requests[1])).not.toBe("ran");
  await using second = await attend([usePlugin, plugin("odd"), plugin("late")], server.url, {
    cwd: first.cwd,
    home: first.home,
    latest: true,
  });
  await second.send("go on");
  await second.ended(2);
  expect(JSON.parse(lastText(server.requests[3])).parameters.properties).toHaveProperty("o");
  expect(lastText(server.requests[4])).toBe("ran");
  expectOnlyGrows(server.requests);
});

test("a plugin adds a method with storage of its own, and bad parameters are named", async () => {
  const counter: Plugin = {
    name: "counter",
    setup: ({ storage }) => ({
      methods: {
        "counter.add": {
          summary: "",
          params: z.object({ by: z.int() }),
          run: ({ by }) => storage.update("n", (n = 0) => n + by),
        },
      },
    }),
  };
  using server = modelServer([]);
  await using user = await attend([counter], server.url);
  await user.host.call("counter.add", { by: 2 });
  expect(await user.host.call("counter.add", { by: 3 })).toBe(5);
  await expect(user.host.call("counter.add", { by: "x" })).rejects.toThrow("invalid by");
});

test("auto is offered with the first question, lasts for the folder, and can be revoked with the grants", async () => {
  using server = modelServer([
    write("a"),
    write("b"),
    call("bash", { command: "touch c" }),
    write(".mcp.json"),
    "ok",
    write("d"),
    "ok",
  ]);
  await using user = await attend([...tools, permissionsPlugin], server.url);
  const permissions = (text = "") => user.host.call("command.run", { thread: user.thread, name: "permissions", text });
  await user.send("go");
  expect((await user.answer("auto")).call.title).toBe("a");
  // With no sandbox among the plugins, auto still asks for a command.
  expect(await user.answer("always")).toMatchObject({ call: { title: "touch c" }, offersAuto: false });
  await expect(user.answer("always")).rejects.toThrow("not offered");
  await user.answer("no");
  await user.ended();
  const { choices } = await permissions();
  expect(choices.map(({ label }) => label)).toEqual(["allow bash(touch *)", "allow auto"]);
  for (const { command } of choices) await permissions(command.replace("/permissions", ""));
  expect((await permissions()).text).toStartWith("No rules");
  await user.send("again");
  expect((await user.answer("no")).call.title).toBe("d");
});
