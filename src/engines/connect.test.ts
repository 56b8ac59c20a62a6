import { afterEach, describe, expect, test } from "bun:test";
import type { Body } from "../../test/support/model-server.ts";
import { until } from "../../test/support/program.ts";
import { delta, hear } from "../../test/support/wire-server.ts";
import type { Settings } from "../store/settings-table.ts";
import type { Remembered } from "./choose.ts";
import { connect } from "./connect.ts";
import { checkEngines } from "./doctor.ts";
import { identify, placesToLook } from "./find.ts";

const servers: Bun.Server<undefined>[] = [];
afterEach(() => {
  for (const server of servers.splice(0)) void server.stop(true);
  for (const name of ["TEST_KEY", "OLLAMA_HOST", "OLLAMA_NUM_PARALLEL"]) delete process.env[name];
});

/** Answers each path with its JSON, or with what its function returns. */
function serve(routes: Record<string, unknown>, prefix = "") {
  const seen: { path: string; key: string | null; body: Body }[] = [];
  const chat = { "/v1/chat/completions": () => new Response(delta({ content: "ok" }, "stop")) };
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const { pathname, search } = new URL(request.url);
      const path = pathname.startsWith(prefix) ? pathname.slice(prefix.length) + search : "";
      const body = request.method === "POST" ? await request.json() : undefined;
      seen.push({ path, key: request.headers.get("authorization"), body });
      const route = { ...chat, ...routes }[path];
      const answer = typeof route === "function" ? await (route as Body)(body) : route;
      return answer instanceof Response ? answer : Response.json(answer ?? "not found", { status: answer ? 200 : 404 });
    },
  });
  servers.push(server);
  const bodies = (ending: string) => seen.filter(({ path }) => path.endsWith(ending)).map(({ body }) => body);
  return { url: server.url.origin + prefix, seen, bodies, routes, stop: () => server.stop(true) };
}

async function deadUrl() {
  const server = serve({});
  await server.stop();
  return server.url;
}

const refuse = (status: number, error: string) => Response.json({ error }, { status });
const generic = (...data: object[]) => ({ "/v1/models": { object: "list", data } });
const props = (more = {}) => ({ default_generation_settings: { n_ctx: 4096 }, total_slots: 2, ...more });
const llama = (more = {}) => ({
  ...generic({ id: "Qwen3-4B.gguf", aliases: ["small"], owned_by: "llamacpp" }),
  "/props": props(more),
});

/** `installed` maps a name to its capabilities, `running` to its loaded window. */
function ollama(installed: Record<string, string[]>, running: Record<string, number> = {}, shown = {}) {
  return {
    ...generic(...Object.keys(installed).map((id) => ({ id }))),
    "/api/tags": { models: Object.keys(installed).map((name) => ({ name })) },
    "/api/ps": () => ({ models: Object.entries(running).map(([name, context_length]) => ({ name, context_length })) }),
    "/api/show": ({ model }: Body) => ({
      capabilities: installed[model],
      model_info: { "q.context_length": 65536 },
      ...shown,
    }),
    "/api/chat": { message: { content: "ok" }, done: true },
  };
}
const TOOLS = ["completion", "tools"];

const lmstudio = (loaded_instances: object[]) => ({
  "/api/tags": { error: "Unexpected endpoint or method." },
  "/api/v1/models": {
    models: [
      { type: "embedding", key: "nomic", loaded_instances: [] },
      {
        type: "llm",
        key: "google/gemma",
        max_context_length: 131072,
        loaded_instances,
        capabilities: { vision: true },
      },
    ],
  },
});

const settingsOf = (given: Partial<Settings>) =>
  ({ engines: [], keepAlive: "30m", toolCalls: "auto", ...given }) as Settings;
const open = (given: Partial<Settings>, remembered: Remembered = {}, signal = new AbortController().signal) =>
  connect(settingsOf(given), remembered, signal);
