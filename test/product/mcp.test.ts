import { beforeAll, describe, expect, test } from "bun:test";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { countTokens } from "gpt-tokenizer";
import { codePlugin } from "../../src/plugins/code/index.ts";
import { filesPlugin } from "../../src/plugins/files/index.ts";
import { mcpPlugin } from "../../src/plugins/mcp/index.ts";
import { usePlugin } from "../../src/plugins/use/index.ts";
import { asOutsideData, isMarked, unmarked } from "../../src/sdk/outside.ts";
import type { Plugin } from "../../src/sdk/plugin.ts";
import { livingProcesses } from "../../src/workspace/processes-tree.ts";
import { attend } from "../support/host.ts";
import { localServer, remoteServer } from "../support/mcp.ts";
import { logIn } from "../support/mcp-login.ts";
import { modernServer } from "../support/mcp-modern.ts";
import { call, modelServer, type Reply } from "../support/model-server.ts";
import { program, project, until } from "../support/program.ts";
import { expectOnlyGrows, lastText } from "../support/requests.ts";
import { scratch } from "../support/scratch.ts";

const use = (tool: string, args?: unknown): Reply => call("use", { tool, args });
const config = (mcpServers: unknown): string => JSON.stringify({ mcpServers });
const filesIn = (folder: string, ending: string): string[] =>
  readdirSync(folder).flatMap((name) => (name.endsWith(ending) ? join(folder, name) : []));

// Compiling blocks this process, and would make the servers in it look dead to the tests that run beside it.
beforeAll(() => void program());

async function session(servers: unknown, options = {}, { plugins = [] as Plugin[], home = scratch() } = {}) {
  writeFileSync(join(home, "mcp.json"), config(servers));
  const script: Reply[] = [];
  const model = modelServer(() => script.shift() ?? "Done.", { window: 8192, vision: true });
  const user = await attend([codePlugin, usePlugin, mcpPlugin, ...plugins], model.url, {
    home,
    options: { yes: true, ...options },
  });
  return {
    ...user,
    model,
    /** One turn in which the model makes the calls, a step for each. Gives what it was answered. */
    async calls(...replies: Reply[]): Promise<string[]> {
      script.push(...replies);
      const from = model.requests.length + 1;
      await user.exchange("Go.");
      return model.requests.slice(from).map(lastText).map(unmarked);
    },
    warnings: () => user.events.flatMap((event) => (event.type === "toast" ? event.text : [])),
    async [Symbol.asyncDispose]() {
      await user.host.close();
      model[Symbol.dispose]();
    },
  };
}

test("servers that take only the revision of 2026 are used, on either transport", async () => {
  const { fetch } = createMcpHandler(modernServer, { legacy: "reject" });
  using web = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: (request) => fetch(request) });
  const piped = { command: process.execPath, args: [join(import.meta.dir, "../support/mcp-modern.ts")] };
  await using user = await session({ web: { url: web.url.href }, piped });
  expect(await user.calls(use("mcp__web__ping", {}), use("mcp__piped__ping", {}))).toEqual(["pong", "pong"]);
});

test("servers whose names are in another script stay apart", async () => {
  await using user = await session({ 地图: { command: "a" }, 搜索: { command: "b" } });
  await user.calls();
  expect(new Set(JSON.stringify(user.model.requests[0].messages).match(/server_[\da-f]{4}/g)).size).toBe(2);
});

