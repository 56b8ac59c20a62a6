import { expect, test } from "bun:test";
import { attend } from "../../../test/support/host.ts";
import { type Body, call, modelServer } from "../../../test/support/model-server.ts";
import { project, until } from "../../../test/support/program.ts";
import { expectExtends, expectLegal, expectOnlyGrows, lastText } from "../../../test/support/requests.ts";
import { scratch } from "../../../test/support/scratch.ts";
import { estimateTokens } from "../../agent/tokens.ts";
import { freePort } from "../../engines/launch.ts";
import { codePlugin } from "../code/index.ts";
import { filesPlugin } from "../files/index.ts";
import { queuePlugin } from "../queue/index.ts";
import { spendingPlugin } from "../spending/index.ts";
import { subagentsPlugin } from "../subagents/index.ts";
import { todoPlugin } from "../todo/index.ts";
import { routingPlugin } from "./index.ts";

const READ = call("read", { path: "a.txt" });
const pick = (choice: string, confidence?: number) => JSON.stringify({ choice, confidence });
const routed = (url: string, options: object, plugins = [filesPlugin], files = { "a.txt": "text" }) =>
  attend([...plugins, spendingPlugin, routingPlugin, queuePlugin], url, {
    cwd: scratch(files),
    options: { routing: "decide", ...options },
  });
const notices = (user) => user.view.items.flatMap(({ kind, data }) => (kind === "notice" ? data.text : []));
const tab = async (user) =>
  (await user.host.call("inspector.read", { thread: user.thread, tab: "Routing" })).rows.reverse();
const notesIn = (body: Body) => JSON.stringify(body.messages).match(/Next step: [^"\\]*/g) ?? [];

/** Stands in front of a server, to record headers and to answer some paths itself. */
function front(answer: (path: string, body: Body) => unknown, behind?: string) {
  const seen: { path: string; key: string | null; body: Body }[] = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const [path, text] = [new URL(request.url).pathname, await request.text()];
      const body = text ? JSON.parse(text) : undefined;
      seen.push({ path, key: request.headers.get("authorization"), body });
      const own = await answer(path, body);
      if (own) return own instanceof Response ? own : Response.json(own);
      return behind
        ? fetch(behind + path, { method: request.method, body: text || undefined })
        : new Response("", { status: 404 });
    },
  });
  return { url: server.url.origin, seen, [Symbol.dispose]: () => void server.stop(true) };
}

test("a chat model steers each step for one more request, from a bounded digest, and the prefix only grows", async () => {
  using main = modelServer([READ, "Done.", "Again."]);
  using decider = modelServer([
    pick("read", 0.9),
    `Sure:\n\`\`\`json\n${pick("finish", 95)}\n\`\`\``,
    pick("finish", 1),
  ]);
  await using user = await routed(main.url, { routerUrl: decider.url }, [filesPlugin], {
    "a.txt": "some words\n".repeat(1500),
  });
  await user.exchange(`Read a.txt. ${"Please. ".repeat(2000)}`);
  expect([main.requests.length, decider.requests.length]).toEqual([2, 2]);
  expect(notesIn(main.requests[1])).toEqual([
    "Next step: call read.",
    "Next step: answer the user, without a tool call.",
  ]);
  expect(main.requests.map((body) => body.tool_choice)).toEqual([undefined, undefined]);
  expect(lastText(decider.requests[1])).toMatch(/Read a\.txt.*Called read a\.txt \(ok\).*- finish:/s);
  expect(estimateTokens(lastText(decider.requests[1]))).toBeLessThan(1700);
  expect([user.ends()[0].usage.output, user.view.usage.output]).toEqual([4 * 7, 4 * 7]);
  expect((await user.host.call("usage.report", {})).total).toMatchObject({ requests: 4, usage: user.ends()[0].usage });
  expect((await tab(user)).map((row) => row.slice(1, 4).join())).toEqual(["steered,read,0.90", "steered,finish,0.95"]);
  await user.exchange("More");
  expectOnlyGrows(main.requests);
  expectLegal(main.requests[2]);
  expect(notices(user)).toEqual([]);
});