const infoAt = async (routes: Record<string, unknown>, given: Partial<Settings> = {}) =>
  (await open({ baseUrl: serve(routes).url, ...given })).info;
const failure = (...args: Parameters<typeof open>) => open(...args).catch((error) => error);
const used = (backend: string, baseUrl: string, id: string, window = 5000) => ({ backend, baseUrl, id, window });

describe("a named URL", () => {
  const older = {
    "/api/v0/models": { data: [{ id: "m", type: "llm", state: "loaded", loaded_context_length: 6000 }] },
  };
  const instance = { id: "google/gemma", config: { context_length: 4096, parallel: 4 } };
  test.each<[string, Record<string, unknown>, object]>([
    [
      "llamacpp",
      llama({ modalities: { vision: false } }),
      { window: 4096, slots: 2, vision: false, nativeTools: true },
    ],
    ["llamacpp", llama({ chat_template_caps: { supports_tools: false } }), { nativeTools: false }],
    ["ollama", ollama({ "q:latest": TOOLS }), { window: 32768, windowKnown: true, slots: 1, vision: false }],
    ["lmstudio", lmstudio([instance]), { id: "google/gemma", window: 4096, slots: 4, vision: true }],
    ["lmstudio", older, { window: 6000, windowKnown: true }],
    ["openai", generic({ id: "m", owned_by: "vllm", max_model_len: 9000 }), { window: 9000, slots: undefined }],
    ["openai", generic({ id: "text-embedding-3" }, { id: "m" }), { id: "m", window: 32768, windowKnown: false }],
  ])("%s is recognised with and without /v1, also behind a prefix (%#)", async (backend, routes, info) => {
    for (const { url } of [serve(routes), serve(routes, "/llm")]) {
      for (const baseUrl of [url, `${url}/v1`]) {
        const model = await open({ baseUrl });
        expect(model.info).toMatchObject({ backend, baseUrl: url, ...info });
        expect((await hear(model)).text).toBe("ok");
      }
    }
  });

  test("--backend openai keeps Ollama on Chat Completions", async () => {
    expect((await infoAt(ollama({ q: TOOLS }), { backend: "openai" })).backend).toBe("openai");
  });

  test("a server that lists nothing works once the model is named", async () => {
    const versioned = serve({ "/chat/completions": () => new Response(delta({ content: "ok" }, "stop")) }, "/api/v4");
    for (const { url: baseUrl } of [serve({}), versioned]) {
      expect((await failure({ baseUrl })).message).toContain("--model");
      expect((await hear(await open({ baseUrl, model: "m" }))).text).toBe("ok");
    }
  });

  test("a dead one is unreachable", async () => {
    const baseUrl = await deadUrl();
    const message = expect.stringContaining(`${baseUrl} (connection refused)`);
    expect(await failure({ baseUrl })).toMatchObject({ code: "unreachable", message, details: { retryable: true } });
  });

  test("a llama-server that is loading is waited for, until an abort", async () => {
    const server = serve({ "/props": () => refuse(503, "Loading model") });
    const stop = new AbortController();
    const [aborted, patient] = [failure({ baseUrl: server.url }, {}, stop.signal), open({ engines: [server.url] })];
    await until(() => server.bodies("/props").length > 2);
    stop.abort();
    expect(await aborted).toBe(stop.signal.reason);
    Object.assign(server.routes, llama());
    expect((await patient).info.window).toBe(4096);
  });
});

