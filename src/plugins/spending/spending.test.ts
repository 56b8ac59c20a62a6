import { describe, expect, setSystemTime, test } from "bun:test";
import { billed, cloud, FAR, homeWith, notices } from "../../../test/support/cloud.ts";
import { attend, sit } from "../../../test/support/host.ts";
import { hostedServer, KEY } from "../../../test/support/hosted-server.ts";
import { event } from "../../../test/support/hosted-streams.ts";
import { call, modelServer } from "../../../test/support/model-server.ts";
import { isolatedEnv, project, until } from "../../../test/support/program.ts";
import { scratch } from "../../../test/support/scratch.ts";
import { speaker, task } from "../../../test/support/subagents.ts";
import { scriptedAgent } from "../../../test/support/vendors.ts";
import { createHost } from "../../host/host.ts";
import { agentsPlugin } from "../agents/index.ts";
import { compactionPlugin } from "../compaction/index.ts";
import { controlsPlugin } from "../controls/index.ts";
import { filesPlugin } from "../files/index.ts";
import { goalPlugin } from "../goal/index.ts";
import { localityPlugin } from "../locality/index.ts";
import { modelsPlugin } from "../models/index.ts";
import { retryPlugin } from "../retry/index.ts";
import { routingPlugin } from "../routing/index.ts";
import { subagentsPlugin } from "../subagents/index.ts";
import { usePlugin } from "../use/index.ts";
import { vendorsPlugin } from "../vendors/index.ts";
import { spendingPlugin } from "./index.ts";

const PLUGINS = [
  ...[localityPlugin, filesPlugin, usePlugin, subagentsPlugin, goalPlugin, agentsPlugin, spendingPlugin],
  ...[vendorsPlugin, compactionPlugin, routingPlugin, retryPlugin, controlsPlugin],
];
const NOWHERE = "http://127.0.0.1:1";
/** At `prices`, a request with these tokens costs $0.10. */
const DIME = { prompt_tokens: 9000, completion_tokens: 200 };
const prices = { big: { input: 10, output: 50, cached: 1, cacheWritten: 12.5 } };
const looks = () => billed(DIME, "", ["read", { path: "." }]);

const on = (server, options = {}, more = {}) =>
  attend(PLUGINS, NOWHERE, { options: { ...server.options, ...options }, home: homeWith({ prices }), ...more });
const report = (user, days?: number) => user.host.call("usage.report", { days });
/** Supplies a model's facts, as a backend does. */
const telling = (info) => ({
  name: "telling",
  setup: () => ({
    async connect(search, next) {
      const model = await next(search);
      Object.assign(model.info, info);
      return model;
    },
  }),
});

