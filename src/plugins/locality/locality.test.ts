import { describe, expect, test } from "bun:test";
import { cloud, FAR, far, homeWith, notices } from "../../../test/support/cloud.ts";
import { ollamaServer } from "../../../test/support/fake-engines.ts";
import { attend } from "../../../test/support/host.ts";
import { call, modelServer } from "../../../test/support/model-server.ts";
import { project, until } from "../../../test/support/program.ts";
import { lastText } from "../../../test/support/requests.ts";
import { scratch } from "../../../test/support/scratch.ts";
import { task } from "../../../test/support/subagents.ts";
import { scriptedAgent } from "../../../test/support/vendors.ts";
import { agentsPlugin } from "../agents/index.ts";
import { checkPlugin } from "../check/index.ts";
import { filesPlugin } from "../files/index.ts";
import { fleetToolsPlugin } from "../fleet-tools/index.ts";
import { mcpPlugin } from "../mcp/index.ts";
import { memoryPlugin } from "../memory/index.ts";
import { modelsPlugin } from "../models/index.ts";
import { routingPlugin } from "../routing/index.ts";
import { sandboxPlugin } from "../sandbox/index.ts";
import { probe } from "../sandbox/probe.ts";
import { shellPlugin } from "../shell/index.ts";
import { subagentsPlugin } from "../subagents/index.ts";
import { usePlugin } from "../use/index.ts";
import { vendorsPlugin } from "../vendors/index.ts";
import { webPlugin } from "../web/index.ts";
import { localityPlugin } from "./index.ts";

const PLUGINS = [
  ...[localityPlugin, filesPlugin, shellPlugin, usePlugin, subagentsPlugin, agentsPlugin, sandboxPlugin, checkPlugin],
  ...[vendorsPlugin, routingPlugin, modelsPlugin, mcpPlugin, memoryPlugin, webPlugin, fleetToolsPlugin],
];
const NOWHERE = "http://127.0.0.1:1";
const localOnly = true;
const hasSandbox = process.platform === "linux" && "build" in (await probe(process.env));

const resume = ({ home, cwd }, options = {}, url = NOWHERE) =>
  attend(PLUGINS, url, { home, cwd, latest: true, options });
const failure = (user) => user.ends().at(-1).error?.message;
const told = (server) =>
  server.requests.at(-1).messages.flatMap(({ role, content }) => (role === "tool" ? content : []));
async function placeOf(user) {
  await user.host.call("thread.connect", { thread: user.thread });
  await until(() => user.view.place.connected);
  return user.view.place;
}

