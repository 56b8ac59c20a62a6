import { expect, test } from "bun:test";
import { chmodSync, mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { openDatabase } from "../../src/store/database.ts";
import { MIGRATIONS } from "../../src/store/schema.ts";
import { sit } from "../support/host.ts";
import { call, modelServer } from "../support/model-server.ts";
import { project, until } from "../support/program.ts";
import { expectExtends } from "../support/requests.ts";
import { rpcHost } from "../support/rpc.ts";

const append = (word: string) => call("bash", { command: `echo ${word} >> log` });
const said = ({ view }) => view.items.flatMap(({ kind, data }) => (/user|assistant/.test(kind) && data.text) || []);
const label = ({ view }) => view.statuses.get("holder")?.label;
const log = ({ cwd }) => readFileSync(join(cwd, "log"), "utf8");

/** Two Hearths with one store. The first has a thread open, as a terminal would. */
async function two(url: string, options = {}) {
  const place = project({}, [url]);
  const [one, other] = [rpcHost(place), rpcHost(place)];
  const first = await sit(one, { cwd: place.cwd, options });
  const second = (more = {}) => sit(other, { cwd: place.cwd, thread: first.thread, options: {}, ...more });
  return {
    ...place,
    one,
    other,
    first,
    second,
    [Symbol.asyncDispose]: () => Promise.all([one.close(), other.close()]),
  };
}

test("a second Hearth sees the reply so far, and its steering, approval and interrupt reach the holder", async () => {
  using server = modelServer([append("a"), { text: "half a", hang: true }]);
  await using both = await two(server.url);
  const { first, one } = both;
  await first.send("go");
  await until(() => first.view.questions.length > 0);
  const second = await both.second();
  expect(label(second)).toBe(`in process ${one.child.pid}`);
  await expect(second.send("only here", { here: true })).rejects.toMatchObject({ code: "busy" });
  await second.send("and this");
  await second.answer("once");
  await until(() => second.view.draft.text === "half a");
  await using late = await sit(rpcHost(both), { cwd: both.cwd, thread: first.thread, options: {} });
  expect(late.view.draft.text).toBe("half a");
  await second.host.call("thread.interrupt", { thread: first.thread });
  await Promise.all([first.ended(), second.ended(), late.ended()]);
  for (const each of [first, second, late]) expect(said(each)).toEqual(["go", "and this", "half a"]);
  expect([log(both), label(second), server.requests.length]).toEqual(["a\n", undefined, 2]);
});

test("two terminals take turns on a thread, each under its own settings, and both see all of it", async () => {
  using server = modelServer([append("a"), "one", append("b"), "two", append("c"), "three"]);
  await using both = await two(server.url, { yes: true, sandbox: "off" });
  const { first } = both;
  await first.exchange("1");
  const second = await both.second();
  await second.send("2");
  await first.answer("once");
  await Promise.all([first.ended(2), second.ended(2)]);
  await first.exchange("3");
  await second.ended(3);
  expect(said(second)).toEqual(["1", "one", "2", "two", "3", "three"]);
  expect(second.view.items).toEqual(first.view.items);
  expect(log(both)).toBe("a\nb\nc\n");
  expectExtends(server.requests[4], server.requests[3]);
});

test("a client with no options of its own has its turns run by the terminal that has the thread", async () => {
  using server = modelServer(["one", append("a"), "two", "three"]);
  await using both = await two(server.url, { deny: ["bash"] });
  await both.first.exchange("1");
  const page = await both.second({ options: undefined });
  await page.exchange("2");
  expect(page.view.items.find(({ kind }) => kind === "card").result.status).toBe("refused");
  const hosts = await page.host.call("host.list", {});
  expect(hosts.find(({ pid }) => pid === both.one.child.pid).threads).toEqual([
    { thread: page.thread, working: false },
  ]);
  await both.one.close();
  await page.exchange("3");
  expect(said(page).at(-1)).toBe("three");
});

test("when the holder is killed, one follower goes on with the turn, and no call runs twice", async () => {
  const calls = [append("a"), append("b")].flatMap((reply) => reply.calls);
  using server = modelServer([{ calls }, "done"]);
  await using both = await two(server.url);
  await both.first.send("go");
  await both.first.answer("once");
  await until(() => both.first.view.questions.length > 0);
  const second = await both.second();
  await using third = await sit(rpcHost(both), { cwd: both.cwd, thread: second.thread, options: {} });
  const [stale] = second.view.questions;
  both.one.child.kill("SIGKILL");
  await until(() => second.view.questions.some(({ id }) => id !== stale.id));
  expect((await second.answer("once")).args.command).toBe("echo b >> log");
  await Promise.all([second.ended(), third.ended()]);
  expect(second.ends()).toMatchObject([{ status: "done", text: "done", steps: 2 }]);
  expect(third.view.items).toEqual(second.view.items);
  expect([log(both), server.requests.length]).toEqual(["a\nb\n", 2]);
  expectExtends(server.requests[1], server.requests[0]);
});

test("a call that the holder's death leaves in doubt is not run again, and neither are those behind it", async () => {
  const calls = [call("bash", { command: "echo a >> log; echo up; sleep 60" }), append("b")].flatMap(
    (reply) => reply.calls,
  );
  using server = modelServer([{ calls }, "checked"]);
  await using both = await two(server.url, { yes: true, sandbox: "off" });
  await both.first.send("go");
  await until(() => both.first.view.items.at(-1)?.output);
  const second = await both.second();
  both.one.child.kill("SIGKILL");
  await second.ended();
  expect(second.view.items.flatMap(({ result }) => result?.status ?? [])).toEqual(["unknown", "cancelled"]);
  expect([log(both), said(second).at(-1)]).toEqual(["a\n", "checked"]);
});

test("a turn that is taken over keeps the rules that held it back, and one begun under unknown rules is ended", async () => {
  using server = modelServer([{ hang: true }, append("a"), "refused", { hang: true }, "queued"]);
  await using both = await two(server.url, { deny: ["bash"] });
  await both.first.send("go");
  await until(() => server.requests.length === 1);
  await both.other.call("host.configure", { options: { yes: true } });
  const second = await both.second();
  both.one.child.kill("SIGKILL");
  await second.ended();
  expect(second.view.items.find(({ kind }) => kind === "card").result.status).toBe("refused");

  const host = rpcHost(both);
  await using third = await sit(host, { cwd: both.cwd, thread: second.thread, options: {} });
  await third.send("more");
  await until(() => server.requests.length === 4);
  await second.send("later", { delivery: "queue" });
  host.child.kill("SIGKILL");
  await second.ended(3);
  expect(second.ends().map(({ status, text }) => text || status)).toEqual(["refused", "interrupted", "queued"]);
});

test("a model that one terminal chose holds for the other's next turn, and a rewind shows in both", async () => {
  using server = modelServer(["one"]);
  using another = modelServer(["two", "three"]);
  await using both = await two(server.url);
  await both.first.exchange("1");
  const second = await both.second();
  await second.host.call("thread.configure", { thread: second.thread, options: { baseUrl: another.url } });
  await both.first.exchange("2");
  await second.ended(2);
  await second.command("/undo conversation");
  await until(() => said(both.first).length === 2);
  await both.first.exchange("3");
  await until(() => said(second).length === 4);
  expect(said(second)).toEqual(["1", "one", "3", "three"]);
});

test("a suspended holder loses its lease, writes nothing more when it wakes, and follows", async () => {
  const wakes = Promise.withResolvers<void>();
  using server = modelServer((_, index) =>
    index === 0 ? wakes.promise.then(() => append("late")) : `answer ${index}`,
  );
  await using both = await two(server.url, { yes: true, sandbox: "off" });
  const { first, one } = both;
  await first.send("go");
  await until(() => server.requests.length === 1);
  const second = await both.second();
  one.child.kill("SIGSTOP");
  wakes.resolve();
  const sent = second.send("more", { delivery: "queue" });
  // As a minute later.
  openDatabase(join(both.home, "threads.db"), MIGRATIONS).run(
    "UPDATE leases SET expires = 1; DELETE FROM state WHERE key LIKE 'queue:%'",
  );
  await sent;
  await second.ended(2);
  one.child.kill("SIGCONT");
  await until(() => said(first).length === 4);
  expect(said(second)).toEqual(["go", "answer 1", "more", "answer 2"]);
  await first.exchange("again");
  await until(() => said(second).length === 6);
  expect(said(first)).toEqual(said(second));
  expect(readdirSync(both.cwd)).toEqual([]);
});

test("a headless run joins a thread that is at work, and a headless holder finishes what it was sent", async () => {
  const goes = Promise.withResolvers<string>();
  using server = modelServer((_, index) => (index === 0 ? goes.promise : "second answer"));
  const place = project({}, [server.url]);
  const holder = place.run(["-p", "first"]);
  await until(() => server.requests.length === 1);
  const joiner = place.run(["-c", "-p", "second"]);
  await until(() => waiting(place.home) > 0);
  goes.resolve("first answer");
  expect(await holder).toMatchObject({ code: 0, stdout: "first answer\n" });
  expect(await joiner).toMatchObject({ code: 0, stdout: "second answer\n" });
});

test("a headless run whose holder is killed goes on with that turn, and then gives its own answer", async () => {
  using server = modelServer([{ hang: true }, "first answer", "second answer"]);
  const place = project({}, [server.url]);
  const holder = place.start(["-p", "first"]);
  await until(() => server.requests.length === 1);
  const joiner = place.run(["-c", "-p", "second"]);
  await until(() => waiting(place.home) > 0);
  holder.kill("SIGKILL");
  expect(await joiner).toMatchObject({ code: 0, stdout: "second answer\n" });
});

const waiting = (home: string) =>
  openDatabase(join(home, "threads.db"), MIGRATIONS).query("SELECT * FROM inbox WHERE data IS NOT NULL").all().length;

test("the socket and the record are the owner's alone, hold no secret, and go with their process", async () => {
  using server = modelServer(["ok"]);
  const place = project({}, [server.url]);
  place.env.HEARTH_TOKEN = "a-secret-of-some-length";
  const run = join(place.home, "run");
  const [killed, left] = [rpcHost(place), rpcHost(place)];
  await killed.call("host.list", {});
  const [record] = (await left.call("host.list", {})).filter(({ pid }) => pid === left.child.pid);
  const file = join(run, `${record.id}.json`);
  expect(Object.keys(JSON.parse(readFileSync(file, "utf8")))).toEqual(["id", "pid", "version", "started", "socket"]);
  expect([run, file].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
  killed.child.kill("SIGKILL");
  await killed.child.exited;
  expect(await left.call("host.list", {})).toHaveLength(1);
  await left.close();
  expect(readdirSync(run)).toEqual([]);
});

test("a Hearth does not listen in a folder that others can enter, and works all the same", async () => {
  using server = modelServer(["ok"]);
  const place = project({}, [server.url]);
  mkdirSync(join(place.home, "run"));
  chmodSync(join(place.home, "run"), 0o755);
  await using user = await sit(rpcHost(place), { cwd: place.cwd });
  await user.exchange("go");
  expect(readdirSync(join(place.home, "run"))).toEqual([]);
});

test("a turn that is taken over keeps a rule that it was given after the follower came", async () => {
  using server = modelServer([{ hang: true }, append("a"), "refused"]);
  await using both = await two(server.url, { yes: true });
  const { first, one } = both;
  await first.send("go");
  await until(() => server.requests.length === 1);
  const second = await both.second({ options: { yes: true } });
  await one.call("thread.configure", { thread: first.thread, options: { deny: ["bash"] } });
  one.child.kill("SIGKILL");
  await second.ended();
  expect(second.view.items.find(({ kind }) => kind === "card").result.status).toBe("refused");
});
