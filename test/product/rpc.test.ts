import { expect, test } from "bun:test";
import { version } from "../../package.json";
import { sit } from "../support/host.ts";
import { call, modelServer } from "../support/model-server.ts";
import { project } from "../support/program.ts";
import { rpcHost } from "../support/rpc.ts";

async function talk(place, lines: (string | object)[], flags: string[] = []) {
  const text = lines.map((line) => (typeof line === "string" ? line : JSON.stringify({ jsonrpc: "2.0", ...line })));
  const { stdout, code } = await place.run(["rpc", ...flags], { stdin: new Blob([text.join("\r\n")]) });
  const [ready, ...answers] = stdout.split("\n").filter(Boolean).map(JSON.parse);
  return { ready, answers, code };
}

test("the first line names the thread, the backend, the model and its window", async () => {
  using server = modelServer([], { window: 16384 });
  const place = project({}, [server.url]);
  const { ready, code } = await talk(place, [], ["--mode", "plan"]);
  const model = { backend: "llamacpp", baseUrl: server.url, model: "scripted", window: 16384 };
  const params = { version, thread: expect.any(String), cwd: place.cwd, mode: "plan", ...model };
  expect([code, ready]).toEqual([0, { jsonrpc: "2.0", method: "ready", params }]);
});

test("with no engine it says why, and still answers", async () => {
  const { ready, answers } = await talk(project(), [{ id: "a", method: "thread.list" }]);
  expect(ready.params.error.code).toBe("no_engine");
  expect(answers).toEqual([{ jsonrpc: "2.0", id: "a", result: [] }]);
});

test("each bad line gets a typed error, a notification gets no answer, and the next line is served", async () => {
  const { answers, code } = await talk(project(), [
    "{not json",
    "[]",
    "7",
    "",
    `"${"x".repeat(33 * 2 ** 20)}"`,
    { id: 1 },
    { id: 2, method: "thread.nothing" },
    { id: 3, method: "thread.send", params: { thread: 5 } },
    { id: 4, method: "thread.send", params: { thread: "nope", text: "x" } },
    { id: 5, method: "follow", params: { thread: "nope", after: -1 } },
    { id: 6, method: "thread.list", params: "all" },
    { method: "thread.nothing" },
    { id: 7, method: "thread.list", params: {} },
  ]);
  const outcomes = answers.map(({ id, error }) => `${id} ${error?.code ?? "ok"} ${error?.data.code ?? ""}`.trim());
  expect([code, outcomes.sort()]).toEqual([
    0,
    [
      "1 -32600 invalid_request",
      "2 -32601 unknown_method",
      "3 -32602 usage",
      "4 -32000 unknown_thread",
      "5 -32602 usage",
      "6 -32600 invalid_request",
      "7 ok",
      "null -32000 too_large",
      "null -32600 invalid_request",
      "null -32600 invalid_request",
      "null -32700 parse_error",
    ],
  ]);
});

test("a question that comes after the input has ended is not waited for", async () => {
  using server = modelServer([call("write", { path: "a.txt", content: "x" })]);
  const place = project({}, [server.url]);
  await using user = await sit(rpcHost(place), { cwd: place.cwd });
  const { host, thread } = user;
  await user.send("go");
  const waited = host.call("thread.wait", { thread });
  host.child.stdin.end();
  await waited;
  expect([await host.child.exited, user.ends()[0].status]).toEqual([0, "interrupted"]);
});