test.each([
  ["unsure", pick("read", 0.5), 3, "unsure"],
  ["silent on its confidence", pick("read"), 3, "unsure"],
  ["slow", { hang: true }, 2, "within 0.2 s"],
  ["not answering in JSON", "read", 2, "not the JSON"],
  ["naming no tool", pick("delete everything", 1), 2, "none of the choices"],
  ["unreachable", undefined, 2, "check routerUrl"],
])("with a decider that is %s, the main model chooses and the user is told once", async (name, reply, asked, told) => {
  using main = modelServer([READ, READ, "Done."]);
  using decider = modelServer(() => reply);
  const routerUrl = reply ? decider.url : `http://127.0.0.1:${freePort()}`;
  await using user = await routed(main.url, { routerUrl, routerTimeout: name === "slow" ? 0.2 : 8 });
  await user.exchange("Read a.txt");
  expect(user.ends()).toMatchObject([{ status: "done", text: "Done." }]);
  expect([notesIn(main.requests[2]), (await tab(user)).length]).toEqual([[], asked]);
  expect(notices(user)).toEqual([expect.stringContaining(told)]);
});

test("off, it asks nobody, and its tab is not the one that the inspector opens on", async () => {
  using main = modelServer(["Done."]);
  using decider = front(() => undefined);
  await using user = await attend([filesPlugin, routingPlugin, todoPlugin], main.url, {
    options: { routerUrl: decider.url },
  });
  await user.exchange("Hello");
  expect([main.requests.length, decider.seen]).toEqual([1, []]);
  expect(await user.host.call("inspector.tabs", {})).toEqual(["Plans", "Routing"]);
});

test("an interrupt ends a decision at once, and is no failure of routing", async () => {
  using main = modelServer([]);
  using decider = modelServer([{ hang: true }]);
  await using user = await routed(main.url, { routerUrl: decider.url, routerTimeout: 600 });
  await user.send("go");
  await until(() => decider.requests.length);
  await user.host.call("thread.interrupt", { thread: user.thread });
  expect([user.ends()[0].status, notices(user), main.requests]).toEqual(["interrupted", [], []]);
});

test("the main model of a single slot decides at the end of its own conversation, under any name", async () => {
  using main = modelServer([pick("read", 1), READ, pick("finish", 1), "Done."]);
  await using user = await routed(main.url, { routerUrl: `${main.url.replace("127.0.0.1", "localhost")}/v1` });
  await user.exchange("Read a.txt");
  const [, first, question, second] = main.requests;
  expect(main.requests.map((body) => body.tool_choice)).toEqual(["none", undefined, "none", undefined]);
  expectExtends(question, first);
  expectExtends(second, first);
  expect(JSON.stringify(second)).not.toContain("confidence");
});

test.each([
  ["unloaded", 0, 1],
  ["loaded", 1, 0],
])("another model of the same engine that is %s is asked %i times", async (value, asked, told) => {
  using behind = modelServer((body) => (body.model === "small" ? pick("finish", 1) : "Done."));
  const data = [
    { id: "big", status: { value: "loaded" } },
    { id: "small", status: { value } },
  ];
  using router = front((path) => ({ "/props": { role: "router" }, "/v1/models": { data } })[path], behind.url);
  await using user = await routed(router.url, { model: "big", routerUrl: router.url, routerModel: "small" });
  await user.exchange("Hello");
  expect(behind.requests.filter(({ model }) => model === "small")).toHaveLength(asked);
  expect(notices(user)).toEqual(Array(told).fill(expect.stringContaining("could push another model out")));
});

test("vLLM is held to the tool, and after eight steered steps the main model has one of its own", async () => {
  using behind = modelServer((body) => (body.tool_choice ? READ : "Done."), { plain: true });
  using vllm = front((path) => path === "/v1/models" && { data: [{ id: "m", owned_by: "vllm" }] }, behind.url);
  using decider = modelServer(() => pick("read", 1));
  await using user = await routed(vllm.url, { routerUrl: decider.url });
  await user.exchange("Read a.txt");
  const forced = { type: "function", function: { name: "read" } };
  expect(behind.requests.map((body) => body.tool_choice)).toEqual([...Array(8).fill(forced), undefined]);
  expect(decider.requests).toHaveLength(8);
  expectOnlyGrows(behind.requests);
});

