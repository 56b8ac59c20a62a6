import { expect, test } from "bun:test";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { findPaths } from "../../src/store/paths.ts";
import { fakeGguf } from "../support/gguf-fixture.ts";
import { call, modelServer } from "../support/model-server.ts";
import { project } from "../support/program.ts";
import { expectLegal, expectOnlyGrows, lastText } from "../support/requests.ts";
import { IDLE, KEY, terminal } from "../support/terminal.ts";

const SCHEMA = { type: "object", properties: { port: { type: "integer" } }, required: ["port"] };

function desk(url, settings?, files = {}) {
  const place = project(files, [url]);
  const file = join(findPaths(place.env).config, "settings.json");
  mkdirSync(dirname(file), { recursive: true });
  if (settings) writeFileSync(file, typeof settings === "string" ? settings : JSON.stringify(settings));
  const say = (text, ...flags) => place.run([...flags, "-p", text]);
  const text = () => readFileSync(file, "utf8");
  return { ...place, file, say, text, saved: () => JSON.parse(text()) };
}

const forModel = (config) => ({ models: { scripted: config } });

/** Answers the listed paths itself, and passes Chat Completions on. */
function disguised(answers, upstream?) {
  const posts = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const { pathname } = new URL(request.url);
      const body = await request.text();
      if (body) posts.push({ path: pathname, body: JSON.parse(body) });
      if (pathname in answers) return Response.json(answers[pathname]);
      if (pathname === "/v1/chat/completions") return fetch(upstream + pathname, { method: "POST", body });
      return new Response("not found", { status: 404 });
    },
  });
  return { url: server.url.origin, posts, [Symbol.dispose]: () => void server.stop(true) };
}

const ollama = (architecture, version = "0.24.0") =>
  disguised({
    "/api/version": { version },
    "/api/tags": { models: [{ name: "scripted" }] },
    "/api/ps": { models: [] },
    "/api/show": {
      capabilities: ["completion", "tools"],
      model_info: { "general.architecture": architecture, [`${architecture}.context_length`]: 16384 },
    },
    "/api/chat": { message: { role: "assistant", content: '{"port": 1}' }, done: true, done_reason: "stop" },
  });

test("sampling is sent only while it is set, and the prefix only grows", async () => {
  using server = modelServer(["One.", "Two.", "Three."]);
  const place = desk(server.url);
  await place.say("first");
  expect((await place.say("/modelcfg temperature 0")).stdout).toBe("Temperature is 0.\n");
  await place.say("/modelcfg top-k 20");
  expect(place.saved()).toEqual(forModel({ temperature: 0, topK: 20 }));
  const [{ id }] = JSON.parse((await place.run(["threads", "list", "--json"])).stdout).filter(
    ({ title }) => title === "first",
  );
  await place.say("second", "--resume", id);
  await place.say("/modelcfg temperature");
  await place.say("third", "--resume", id);
  expect(server.requests.map(({ temperature, top_k }) => [temperature, top_k])).toEqual([
    [undefined, undefined],
    [0, 20],
    [undefined, 20],
  ]);
  expectOnlyGrows(server.requests);
});

test("each kind of server is sent the controls that it has, under its own names", async () => {
  const config = { temperature: 0.3, topK: 7, minP: 0.1, repeatPenalty: 1.1, seed: 5 };
  const sentTo = async (answers) => {
    using server = modelServer(["Done."]);
    using front = disguised(answers, server.url);
    await desk(front.url, forModel(config)).say("hi");
    const { model, stream, stream_options, tools, messages, chat_template_kwargs, ...rest } = server.requests[0];
    return rest;
  };
  const listed = (owned_by) => ({ "/v1/models": { data: [{ id: "scripted", owned_by }] } });
  const studio = { models: [{ key: "scripted", type: "llm", loaded_instances: [{ id: "scripted", config: {} }] }] };
  const usual = { temperature: 0.3, seed: 5 };
  expect(await Promise.all([listed("vllm"), listed("acme"), { "/api/v1/models": studio }].map(sentTo))).toEqual([
    { ...usual, top_k: 7, min_p: 0.1, repetition_penalty: 1.1 },
    usual,
    { ...usual, top_k: 7, repeat_penalty: 1.1 },
  ]);
});

