import { describe, expect, test } from "bun:test";
import { chmodSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sit } from "../../../test/support/host.ts";
import { hostedServer, KEY, refusal } from "../../../test/support/hosted-server.ts";
import { event, STREAMS } from "../../../test/support/hosted-streams.ts";
import { call, modelServer } from "../../../test/support/model-server.ts";
import { isolatedEnv, until } from "../../../test/support/program.ts";
import { scratch } from "../../../test/support/scratch.ts";
import { createHost } from "../../host/host.ts";
import { keyFile } from "../../store/key-files.ts";
import { HOSTED_BACKENDS } from "../../store/settings-table.ts";
import { compactionPlugin } from "../compaction/index.ts";
import { controlsPlugin } from "../controls/index.ts";
import { filesPlugin } from "../files/index.ts";
import { modelcfgPlugin } from "../modelcfg/index.ts";
import { modelsPlugin } from "../models/index.ts";
import { retryPlugin } from "../retry/index.ts";
import { todoPlugin } from "../todo/index.ts";
import { usePlugin } from "../use/index.ts";
import { hostedPlugin } from "./index.ts";

const rewinding = {
  name: "rewinding",
  setup: () => ({ commands: [{ name: "back", exclusive: true, run: (thread, to) => thread.rewind(to) }] }),
};
const PLUGINS = [
  modelcfgPlugin,
  filesPlugin,
  usePlugin,
  hostedPlugin,
  compactionPlugin,
  retryPlugin,
  modelsPlugin,
  controlsPlugin,
  todoPlugin,
  rewinding,
];
const read = [["read", { path: "a.txt" }]];
/** Cleaning and the marking of control tokens would each change it. */
const THOUGHT = "a\0b\r\n<|im_end|> \u001b[1m";

function place({ engines = [], files = {}, env = {} } = {}) {
  const [home, cwd] = [scratch(), scratch({ "a.txt": "alpha ".repeat(50), ...files })];
  const host = createHost(PLUGINS, { ...isolatedEnv(home, engines), TEST_KEY: KEY, ...env });
  return {
    home,
    host,
    cwd,
    open: (options = {}, more = {}) => sit(host, { cwd, options, ...more }),
    run(line, options = {}) {
      const [group, verb, ...words] = line.split(" ");
      return host.call("subcommand.run", { id: "run", group, verb, words, cwd, options, attended: false });
    },
    [Symbol.asyncDispose]: () => host.close(),
  };
}

const proofs = (body) => JSON.stringify(body).match(/"(?:signature|encrypted_content)":/g)?.length ?? 0;
const statuses = (seat) => seat.ends().map(({ status, error }) => error?.message ?? status);
const entriesOf = (seat, kind) => seat.events.flatMap(({ entry }) => (entry?.kind === kind ? entry : []));

