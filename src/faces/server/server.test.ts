import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { call, modelServer } from "../../../test/support/model-server.ts";
import { until } from "../../../test/support/program.ts";
import { codeOf, served, typed, watch } from "../../../test/support/served.ts";
import { filesPlugin } from "../../plugins/files/index.ts";
import { permissionsPlugin } from "../../plugins/permissions/index.ts";

test("a turn runs through the client, and its stream is the store's", async () => {
  using model = modelServer(["Hello there."]);
  await using server = await served({ engine: model.url });
  const client = server.client();
  const thread = (await client.call("thread.open", { cwd: server.cwd, attended: true })).info.id;
  const all: string[] = [];
  client.subscribe(({ type }) => all.push(type));
  const seen = await watch(client, thread);
  await client.call("thread.send", { thread, text: "hi" });
  await seen.ended();
  expect(seen.entries()).toEqual((await client.call("thread.read", { thread })).entries);
  expect(seen.events.flatMap((event) => (event.type === "text" ? event.text : [])).join("")).toBe("Hello there.");
  expect(all).toContain("text");
  expect(client.states).toEqual(["connected"]);
});

const open = async ({ host, cwd }, attended = false) => (await host.call("thread.open", { cwd, attended })).info.id;
const post = (body: BodyInit) => ({ method: "POST", body });

/** What a stream gives before it is up to date. */
async function replayed(answer: Promise<Response>) {
  let text = "";
  for await (const piece of (await answer).body.pipeThrough(new TextDecoderStream())) {
    text += piece;
    if (text.includes("event: ready")) break;
  }
  return [...text.matchAll(/^id: (.*)$/gm)].map(([, id]) => id);
}

test("a stream resumes from Last-Event-ID, which outranks the query", async () => {
  using model = modelServer(["One."]);
  await using server = await served({ engine: model.url });
  const thread = await open(server);
  await server.host.call("thread.send", { thread, text: "hi" });
  await server.host.call("thread.wait", { thread });
  const path = `/api/threads/${thread}/events`;
  const ids = await replayed(server.fetch(path));
  expect(ids).toEqual((await server.host.call("thread.read", { thread })).entries.map(({ seq, id }) => `${seq}:${id}`));
  expect(await replayed(server.fetch(`${path}?after=2`))).toEqual(ids.slice(2));
  expect(await replayed(server.fetch(`${path}?after=2`, { headers: { "last-event-id": ids[2] } }))).toEqual(
    ids.slice(3),
  );
});

test("bad requests get typed errors, and the server stays up", async () => {
  await using server = await served({ limits: { bodyBytes: 1024 } });
  const thread = await open(server);
  const endless = new ReadableStream({ pull: (stream) => stream.enqueue(new Uint8Array(600)) });
  const rows: [string, RequestInit, number, string][] = [
    ["/api/thread.list", post("{"), 400, "parse_error"],
    ["/api/thread.list", post(new Uint8Array([0x22, 0xff, 0x22])), 400, "parse_error"],
    ["/api/thread.list", post("[]"), 400, "usage"],
    ["/api/thread.list", post("null"), 400, "usage"],
    ["/api/thread.send", post(`{"thread":"${thread}"}`), 400, "usage"],
    ["/api/thread.read", post('{"thread":"nothing"}'), 404, "unknown_thread"],
    ["/api/thread.answer", post(`{"thread":"${thread}","question":"q","decision":"once"}`), 409, "not_open"],
    ["/api/thread.list", post(" ".repeat(2000)), 413, "too_large"],
    ["/api/thread.list", post(endless), 413, "too_large"],
    ["/api/thread.list", {}, 405, "wrong_verb"],
    ["/api/events", post(""), 405, "wrong_verb"],
    ["/api/__proto__", post(""), 404, "unknown_method"],
    ["/api/%zz", post(""), 404, "unknown_method"],
    ["/", {}, 404, "not_found"],
    ["/api/threads/nothing/events", {}, 404, "unknown_thread"],
    [`/api/threads/${thread}/events?after=-1`, {}, 400, "usage"],
  ];
  for (const [path, init, ...expected] of rows)
    expect([path, ...(await typed(server.fetch(path, init)))]).toEqual([path, ...expected]);
  expect(await typed(server.fetch("/api/thread.list", post("\ufeff{}\r\n")))).toEqual([200, undefined]);
  expect(await typed(server.fetch("/api/thread.list", post("")))).toEqual([200, undefined]);
});