test("Ollama gets options and a format, but no penalty that its own runner would ignore", async () => {
  const config = { window: "8k", threads: 2, slots: 3, topP: 0.5, repeatPenalty: 1.2, jsonSchema: SCHEMA };
  const usual = { num_ctx: 8192, num_thread: 2, top_p: 0.5 };
  const all = { ...usual, repeat_penalty: 1.2 };
  for (const [architecture, version, options] of [
    ["llama", "0.24.0", all],
    ["qwen3", "0.24.0", usual],
    ["qwen3", "0.30.0", all],
  ]) {
    using server = ollama(architecture, version);
    const place = desk(server.url, forModel(config));
    expect((await place.say("hi", "--mode", "chat")).stdout).toBe('{"port": 1}\n');
    const chats = server.posts.filter(({ body }) => body.messages?.length).map(({ body }) => body);
    expect(chats.map((body) => [body.options, body.format])).toEqual([[options, SCHEMA]]);
  }
});

test("the tabs print as text, with each greyed control's reason, and nothing is loaded", async () => {
  using server = ollama("qwen3");
  const { stdout } = await desk(server.url, forModel({ threads: 2 })).say("/modelcfg");
  expect(stdout).toMatch(/^Info\n.*Architecture +qwen3\n +Trained window +16,384 tokens\n.*\nLoad\n.*\nInference\n/s);
  expect(stdout).toMatch(/Threads +2 +\/modelcfg threads\n/);
  expect(stdout).toMatch(/Slots +unavailable +.*OLLAMA_NUM_PARALLEL/);
  expect(stdout).toMatch(/Repeat penalty +unavailable +Ollama ignores this for qwen3/);
  expect(new Set(server.posts.map(({ path }) => path))).toEqual(new Set(["/api/show"]));
});

test("what cannot be set is refused with the reason, and nothing is saved", async () => {
  using server = modelServer([]);
  const place = desk(server.url, "{}", { "half.json": '{"type":' });
  const refusals = {
    "threads 4": "Hearth did not start this llama-server. Start it with --threads.",
    apply: "nothing to apply",
    "temperature hot": 'temperature must be a number from 0 to 2, not "hot".',
    "temprature 1": 'Did you mean "temperature"?',
    "jsonSchema half.json": "half.json is not usable",
    "jsonSchema gone.json": "gone.json is not usable",
    'jsonSchema {"type": "thing"}': "is not usable",
    "jsonSchema {}": "not empty",
    "preset none": 'There is no preset "none"',
    "save __proto__": "A preset's name",
  };
  const runs = await Promise.all(Object.keys(refusals).map((text) => place.say(`/modelcfg ${text}`)));
  expect(runs.map(({ stderr }) => stderr)).toEqual(Object.values(refusals).map((why) => expect.stringContaining(why)));
  expect(runs.map(({ code }) => code)).not.toContain(0);
  expect((await place.say("/modelcfg seed")).code).toBe(0);
  expect(place.text()).toBe("{}");
});

test("a mistake in the file names the model and the key", async () => {
  const mistakes = [
    [forModel({ topK: "many" }), 'line 1: models: in "scripted", topK must be a whole number'],
    [forModel({ treads: 2 }), 'in "scripted", "treads" is not a control. Did you mean "threads"?'],
    [forModel({ template: "chat.jinja" }), "template must be the absolute path of a file"],
    [{ presets: { big: { window: 8192 } } }, 'in "big", window is a Load control'],
    [{ models: { temperature: 1 } }, "models must be settings by model"],
  ];
  const runs = await Promise.all(
    mistakes.map(([settings]) => desk("http://127.0.0.1:9", settings).run(["config", "list"])),
  );
  expect(runs.map(({ stderr }) => stderr)).toEqual(mistakes.map(([, words]) => expect.stringContaining(words)));
});

test("copies that save at once keep each other's keys, and the file's comments and spelling", async () => {
  using server = modelServer([]);
  const place = desk(server.url, '// mine\n{"models": {"scripted": {"top_k": 1}, "other": {"seed": 9}}}');
  await Promise.all(["topK 2", "minP 0.1", "seed 3"].map((text) => place.say(`/modelcfg ${text}`)));
  expect(place.text()).toStartWith("// mine\n");
  expect(Bun.JSONC.parse(place.text()).models).toEqual({
    scripted: { top_k: 2, minP: 0.1, seed: 3 },
    other: { seed: 9 },
  });
});

