import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { agentsPlugin } from "../../src/plugins/agents/index.ts";
import { codePlugin } from "../../src/plugins/code/index.ts";
import { collectPlugin } from "../../src/plugins/collect/index.ts";
import { filesPlugin } from "../../src/plugins/files/index.ts";
import { hooksPlugin } from "../../src/plugins/hooks/index.ts";
import { mcpPlugin } from "../../src/plugins/mcp/index.ts";
import { usePlugin } from "../../src/plugins/use/index.ts";
import { SqliteStore } from "../../src/store/sqlite-store.ts";
import { LOG, logged, on } from "../support/hooks.ts";
import { attend } from "../support/host.ts";
import { remoteServer } from "../support/mcp.ts";
import { call, modelServer } from "../support/model-server.ts";
import { scratch } from "../support/scratch.ts";

const PLUGINS = [filesPlugin, codePlugin, usePlugin, hooksPlugin, agentsPlugin, collectPlugin, mcpPlugin];
const FILES = { "a.txt": "alpha", "src/b.txt": "alpha beta", ".env": "alpha=secret" };
const code = (source) => call("code", { source });
const told = ({ requests }) =>
  requests.at(-1).messages.flatMap(({ role, content }) => (role === "tool" ? content : []));
const listed = ({ tools }) => tools.map((tool) => tool.function.name);
const open = (server, options = {}, more = {}) =>
  attend(PLUGINS, server.url, { cwd: scratch(FILES), options, ...more });

