import { expect, test } from "bun:test";
import { randomSource } from "../../bench/content.ts";
import { connect } from "../../src/client/http.ts";
import type { Entry } from "../../src/protocol/entries.ts";
import { modelServer } from "../support/model-server.ts";
import { project, until } from "../support/program.ts";
import { relay } from "../support/relay.ts";
import { portOf, serveProgram } from "../support/served.ts";

const SEED = Number(process.env.HEARTH_TEST_SEED ?? 1);
const [THREADS, MESSAGES, KILLS, CUT_CHANCE] = [20, 50, 8, 0.03];
const token = "the-token-of-this-test";

const range = (length: number) => Array.from({ length }, (_, index) => index);

test(`1,000 messages arrive once and in order through cut connections and killed servers (seed ${SEED})`, async () => {
  const [forCuts, forKills, forMessages] = range(3).map((index) => randomSource(SEED * 3 + index));
  using model = modelServer(() => "It is noted.", { slots: THREADS });
  const place = project({}, [model.url]);
  const start = () => serveProgram(place, [], { HEARTH_TOKEN: token });
  let server = await start();
  await using _ = { [Symbol.asyncDispose]: () => server[Symbol.asyncDispose]() };
  using proxy = await relay(portOf(server.url));
  const client = connect({ url: proxy.url, token });
  await using __ = { [Symbol.asyncDispose]: client.close };

  const threads = await Promise.all(
    range(THREADS).map(async () => {
      const { id } = (await client.call("thread.open", { cwd: place.cwd, attended: false })).info;
      const followed: Entry[] = [];
      await client.follow(id, (event) => {
        if (event.type === "branch") followed.splice(0, followed.length, ...event.entries);
        if (event.type === "entry") followed.push(event.entry);
      });
      const delivery = forMessages() < 0.5 ? "queue" : "steer";
      return { id, followed, delivery, texts: range(MESSAGES).map((index) => `${id} says ${index}`) };
    }),
  );

  const cuts = { requests: 0, answers: 0 };
  proxy.passes = (bytes, toServer) => {
    if (forCuts() >= CUT_CHANCE) return bytes.length;
    cuts[toServer ? "requests" : "answers"]++;
    return Math.floor(forCuts() * bytes.length);
  };
  let acknowledged = 0;
  const killAt = range(KILLS).map((index) => Math.floor(((index + forKills()) * THREADS * MESSAGES) / KILLS));
  const killing = (async () => {
    for (const count of killAt) {
      await until(() => acknowledged >= count);
      await server.end("SIGKILL");
      server = await start();
      proxy.port = portOf(server.url);
    }
  })();
  await Promise.all(
    threads.flatMap(({ id, texts, delivery }) =>
      texts.map((text) => client.call("thread.send", { thread: id, text, delivery }).then(() => acknowledged++)),
    ),
  );
  await killing;

  const direct = connect({ url: server.url, token });
  for (const { id, texts, followed } of threads) {
    await client.call("thread.wait", { thread: id });
    const { entries, inbox } = await direct.call("thread.read", { thread: id });
    expect(entries.flatMap(({ kind, data }) => (kind === "user" ? data.text : []))).toEqual(texts);
    expect(inbox).toEqual([]);
    const turns = entries.map(({ kind }) => ({ user: "u", assistant: "a", end: "." })[kind as string] ?? "").join("");
    expect(turns).toMatch(/^(?:(?:u+a)+\.)+$/);
    expect(entries.filter(({ kind, data }) => kind === "end" && data.status !== "done")).toEqual([]);
    await until(() => followed.length >= entries.length);
    expect(followed).toEqual(entries);
  }
  expect(Math.min(cuts.requests, cuts.answers)).toBeGreaterThan(10);
});
