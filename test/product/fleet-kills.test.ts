import { expect, test } from "bun:test";
import { connect } from "../../src/client/http.ts";
import { createHost } from "../../src/host/host.ts";
import { calling, obedient, verbsOf } from "../support/fleet.ts";
import { program, project, until } from "../support/program.ts";

const TOKEN = "a-token-for-the-test";

/** The server that a fleet command starts, be it this one or another that was waiting. */
async function serving(place: ReturnType<typeof project>) {
  place.env.HEARTH_TOKEN = TOKEN;
  expect((await place.run(["fleet", "list"])).code).toBe(0);
  const host = createHost([], place.env);
  const servers = async () => (await host.call("host.watch", {})).hosts.filter(({ url }) => url);
  const [{ url, pid }] = await servers();
  const client = connect({ url, token: TOKEN });
  let ended = false;
  const end = async (signal: string) => {
    if (ended) return;
    ended = true;
    process.kill(pid, signal);
    await client.close();
    await until(async () => (await servers()).every((server) => server.pid !== pid));
    await host.close();
  };
  return {
    ...verbsOf(client.call, place.cwd),
    kill: () => end("SIGKILL"),
    [Symbol.asyncDispose]: () => end("SIGTERM"),
  };
}

test("with the server killed amid spawns, sends and a wait, nothing is lost or doubled", async () => {
  using model = obedient();
  const place = project({}, [model.url]);
  const keys = ["one", "two", "three", "four", "five", "six"];
  const spawnAll = (f) => ["b", "c", "d"].map((name) => f.spawn(name, { key: name, prompt: name }));
  await using first = await serving(place);
  await first.spawn("a", { prompt: "hold" });
  await first.send("a", "zero");
  const waiting = place.run(["fleet", "wait", "a"]);
  await until(async () => model.requests.length === 1);
  const sends = keys.map((key) => first.send("a", key, { key }).catch(() => {}));
  const spawns = spawnAll(first).map((spawn) => spawn.catch(() => {}));
  await Promise.race([...sends, ...spawns]);
  await first.kill();

  await using second = await serving(place);
  for (const key of keys) await second.send("a", key, { key });
  await Promise.all(spawnAll(second));
  model.letGo();
  await second.wait("a", { text: "SIX", seconds: 0.02 });
  await second.kill();

  await using f = await serving(place);
  expect((await waiting).code).toBe(0);
  await f.call("fleet.wait", { members: ["a", "b", "c", "d"] });
  const [hold, zero, ...rest] = await f.heard("a");
  expect([hold, zero, rest.toSorted()]).toEqual(["hold", "zero", keys.toSorted()]);
  expect([await f.names(), await f.heard("b"), (await f.call("thread.list", {})).length]).toEqual([
    ["a", "b", "c", "d"],
    ["b"],
    4,
  ]);
  expect((await f.kinds("a")).filter((kind) => kind !== "sent")).toEqual(["spawned", ...Array(8).fill("finished")]);
});

test("a run that is killed in mid-turn goes from working to exited, and its turn is ended", async () => {
  using model = obedient();
  const place = project({}, [model.url]);
  await using f = await serving(place);
  const run = place.start(["-p", "hang"]);
  const { thread } = await f.seen(({ members }) => members.find(({ state }) => state === "working"));
  await until(() => model.requests.length === 1);
  const waiting = f.wait("hang");
  run.kill("SIGKILL");
  expect(await waiting).toMatchObject({ met: false, state: "exited" });
  await f.seen(({ members }) => members.length === 0);
  expect(await f.kinds("hang")).toEqual(["failed", "exited"]);
  expect((await f.call("thread.read", { thread, last: 1 })).entries).toMatchObject([
    { data: { error: { code: "crashed" } } },
  ]);
});

test("with nobody following, thread.wait ends a killed turn rather than return before its end", async () => {
  using model = obedient();
  const place = project({}, [model.url]);
  const run = place.start(["-p", "hang"]);
  await until(() => model.requests.length === 1);
  run.kill("SIGKILL");
  await run.exited;
  const host = createHost([], place.env);
  const [{ id: thread }] = await host.call("thread.list", {});
  await host.call("thread.wait", { thread });
  expect((await host.call("thread.read", { thread, last: 1 })).entries[0].kind).toBe("end");
  await host.close();
});

test.each(["off", "on"])("with the sandbox %s, a thread's own `hearth fleet` is never the user", async (sandbox) => {
  using model = obedient();
  const place = project({}, [model.url]);
  await using f = await serving(place);
  await f.spawn("other");
  const prompt = calling("bash", { command: `${program()} fleet stop other` });
  await f.spawn("a", { options: { yes: true, sandbox }, prompt });
  await f.wait("a");
  expect(await f.names()).toEqual(["a", "other"]);
  const { data } = (await f.entries("a")).find(({ kind }) => kind === "result");
  expect(data.status).toBe("error");
  if (sandbox === "off") expect(data.text).toContain("You did not spawn other");
});