test("in Code Mode code is the only tool, all others can be reached, and the thread keeps it", async () => {
  using mcp = remoteServer();
  const script = [
    code('use {"tool":"mcp__hub"}'),
    code("return (await tools.mcp__hub__echo({text: 'hello'})).text"),
    call("read", { path: "a.txt" }),
    call("nonsense", {}),
    code("function unused() {}"),
  ];
  using server = modelServer([...script, "Done.", "Again.", "Still."]);
  const config = scratch({ "mcp.json": JSON.stringify({ mcpServers: { hub: { url: mcp.url } } }) });
  await using user = await open(server, { codeMode: true, yes: true, mcpConfig: [join(config, "mcp.json")] });
  await user.exchange("go");
  const [first] = server.requests;
  expect(listed(first)).toEqual(["code"]);
  expect(first.tools[0].function.description).toMatch(/tools.edit\({path,old,new,all\?}\).*tools.collect.*tools.use/s);
  expect(told(server)).toEqual([
    expect.stringContaining("mcp__hub__echo {"),
    expect.stringContaining("hello"),
    "alpha",
    expect.stringMatching(/by example: code {[^;]*$/),
    expect.stringMatching(/call tools.edit.$/),
  ]);
  for (const [options, warnings] of [
    [{}, 0],
    [{ codeMode: false }, 1],
  ]) {
    await using again = await open(server, options, { cwd: user.cwd, home: user.home, latest: true });
    await again.exchange("more");
    expect(server.requests.at(-1).tools).toEqual(first.tools);
    expect(again.events.filter(({ type }) => type === "toast")).toHaveLength(warnings);
  }
});

test("a program cannot start another through use, which would have new limits", async () => {
  const inner = { tool: "code", args: { source: "return 7" } };
  const through = (args) => code(`return (await tools.use(${JSON.stringify(args)})).text`);
  using server = modelServer([through(inner), through({ tool: "use", args: inner }), call("use", inner), "Done."]);
  await using user = await open(server);
  await user.exchange("go");
  const refusal = expect.stringContaining("A program cannot start another.");
  expect(told(server)).toEqual([refusal, refusal, "7"]);
});

test("a program's change asks, its calls are nested, and all of them are stored in order", async () => {
  const source = `const {files} = (await tools.collect({query: "alpha"})).data;
    await tools.patch({changes: files.map(({path, hash}) => ({path, hash, old: "alpha", new: "omega"}))});
    for (let n = 0; n < 120; n++) await tools.read("a.txt")`;
  using server = modelServer([code(source), "Done."]);
  await using user = await open(server);
  await user.send("go");
  expect((await user.answer("once")).call).toMatchObject({ tool: "patch", parent: expect.any(String) });
  await user.ended();
  expect(listed(server.requests[0])).toContain("read");
  expect(Object.keys(FILES).map((name) => readFileSync(join(user.cwd, name), "utf8"))).toEqual([
    "omega",
    "omega beta",
    "alpha=secret",
  ]);
  const shown = user.events.flatMap((event) => (event.type === "entry" ? event.entry : []));
  expect(shown.filter(({ kind, data }) => kind === "result" && data.call.parent)).toHaveLength(122);
  const store = new SqliteStore(join(user.home, "threads.db"));
  expect(await store.entries(user.thread)).toEqual(shown);
  await store.close();
});

test("collect asks for a named secret or outside path, and meets the hooks of Read and Grep", async () => {
  const calls = [[".env"], [scratch({ far: "alpha" })], ["a.txt", "src"]].map((paths) => call("collect", { paths }));
  using server = modelServer([...calls, "Done."]);
  const home = scratch({ "settings.json": JSON.stringify({ hooks: { PostToolUse: on("Read|Grep", LOG) } }) });
  await using user = await open(server, { yes: true }, { home });
  await user.send("go");
  expect((await user.answer("no")).reason).toContain("may hold secrets");
  expect((await user.answer("no")).reason).toContain("outside the workspace");
  await user.ended();
  expect(told(server)[2]).toMatch(/^a.txt .*\n1:alpha\n\nsrc\/b.txt .*\n1:alpha beta$/);
  expect(
    logged(user.cwd).map(({ tool_name, tool_input }) => [tool_name, tool_input.file_path ?? tool_input.path]),
  ).toEqual([
    ["Read", join(user.cwd, "a.txt")],
    ["Grep", join(user.cwd, "src")],
  ]);
});

test.each([
  ["tools: Read, Grep", /1:alpha/],
  ["disallowedTools: Read", /no tool "collect"/],
])("an agent with %s has collect as it has those", async (field, result) => {
  using server = modelServer([call("collect", { paths: ["a.txt"] }), "Done."]);
  const cwd = scratch({ ...FILES, ".hearth/agents/ada.md": `---\n${field}\n---\nHelp.` });
  await using user = await open(server, { agent: "ada" }, { cwd });
  await user.send("go");
  await user.ended();
  expect(told(server)[0]).toMatch(result);
});

test("reads that were held back when a write failed leave no gap in the thread", async () => {
  using server = modelServer([code("await tools.read('a.txt'); await tools.read('src/b.txt')"), "Done."]);
  const home = scratch();
  const sql = (statement) => {
    using database = new Database(join(home, "threads.db"));
    return database.query(statement).all();
  };
  const breakStore = (context, next) => {
    if (context.args.path === "src/b.txt")
      sql(
        "CREATE TRIGGER full BEFORE INSERT ON entries WHEN new.kind = 'result' BEGIN SELECT RAISE(ABORT, 'full'); END",
      );
    return next(context);
  };
  const plugins = [...PLUGINS, { name: "full", setup: () => ({ call: breakStore }) }];
  await using user = await attend(plugins, server.url, { cwd: scratch(FILES), home });
  await user.exchange("go");
  expect(user.ends()[0].status).toBe("failed");
  const rows = sql("SELECT id, parent, seq FROM entries ORDER BY seq");
  expect(rows.map(({ parent, seq }) => [parent, seq])).toEqual(rows.map((_, at) => [rows[at - 1]?.id ?? null, at + 1]));
});

test("a file's name in place of a program reads the file, and a command gets the program that runs it", async () => {
  using server = modelServer([...["src/b.txt", "/path/to/a.txt", "process.env", "cat a.txt"].map(code), "Done."]);
  await using user = await open(server, { codeMode: true });
  await user.exchange("go");
  const [unknown, advice] = [/is not defined/, /tools.bash\(\{command: "cat a.txt"/].map((text) =>
    expect.stringMatching(text),
  );
  expect(told(server)).toEqual(["alpha beta", "alpha", unknown, advice]);
});