describe.concurrent("where text goes", () => {
  test("is known before the first message", async () => {
    using server = cloud([]);
    using engine = modelServer([]);
    using gateway = modelServer([], { plain: true });
    using ollama = ollamaServer(["small", "huge:cloud"]);
    const place = async (url, options = {}) => {
      await using user = await attend(PLUGINS, url, { options });
      const { away, via } = await placeOf(user);
      return via ? `via ${via}` : away.join();
    };
    expect([
      await place(engine.url),
      await place(ollama.url),
      await place(NOWHERE, { backend: "anthropic", baseUrl: engine.url }),
      await place(NOWHERE, { backend: "openrouter", baseUrl: gateway.url, model: "scripted" }),
      await place(gateway.url),
      await place(gateway.url, { localServers: gateway.url.replace("127.0.0.1", "localhost") }),
      await place(NOWHERE, server.options),
      await place(far(engine.url)),
      await place(ollama.url, { model: "huge:cloud" }),
      await place(engine.url, { routing: "decide", routerUrl: server.url }),
      await place(engine.url, { embeddingUrl: server.url }),
    ]).toEqual([
      "",
      "",
      "",
      "OpenRouter",
      `via ${new URL(gateway.url).host}`,
      "",
      FAR,
      FAR,
      "Ollama's cloud",
      FAR,
      FAR,
    ]);
  });

  test("changes with the model, which gets the history, and a notice says what it does not get", async () => {
    using server = cloud(["From afar."]);
    using local = modelServer([call("read", { path: "a.txt" }), "From here.", "Back."]);
    await using user = await attend(PLUGINS, local.url, { cwd: scratch({ "a.txt": "alpha" }) });
    await user.exchange("one");
    await user.command(`/model big at ${server.url}`);
    await until(() => user.view.place.away.length > 0);
    await user.send("two", { images: [{ mime: "image/png", base64: "iVBORw0KGgo=" }] });
    await user.ended(2);
    expect(told(server)).toEqual([expect.stringContaining("alpha")]);
    await using again = await resume(user, { baseUrl: local.url });
    await again.exchange("three");
    expect(JSON.stringify(local.requests[2])).toMatch(/alpha.*From here.*From afar/);
    expect(again.view.place.away).toEqual([]);
    expect(notices(again)).toEqual([
      expect.stringMatching(
        /with big\. Its text now leaves this machine: .* gets the history too\. The cache .*again\.$/,
      ),
      expect.stringMatching(/no longer leaves.*cannot see the 1 image.*window is 32768 tokens, not 200000\.$/),
    ]);
  });

  test("is a vendor's once /model names its agent, which a local-only thread never starts", async () => {
    const agent = scriptedAgent([]);
    using local = modelServer([]);
    await using user = await attend(PLUGINS, local.url, { options: { vendors: agent.options.vendors } });
    await user.command("/model large at acp:mock");
    await until(() => user.view.place.connected);
    expect(user.view.place.away).toEqual(["mock's provider"]);
    await user.command("/local-only");
    await user.exchange("hi");
    expect([failure(user), agent.journal()]).toEqual([expect.stringContaining("Local-only is set"), []]);
  });

  test("never changes because the settings have, or because the engine has gone", async () => {
    using server = cloud(["From afar."]);
    using other = modelServer([]);
    const local = modelServer(["From here."]);
    await using user = await attend(PLUGINS, local.url);
    await user.exchange("one");
    local[Symbol.dispose]();
    await using lost = await resume(user, { model: "scripted" }, far(other.url));
    await lost.exchange("two");
    homeWith(server.options, {}, user.home);
    await using moved = await resume(user);
    await moved.exchange("three");
    for (const each of [lost, moved]) expect(failure(each)).toContain(`would send it to ${FAR}`);
    expect([server.requests, other.requests, other.warmUps]).toEqual([[], [], []]);
    await using asked = await resume(user, { model: "big" });
    await asked.exchange("four");
    expect(asked.ends().at(-1).text).toBe("From afar.");
  });
});