test.each([
  ["only code", [codePlugin], "build", ["code", "finish"]],
  ["plan mode", [filesPlugin], "plan", ["read", "search", "finish"]],
  ["chat mode", [filesPlugin], "chat", undefined],
])("the choices of a thread with %s", async (_, plugins, mode, choices) => {
  using main = modelServer(["Done."]);
  using decider = modelServer([pick("finish", 1)]);
  await using user = await routed(main.url, { routerUrl: decider.url, mode }, plugins);
  await user.exchange("Hello");
  expect(decider.requests[0]?.response_format.json_schema.schema.properties.choice.enum).toEqual(choices);
});

test("search costs two more requests a step, and steers only where paths and decider leave little doubt", async () => {
  const paths = (...list) =>
    JSON.stringify({ paths: list.map(([steps, value]) => ({ steps: steps.split(" "), value })) });
  using main = modelServer([
    ...[paths(["read edit finish", 0.9], ["bash", 1], ["write", -0.5]), READ],
    ...[paths(["edit finish", 0.5]), READ],
    ...[paths(["finish read", -0.2]), "Done."],
  ]);
  using decider = modelServer([pick("read", 0.6), pick("finish", 0.95), pick("finish", 1)]);
  await using user = await routed(main.url, { routerUrl: decider.url, routing: "search" });
  await user.exchange("Fix a.txt");
  expect([main.requests.length, decider.requests.length]).toEqual([6, 3]);
  expect((await tab(user)).map((row) => [row[1], row[2], row[5]])).toEqual([
    ["steered", "read", "read → edit → finish (0.9); write (-0.5)"],
    ["unsure", "edit", "edit → finish (0.5); finish (0)"],
    ["unsure", "finish", "finish (-0.2)"],
  ]);
  expectOnlyGrows(main.requests.filter((body) => !body.tool_choice));
});

test("a decisions endpoint is used only once the project is trusted, alone gets the key, and counts in the receipt", async () => {
  const KEY = "decider-key-0123456789";
  using behind = modelServer(["Plain.", call("bash", { command: "echo [$DECIDER_KEY]" }), "Done."]);
  using main = front(() => undefined, behind.url);
  const choices = ["bash", "finish"];
  using endpoint = front(() => {
    const choice = choices.shift();
    const usage = { input_tokens: 300, output_tokens: 2, cost: 0.25 };
    return { model: "judge", answers: { next: { type: "choice", choice, probabilities: { [choice]: 0.9 } } }, usage };
  });
  const routerUrl = `${endpoint.url}/api/alpha/decisions`;
  const settings = JSON.stringify({ routing: "decide", routerUrl, routerModel: "judge", routerKeyEnv: "DECIDER_KEY" });
  const place = project({ ".hearth/settings.json": settings }, [main.url]);
  const run = (...flags) =>
    place.run([...flags, "--json", "--yes", "--sandbox", "off", "-p", `Hi ${KEY}`], { env: { DECIDER_KEY: KEY } });
  expect((await run()).stderr).toContain("not trusted");
  expect([endpoint.seen, behind.requests.length]).toEqual([[], 1]);

  const receipt = JSON.parse((await run("--trust")).stdout.trim().split("\n").at(-1));
  expect(receipt).toMatchObject({ status: "done", steps: 2, usage: { output: 2 * 7 + 2 * 2, cost: 0.5 } });
  const criteria = expect.objectContaining({ bash: expect.any(String), finish: expect.any(String) });
  const questions = { next: { type: "choice", instructions: expect.any(String), criteria } };
  const body = { model: "judge", state: expect.not.stringContaining(KEY), questions };
  expect(endpoint.seen).toEqual(Array(2).fill({ path: "/api/alpha/decisions", key: `Bearer ${KEY}`, body }));
  expect(main.seen.filter(({ key }) => key)).toEqual([]);
  expect(lastText(behind.requests[2])).toMatch(/^\[\]\s+Next step: answer/);
});

test("a subagent's steps are not routed", async () => {
  using main = modelServer([call("task", { prompt: "look" }), "Seen.", "Done."]);
  using router = modelServer(() => pick("edit", 1));
  await using user = await routed(main.url, { routerUrl: router.url }, [filesPlugin, subagentsPlugin]);
  await user.exchange("go");
  expect(main.requests.map((body) => notesIn(body).length)).toEqual([1, 0, 2]);
});