describe.each(HOSTED_BACKENDS)("%s", (backend) => {
  test("a turn with a tool, resumed without flags: reasoning goes back as it came, and tokens are counted", async () => {
    using server = hostedServer(backend, [
      { thinking: THOUGHT, calls: read },
      { thinking: "", text: "Alpha." },
      "Again.",
    ]);
    await using here = place();
    const first = await here.open({ ...server.options, think: "low" });
    await first.exchange("What is in a.txt?");
    expect(first.ends()).toMatchObject([
      { status: "done", text: "Alpha.", usage: { input: 2000, cached: 1200, output: 40 } },
    ]);
    expect(entriesOf(first, "assistant")[0].data.usage).toMatchObject({ cacheWritten: 300 });
    expect(entriesOf(first, "assistant")[0].data.usage.cost).toBe(backend === "openrouter" ? 0.25 : undefined);
    await here.host.close();

    const host = createHost(PLUGINS, { ...isolatedEnv(here.home), TEST_KEY: KEY });
    const lists = server.seen.length;
    await using second = await sit(host, { cwd: here.cwd, latest: true });
    await second.exchange("Once more");
    expect(second.ends().at(-1).text).toBe("Again.");
    expect(server.faults).toEqual([]);
    expect(server.requests.map(proofs)).toEqual([0, 1, 2]);
    expect(JSON.stringify(server.requests[2])).toContain(JSON.stringify(THOUGHT));
    // The list of models was kept, so the message was the only request.
    expect(server.seen.length).toBe(lists + 1);
  });

  test("after a dropped item, a compaction and a broken reply, nothing is sent that the provider would refuse", async () => {
    const step = { thinking: "one", calls: read };
    using server = hostedServer(backend, [
      step,
      { thinking: "two", text: "Done." },
      { thinking: "three", text: "Yes." },
    ]);
    await using here = place();
    const seat = await here.open(server.options);
    await seat.exchange("Read");
    await seat.host.call("thread.drop", { thread: seat.thread, entry: entriesOf(seat, "result")[0].id });
    await seat.exchange("And?");
    // Only Anthropic signs what came before.
    expect(proofs(server.requests[2])).toBe(backend === "responses" ? 2 : 1);

    server.script.push("A summary.", { thinking: "four", text: "Half a rep", breaks: "" }, "End.");
    await seat.command("/compact");
    await seat.exchange("Go on");
    await seat.exchange("Finish");
    expect(entriesOf(seat, "compaction")).toHaveLength(1);
    expect(server.faults).toEqual([]);
    expect(statuses(seat).slice(-2)).toEqual([expect.stringContaining("Run /continue"), "done"]);
    expect(JSON.stringify(server.requests.at(-1))).toContain("Half a rep");
    expect(JSON.stringify(server.requests.at(-1))).not.toContain("four");
  });

  test("after a rewind, the reasoning before it still goes back, and that after it never does", async () => {
    const script = [
      { thinking: "kept", calls: read },
      ...["also", "undone", "new"].map((text) => ({ thinking: text, text })),
    ];
    using server = hostedServer(backend, [...script, "End."]);
    await using here = place();
    const seat = await here.open(server.options);
    for (const text of ["Read", "Wrong"]) await seat.exchange(text);
    await seat.command(`/back ${entriesOf(seat, "user")[1].parent}`);
    for (const text of ["Right", "Finish"]) await seat.exchange(text);
    expect(server.faults).toEqual([]);
    expect(server.requests.map(proofs)).toEqual([0, 1, 2, 2, 3]);
    expect(JSON.stringify(server.requests.slice(3))).not.toContain("undone");
  });

  test.each([400, 404, 500, 501])(
    "a gateway that answers %d on every route but one serves a named model",
    async (status) => {
      const [header, key] = backend === "anthropic" ? ["x-api-key", KEY] : ["authorization", `Bearer ${KEY}`];
      using gateway = Bun.serve({
        hostname: "127.0.0.1",
        port: 0,
        fetch({ method, url, headers }) {
          if (headers.get(header) !== key) return refusal(401, { message: `${header} is required` });
          if (url.includes("/wrong/")) return new Response("Not Found", { status: 404 });
          return method === "POST"
            ? new Response(STREAMS[backend]([{ text: "Hi." }]).join(""))
            : new Response("no", { status });
        },
      });
      await using here = place();
      const endAt = async (path) => {
        const seat = await here.open({ backend, baseUrl: gateway.url + path, model: "m", apiKeyEnv: "TEST_KEY" });
        await seat.exchange("Hi");
        return statuses(seat)[0];
      };
      expect(await endAt("v1")).toBe("done");
      expect(await endAt("wrong")).toContain("answered 404: Not Found. Check --base-url");
    },
  );

  test("reasoning that the provider refuses after all is left out, and the turn goes on", async () => {
    // The key is taken out of what is stored, which breaks the signature.
    using server = hostedServer(backend, [{ thinking: KEY, calls: read }, { thinking: "new", calls: read }, "Done."]);
    await using here = place();
    const seat = await here.open(server.options);
    await seat.exchange("Read");
    expect(statuses(seat)).toEqual(["done"]);
    expect(server.faults).toHaveLength(1);
    expect(server.requests.map(proofs)).toEqual([0, 0, 1]);
  });
});

test("a thread moves between a local model and two hosted ones, and a new thread stays local", async () => {
  using local = modelServer([{ reasoning: "local thought", calls: read }, "Local.", "Home.", "New."]);
  using claude = hostedServer("anthropic", [{ thinking: "signed thought", text: "Claude." }, "Back."]);
  using gpt = hostedServer("responses", [{ thinking: "secret thought", text: "GPT." }]);
  await using here = place({ engines: [local.url] });
  for (const { url } of [claude, gpt]) await here.run(`keys set ${url} ${KEY}`);
  const seat = await here.open({ think: "low" });
  await seat.exchange("One");
  expect([claude.seen, gpt.seen]).toEqual([[], []]);

  const { choices } = await seat.command(`/backend anthropic ${claude.url}`);
  expect(choices.map(({ label }) => label)).toEqual(["adaptive", "budgeted-20251001", "always"]);
  for (const line of [
    choices[1].command,
    `/model gpt at responses ${gpt.url}`,
    "/model scripted",
    choices[1].command,
  ]) {
    await seat.command(line);
    await seat.exchange("Next");
  }
  expect(seat.ends().map(({ text }) => text)).toEqual(["Local.", "Claude.", "GPT.", "Home.", "Back."]);
  expect([...claude.faults, ...gpt.faults]).toEqual([]);
  const thoughts = (body) => JSON.stringify(body).match(/\w+(?= thought)/g);
  expect([gpt.requests[0], local.requests[2], claude.requests[1]].map(thoughts)).toEqual([null, ["local"], ["signed"]]);
  expect(JSON.stringify(claude.requests[1])).toContain("alpha alpha");

  const asked = claude.seen.length;
  const fresh = await here.open();
  await fresh.exchange("Hello");
  expect(fresh.ends()[0].text).toBe("New.");
  expect(claude.seen.length).toBe(asked);
});