test("the OpenAPI document has the methods that are served, and local ones are refused", async () => {
  await using server = await served();
  const { paths } = await (await server.fetch("/api/openapi.json")).json();
  for (const { name, reach } of await server.host.call("host.methods", {})) {
    expect([name, `/api/${name}` in paths]).toEqual([name, reach !== "local"]);
    if (reach === "local") expect(await typed(server.fetch(`/api/${name}`, post("{}")))).toEqual([403, "forbidden"]);
  }
  const { schema } = paths["/api/thread.send"].post.requestBody.content["application/json"];
  expect(schema.required).toEqual(["thread", "text"]);
});

test("a run goes on when its client leaves", async () => {
  const reply = Promise.withResolvers<string>();
  using model = modelServer(() => reply.promise);
  await using server = await served({ engine: model.url });
  const leaving = server.client();
  const thread = (await leaving.call("thread.open", { cwd: server.cwd, attended: false })).info.id;
  await watch(leaving, thread);
  await leaving.call("thread.send", { thread, text: "hi" });
  await until(() => model.requests.length > 0);
  await leaving.close();
  const seen = await watch(server.client(), thread);
  reply.resolve("Still here.");
  await seen.ended();
  expect(seen.ends()[0].data).toMatchObject({ status: "done", text: "Still here." });
});

async function asking(options = {}) {
  const model = modelServer([call("write", { path: "a.txt", content: "a" }), "Done."]);
  const server = await served({ engine: model.url, plugins: [filesPlugin, permissionsPlugin], options });
  const thread = await open(server, true);
  const seen = await watch(server.client(), thread);
  await server.host.call("thread.send", { thread, text: "go" });
  await until(() => seen.entries().some(({ kind }) => kind === "question"));
  const question = seen.entries().find(({ kind }) => kind === "question").id;
  return {
    answer: (decision) => codeOf(server.client().call("thread.answer", { thread, question, decision })),
    async outcome() {
      await seen.ended();
      const decisions = seen.entries().flatMap(({ kind, data }) => (kind === "answer" ? data.decision : []));
      return { decisions, written: existsSync(join(server.cwd, "a.txt")) };
    },
    [Symbol.asyncDispose]: () => server[Symbol.asyncDispose]().finally(model[Symbol.dispose]),
  };
}

test("of two clients that answer at once, one decides", async () => {
  await using run = await asking();
  const codes = await Promise.all([run.answer("once"), run.answer("no")]);
  expect(codes.toSorted()).toEqual(["no error", "not_open"]);
  const written = codes[0] === "no error";
  expect(await run.outcome()).toEqual({ decisions: [written ? "once" : "no"], written });
});

test("the server's --approval-timeout makes a question a refusal", async () => {
  await using run = await asking({ approvalTimeout: 1 });
  expect(await run.outcome()).toEqual({ decisions: ["expired"], written: false });
  expect(await run.answer("once")).toBe("not_open");
});

test("streams and waiters are capped for each token, and given back", async () => {
  const reply = Promise.withResolvers<string>();
  using model = modelServer(() => reply.promise);
  await using server = await served({ engine: model.url, limits: { streams: 2, calls: 2, heartbeatMs: 10 } });
  const thread = await open(server);
  await server.host.call("thread.send", { thread, text: "hi" });
  const headers = { authorization: `Bearer ${await server.addToken("wall", true)}`, prefer: "heartbeat" };
  const leave = new AbortController();
  const stream = () => server.fetch("/api/events", { headers, signal: leave.signal });
  const wait = () => server.fetch("/api/thread.wait", { ...post(JSON.stringify({ thread })), headers });
  const [first, second] = await Promise.all([wait(), wait(), stream(), stream()]);
  expect([await typed(stream()), await typed(wait())]).toEqual(Array(2).fill([429, "too_many"]));
  await watch(server.client(), thread);
  expect(await server.client().call("thread.list", {})).toHaveLength(1);
  leave.abort();
  reply.resolve("Done.");
  expect([await first.json(), await second.json()]).toEqual([{ result: null }, { result: null }]);
  expect(await typed(wait())).toEqual([200, undefined]);
  await until(async () => (await server.fetch("/api/events", { headers })).ok);
});