describe("discovery", () => {
  test("looks at the usual ports, or at one backend's", () => {
    const ports = (given = {}) =>
      placesToLook(settingsOf({ engines: undefined, ...given })).map((url) => new URL(url).port);
    delete process.env.OLLAMA_HOST;
    expect(ports()).toEqual(["9931", "8080", "11434", "1234", "8000"]);
    expect(ports({ backend: "llamacpp" })).toEqual(["9931", "8080"]);
    expect(ports({ backend: "lmstudio" })).toEqual(["1234"]);
  });

  test.each([
    ["0.0.0.0", "http://127.0.0.1:11434"],
    [":9000", "http://127.0.0.1:9000"],
    ["[::]:9000", "http://[::1]:9000"],
    ["box:80", "http://box"],
    [' "https://box/llm/" ', "https://box/llm"],
  ])("reads OLLAMA_HOST=%s", (value, url) => {
    process.env.OLLAMA_HOST = value;
    expect(placesToLook(settingsOf({ engines: undefined, backend: "ollama" }))).toEqual([url]);
  });

  test("takes no other web app for an engine, and says what was tried and what to run", async () => {
    const everywhere = (answer: unknown) =>
      Object.fromEntries(
        ["/props", "/models", "/v1/models", "/api/tags", "/api/v1/models"].map((path) => [path, answer]),
      );
    const apps = [() => new Response("<html>"), { data: [{ id: 1 }], models: [{ id: 1 }] }, () => refuse(503, "down")];
    const engines = [...apps.map((app) => serve(everywhere(app)).url), await deadUrl()];
    const { code, message } = await failure({ engines });
    expect(code).toBe("no_engine");
    for (const words of [...engines, "ollama serve", "hearth --demo"]) expect(message).toContain(words);
    expect((await failure({ engines: [] })).code).toBe("no_engine");
  });

  test("gives up on a server that never answers, and does not wait for it once the last model is found", async () => {
    const [silent, engine] = [serve({ "/props": () => new Promise(() => {}) }), serve(llama())];
    const { signal } = new AbortController();
    await expect(identify({ url: silent.url }, { deadlineMs: 50 }, signal)).rejects.toMatchObject({
      code: "unreachable",
    });
    const last = used("llamacpp", engine.url, "Qwen3-4B.gguf");
    expect((await open({ engines: [silent.url, engine.url] }, { last })).info.baseUrl).toBe(engine.url);
  });
});

describe("the key", () => {
  test("goes to the named URL and to the thread's own, and to no address that was only probed", async () => {
    process.env.TEST_KEY = "secret\r\n";
    const [named, own, probed] = [serve(llama()), serve(llama()), serve(llama())];
    const model = await open({ baseUrl: named.url, apiKeyEnv: "TEST_KEY" });
    await hear(model);
    await hear(await open({}, { own: { ...model.info, baseUrl: own.url } }));
    await hear(
      await open({ engines: [probed.url], apiKeyEnv: "TEST_KEY" }, { last: { ...model.info, baseUrl: probed.url } }),
    );
    const keys = [named, own, probed].map(({ seen }) => [...new Set(seen.map(({ key }) => key))]);
    expect(keys).toEqual([["Bearer secret"], ["Bearer secret"], [null]]);
    expect(JSON.stringify(model.info)).not.toContain("secret");
  });

  test("that is missing gets a clear error, and one given in place of a name is not repeated", async () => {
    const baseUrl = serve({ ...llama(), "/props": () => refuse(401, "Invalid API Key") }).url;
    expect((await failure({ baseUrl, apiKeyEnv: "TEST_KEY" })).message).toMatch(/TEST_KEY.*is not set/);
    expect((await failure({ baseUrl, apiKeyEnv: "sk-secret" })).message).not.toContain("secret");
    expect(await failure({ baseUrl })).toMatchObject({
      code: "unauthorized",
      message: expect.stringContaining("--api-key-env"),
    });
    expect((await failure({ engines: [baseUrl] })).message).toContain("wants a key");
  });
});