test("a project's values are merged with the user's, and a change that they outrank says so", async () => {
  using server = modelServer(["Done."]);
  const files = { ".hearth/settings.json": JSON.stringify(forModel({ temperature: 0.9 })) };
  const place = desk(server.url, forModel({ temperature: 0.1, seed: 4 }), files);
  await place.say("hi", "--trust");
  expect(server.requests[0]).toMatchObject({ temperature: 0.9, seed: 4 });
  expect((await place.say("/modelcfg temperature 0.5", "--trust")).stdout).toContain("still sets temperature");
  expect(place.saved()).toEqual(forModel({ temperature: 0.5, seed: 4 }));
});

test("a preset replaces the Inference values that the engine has, and is saved and deleted", async () => {
  using server = modelServer([], { plain: true });
  const presets = { wild: { temperature: 1.5, topK: 99 } };
  const place = desk(server.url, { ...forModel({ seed: 4, threads: 2 }), presets });
  await place.say("/modelcfg save my own");
  expect((await place.say("/modelcfg preset wild")).stdout).toContain("without topK");
  await place.say("/modelcfg delete wild");
  expect(place.saved()).toEqual({ ...forModel({ temperature: 1.5, threads: 2 }), presets: { "my own": { seed: 4 } } });
});

test("with a schema, tools run as usual and the answer is then asked for as JSON", async () => {
  using server = modelServer([call("read", { path: "port.txt" }), "It is 7391.", '{"port": 7391}']);
  const place = desk(server.url, undefined, { "port.txt": "7391", "answer.json": JSON.stringify(SCHEMA) });
  await place.say("/modelcfg jsonSchema answer.json");
  expect(await place.say("which port?")).toMatchObject({ stdout: '{"port": 7391}\n', code: 0 });
  expect(server.requests.map((body) => [body.response_format?.json_schema.schema, body.tool_choice])).toEqual([
    [undefined, undefined],
    [undefined, undefined],
    [SCHEMA, "none"],
  ]);
  expect(lastText(server.requests[2])).toContain(JSON.stringify(SCHEMA));
  expectOnlyGrows(server.requests);
  expectLegal(server.requests[2]);
});

test("a server that ignores the schema stops the turn, and its call is not run", async () => {
  const reply = { text: '{"port": "high"}', calls: [["write", { path: "a.txt", content: "x" }]] };
  using server = modelServer(["Plain.", reply]);
  const place = desk(server.url, forModel({ jsonSchema: SCHEMA }));
  const { code, stderr } = await place.say("which port?", "--yes");
  expect(stderr).toContain("did not hold the answer to the schema (port: ");
  expect(code).not.toBe(0);
  expect(await Bun.file(join(place.cwd, "a.txt")).exists()).toBe(false);
});

test("the panel opens during a turn, and a change holds from the next step", async () => {
  const changed = Promise.withResolvers();
  using server = modelServer((_, index) => (index ? "Done." : changed.promise.then(() => call("read", { path: "a" }))));
  const place = desk(server.url, undefined, { a: "text" });
  await using ui = terminal(place, ["go"]);
  await ui.waitFor("the first request", () => server.requests.length > 0);
  await ui.send("/modelcfg");
  await ui.sees(/\[Info\].*Window in use +32,768 tokens/s);
  ui.press(`${KEY.left}${KEY.enter}`);
  await ui.sees("Type a number from 0 to 2.");
  ui.press(`9${KEY.enter}`);
  await ui.sees(/› Temperature +9.*must be a number from 0 to 2/s);
  ui.press(`${KEY.backspace}0.4${KEY.enter}`);
  await ui.sees(/› Temperature +0\.4.*Temperature is 0\.4\./s);
  changed.resolve();
  ui.press(KEY.escape);
  await ui.sees(new RegExp(`Done\\..*${IDLE}`, "s"));
  expect(server.requests.map(({ temperature }) => temperature)).toEqual([undefined, 0.4]);
});

