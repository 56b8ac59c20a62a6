import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { connect } from "../../src/client/http.ts";
import { probe } from "../../src/plugins/sandbox/probe.ts";
import { call, modelServer } from "../support/model-server.ts";
import { project, until } from "../support/program.ts";
import { relay } from "../support/relay.ts";
import { codeOf, portOf, serveProgram, watch } from "../support/served.ts";

const token = "the-token-of-this-test";
const unconfined = process.platform !== "linux" || "detail" in (await probe(process.env));
const tokenFile = (home: string) => join(home, "access/token");

test("the first line is the URL, the token is in a private file, and a second server or a taken port is named", async () => {
  const place = project();
  await using server = await serveProgram(place);
  expect(server.lines).toEqual([expect.stringMatching(/^http:\/\/127\.0\.0\.1:\d+$/)]);
  expect(statSync(tokenFile(place.home)).mode & 0o777).toBe(0o600);
  const owner = readFileSync(tokenFile(place.home), "utf8");
  expect(await connect({ url: server.url, token: owner }).call("thread.list", {})).toEqual([]);

  const second = await place.run(["serve", "--port", "0"]);
  expect(second).toMatchObject({ code: 1, stdout: "" });
  expect(second.stderr).toContain(`already runs at ${server.url} (process ${server.pid})`);
  const other = await project().run(["serve", "--port", String(portOf(server.url))]);
  expect(other).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("is taken") });

  const watcher = (await place.run(["tokens", "add", "wall", "--read-only"])).stdout;
  const states: string[] = [];
  const client = connect({ url: server.url, token: watcher, onState: (state) => states.push(state) });
  client.subscribe(() => {});
  expect(await codeOf(client.call("thread.open", { cwd: place.cwd, attended: false }))).toBe("forbidden");
  expect((await place.run(["tokens"])).stdout).toMatch(/owner +full.*\nwall +read-only/);
  await place.run(["tokens", "revoke", "wall"]);
  await until(() => states.includes("rejected"));
  await client.close();

  expect(await server.end("SIGTERM")).toBe(0);
  expect(readdirSync(join(place.home, "run"))).toEqual([]);
});

test("a server that is ending keeps its port until its call has ended, and tells no waiter that the turn has", async () => {
  using model = modelServer([
    call("bash", { command: "echo up; until [ -e go ]; do sleep 0.02; done" }),
    { hang: true },
  ]);
  const place = project({}, [model.url]);
  await using server = await serveProgram(place, ["--yes", "--sandbox", "off"], { HEARTH_TOKEN: token });
  const client = connect({ url: server.url, token });
  const thread = (await client.call("thread.open", { cwd: place.cwd, attended: true })).info.id;
  const seen = await watch(client, thread);
  await client.call("thread.send", { thread, text: "go" });
  const headers = { authorization: `Bearer ${token}` };
  const waited = fetch(`${server.url}/api/thread.wait`, { method: "POST", headers, body: JSON.stringify({ thread }) });
  const outcome = waited.then(
    ({ status }) => status,
    () => 503,
  );
  await until(() => seen.view.items.at(-1)?.output);
  const ended = server.end("SIGTERM");
  await until(async () => (await fetch(`${server.url}/api/health`)).status === 503);
  await Bun.write(join(place.cwd, "go"), "");
  expect([await ended, await outcome]).toEqual([0, 503]);
  await client.close();
});