describe("the choice of model", () => {
  const installed = {
    "big:cloud": TOOLS,
    vectors: ["embedding"],
    plain: ["completion"],
    "a:latest": TOOLS,
    b: TOOLS,
    c: TOOLS,
  };

  test("is the named one, the thread's own, the last, a loaded one, then one with tools", async () => {
    const running: Record<string, number> = { vectors: 512 };
    const { url } = serve(ollama(installed, running));
    const chosen = async (given = {}, remembered = {}) =>
      (await open({ engines: [url], ...given }, remembered)).info.id;
    const [own, last] = [used("ollama", url, "b"), used("ollama", url, "c")];
    expect(await chosen()).toBe("a:latest");
    running.plain = 4096;
    expect(await chosen()).toBe("plain");
    expect(await chosen({}, { last })).toBe("c");
    expect(await chosen({}, { last: used("ollama", url, "big:cloud") })).toBe("plain");
    expect(await chosen({ engines: [] }, { own, last })).toBe("b");
    expect(await chosen({}, { own: { ...own, baseUrl: await deadUrl() }, last })).toBe("b");
    await expect(chosen({}, { own: { ...own, id: "removed" }, last })).rejects.toMatchObject({
      code: "model_unavailable",
    });
    expect(await chosen({ baseUrl: url }, { own: used("ollama", await deadUrl(), "removed"), last })).toBe("c");
    expect(await chosen({ model: "A" }, { own, last })).toBe("a:latest");
  });

  test("never falls on a cloud or embedding model", async () => {
    const engines = [serve(ollama({ "big:cloud": TOOLS, vectors: ["embedding"] })).url];
    expect((await failure({ engines })).message).toContain("ollama pull");
    const cloud = await open({ engines, model: "big:cloud" });
    expect(await cloud.mayWarm()).toBe(false);
  });

  test("takes an alias or a file name, and lists the nearest for an unknown one", async () => {
    for (const model of ["SMALL", "qwen3-4b"]) expect((await infoAt(llama(), { model })).id).toBe("Qwen3-4B.gguf");
    const error = await failure({ baseUrl: serve(ollama({ mistral: TOOLS, "qwen3:8b": TOOLS })).url, model: "qwen" });
    expect(error).toMatchObject({ code: "unknown_model", message: expect.stringContaining("qwen3:8b, mistral") });
    expect((await infoAt(generic({ id: "m" }), { model: "unlisted" })).id).toBe("unlisted");
  });
});

describe("the window", () => {
  test("is lowered by the setting, set by it where unknown, and remembered only where unknown", async () => {
    expect((await infoAt(llama(), { context: 2048 })).window).toBe(2048);
    expect((await infoAt(llama(), { context: 9000 })).window).toBe(4096);
    expect(await infoAt(generic({ id: "m" }), { context: 99000 })).toMatchObject({ window: 99000, windowKnown: true });
    for (const [routes, id, window] of [
      [generic({ id: "m" }), "m", 5000],
      [llama(), "Qwen3-4B.gguf", 4096],
    ] as const) {
      const { url } = serve(routes);
      expect((await open({ baseUrl: url }, { last: used("openai", url, id) })).info.window).toBe(window);
    }
  });

  const modelfile = { parameters: 'stop     "x"\nnum_ctx     12000' };
  test.each([
    [8192, { context: 8192 }, { q: 20000 }, modelfile],
    [65536, { context: 999999 }, {}, {}],
    [20000, {}, { q: 20000 }, modelfile],
    [12000, {}, { q: 4096 }, modelfile],
    [32768, {}, { q: 4096 }, {}],
    [8000, {}, {}, { model_info: { "q.rope.scaling.original_context_length": 1, "q.context_length": 8000 } }],
  ])("of Ollama is %d with settings %j and running %j", async (window, given, running, shown) => {
    const server = serve(ollama({ q: TOOLS }, running, shown));
    const model = await open({ baseUrl: server.url, ...given });
    await hear(model);
    expect([model.info.window, server.bodies("/api/chat")[0].options.num_ctx]).toEqual([window, window]);
  });

  test("Ollama is not asked about a model when its lists tell enough", async () => {
    process.env.OLLAMA_NUM_PARALLEL = "3";
    const server = serve({
      ...ollama({}, { q: 20000 }),
      "/api/tags": { models: [{ name: "q", capabilities: TOOLS }] },
    });
    expect((await open({ baseUrl: server.url })).info).toMatchObject({ window: 20000, slots: 3 });
    expect(server.bodies("/api/show")).toEqual([]);
  });

  test("of a router's model is read without loading it, and again once a request has", async () => {
    const status = { value: "unloaded", args: ["--model", "a.gguf", "--ctx-size", "16384", "--parallel", "2"] };
    const server = serve({
      "/props": { role: "router", default_generation_settings: { n_ctx: 0 } },
      ...generic({ id: "default", status: { value: "unloaded", args: [] } }, { id: "a", status }),
      "/props?model=a&autoload=false": props(),
    });
    const model = await open({ baseUrl: server.url });
    expect(model.info).toMatchObject({ id: "a", window: 8192, slots: undefined });
    status.value = "loaded";
    await hear(model);
    expect(model.info).toMatchObject({ window: 4096, slots: 2 });
    expect(server.bodies("model=a")).toEqual([]);
  });
});