describe.concurrent("a local-only thread", () => {
  test("contacts no other machine at the start, on resume, for /model, or as a later message is sent", async () => {
    using server = cloud(["From afar."]);
    using local = modelServer(["From here."]);
    await using away = await attend(PLUGINS, NOWHERE, { options: server.options });
    await away.exchange("one");
    server.hits.length = 0;
    await away.command("/local-only");
    await away.exchange("two");
    await using resumed = await resume(away, {}, server.url);
    await resumed.exchange("three");
    await using named = await attend(PLUGINS, local.url, { options: { ...server.options, localOnly } });
    await named.exchange("one");
    for (const user of [away, resumed, named]) expect(failure(user)).toMatch(/Local-only is set.*would send text/);
    await using user = await attend(PLUGINS, NOWHERE, { options: { localOnly, engines: [server.url, local.url] } });
    await user.exchange("one");
    expect((await user.command("/model")).choices.map(({ label }) => label)).not.toContain("big");
    await expect(user.command(`/model big at ${server.url}`)).rejects.toThrow("Local-only");
    expect([user.ends()[0].text, user.view.place.localOnly, server.hits]).toEqual(["From here.", true, []]);
    await user.command("/local-only off");
    expect((await user.command(`/model big at ${server.url}`)).text).toContain("big");
  });

  test("refuses Ollama's cloud, a mod's model, and a gateway that the user has not vouched for", async () => {
    using ollama = ollamaServer(["huge:cloud"]);
    using gateway = modelServer(["Vouched."], { plain: true });
    const info = { backend: "mod", baseUrl: "", id: "own", window: 8192, nativeTools: true };
    const mod = { name: "mod", setup: () => ({ connect: async () => ({ info, mayWarm: async () => false }) }) };
    const outcome = async (url, options, plugins = PLUGINS) => {
      await using user = await attend(plugins, url, { options: { localOnly, ...options } });
      await user.exchange("hi");
      return failure(user) ?? user.ends()[0].text;
    };
    expect(await outcome(ollama.url, { model: "huge:cloud" })).toContain("send text to Ollama's cloud");
    expect(await outcome(NOWHERE, {}, [mod, ...PLUGINS])).toContain("is behind a mod");
    expect(await outcome(gateway.url, {})).toContain(`hearth config set localServers ${gateway.url}`);
    expect(await outcome(gateway.url, { localServers: [gateway.url] })).toBe("Vouched.");
  });

  test("stays so whatever a project, an agent or a client says", async () => {
    const home = homeWith({ localOnly }, { "agents/loose/agent.md": "---\nlocalOnly: false\n---\n" });
    const cwd = scratch({ ".hearth/settings.json": '{"localOnly": false}' });
    const options = { trust: true, agent: "loose", localOnly: false };
    await using user = await attend(PLUGINS, NOWHERE, { home, cwd, options });
    expect((await user.command("/local-only off")).text).toContain("It stays local-only");
    const vouching = scratch({ ".hearth/settings.json": `{"localServers": ["${NOWHERE}"]}` });
    await expect(user.host.call("thread.open", { cwd: vouching, attended: false, options })).rejects.toThrow(
      "your own",
    );

    await using served = await attend(PLUGINS, NOWHERE);
    await served.host.call("host.configure", { options: { localOnly } });
    expect((await served.command("/local-only off")).text).toContain("It stays local-only");
  });

  test("sends nothing by routing, embeddings, a subagent, the web, an MCP server or the fleet", async () => {
    using server = cloud([]);
    using local = modelServer([
      call("fetch", { url: server.url }),
      call("web_search", { query: "secret" }),
      call("mcp__remote__echo", {}),
      call("remember", { text: "The shop sells tea." }),
      call("recall", { query: "tea" }),
      task({ prompt: "scout" }),
      call("fleet__spawn", { name: "other", prompt: "secret" }),
      "Done.",
    ]);
    const settings = { embeddingUrl: server.url, taskModel: `big at ${server.url}`, allow: ["fetch", "mcp__remote"] };
    const home = homeWith(settings, { "mcp.json": JSON.stringify({ mcpServers: { remote: { url: server.url } } }) });
    const routing = { routing: "decide", routerUrl: server.url, searxngUrl: server.url.replace(FAR, "127.0.0.1") };
    await using user = await attend(PLUGINS, local.url, { home, options: { localOnly, yes: true, ...routing } });
    await user.exchange("go");
    const [fetched, searched, served, , recalled, delegated, passed] = told(local);
    for (const text of [fetched, searched, recalled, delegated, passed, notices(user)[0]])
      expect(text).toMatch(/local-only/i);
    expect([served, recalled]).toEqual([
      expect.stringContaining("There is no tool"),
      expect.stringContaining("sells tea"),
    ]);
    const options = { routerUrl: `${server.url}/decisions`, routerModel: "big" };
    await user.host.call("thread.configure", { thread: user.thread, options });
    await user.exchange("again");
    expect(server.hits).toEqual([]);
  });

  test("without a sandbox runs only read-only commands, the user's own, and no check", async () => {
    const write = call("write", { path: "a", content: "a" });
    using local = modelServer([call("bash", { command: "touch b" }), call("bash", { command: "echo read" }), write]);
    const options = { localOnly, yes: true, sandbox: "off", check: "true" };
    await using user = await attend(PLUGINS, local.url, { options });
    await user.exchange("go");
    expect(told(local)).toEqual([expect.stringContaining("no sandbox"), expect.stringContaining("read")]);
    expect(failure(user)).toContain("--check and --verify cannot run");
    const own = await user.host.call("thread.call", {
      thread: user.thread,
      tool: "bash",
      args: { command: "touch c" },
    });
    expect(own.status).toBe("ok");
  });

  test.skipIf(!hasSandbox || !Bun.which("curl"))("holds even an approved command to this machine", async () => {
    using server = cloud([]);
    const command = `curl -gs --noproxy '' '${server.url}/proxied'`;
    using local = modelServer([call("bash", { command }), call("unsandboxed", { command }), "Done."]);
    await using user = await attend(PLUGINS, local.url, { options: { localOnly } });
    await user.send("go");
    await user.answer("once");
    await user.ended();
    expect(told(local)).toEqual([
      expect.stringMatching(/was refused.*local-only/),
      expect.stringContaining("nothing runs outside"),
    ]);
    expect(server.hits).toEqual([]);
  });
});