describe.concurrent("a request's cost", () => {
  const cachedUsage = { ...DIME, prompt_tokens_details: { cached_tokens: 8000 } };
  const listed = { input: 20, output: 100 };
  test.each([
    ["is what the server states", { ...DIME, cost: 0.7 }, { prices }, listed, { cost: 0.7 }],
    ["else follows the user's price", cachedUsage, { prices }, listed, { cost: 0.028 }],
    ["in any letter case", DIME, { prices: { BIG: { Input: "$10", output: 50 } } }, listed, { cost: 0.1 }],
    ["else the listed one", DIME, {}, listed, { cost: 0.2 }],
    ["is an estimate without the cache's price", cachedUsage, {}, listed, { cost: 0.2, estimated: true }],
    ["is 0 for a free model", cachedUsage, {}, { input: 0, output: 0 }, { cost: 0 }],
    ["is else unknown", DIME, {}, undefined, { costAtLeast: 0 }],
  ])("%s", async (_, usage, settings, price, expected) => {
    using server = cloud([billed(usage)]);
    await using user = await attend([...PLUGINS, telling({ price })], NOWHERE, {
      options: server.options,
      home: homeWith(settings),
    });
    await user.exchange("hi");
    const step = user.view.lastStep.usage;
    for (const each of [step, user.ends()[0].usage, user.view.spent, (await report(user)).total.usage])
      expect(each).toEqual({ input: 9000, cached: step.cached, output: 200, ...expected });
  });

  test("counts what was written to the cache at its own price", async () => {
    const usage = { input: 10_000, cached: 4000, cacheWritten: 4000, output: 100 };
    const model = {
      info: { backend: "x", baseUrl: "", id: "big", window: 32768, nativeTools: true, away: "somewhere" },
      mayWarm: async () => false,
      stream: async function* () {
        yield { type: "end", calls: [], finish: "stop", usage };
      },
    };
    const plugin = { name: "own", setup: () => ({ connect: async () => model }) };
    await using user = await attend([...PLUGINS, plugin], NOWHERE, { home: homeWith({ prices }) });
    await user.exchange("hi");
    expect(user.ends()[0].usage).toEqual({ ...usage, cost: 0.079 });
  });

  test("leaves a total unknown once one is", async () => {
    using server = cloud([billed({ ...DIME, cost: 0.5 }, "", ["read", { path: "." }]), billed(DIME)]);
    await using user = await on(server, {}, { home: scratch() });
    await user.exchange("hi");
    expect(user.ends()[0].usage).toEqual({ input: 18_000, cached: 0, output: 400, costAtLeast: 0.5 });
    expect((await user.command("/cost")).text).toMatch(
      /^Step 1: \$0.50 .*\nStep 2: unknown cost .*\nThis thread: \$0.50 \+ unknown · 2 requests/,
    );
  });

  test("is counted once for an aside, a compaction, a decision and a subagent", async () => {
    using server = cloud((body) => {
      if (body.response_format) return billed(DIME, '{"choice": "finish", "confidence": 0.1}');
      const first = body.messages.length === 2 && speaker(body) === "main";
      return billed(DIME, "Done.", first ? ["task", { prompt: "scout" }] : undefined);
    });
    await using user = await on(server, { routing: "decide" });
    await user.exchange("main");
    expect([server.requests.length, user.ends()[0].usage.cost]).toEqual([5, 0.5]);
    await user.command("/ask why");
    await user.command("/compact");
    expect([server.requests.length, user.view.spent.cost]).toEqual([7, 0.7]);
    expect((await report(user)).rows).toMatchObject([
      { thread: user.thread, model: "big", provider: FAR, requests: 7, usage: { cost: 0.7 } },
    ]);
  });

  test("is estimated where it was interrupted, broke off or came without counts, and is none where it was refused", async () => {
    const headers = { "content-type": "text/event-stream" };
    const broken = new Response('data: {"choices":[{"delta":{"content":"Half a"}}]}\n\n', { headers });
    const refused = Response.json({ error: { message: "no" } }, { status: 400 });
    using server = cloud([refused, { text: "Some words", hang: true }, broken, billed(undefined)]);
    const plugins = PLUGINS.filter((plugin) => plugin !== retryPlugin);
    await using user = await attend(plugins, NOWHERE, { options: server.options, home: homeWith({ prices }) });
    await user.exchange("refused");
    expect([user.ends()[0].status, (await report(user)).total.requests]).toEqual(["failed", 0]);
    await user.send("word ".repeat(2000));
    await until(() => user.view.draft.text);
    await user.host.call("thread.interrupt", { thread: user.thread });
    await user.exchange("broken");
    await user.exchange("silent");
    expect(user.ends().map(({ status }) => status)).toEqual(["failed", "interrupted", "failed", "done"]);
    for (const { usage } of user.ends().slice(1)) {
      expect(usage.estimated).toBeTrue();
      expect(usage.input).toBeWithin(2000, 5000);
      expect(usage.cost).toBeCloseTo((usage.input * 10 + usage.output * 50) / 1e6, 9);
    }
    expect((await report(user)).total.requests).toBe(3);
  });

  const error = { code: "invalid_prompt", message: "No." };
  const usage = { input_tokens: 1000, input_tokens_details: { cached_tokens: 600 }, output_tokens: 20 };
  const routed = {
    prompt_tokens: 1000,
    prompt_tokens_details: { cached_tokens: 600 },
    completion_tokens: 20,
    cost: 0.25,
  };
  test.each([
    ["anthropic", "declined", { stop: "refusal" }],
    ["anthropic", "broken", { text: "Some", breaks: "" }],
    ["responses", "declined", { stop: "content_filter" }],
    ["responses", "failed", new Response(event("response.failed", { response: { error, usage } }))],
    ["openrouter", "declined", { stop: "content_filter" }],
    ["openrouter", "failed", new Response(`data: ${JSON.stringify({ error, usage: routed })}\n\n`)],
  ])("on %s follows the server's counts for a %s reply", async (backend, _, reply) => {
    using server = hostedServer(backend, [reply]);
    const home = homeWith({ prices: { [server.options.model]: prices.big } });
    const host = createHost([...PLUGINS, modelsPlugin], { ...isolatedEnv(home), TEST_KEY: KEY });
    await using user = await sit(host, { cwd: scratch(), options: server.options });
    await user.exchange("hi");
    const cost = backend === "openrouter" ? { cost: 0.25 } : { estimated: true };
    expect(user.ends()).toMatchObject([{ status: "failed", usage: { input: 1000, cached: 600, ...cost } }]);
    expect((await report(user)).total).toEqual({ requests: 1, usage: user.ends()[0].usage });
  });
});