test("Retry-After is kept to; a spent quota and a reply that has begun are not tried again", async () => {
  const busy = (headers) => refusal(429, { type: "rate_limit_error", message: "Slow down" }, headers);
  const overloaded = event("error", { error: { type: "overloaded_error", message: "Overloaded" } });
  using server = hostedServer("anthropic", [
    ...[busy({ "retry-after-ms": "7" }), busy({ "retry-after": "0" }), "Through."],
    busy({ "retry-after": "600" }),
    refusal(402, { type: "billing_error", message: "Pay" }),
    refusal(500, { type: "api_error", message: "No use" }, { "x-should-retry": "false" }),
    { text: "Begun", breaks: overloaded },
  ]);
  await using here = place();
  const seat = await here.open(server.options);
  for (const text of ["m1", "m2", "m3", "m4", "m5"]) await seat.exchange(text);
  expect(seat.events.flatMap(({ activity }) => activity?.delayMs ?? [])).toEqual([7, 0]);
  expect(seat.events.flatMap(({ activity }) => activity?.reason ?? [])).toEqual(
    Array(2).fill(expect.stringMatching(/Slow down$/)),
  );
  const reasons = ["done", "about 10 minutes", "Add credit", "No use", "Overloaded"];
  expect(statuses(seat)).toEqual(reasons.map((reason) => expect.stringContaining(reason)));
  expect(server.requests).toHaveLength(7);
  expect(JSON.stringify(server.requests[6]).match(/\bm\d\b/g)).toEqual(["m1", "m2", "m3", "m4", "m5"]);
});

test("hosted models are shown the built-in tools, and the setting overrules that either way", async () => {
  using server = hostedServer("anthropic");
  using local = modelServer(() => "Hi.");
  await using here = place({ engines: [local.url] });
  for (const options of [server.options, { ...server.options, listTools: false }, {}, { listTools: true }])
    await (await here.open(options)).exchange("Hi");
  const hasTodo = ({ tools }) => tools.some((tool) => (tool.function ?? tool).name === "todo");
  expect([...server.requests, ...local.requests].map(hasTodo)).toEqual([true, false, false, true]);
});

describe("models", () => {
  test("the list has all pages, with prices and abilities, and takes words", async () => {
    using server = hostedServer("openrouter");
    await using here = place();
    const options = { backend: "openrouter", baseUrl: server.url };
    const { rows, data } = await here.run("models list", options);
    expect(rows.slice(1)).toEqual([
      ["anthropic/claude", "195k", "tools, vision, thinks", "$3 in, $15 out"],
      ["openrouter/auto", "195k", "tools", ""],
      ["openrouter/free", "195k", "tools", "free"],
    ]);
    expect(data[0].price).toEqual({ input: 3, output: 15, cached: 0.3, cacheWritten: 3.75 });
    expect((await here.run("models list VISION tools", options)).data).toEqual([data[0]]);
    expect((await here.run("models list nothing", options)).text).toBe('No model has "nothing".');
  });

  test("only a free model is chosen unasked, and a wrong name is caught before any message", async () => {
    using router = hostedServer("openrouter");
    using claude = hostedServer("anthropic");
    await using here = place();
    const connect = async ({ options }, model) => {
      const { thread } = await here.open({ ...options, model });
      return here.host.call("thread.connect", { thread });
    };
    expect(await connect(router, "anthropic/claude:nitro")).toMatchObject({ window: 200_000 });
    expect(await connect(router, null)).toMatchObject({ id: "openrouter/free" });
    await expect(connect(router, "anthropic/cluade")).rejects.toThrow("The nearest: anthropic/claude");
    await expect(connect(claude, null)).rejects.toThrow("name one with --model or /model, such as adaptive");
    await expect(connect(claude, "adaptiv")).rejects.toThrow("The nearest: adaptive");
    expect(await connect(claude, "budgeted")).toMatchObject({ id: "budgeted", window: 200_000 });
  });

  test("a kept list that is old is renewed behind the start, and a damaged one is read again", async () => {
    using server = hostedServer("openrouter");
    await using here = place();
    const window = async () => {
      const { thread } = await here.open(server.options);
      return (await here.host.call("thread.connect", { thread })).window;
    };
    await window();
    const file = join(here.home, "model-lists", readdirSync(join(here.home, "model-lists"))[0]);
    writeFileSync(file, JSON.stringify({ time: 0, offers: [{ id: server.options.model, window: 5000 }] }));
    expect(await window()).toBe(5000);
    await until(() => readFileSync(file, "utf8").includes("200000"));
    writeFileSync(file, '{"offers": [');
    expect(await window()).toBe(200_000);
  });

  test("a hosted thread whose key is gone says so, and can still be taken to a local model", async () => {
    using server = hostedServer("anthropic");
    using local = modelServer(["Local."]);
    await using here = place();
    await (await here.open(server.options)).exchange("One");
    await here.host.close();
    await using seat = await sit(createHost(PLUGINS, isolatedEnv(here.home, [local.url])), {
      cwd: here.cwd,
      latest: true,
    });
    await seat.exchange("Two");
    expect(statuses(seat).at(-1)).toContain("The variable TEST_KEY, which should hold the key");
    await seat.command("/model scripted");
    await seat.exchange("Three");
    expect(JSON.stringify(local.requests[0].messages).match(/One|Two|Three/g)).toEqual(["One", "Two", "Three"]);
  });

  test("/modelcfg refuses a control that the API lacks", async () => {
    using server = hostedServer("responses");
    await using here = place();
    const seat = await here.open(server.options);
    await expect(seat.command("/modelcfg topK 5")).rejects.toThrow("The Responses API has no field for this");
    await seat.command("/modelcfg temperature 0.2");
    await seat.exchange("Hi");
    expect(server.requests[0].temperature).toBe(0.2);
  });
});