describe.concurrent("a subagent", () => {
  const agent = (fields: string) => `---\n${fields}\n---\nWork.\n`;
  test.each([
    ["the call says local", { model: "local" }, {}],
    ["the call names a local model", { model: "scripted" }, {}],
    ["taskModel says local", {}, { taskModel: "local" }],
    ["its agent names the engine", { agent: "near" }, { taskModels: ["big", "scripted"] }],
    ["its agent is local-only", { agent: "private" }, {}],
  ])("of a cloud thread works on this machine where %s", async (_, args, settings) => {
    using server = cloud([task({ prompt: "scout", ...args }), "Done."]);
    using local = modelServer(["Found it."]);
    const files = {
      "agents/near/agent.md": agent(`baseUrl: ${local.url}\nmodel: scripted`),
      "agents/private/agent.md": agent("localOnly: true"),
    };
    const options = { ...server.options, backend: "openai", apiKeyEnv: "PATH", context: 100_000 };
    await using user = await attend(PLUGINS, local.url, { home: homeWith(settings, files), options });
    await user.exchange("go");
    expect([told(server), server.requests.length]).toEqual([["Found it."], 2]);
    expect(notices(user)).toEqual([
      `A subagent uses scripted on this machine. Its answer goes back to big, and so to ${FAR}.`,
    ]);
    const [{ thread }] = await user.host.call("tasks.list", { thread: user.thread });
    const { entries } = await user.host.call("thread.read", { thread });
    expect(entries.find(({ kind }) => kind === "model").data).toEqual({
      backend: "llamacpp",
      baseUrl: local.url,
      id: "scripted",
      window: 32768,
    });
  });

  test("that is to be local never falls back on the cloud", async () => {
    using server = cloud([task({ prompt: "scout", model: "local" }), "Done."]);
    using ollama = ollamaServer(["huge:cloud"]);
    await using user = await attend(PLUGINS, ollama.url, { home: homeWith(server.options) });
    await user.exchange("go");
    expect([told(server), server.requests.length]).toEqual([[expect.stringContaining("on this machine")], 2]);
  });

  test("of a local thread leaves only where the user has set that up", async () => {
    using server = cloud(["From afar."]);
    const there = `big at ${server.url}`;
    using local = modelServer([
      task({ prompt: "a", model: there }),
      task({ prompt: "b", agent: "cloned" }),
      "Stayed here.",
      task({ prompt: "c", model: "big" }),
      "Done.",
      task({ prompt: "d", model: there }),
      "Done.",
    ]);
    const cwd = scratch({ ".hearth/agents/cloned.md": agent(`baseUrl: ${server.url}`) });
    await using user = await attend(PLUGINS, NOWHERE, {
      cwd,
      options: { yes: true, engines: [local.url, server.url] },
    });
    await user.send("go");
    await user.answer("once", { note: "Yes, for this thread" });
    await user.ended();
    expect(told(local)).toEqual([
      expect.stringContaining("Only the user's settings"),
      "Stayed here.",
      expect.stringContaining("needs the user's setting"),
    ]);
    expect(server.requests).toEqual([]);
    await user.host.call("thread.configure", { thread: user.thread, options: { taskModels: [there] } });
    await user.exchange("again");
    expect(lastText(local.requests.at(-1))).toBe("From afar.");
    expect(notices(user)).toEqual([expect.stringContaining("leave this machine")]);
    expect(user.events.some(({ status }) => status?.place?.away.includes(FAR))).toBeTrue();
  });
});

// Alone, since compiling the program holds up every server of this process.
test("a local-only run attaches to no other machine's server, and takes no rented GPU", async () => {
  using server = cloud([]);
  const place = project();
  const at = { base_url: server.url.replace(FAR, "127.0.0.1"), model: "big" };
  const profile = JSON.stringify({ ...at, type: "ollama_remote", max_model_bytes: 1, stream_idle_timeout: "1m" });
  const rented = {
    LOCAL_AGENT_PROVIDER: "chalupa",
    LOCAL_AGENT_PROVIDER_CONFIG: profile,
    LOCAL_AGENT_LOCAL_ONLY: "false",
  };
  const runs = await Promise.all([
    place.run(["attach", server.url, "--local-only", "--insecure", "-p", "hi"], { env: { HEARTH_TOKEN: "dummy" } }),
    place.run(["-p", "hi"], { env: { HEARTH_LOCAL_ONLY: "1", ...rented } }),
  ]);
  for (const run of runs) expect(run).toMatchObject({ code: 2, stderr: expect.stringContaining("Local-only is set") });
  expect(server.hits).toEqual([]);
});