describe.concurrent("a vendor's agent", () => {
  const spent = {
    update: { sessionUpdate: "usage_update", used: 9, size: 99, cost: { amount: 0.5, currency: "USD" } },
  };
  const counts = { answer: { usage: { inputTokens: 9000, outputTokens: 200, totalTokens: 9200 } } };
  const limited = (price) => ({ maxCost: 0.1, prices: price && { "acp:mock": price } });
  test.each([
    ["costs what it reports", [spent, counts], {}, { cost: 0.5 }, [undefined, undefined]],
    ["has an unknown cost if it reports none", [], {}, { costAtLeast: 0 }, [undefined, undefined]],
    ["is held to a limit at the user's price", [counts], limited(prices.big), { cost: 0.1 }, [undefined, "cost_limit"]],
    ["is free under a subscription", [spent], limited({ input: 0, output: 0 }), { cost: 0 }, [undefined, undefined]],
    ["is refused with a limit and no price", [], limited(null), { input: 0 }, ["unpriced", "unpriced"]],
  ])("%s", async (_, acts, options, usage, codes) => {
    const agent = scriptedAgent([["One.", ...acts], ["Two."]]);
    await using user = await attend(PLUGINS, NOWHERE, { options: { ...agent.options, ...options } });
    await user.exchange("one");
    for (const each of [user.ends()[0], (await report(user)).total]) expect(each.usage).toMatchObject(usage);
    await user.exchange("two");
    expect(user.ends().map(({ error }) => error?.code)).toEqual(codes);
    expect(agent.prompts()).toHaveLength(codes.filter((code) => !code).length);
  });
});

test("days are local ones, and each has a limit of its own", async () => {
  const zone = process.env.TZ;
  using server = cloud(() => billed(DIME));
  await using user = await on(server, { maxDailyCost: 0.1 });
  try {
    process.env.TZ = "Asia/Tokyo";
    for (const time of ["2027-03-01T14:58Z", "2027-03-01T14:59Z", "2027-03-01T15:01Z"]) {
      setSystemTime(new Date(time));
      await user.exchange("hi");
    }
    expect(user.ends().map(({ status }) => status)).toEqual(["done", "stopped", "done"]);
    expect((await report(user)).days.map(({ day }) => day)).toEqual(["2027-03-02", "2027-03-01"]);
    expect((await report(user, 1)).total.usage.cost).toBe(0.1);
  } finally {
    setSystemTime();
    process.env.TZ = zone ?? "UTC";
  }
});

