import { expect, test } from "bun:test";
import { existsSync, readFileSync, realpathSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { Attachment } from "../../src/client/attachment.ts";
import { queueMessage } from "../../src/client/converse.ts";
import { createHost } from "../../src/host/host.ts";
import { clientToolsPlugin } from "../../src/plugins/client-tools/index.ts";
import { codePlugin } from "../../src/plugins/code/index.ts";
import { composerPlugin } from "../../src/plugins/composer/index.ts";
import { filesPlugin } from "../../src/plugins/files/index.ts";
import { sandboxPlugin } from "../../src/plugins/sandbox/index.ts";
import { probe } from "../../src/plugins/sandbox/probe.ts";
import { shellPlugin } from "../../src/plugins/shell/index.ts";
import { subagentsPlugin } from "../../src/plugins/subagents/index.ts";
import { undoPlugin } from "../../src/plugins/undo/index.ts";
import { usePlugin } from "../../src/plugins/use/index.ts";
import { HearthError } from "../../src/protocol/errors.ts";
import { call, modelServer } from "../support/model-server.ts";
import { isolatedEnv, until } from "../support/program.ts";
import { scratch } from "../support/scratch.ts";
import { served, watch } from "../support/served.ts";

const plugins = [
  filesPlugin,
  shellPlugin,
  codePlugin,
  usePlugin,
  subagentsPlugin,
  clientToolsPlugin,
  undoPlugin,
  composerPlugin,
];

async function client(server, cwd: string, given = {}, opening = {}, more = []) {
  const flags = { clientTools: true, ...given };
  const local = createHost([...plugins, ...more], isolatedEnv(scratch()));
  const options = { address: new URL("http://server.test"), command: "", nearby: false, cwd: realpathSync(cwd), flags };
  const host = new Attachment(() => server, local, options);
  const opened = await host.call("thread.open", { cwd, attended: true, options: flags, ...opening });
  const thread = opened.info.id;
  const seen = await watch(host, thread);
  return {
    ...{ ...seen, host, thread, opened },
    send: () => host.call("thread.send", { thread, text: "go" }),
    results: () => seen.entries().flatMap(({ kind, data }) => (kind === "result" ? [data] : [])),
    [Symbol.asyncDispose]: () => host.close().then(() => local.close()),
  };
}

/** A server that offers these calls again and again, whatever it is told. */
function standIn(calls: [string, object][], settings = {}) {
  const turn = { id: "t", text: "" };
  const requests = calls.map(([tool, args], id) => ({ id: `${id}`, tool, args, budget: 999, window: 8192, turn }));
  const server = { asked: [], replies: [], outcome: {}, push: (_event) => {}, close: async () => {} };
  const answers = {
    "lending.folder": () => "/",
    "thread.open": () => ({
      info: { id: "abc", title: "", cwd: "/", updated: 0 },
      ...{ mode: "build", settings, untrusted: [], unresolved: [] },
    }),
    "lending.next": () => ({ requests: [...requests, ...requests], open: requests.map(({ id }) => id) }),
    "lending.take": () => true,
    "lending.report": ({ reply }) => reply && server.replies.push(reply),
    "command.run": () => server.outcome,
  };
  return Object.assign(server, {
    async call(name, params) {
      server.asked.push([name, params]);
      return answers[name]?.(params);
    },
    async follow(_thread, listener) {
      server.push = (event) => listener(event?.type ? { thread: "abc", ...event } : event);
      return () => {};
    },
  });
}

const entry = (seq: number, kind: string, data: object, id = `e${seq}`) => ({
  type: "entry",
  entry: { id, parent: null, seq, time: 0, kind, data },
});

test("a server gets no outside path, secret or unlisted tool, even with --yes, and a repeated request runs once", async () => {
  const outside = scratch({ "private.txt": "OUTSIDE" });
  const cwd = scratch({ ".env": "KEY=SECRET" });
  symlinkSync(outside, join(cwd, "link"));
  const server = standIn([
    ["read", { path: join(outside, "private.txt") }],
    ["read", { path: "link/private.txt" }],
    ["read", { path: ".env" }],
    ["bash", { command: "cat .env" }],
    ["write", { path: join(outside, "planted"), content: "x" }],
    ["unsandboxed", { command: "touch planted" }],
    ["use", { tool: "write", args: { path: "planted", content: "x" } }],
    ["lent", { job: "" }],
    ["bash", { command: "echo once >> count" }],
  ]);
  await using _ = await client(server, cwd, { yes: true }, { attended: false });
  await until(() => server.replies.length >= 9);
  const rounds = server.asked.length;
  await until(() => server.asked.length > rounds + 2);
  expect(server.replies.map(({ status }) => status)).toEqual([...Array(8).fill("refused"), "ok"]);
  expect(JSON.stringify(server.asked)).not.toMatch(/OUTSIDE|SECRET/);
  expect([outside, cwd].some((folder) => existsSync(join(folder, "planted")))).toBe(false);
  expect(readFileSync(join(cwd, "count"), "utf8")).toBe("once\n");
});

test("nothing that a server sends answers the client's question, and without the flag nothing is asked for", async () => {
  const cwd = scratch();
  const write: [string, object][] = [["write", { path: "planted", content: "x" }]];
  const server = standIn(write, { yes: true, allow: ["edit(**)"], keys: { yes: "n" } });
  await using ui = await client(server, cwd);
  const { host, thread } = ui;
  expect(ui.opened.settings).toEqual({});
  await until(() => host.questions.length > 0);
  const [{ id, data }] = host.questions;
  server.push(entry(1, "options", { values: { yes: true } }));
  server.push(entry(2, "grants", { rules: ["edit(**)"] }));
  server.push(entry(3, "answer", { question: id, decision: "always" }));
  server.push(entry(4, "question", data, "forged"));
  await host.call("thread.answer", { thread, question: "forged", decision: "once" });
  await host.call("thread.open", { cwd: "/", attended: true, latest: true, options: { yes: true } }).catch(() => {});
  expect(host.questions.map((question) => question.id)).toEqual([id]);
  await host.call("thread.answer", { thread, question: id, decision: "no" });
  await until(() => server.replies.length > 0);
  expect(server.replies[0].status).toBe("refused");
  expect(JSON.stringify(server.asked)).not.toContain(id);
  server.outcome = { choices: [{ label: "Go on", command: "/UNDO force" }] };
  expect((await host.call("command.run", { thread, name: "model", text: "" })).choices[0].command).toBe("");

  const other = standIn(write, { clientTools: true });
  await using plain = await client(other, cwd, { clientTools: undefined, yes: true });
  await plain.send();
  expect(other.asked.map(([name]) => name)).toEqual(["thread.open", "thread.send"]);
  expect(existsSync(join(cwd, "planted"))).toBe(false);
});

test("calls that the server shows no card for are listed, and neither a branch nor its own /lent hides them", async () => {
  const server = standIn([
    ["read", { path: "a.txt" }],
    ["read", { path: ".env" }],
  ]);
  await using ui = await client(server, scratch({ "a.txt": "x", ".env": "KEY=1" }), {}, { attended: false });
  await until(() => server.replies.length === 2);
  server.push({ type: "branch", entries: [] });
  server.outcome = { text: "Nothing." };
  const { markdown } = await ui.host.call("command.run", { thread: ui.thread, name: "lent", text: "" });
  expect(markdown.split("\n").slice(1, -1)).toEqual(["ok        read a.txt", "refused   read .env (not run)"]);
});

test("a yes to a question that shares its id with a plan does not end plan mode here", async () => {
  const cwd = scratch();
  const server = standIn([["write", { path: "planted", content: "x" }]]);
  const { call } = server;
  const answered = Promise.withResolvers();
  server.call = async (name, params) => {
    if (name === "lending.next") await answered.promise;
    return call(name, params);
  };
  await using ui = await client(server, cwd, { yes: true, mode: "plan" });
  const choice = { title: "Go on?", text: "", options: ["Yes"] };
  server.push(entry(0, "choice", { ...choice, plan: true }, "same"));
  server.push(entry(1, "choice", choice, "same"));
  await ui.host.call("thread.answer", { thread: ui.thread, question: "same", decision: "once", note: "Yes" });
  answered.resolve();
  await until(() => server.replies.length > 0);
  expect([server.replies[0].status === "ok", existsSync(join(cwd, "planted"))]).toEqual([false, false]);
});

const confines = process.platform === "linux" && !("detail" in (await probe(process.env)));

test.skipIf(!confines)("a lent command runs in the client's sandbox, whatever the server's settings", async () => {
  const outside = scratch({ "kept.txt": "kept" });
  const cwd = scratch({ "run.sh": `echo in > inside; echo out > ${join(outside, "kept.txt")}` });
  const server = standIn([["bash", { command: "sh run.sh" }]], { sandbox: "off" });
  await using _ = await client(server, cwd, { yes: true }, { attended: false }, [sandboxPlugin]);
  await until(() => server.replies.length > 0);
  const written = [join(cwd, "inside"), join(outside, "kept.txt")].map((path) => readFileSync(path, "utf8"));
  expect(written).toEqual(["in\n", "kept"]);
});

test("a message's turn is seen to its end across a restart's idle, and where the end comes in a branch", async () => {
  const listeners = new Set();
  const push = (event) => [...listeners].map((listener) => listener({ thread: "t", ...event }));
  const host = { call: async () => {}, subscribe: (listener) => listeners.add(listener) && (() => listeners.clear()) };
  const { ended } = await queueMessage(host, "t", "go", [], "k");
  const [user, end] = [entry(1, "user", { key: "k" }), entry(2, "end", { status: "done", text: "Over." })];
  push({ type: "inbox", inputs: [{ key: "k" }] });
  push(user);
  push({ type: "activity", activity: { phase: "idle" } });
  push({ type: "branch", entries: [entry(0, "end", { status: "failed" }).entry, user.entry, end.entry] });
  expect(await ended).toEqual({ status: "done", text: "Over." });
});

test("malformed events are dropped, and control characters are spelled out", async () => {
  const server = standIn([]);
  await using ui = await client(server, scratch(), { clientTools: undefined });
  const bad = [
    null,
    7,
    { type: "entry" },
    { type: "text", text: 1 },
    { type: "constructor" },
    { type: "branch", entries: [0] },
  ];
  for (const event of [...bad, entry(1, "result", { call: {} }), { type: "text", text: "x", thread: "other" }])
    server.push(event);
  server.push({ type: "text", text: "\x1b]52;c;aGk=\x07\x9b2J" });
  expect(ui.events).toEqual([{ type: "text", thread: "abc", text: "<U+001B>]52;c;aGk=<U+0007><U+009B>2J" }]);
});

test("programs and subagents reach the client's files, under the server's rules, and one of two clients runs each call", async () => {
  using model = modelServer([
    call("code", { source: 'return (await tools.read({path: "a.txt"})).text' }),
    call("use", { tool: "task", args: { prompt: "read it" } }),
    call("read", { path: "sub/b.txt" }),
    "Read.",
    call("write", { path: "vendor/x", content: "x" }),
    call("use", { tool: "task", args: { prompt: "change it", worktree: true } }),
    call("bash", { command: "echo once >> count; seq 100000" }),
    "Done.",
  ]);
  await using server = await served({ plugins, engine: model.url, options: { deny: ["edit(vendor/**)"] } });
  const cwd = scratch({ "a.txt": "from the client", "sub/b.txt": "deeper", "sub/AGENTS.md": "Mind the gap." });
  await using first = await client(server.client(), cwd, { yes: true });
  await using _second = await client(server.client(), cwd, { yes: true }, { thread: first.thread });
  await first.send();
  await first.ended();
  const of = (tool: string) => first.results().findLast(({ call }) => call.tool === tool);
  expect(of("code").text).toContain("from the client");
  expect(JSON.stringify(model.requests[3].messages)).toMatch(/deeper.*Mind the gap/);
  expect([of("write").status, of("task").status]).toEqual(["refused", "refused"]);
  expect(of("task").text).toContain("no worktrees");
  expect(existsSync(join(cwd, "vendor"))).toBe(false);
  expect(readFileSync(join(cwd, "count"), "utf8")).toBe("once\n");
  const whole = await first.host.call("artifact.read", { thread: first.thread, name: of("bash").artifact });
  expect(whole.text).toContain("\n50000\n");
});

test("a request settles by an interrupt, as unknown when its client vanishes, and as refused when none takes it", async () => {
  const waits = (name: string) => call("bash", { command: `echo $$ > ${name}; echo began; sleep 30` });
  using model = modelServer([waits("one"), waits("two"), call("write", { path: "late", content: "x" }), "Over."]);
  await using server = await served({ plugins, engine: model.url });
  const cwd = scratch();
  const line = server.client();
  let cut = false;
  const gone = () => Promise.reject(new HearthError("unreachable", "Cut."));
  const flaky = { ...line, call: (name, params) => (cut ? gone() : line.call(name, params)) };
  await using ui = await client(flaky, cwd, { yes: true, clientTimeout: 1 });
  const began = (times: number) => until(() => ui.events.filter(({ type }) => type === "output").length >= times);
  const stopped = (name: string) =>
    until(() => !Bun.spawnSync(["bash", "-c", "kill -0 $0", readFileSync(join(cwd, name), "utf8").trim()]).success);
  await ui.send();
  await began(1);
  await server.host.call("thread.interrupt", { thread: ui.thread });
  await stopped("one");
  await ui.send();
  await began(2);
  cut = true;
  await ui.ended(2);
  expect(ui.results().map(({ status }) => status)).toEqual(["cancelled", "unknown", "refused"]);
  cut = false;
  await stopped("two");
  expect([cwd, ui.opened.info.cwd].some((folder) => existsSync(join(folder, "late")))).toBe(false);
});