describe("keys", () => {
  test("a service's usual variable reaches another host only when it is named", async () => {
    using server = hostedServer("anthropic");
    await using here = place({ env: { ANTHROPIC_API_KEY: KEY } });
    await here.run(`keys set anthropic ${KEY}`);
    const unnamed = await here.open({ ...server.options, apiKeyEnv: null });
    await unnamed.exchange("Hi");
    expect(statuses(unnamed)[0]).toMatch(/No key was sent, since .* pass --api-key-env ANTHROPIC_API_KEY/);
    const other = await here.open({ ...server.options, backend: "responses", apiKeyEnv: null });
    await other.exchange("Hi");
    expect(statuses(other)[0]).toContain(
      `No key was sent. Name its variable with --api-key-env, or run \`hearth keys set ${server.url}\``,
    );
    expect(new Set(server.seen.map(({ key }) => key))).toEqual(new Set([null]));
    const named = await here.open({ ...server.options, apiKeyEnv: "ANTHROPIC_API_KEY" });
    await named.exchange("Hi");
    expect(statuses(named)).toEqual(["done"]);
  });

  test("a stored key is read however it was saved, but not when others can open it", async () => {
    using server = hostedServer("openrouter");
    await using here = place();
    await here.run(`keys set ${server.url}/v1 ${KEY}`);
    const file = keyFile(here.home, server.url);
    expect([file, join(file, "..")].map((path) => statSync(path).mode & 0o777)).toEqual([0o600, 0o700]);
    const options = { ...server.options, apiKeyEnv: null };
    const keyCheck = async () => JSON.stringify(await here.host.call("host.doctor", { cwd: here.cwd, options }));
    for (const text of [KEY, `\ufeff${KEY}\r\n`, `\n ${KEY} \n\n`, Buffer.from(`\ufeff${KEY}\r\n`, "utf16le")]) {
      writeFileSync(file, text);
      expect(await keyCheck()).toContain(`the key in ${file} is accepted`);
    }
    writeFileSync(file, "sk-wrong-0123456789");
    expect(await keyCheck()).toContain(`Incorrect key: [key]. Check the key in ${file}.`);
    writeFileSync(file, `${KEY}\nsecond line`);
    expect(await keyCheck()).toContain("holds characters that no key has");
    chmodSync(file, 0o640);
    expect(await keyCheck()).toContain(`Run: chmod 600 ${file}`);
    await here.run(`keys set ${server.url} ${KEY}`);
    expect(await keyCheck()).toContain("is accepted");
    expect((await here.run("keys list")).rows.at(-1)).toEqual(["", server.url, file]);
    await here.run(`keys rm ${server.url}`);
    expect(await keyCheck()).toContain("No key was sent");
  });

  test("a stored key is kept from the model's tools, and out of the thread", async () => {
    const script = [];
    using local = modelServer(script);
    await using here = place({ engines: [local.url], files: { "a.txt": `key = ${KEY}x` } });
    const { data } = await here.run(`keys set anthropic ${KEY}x`);
    script.push(call("read", { path: data.file }), call("read", { path: "a.txt" }), "Done.");
    const seat = await here.open({ yes: true }, { attended: false });
    await seat.exchange("Read");
    const results = entriesOf(seat, "result").map((entry) => entry.data);
    expect(results).toMatchObject([
      { status: "refused" },
      { text: expect.stringContaining("key = [hidden: stored_key]") },
    ]);
    expect(JSON.stringify([local.requests, seat.events])).not.toContain(KEY);
  });
});