describe.concurrent("a limit", () => {
  test("stops a thread before the request that would follow it, on resume and in asides too", async () => {
    using server = cloud(looks);
    await using user = await on(server, { maxCost: "$1" });
    await user.exchange("go");
    const message = "This thread has cost $1.00, and the limit is $1.00; --max-cost sets it.";
    expect(user.ends()[0]).toMatchObject({ status: "stopped", steps: 10, error: { code: "cost_limit", message } });
    for (const line of ["/ask why", "/compact"]) await expect(user.command(line)).rejects.toThrow(message);
    await using again = await on(server, { maxCost: 1.2 }, { home: user.home, cwd: user.cwd, latest: true });
    expect(again.view.spent.cost).toBe(1);
    await again.exchange("more");
    expect(server.requests).toHaveLength(12);
  });

  test("that a thread was given stays with it and its forks, and a saved one follows the settings", async () => {
    using server = cloud(() => billed(DIME));
    await using user = await on(server, { maxCost: 0.1 });
    const { home, cwd } = user;
    await user.exchange("go");
    const fork = await user.host.call("thread.fork", { thread: user.thread });
    const ends = async (thread, options = {}) => {
      await using again = await on(server, options, { home, cwd, thread });
      for (const text of ["one", "two"]) await again.exchange(text);
      return again
        .ends()
        .slice(-2)
        .map(({ status }) => status);
    };
    expect(await ends(user.thread)).toEqual(["stopped", "stopped"]);
    expect(await ends(fork.id)).toEqual(["done", "stopped"]);
    expect(await ends(user.thread, { maxCost: 0.4 })).toEqual(["done", "done"]);
    expect(await ends(user.thread)).toEqual(["done", "stopped"]);

    await using saved = await on(server, {}, { home: homeWith({ prices, maxCost: 0.1 }) });
    await saved.exchange("go");
    await saved.host.call("settings.set", { cwd: saved.cwd, key: "maxCost", value: 5 });
    const opened = await saved.host.call("thread.open", {
      cwd: saved.cwd,
      thread: saved.thread,
      attended: false,
      options: {},
    });
    expect(opened.settings.maxCost).toBe(5);
  });

  test("for the day holds across hosts, deletion and forks, and lets a local model go on", async () => {
    using server = cloud(() => billed(DIME));
    using local = modelServer(["Here."]);
    const home = homeWith({ prices, maxDailyCost: 0.2 });
    await using first = await on(server, {}, { home });
    await using second = await on(server, {}, { home });
    await first.exchange("one");
    await first.host.call("thread.fork", { thread: first.thread });
    await first.host.call("thread.delete", { thread: first.thread });
    await second.exchange("two");
    await second.exchange("three");
    expect(second.ends().map(({ error }) => error?.message)).toEqual([undefined, expect.stringContaining("daily")]);
    await second.host.call("thread.configure", { thread: second.thread, options: { baseUrl: local.url, model: null } });
    await second.exchange("four");
    const { total, threads, models } = await report(second);
    expect([second.ends()[2].status, total.requests, total.usage.cost]).toEqual(["done", 3, 0.2]);
    expect(threads.map(({ title }) => title)).toEqual(["two", undefined]);
    expect(models.map(({ model, usage }) => `${model} ${usage.cost}`)).toEqual(["big 0.2", "scripted 0"]);
  });

  test("counts a subagent as it works, and stops its local parent too", async () => {
    using server = cloud(looks);
    using local = modelServer([task({ prompt: "scout" }), "Never asked."]);
    const home = homeWith({ prices, taskModel: `big at ${server.url}` });
    await using user = await attend(PLUGINS, local.url, { home, options: { maxCost: 0.3 } });
    await user.exchange("go");
    expect(user.ends()[0]).toMatchObject({ status: "stopped", usage: { cost: 0.3 }, error: { code: "cost_limit" } });
    expect([server.requests.length, local.requests.length]).toEqual([3, 1]);
  });

  test.each([
    [{ maxCost: 5 }, "--max-cost"],
    [{ maxDailyCost: 5 }, "--max-daily-cost"],
    [{ goal: "x", goalCost: 5 }, "--goal-cost"],
  ])("%j refuses a model with no price before anything is sent", async (options, flag) => {
    using server = cloud(looks);
    await using user = await on(server, options, { home: scratch() });
    await user.exchange("go");
    expect(user.ends()[0]).toMatchObject({ status: "stopped", error: { code: "unpriced" } });
    expect(user.ends()[0].error.message).toMatch(new RegExp(`${flag} cannot be kept.*prices: {"big"`));
    expect(server.requests).toEqual([]);
  });

  test("keeps an unpriced decision model from being asked", async () => {
    using decider = cloud(looks);
    using local = modelServer(["Done."]);
    const options = { maxCost: 1, routing: "decide", routerUrl: decider.url };
    await using user = await attend(PLUGINS, local.url, { options });
    await user.exchange("go");
    expect([user.ends()[0].status, decider.requests]).toEqual(["done", []]);
    expect(notices(user)[0]).toContain("The price of big is unknown");
  });

  test("of a goal counts the user's prices, and never stops a local model", async () => {
    using server = cloud(looks);
    await using user = await on(server, { goal: "x", goalCost: 0.2 });
    await user.exchange("x");
    expect(user.ends()[0]).toMatchObject({ steps: 2, error: { code: "goal_limit" } });
    using local = modelServer([call("read", { path: "." }), "DONE", "DONE"]);
    await using other = await attend(PLUGINS, local.url, { options: { goal: "x", goalCost: 0.2, maxCost: 0 } });
    await other.exchange("x");
    expect(other.ends()[0].status).toBe("done");
  });

  test("is tightened by a project, an agent or a server, and loosened only by the user", async () => {
    const files = {
      "agents/thrifty/agent.md": "---\nmaxCost: 0.5\n---\n",
      "agents/lavish/agent.md": "---\nmaxCost: 90\n---\n",
    };
    await using user = await attend(PLUGINS, NOWHERE, { home: homeWith({ maxCost: 2 }, files) });
    const limit = async (options, project = {}) => {
      const cwd = scratch({ ".hearth/settings.json": JSON.stringify(project) });
      const opened = await user.host.call("thread.open", {
        cwd,
        attended: false,
        options: { trust: true, ...options },
      });
      return opened.settings.maxCost;
    };
    expect([
      await limit({}, { maxCost: 90 }),
      await limit({ agent: "lavish" }),
      await limit({ maxCost: 5 }),
      await limit({ maxCost: 5 }, { maxCost: 1 }),
      await limit({ maxCost: 5, agent: "thrifty" }),
    ]).toEqual([2, 2, 5, 1, 0.5]);
    await expect(limit({}, { prices })).rejects.toThrow("prices can be set only in your own settings");
    await user.host.call("host.configure", { options: { maxCost: "3" } });
    expect([await limit({ maxCost: 5 }), await limit({ maxCost: null }), await limit({ maxCost: 1 })]).toEqual([
      3, 3, 1,
    ]);
    for (const bad of ["-1", "lots", ""]) await expect(limit({ maxCost: bad })).rejects.toThrow("US dollars");
    for (const big of [{ input: 1 }, { input: 1, output: -1 }, { input: 1, output: 1, cache: 1 }])
      await expect(limit({ prices: { big } })).rejects.toThrow("for a million tokens");
  });
});

test("a headless run says where its text goes and what it cost, and `hearth usage` adds the runs up", async () => {
  using server = cloud(looks);
  const place = project();
  homeWith({ prices, ...server.options }, {}, place.home);
  const run = await place.run(["-p", "go", "--json", "--max-cost", "0.2"]);
  expect([run.code, run.stderr.split("\n")[0]]).toEqual([3, `hearth: text leaves this machine, for ${FAR}.`]);
  expect(JSON.parse(run.stdout.trim().split("\n").at(-1))).toMatchObject({ status: "stopped", usage: { cost: 0.2 } });
  expect((await place.run(["-p", "again", "--max-daily-cost", "0.3"])).stderr).toContain("$0.10 for this run");
  const [text, json, bad] = await Promise.all(
    [[], ["1", "--json"], ["0"]].map((more) => place.run(["usage", ...more])),
  );
  expect(text.stdout).toMatch(/big \(.*\) +3 +27000 +0 +600 +\$0.30.*3 requests in the last 30 days: \$0.30/s);
  expect(JSON.parse(json.stdout).threads.map(({ title }) => title)).toEqual(["go", "again"]);
  expect(bad.code).toBe(2);
});