test.each([[[]], [["--inline"]]])(
  "at 40 columns with no colour, greyed rows say so and stay shut %j",
  async (flags) => {
    using server = ollama("llama");
    const place = desk(server.url, "{}");
    await using ui = terminal(place, flags, { columns: 40, env: { NO_COLOR: "1" } });
    await ui.sees("scripted");
    await ui.send("/modelcfg");
    await ui.sees("[Info]");
    ui.press(KEY.right);
    await ui.sees(/– Slots +unavailable/);
    expect(ui.cell("Slots").isDim()).toBeTruthy();
    expect(ui.cell("Threads").isDim()).toBeFalsy();
    ui.press(`${KEY.down.repeat(6)}${KEY.enter}`);
    expect(await ui.sees(/› Slots +unavailable.*OLLAMA_NUM_PARALLEL/s)).not.toContain("Enter");
    ui.press(`${KEY.down.repeat(4)}${KEY.enter}`);
    await ui.sees("Load › Map the file");
    ui.press(`${KEY.up}${KEY.enter}`);
    await ui.sees(/› Map the file +off/);
    expect(place.saved()).toEqual(forModel({ mmap: false }));
  },
);

/** A library of two models, and a llama-server that can only print its help. */
async function managed(help, header = {}) {
  const place = desk("http://127.0.0.1:9", undefined, { "cut.gguf": "GGUF" });
  const llamaServer = join(place.cwd, "llama-server");
  writeFileSync(llamaServer, `#!/bin/sh\necho "$@" >> "$0.runs"\necho ${help}\n`, { mode: 0o755 });
  await fakeGguf(join(place.cwd, "big.gguf"), header);
  await fakeGguf(join(place.cwd, "small.gguf"));
  writeFileSync(place.file, JSON.stringify({ llamaServer, modelRoots: [place.cwd], model: "big" }));
  return { ...place, runs: () => readFileSync(`${llamaServer}.runs`, "utf8") };
}

const HEADS = { "llama.nextn_predict_layers": 1 };

test("on Hearth's llama.cpp, values that the model or each other rule out are refused", async () => {
  const place = await managed("draft-simple,draft-mtp");
  expect((await place.say("/modelcfg flashAttention off")).stdout).toContain("Apply and reload");
  const refusals = {
    "cacheTypeV q8_0": "needs flash attention",
    "window 64k": "trained for 32768",
    "speculation heads": "lists no prediction heads",
    "speculation draft": "needs a draft model",
    "draftModel cut.gguf": "cut.gguf",
    "projector small.gguf": "is not a projector",
    "template gone.jinja": "is not a file",
  };
  const runs = await Promise.all(Object.keys(refusals).map((text) => place.say(`/modelcfg ${text}`)));
  expect(runs.map(({ stderr }) => stderr)).toEqual(Object.values(refusals).map((why) => expect.stringContaining(why)));
  expect(place.saved().models).toEqual({ big: { flashAttention: false } });

  await place.say("/modelcfg draftModel small.gguf");
  expect(place.saved().models.big).toMatchObject({ draftModel: join(place.cwd, "small.gguf"), speculation: "draft" });
  await place.say("/modelcfg draftModel");
  expect(place.saved().models).toEqual({ big: { flashAttention: false } });
});

test("embedded heads need a llama-server that lists them, which is only asked for its help", async () => {
  const [older, newer] = await Promise.all([managed("draft-simple", HEADS), managed("draft-simple,draft-mtp", HEADS)]);
  expect((await older.say("/modelcfg speculation heads")).stderr).toContain("has no --spec-type draft-mtp");
  expect((await newer.say("/modelcfg speculation heads")).code).toBe(0);
  const { stdout } = await newer.say("/modelcfg");
  expect(stdout).toMatch(/Quantisation +Q4_K_M\n.*Memory +about .* \(estimate\)\n.*Speculation +heads/s);
  expect(newer.runs()).toBe("--help\n--help\n");
});

test("hearth modelcfg sets, lists and unsets a value with no thread, and asks the model nothing", async () => {
  using server = modelServer([]);
  const { run, saved } = desk(server.url);
  expect((await run(["modelcfg", "scripted", "temperature", "0.2"])).stdout).toBe("Temperature is 0.2.\n");
  expect(saved()).toEqual(forModel({ temperature: 0.2 }));
  expect((await run(["modelcfg", "scripted"])).stdout).toMatch(/^temperature +0\.2$/m);
  await run(["modelcfg", "scripted", "temperature"]);
  expect([saved(), server.requests]).toEqual([forModel({}), []]);
});