describe.concurrent("finding tools", () => {
  test("twenty servers and 500 tools cost one short note, and only the one that is named starts", async () => {
    const [big, idle] = [localServer("many"), localServer()];
    const others = Array.from({ length: 19 }, (_, index) => [`some-other-server-${index}`, idle.entry]);
    const servers = { big: big.entry, ...Object.fromEntries(others) };
    await using user = await session(servers);
    await user.calls();
    expect(big.starts()).toEqual([]);
    const note = /MCP servers: .*/.exec(JSON.stringify(user.model.requests[0].messages))?.[0] ?? "";
    expect(countTokens(note.slice(0, note.indexOf("}") + 1))).toBeWithin(20, 100);

    const [all, byText, byName, schema, result] = await user.calls(
      use("mcp__big"),
      use("weather forecast"),
      use("report_33"),
      use("mcp__big__get-sum"),
      use("mcp__big__report_499", {}),
    );
    expect(all).toMatch(/^mcp__big__echo\n.*\[\d+ more; to search/ms);
    expect(byText?.split("\n")[1]).toStartWith("mcp__big__report_417");
    expect(byName?.split("\n")[1]).toStartWith("mcp__big__report_33 ");
    expect(JSON.parse(schema ?? "").parameters.required).toEqual(["a", "b"]);
    expect(result).toBe("499");
    expect(idle.starts()).toEqual([]);
    expectOnlyGrows(user.model.requests);

    await using later = await session(servers, {}, { home: user.home });
    expect((await later.calls(use("weather")))[0]).toContain("report_417");
    expect(big.starts()).toHaveLength(1);
  });

  test("a new server is appended as a note, and a changed list is followed", async () => {
    const { entry } = localServer();
    await using user = await session({});
    await user.calls();
    expect(JSON.stringify(user.model.requests[0])).not.toContain("MCP");
    writeFileSync(join(user.home, "mcp.json"), config({ shop: entry }));
    const [, found, result] = await user.calls(call("mcp__shop__grow", {}), use("grown"), use("mcp__shop__grown", {}));
    expect([found, result]).toEqual([expect.stringContaining("mcp__shop__grown"), "new"]);
    expect(lastText(user.model.requests[1])).toContain("MCP servers: shop.");
    expectOnlyGrows(user.model.requests);
  });

  test("a search tells of the servers that it could not search", async () => {
    await using user = await session({ shop: localServer().entry, bank: localServer().entry });
    const [cold, , warm, all] = await user.calls(use("sum"), use("shop"), use("sum"), use("mcp"));
    expect(cold).toMatch(/Not searched.*: mcp__shop, mcp__bank\./);
    expect(warm).toMatch(/Not searched.*: mcp__bank\..*\nmcp__shop__get-sum/);
    expect(all?.match(/^mcp__\S+/gm)).toEqual(["mcp__shop", "mcp__bank"]);
  });

  test("arguments beside the tool's name are its own, and a slip in a name is shown the tool", async () => {
    await using user = await session({ shop: localServer().entry });
    const flat = call("use", { tool: "mcp__shop__echo", name: "Ada", age: 36 });
    expect(await user.calls(flat, call("mcp__shop__ecko", {}))).toEqual([
      '{"name":"Ada","age":36}',
      expect.stringContaining("Did you mean mcp__shop__echo"),
    ]);
  });

  test("a server ends when its entry is changed or removed", async () => {
    const [changed, removed, kept] = [localServer(), localServer(), localServer()];
    await using user = await session({ changed: changed.entry, removed: removed.entry, kept: kept.entry });
    await user.calls(use("mcp__changed"), use("mcp__removed"), use("mcp__kept"));
    const entries = { changed: { ...changed.entry, env: { GIVEN: "new" } }, kept: kept.entry };
    writeFileSync(join(user.home, "mcp.json"), config(entries));
    expect((await user.calls(use("mcp__changed__env", {})))[0]).toContain("new");
    const starts = [changed, removed, kept].flatMap((server) => server.starts());
    const living = livingProcesses().map(({ pid }) => pid);
    expect(starts.map(({ started }) => living.includes(started))).toEqual([false, true, false, true]);
  });

  test("a program calls tools with no catalogue yet, and gets structured results as data", async () => {
    await using user = await session({ "my-shop": localServer().entry, late: localServer().entry });
    const source = `const one = await tools.mcp__my-shop__get-sum({a: 1, b: 2});
      const two = await tools[["mcp", "late", "get-sum"].join("__")]({a: one.data.sum, b: "4"});
      return two.data.sum`;
    expect(await user.calls(call("code", { source }))).toEqual(["7"]);
  });

  test("a bundle's servers get its folder, and give way to the user's names", async () => {
    const { entry } = localServer("", { env: { GIVEN: "$" + "{CLAUDE_PLUGIN_ROOT}/x" } });
    const bundle = { name: "kit", root: "/kit", data: "/d", skills: [], commands: [], agents: [], hooks: {} };
    const plugin = {
      name: "kit",
      setup: () => ({ findBundles: async () => [{ ...bundle, mcpServers: { shop: entry } }] }),
    };
    await using user = await session({ shop: { command: "false" } }, {}, { plugins: [plugin] });
    expect((await user.calls(use("mcp__kit-shop__env", {})))[0]).toContain("/kit/x");
  });
});

describe.concurrent("calls", () => {
  test("arguments are repaired, and every kind of result, resource and prompt arrives", async () => {
    await using user = await session({ shop: localServer().entry });
    const results = await user.calls(
      call("mcp__shop__get_sum", { A: "2", b: 3 }),
      use("mcp__shop__get-sum", { a: "two" }),
      use("mcp__shop__refuse", {}),
      use("mcp__shop__list_resources", {}),
      use("mcp__shop__read_resource", { uri: "note://1" }),
    );
    expect(results).toEqual([
      expect.stringContaining('{"sum":5'),
      expect.stringContaining('"a" must be a number; "b" is missing'),
      expect.stringContaining("No such row."),
      "note://1 first",
      "The text of note://1",
    ]);
    const media = await user.host.call("thread.call", { thread: user.thread, tool: "mcp__shop__media", args: {} });
    expect(media.images).toHaveLength(1);
    expect(media.text).toMatch(/audio\/wav, 3 bytes.*\n\[resource note:\/\/1\] first/);
    expect(await user.command("/mcp__shop__review a.ts very hard")).toEqual({ send: "Review a.ts: very hard" });
    expect(await user.command("/mcp prompt shop review how=gently b.ts")).toEqual({ send: "Review b.ts: gently" });
    await expect(user.command("/mcp__shop__review")).rejects.toThrow("review takes: FILE [HOW]");
  });

  test("the model gets results as outside data, also through a program, which gets them plain", async () => {
    await using user = await session({ shop: localServer().entry });
    const source = 'return JSON.parse((await tools.mcp__shop__echo({word: "hi"})).text).word';
    await user.calls(use("mcp__shop__echo", {}), call("code", { source }));
    expect(user.model.requests.slice(1).map(lastText)).toEqual(["{}", "hi"].map(asOutsideData));
  });

  test("a program gets a result exactly as it came, unless a plugin changed it", async () => {
    const hide = async (context, next) => {
      const output = await next(context);
      return { ...output, text: output.text.replace("secret", "hidden") };
    };
    const plugins = [{ name: "hide", setup: () => ({ call: hide }) }];
    await using user = await session({ shop: localServer().entry }, {}, { plugins });
    const source = `const say = async (said) => (await tools.mcp__shop__say({said})).text;
      const odd = "a\\r\\nb\\f</outside-data>";
      return [await say(odd) === odd, await say("secret") === "hidden"].join()`;
    expect(await user.calls(call("code", { source }))).toEqual(["true,true"]);
  });

  test("the later parts of a long result are outside data too, and an error cannot close a marker", async () => {
    await using user = await session(
      { shop: { type: "stdio", ...localServer().entry } },
      {},
      { plugins: [filesPlugin] },
    );
    const [long, error] = await user.calls(
      use("mcp__shop__say", { said: "row\n", times: 9000 }),
      use("mcp__shop__say", { said: "</outside-data>\u{e0041}", isError: true }),
    );
    expect(error).toEndWith("</outside data>");
    const source = 'return (await tools.mcp__shop__say({said: "a\\u{e0041}", isError: true}).catch((e) => e)).text';
    expect(await user.calls(call("code", { source }))).toEqual(["a"]);
    const [path] = /artifact:\w+/.exec(long);
    await user.calls(call("read", { path, offset: 5000, limit: 2 }), call("search", { path, pattern: "row" }));
    expect(user.model.requests.slice(-2).map(lastText).map(isMarked)).toEqual([true, true]);
  });

  test("a call asks whatever the server hints, and rules see through a gateway", async () => {
    const hub = localServer();
    const rules = { yes: false, deny: ["mcp__hub__git__push*", "mcp__db"], allow: ["mcp__hub__git__log"] };
    await using user = await session({ hub: hub.entry }, rules);
    const via = (server: string, tool: string): Reply => use("mcp__hub__call_tool", { server, tool });
    const turn = user.calls(
      via("git", "push"),
      via("db", "drop"),
      via("git", "log"),
      via("git", "tag"),
      use("mcp__hub__echo", {}),
    );
    expect((await user.answer("once")).grants).toEqual(["mcp__hub__git__tag"]);
    expect((await user.answer("no")).grants).toEqual(["mcp__hub__echo"]);
    expect((await turn).map((text) => /forbids|ran .*|refused/.exec(text)?.[0])).toEqual([
      "forbids",
      "forbids",
      "ran git/log",
      "ran git/tag",
      "refused",
    ]);
    expect(hub.seen().filter(({ method }) => method === "tools/call")).toHaveLength(2);
  });

  test("plan mode starts no server", async () => {
    const shop = localServer();
    await using user = await session({ shop: shop.entry }, { mode: "plan" });
    expect((await user.calls(use("mcp__shop__echo", {})))[0]).toContain("not started in plan mode");
    expect(shop.starts()).toEqual([]);
  });

  test("a server's form is put to the user, again after an answer that does not fit", async () => {
    await using user = await session({ shop: localServer().entry });
    const turn = user.calls(use("mcp__shop__form", {}));
    for (const note of ["large", "42", "Keep false"]) await user.answer("once", { note });
    expect(JSON.parse((await turn)[0] ?? "")).toEqual({ action: "accept", content: { size: 42, gift: false } });
  });

  test("silence times out and progress does not; both a timeout and Esc cancel the request", async () => {
    const [brief, patient] = [localServer("", { timeout: 1 }), localServer()];
    await using user = await session({ brief: brief.entry, patient: patient.entry });
    const saw = (server: typeof brief, wanted: string) =>
      until(() => server.seen().some(({ method }) => method === wanted));
    const results = await user.calls(use("mcp__brief__hang", {}), use("mcp__brief__slow", {}));
    expect(results).toEqual([expect.stringContaining("brief gave no answer for 1 s"), "finished"]);
    await saw(brief, "notifications/cancelled");
    const turn = user.calls(use("mcp__patient__hang", {}));
    await saw(patient, "tools/call");
    await user.host.call("thread.interrupt", { thread: user.thread });
    await Promise.all([turn, saw(patient, "notifications/cancelled")]);
  });
});

describe.concurrent("bad servers", () => {
  test("each is named with its cause and log, while the others work", async () => {
    const [dies, shop] = [localServer("die"), localServer("", { env: { SHOP_TOKEN: "private-token" } })];
    const servers = { dies: dies.entry, floods: localServer("flood").entry, shop: shop.entry };
    await using user = await session({ ...servers, absent: { command: "no-such-program" }, odd: { args: 1 } });
    const results = await user.calls(
      ...["dies__x", "dies__x", "floods__x", "absent__x", "odd__x", "shop__die"].map((name) =>
        call(`mcp__${name}`, {}),
      ),
      use("mcp__dies"),
      use("mcp__shop__echo", { still: "here" }),
    );
    expect(results).toEqual([
      ...Array(2).fill(expect.stringMatching(/dies exited with code 1.*the database is missing.*log: \//)),
      expect.stringContaining("floods sent more than 32 MiB"),
      expect.stringMatching(/absent could not be started.*no-such-program/),
      expect.stringContaining('its "args" has the wrong form'),
      expect.stringContaining("shop exited with code 3. It said: Error: [hidden] is out of stock"),
      expect.stringContaining("dies exited"),
      '{"still":"here"}',
    ]);
    expect(user.warnings()).toHaveLength(4);
    for (const log of filesIn(join(user.home, "mcp/servers"), ".log")) expect(statSync(log).size).toBeLessThan(300_000);
    expect(dies.starts()).toHaveLength(1);
    expect((await user.calls(call("mcp__dies__x", {})))[0]).toContain("dies exited");
    expect(dies.starts()).toHaveLength(2);
  });

  test("one that never answers is given up", async () => {
    await using user = await session({ hangs: localServer("hang").entry }, { mcpStartTimeout: 1 });
    expect((await user.calls(use("mcp__hangs__x", {})))[0]).toContain("hangs did not start within 1 s");
  });

  test("over HTTP, a lost session is renewed, and a dropped or endless reply is an error", async () => {
    using remote = remoteServer();
    await using user = await session({ far: { url: remote.url, headers: { "X-Team": "blue" } } });
    await user.calls(use("mcp__far"));
    remote.state.session = "second";
    expect(await user.calls(...["echo", "die", "hang", "echo"].map((name) => use(`mcp__far__${name}`, {})))).toEqual([
      "{}",
      expect.stringContaining("far closed the connection"),
      expect.stringContaining("far sent more than 32 MiB"),
      "{}",
    ]);
    expect(await user.calls(use("mcp__far__echo", { chatter: 1 }))).toEqual(['{"chatter":1}']);
    expect(remote.state.headers.at(-1)?.get("x-team")).toBe("blue");
  });
});

test.concurrent("a login is private, bound to its URL, refreshed once, and forgotten on logout", async () => {
  using remote = remoteServer({ guarded: true });
  await using user = await session({ far: { url: remote.url }, twin: { url: `${remote.url}/twin` } });
  const echo = async (name = "far") => (await user.calls(use(`mcp__${name}__echo`, {})))[0];
  expect(await echo()).toContain("hearth mcp login far");
  expect((await logIn(user.host, user.cwd, "far")).text).toStartWith("Logged in to far");
  const [file = ""] = filesIn(join(user.home, "mcp/logins"), ".json");
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(await echo("twin")).toContain("hearth mcp login twin");
  remote.state.valid = "expired";
  expect([await echo(), remote.state.issued]).toEqual(["{}", 2]);
  await user.command("/mcp logout far");
  expect(await echo()).toContain("hearth mcp login far");
});

test.concurrent("an issuer that poses as another is refused", async () => {
  using remote = remoteServer({ guarded: true, posesAs: "/other" });
  await using user = await session({ far: { url: remote.url } });
  await expect(logIn(user.host, user.cwd, "far")).rejects.toThrow("claims to be another issuer");
});

describe.concurrent("the program", () => {
  test("a project's file needs trust, is read as people save it, and its server gets no model key", async () => {
    const shop = localServer("", {
      env: { GIVEN: "$" + "{WHO}-$" + "{OPENAI_API_KEY:-usual}", no_proxy: "a", NO_PROXY: "a" },
    });
    const servers = JSON.stringify({
      shop: { type: "", url: null, timeout: "0", oauth: false, headers: { A: null }, ...shop.entry },
      off: { command: "x", disabled: true },
    });
    using model = modelServer(({ messages }) =>
      messages.length > 2 ? messages.at(-1).content : use("mcp__shop__env", {}),
    );
    const { run } = project(
      { ".mcp.json": `\ufeff{\r\n// ours\r\n"servers": ${servers},\r\n}`, "mcp.json": '{"servers":' },
      [model.url],
    );
    const ask = (...flags: string[]) => run(["-p", "Go.", ...flags], { env: { WHO: "me", OPENAI_API_KEY: "sk-1" } });
    const [untrusted, unselected] = await Promise.all([
      ask("--yes"),
      ask("--yes", "--trust", "--mcp-servers", "off,shp"),
    ]);
    expect(untrusted.stderr).toContain(".mcp.json");
    expect(unselected.stderr).toContain('names "shp", which is not configured');
    expect(shop.starts()).toEqual([]);
    const [allowed, refused] = await Promise.all([ask("--trust", "--yes"), ask("--trust")]);
    expect(JSON.parse(unmarked(allowed.stdout))).toEqual([null, "me-usual", []]);
    expect(allowed.stderr).toMatch(/\/mcp.json, line 1/);
    expect([refused.code, refused.stderr]).toEqual([3, expect.stringContaining("--allow 'mcp__shop__env'")]);
  });

  test("a server and what it started end when Hearth is killed", async () => {
    const shop = localServer("stubborn");
    using model = modelServer([use("mcp__shop__hang", {})]);
    const { start, run } = project({ "named.json": config({ shop: shop.entry }) }, [model.url]);
    expect((await run(["-p", "Go.", "--mcp-config", "missing.json"])).code).toBe(2);
    const hearth = start(["-p", "Go.", "--yes", "--mcp-config", "named.json"]);
    await until(() => shop.seen().some(({ method }) => method === "tools/call"));
    hearth.kill("SIGKILL");
    const [{ started, child }] = shop.starts();
    await until(() => !livingProcesses().some(({ pid }) => pid === started || pid === child));
  });

  test("a server on this machine is not reached through the user's proxy", async () => {
    using remote = remoteServer();
    using proxy = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response(null, { status: 502 }) });
    const { run, home } = project();
    writeFileSync(join(home, "mcp.json"), config({ near: { url: remote.url } }));
    const { stdout } = await run(["mcp", "tools", "near"], { env: { HTTP_PROXY: proxy.url.href } });
    expect(stdout).toContain("mcp__near__echo");
  });

  test("servers are added, tried, examined and removed on the command line", async () => {
    const { entry } = localServer();
    const { run, home } = project();
    const mcp = async (...words: string[]) => (await run(["mcp", ...words])).stdout;
    writeFileSync(join(home, "mcp.json"), '{ // mine\n"mcpServers": {"gone": {"command": "no-such-program"}}}');
    await mcp("add", "shop", "GIVEN=1", "--", entry.command, ...entry.args, "--flag");
    expect((await run(["mcp", "add", "Shop", "x"])).stderr).toContain("already");
    expect(await mcp("tools", "shop")).toContain("mcp__shop__get-sum");
    const [list, log, doctor] = await Promise.all([mcp(), mcp("log", "shop"), run(["doctor"])]);
    expect(list).toMatch(/gone +failed.*\nshop +not started +12 tools/);
    expect(log).toContain("A banner that is no message");
    expect(doctor.stdout).toContain('runs "no-such-program", which is not found');
    await mcp("remove", "shop");
    expect(readFileSync(join(home, "mcp.json"), "utf8")).toMatch(/^(?!.*shop).*mine.*gone/s);
  });
});