describe("requests", () => {
  const variables = (on: boolean, reasoning_effort: string) => ({
    enable_thinking: on,
    thinking: on,
    reasoning_effort,
  });
  const progress = { return_progress: true };
  const kept = { preserve_thinking: true, clear_thinking: false };
  // biome-ignore format: one row a line
  const rows: [string, Record<string, unknown>, object, object, object][] = [
    ["llama.cpp", llama(), progress, { ...progress, chat_template_kwargs: variables(false, "low") }, { ...progress, chat_template_kwargs: variables(true, "high") }],
    ["vLLM", generic({ id: "m", owned_by: "vllm" }), { chat_template_kwargs: kept }, { chat_template_kwargs: { ...kept, ...variables(false, "low") } }, { chat_template_kwargs: { ...kept, ...variables(true, "high") } }],
    ["LM Studio", lmstudio([]), {}, { reasoning_effort: "none" }, { reasoning_effort: "high" }],
    ["another server", generic({ id: "m" }), {}, { reasoning_effort: "none" }, { reasoning_effort: "xhigh" }],
    ["Ollama", ollama({ q: [...TOOLS, "thinking"] }), {}, { think: false }, { think: "high" }],
    ["Ollama without thinking", ollama({ q: TOOLS }), {}, {}, {}],
  ];
  test.each(rows)("to %s hold its own switches for no level, off and xhigh", async (_, routes, ...expected) => {
    const server = serve(routes);
    const model = await open({ baseUrl: server.url });
    for (const think of [undefined, "off", "xhigh"] as const) await hear(model, { think });
    const common = /^(model|messages|tools|stream.*|truncate|shift|keep_alive|options)$/;
    const own = (body: object) => Object.fromEntries(Object.entries(body).filter(([key]) => !common.test(key)));
    expect(server.seen.filter(({ path }) => path.includes("/chat")).map(({ body }) => own(body))).toEqual(expected);
  });

  test("ask a template that can keep earlier reasoning to do so", async () => {
    const server = serve(llama({ chat_template: "{% if preserve_thinking %}" }));
    await hear(await open({ baseUrl: server.url }));
    expect(server.bodies("/completions")[0].chat_template_kwargs).toEqual(kept);
  });

  test("are repeated without the tools and images that a server refuses", async () => {
    const chat = ({ tools, messages }: Body) => {
      if (tools) return refuse(400, '"auto" tool choice requires --enable-auto-tool-choice to be set');
      if (JSON.stringify(messages).includes("AAAA")) return refuse(500, "image input is not supported");
      return new Response(delta({ content: "ok" }, "stop"));
    };
    const server = serve({ ...generic({ id: "m" }), "/v1/chat/completions": chat });
    const model = await open({ baseUrl: server.url });
    const messages = [{ role: "user" as const, text: "look", images: [{ mime: "image/png", base64: "AAAA" }] }];
    for (const _ of [1, 2]) expect((await hear(model, { messages })).text).toBe("ok");
    expect(model.info).toMatchObject({ nativeTools: false, vision: false });
    expect(server.bodies("/completions")).toHaveLength(4);
    await expect(hear(await open({ baseUrl: server.url, toolCalls: "native" }))).rejects.toThrow("tool choice");
  });

  test("name the output limit as OpenAI's reasoning models want it, once one has said so", async () => {
    const refusal =
      "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.";
    const chat = (body: Body) =>
      body.max_tokens ? refuse(400, refusal) : new Response(delta({ content: "ok" }, "stop"));
    const server = serve({ ...generic({ id: "m" }), "/v1/chat/completions": chat });
    const model = await open({ baseUrl: server.url });
    for (const _ of [1, 2]) expect((await hear(model, { maxTokens: 50 })).text).toBe("ok");
    expect(server.bodies("/completions").map((body) => body.max_completion_tokens)).toEqual([undefined, 50, 50]);
  });

  test("that vLLM refuses for their output limit tell its window", async () => {
    const refusal =
      "max_tokens=9000 cannot be greater than max_model_len=max_total_tokens=4096. Please request fewer output tokens.";
    const server = serve({ ...generic({ id: "m" }), "/v1/chat/completions": () => refuse(400, refusal) });
    const error = await hear(await open({ baseUrl: server.url })).catch((error) => error);
    expect(error).toMatchObject({ code: "max_tokens_too_large", details: { window: 4096 } });
  });

  test("to a newer Ollama learn what was cached, and the reason inside llama-server's refusal", async () => {
    const message = "request (5000 tokens) exceeds the available context size (4096 tokens), try increasing it";
    const answers = [
      { message: { content: "ok" }, done: true, prompt_eval_count: 60, prompt_eval_cached_count: 45, eval_count: 1 },
      refuse(400, JSON.stringify({ error: { code: 400, message, n_prompt_tokens: 5000, n_ctx: 4096 } })),
    ];
    const model = await open({ baseUrl: serve({ ...ollama({ q: TOOLS }), "/api/chat": () => answers.shift() }).url });
    expect((await hear(model)).usage).toEqual({ input: 60, cached: 45, output: 1 });
    const error = await hear(model).catch((error) => error);
    expect(error).toMatchObject({ code: "context_overflow", details: { window: 4096, prompt: 5000 } });
    expect(error.message).toEndWith(`answered 400: ${message}`);
  });

  test("may warm only a self-hosted engine, and only while that pushes no model out", async () => {
    const running: Record<string, number> = {};
    const model = await open({ baseUrl: serve(ollama({ a: TOOLS, b: TOOLS }, running)).url });
    expect(await model.mayWarm()).toBe(true);
    running.b = 4096;
    expect(await model.mayWarm()).toBe(false);
    running.a = 4096;
    expect(await model.mayWarm()).toBe(true);
    expect(await (await open({ baseUrl: serve(generic({ id: "m" })).url })).mayWarm()).toBe(false);
  });
});

test("the doctor names each engine, the model, and the fix for a small window or no engine", async () => {
  const statuses = async (given: Partial<Settings>) =>
    (await checkEngines(settingsOf(given))).map(({ name, status, fix }) => `${name} ${status}${fix ? " fix" : ""}`);
  const engines = [serve(llama()).url, serve(ollama({ q: TOOLS })).url];
  expect(await statuses({ engines })).toEqual(["engine ok", "engine ok", "model ok", "window warning fix"]);
  expect(await statuses({ baseUrl: engines[1], model: "nope" })).toEqual(["engine ok", "model problem"]);
  expect(await statuses({ engines: [await deadUrl()] })).toEqual(["engine problem fix"]);
  expect(await statuses({ baseUrl: serve({ "/props": () => refuse(503, "Loading model") }).url })).toEqual([
    "engine warning fix",
  ]);
});