test.each(["SIGKILL", "SIGTERM"] as const)("an approval is asked again after %s, and runs once", async (signal) => {
  using model = modelServer([call("bash", { command: "echo ran >> log.txt" }), "Done."]);
  const place = project({}, [model.url]);
  await using first = await serveProgram(place, [], { HEARTH_TOKEN: token });
  using proxy = await relay(portOf(first.url));
  const client = connect({ url: proxy.url, token });
  const thread = (await client.call("thread.open", { cwd: place.cwd, attended: true })).info.id;
  const seen = await watch(client, thread);
  await client.call("thread.send", { thread, text: "go" });
  await until(() => seen.view.questions.length > 0);
  const [{ id: old }] = seen.view.questions;

  await first.end(signal);
  await using second = await serveProgram(place, [], { HEARTH_TOKEN: token });
  proxy.port = portOf(second.url);
  await until(() => seen.view.questions.some(({ id }) => id !== old));
  expect(seen.view.questions).toHaveLength(1);
  const answer = (question: string) => client.call("thread.answer", { thread, question, decision: "once" });
  expect(await codeOf(answer(old))).toBe("not_open");
  await answer(seen.view.questions[0].id);
  await seen.ended();
  await client.close();
  expect(seen.ends()[0].data).toMatchObject({ status: "done", text: "Done." });
  expect(readFileSync(join(place.cwd, "log.txt"), "utf8")).toBe("ran\n");
  expect(existsSync(tokenFile(place.home))).toBe(false);
});

test.skipIf(unconfined)("the model gets at neither the token nor the socket, even with --yes", async () => {
  const replies = [];
  using model = modelServer(replies);
  const place = project({}, [model.url]);
  await using server = await serveProgram(place, ["--yes"]);
  const file = tokenFile(place.home);
  const owner = readFileSync(file, "utf8").trim();
  const socket = readdirSync(join(place.home, "run")).find((name) => name.endsWith(".sock")) as string;
  const hidden = (path: string) => `"$(echo ${btoa(path)} | base64 -d)"`;
  replies.push(
    call("read", { path: file }),
    call("search", { pattern: "hearth_", path: place.home }),
    call("write", { path: file, content: "mine" }),
    call("bash", { command: `cat ${file}` }),
    call("bash", { command: "sh look.sh" }),
    "Done.",
  );
  const look = `cat ${hidden(file)}; test -S ${hidden(join(place.home, "run", socket))} && echo SOCKET; echo looked`;
  await Bun.write(join(place.cwd, "look.sh"), look);
  const client = connect({ url: server.url, token: owner });
  const thread = (await client.call("thread.open", { cwd: place.cwd, attended: false })).info.id;
  await client.call("thread.send", { thread, text: "go" });
  await client.call("thread.wait", { thread });
  const { entries } = await client.call("thread.read", { thread });
  const results = entries.flatMap(({ kind, data }) => (kind === "result" ? data : []));
  expect(results.map(({ status }) => status === "ok")).toEqual([false, false, false, false, true]);
  expect(results[4].text).toContain("looked");
  expect(results[4].text).not.toContain("SOCKET");
  expect(JSON.stringify(model.requests)).not.toContain(owner);
  expect(readFileSync(file, "utf8").trim()).toBe(owner);
});

test("the next server keeps a cut-off turn's rules, and all that a client gave a thread at rest", async () => {
  using model = modelServer([{ hang: true }, call("bash", { command: "echo ran >> log.txt" }), "Done."]);
  const place = project({}, [model.url]);
  const { cwd } = place;
  await using first = await serveProgram(place, ["--yes", "--deny", "bash"], { HEARTH_TOKEN: token });
  const before = connect({ url: first.url, token });
  const open = async (options) => (await before.call("thread.open", { cwd, attended: false, options })).info.id;
  const [cutOff, own, plain] = [await open({}), await open({ deny: ["bash"] }), await open({})];
  await before.call("thread.configure", { thread: own, options: { maxSteps: 7 } });
  await before.call("thread.send", { thread: cutOff, text: "go" });
  await until(() => model.requests.length === 1);
  await first.end("SIGKILL");

  await using second = await serveProgram(place, ["--yes"], { HEARTH_TOKEN: token });
  const after = connect({ url: second.url, token });
  await after.call("thread.wait", { thread: cutOff });
  expect([model.requests.length, existsSync(join(cwd, "log.txt"))]).toEqual([3, false]);
  const settingsOf = async (thread) => (await after.call("thread.open", { cwd, thread, attended: false })).settings;
  expect(await settingsOf(own)).toMatchObject({ deny: ["bash"], maxSteps: 7 });
  expect(await settingsOf(plain)).toMatchObject({ deny: [] });
});
