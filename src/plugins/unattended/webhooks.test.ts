import { expect, test } from "bun:test";
import { away, MINUTE } from "../../../test/support/away.ts";
import { calling } from "../../../test/support/fleet.ts";
import { until } from "../../../test/support/program.ts";
import { FORMS } from "./forms.ts";

const GATHER = 3000;

/** A server with a webhook `w` on an endpoint that answers as `answer` says. */
async function hooked(flags = {}, answer = (_: string): Response | Promise<Response> => new Response(), options = {}) {
  const got: { path: string; headers: Headers; body: string }[] = [];
  const endpoint = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const path = new URL(request.url).pathname;
      got.push({ path, headers: request.headers, body: await request.text() });
      return answer(path);
    },
  });
  const it = await away({ options });
  const verb = it.verb("webhooks");
  const url = `http://me:p%40ss@127.0.0.1:${endpoint.port}/hush`;
  const added = await verb("add", ["w", `${url}\r\n`], { flags });
  return {
    ...{ ...it, got, verb, url, added, endpoint },
    turn: (name: string, text: string) => it.send(name, text).then(() => it.wait(name)),
    /** The nth message, once it has been recorded as delivered. */
    async message(number: number) {
      await until(
        async () => got.length >= number && (await it.call("unattended.webhooks", {}))[0].last?.time === it.clock.now(),
      );
      return JSON.parse(got[number - 1].body);
    },
    async [Symbol.asyncDispose]() {
      await it[Symbol.asyncDispose]();
      endpoint.stop(true);
    },
  };
}

test("names and states are sent, repeats are folded, and a restart neither loses nor repeats one", async () => {
  await using it = await hooked();
  await it.spawn("a");
  await it.turn("a", "private");
  await it.waits(GATHER);
  await it.restart();
  await it.pass(GATHER);
  expect((await it.message(1)).summary).toBe("a has finished");
  await it.restart();
  for (const text of ["private two", "private three"]) await it.turn("a", text);
  await it.call("fleet.stop", { member: "a" });
  await it.pass(5 * MINUTE);
  expect((await it.message(2)).summary).toBe("a has finished (2 times)");
  expect([it.got.length, /private/i.test(JSON.stringify(it.got))]).toEqual([2, false]);
  expect(it.got[0].headers.get("authorization")).toBe(`Basic ${btoa("me:p@ss")}`);
});

test("a question is told unless it has been answered by then, and only the kinds that were asked for are", async () => {
  await using it = await hooked({ on: "Blocked, failed" });
  for (const name of ["quick", "slow"]) {
    await it.spawn(name);
    await it.turn(name, calling("write", { path: name, content: "x" }));
  }
  const quick = (await it.member("quick")).id;
  const ask = (await it.call("fleet.inbox", {})).asks.find(({ member }) => member === quick);
  await it.call("fleet.answer", { ask: ask.id, decision: "once" });
  await it.wait("quick");
  await it.pass(GATHER);
  expect((await it.message(1)).summary).toBe("slow needs you");
});

test("a thread that is named by its first words is not named so without --text", async () => {
  await using it = await hooked();
  const { id: thread } = (await it.call("thread.open", { cwd: it.cwd, attended: true })).info;
  await it.call("thread.send", { thread, text: "private merger plan" });
  await it.pass(GATHER);
  expect((await it.message(1)).summary).toBe(`thread ${thread} has finished`);
  expect(it.got[0].body).not.toContain("merger");
});

test("--text quotes a member, but not one that is local-only, nor once the user's settings are", async () => {
  await using it = await hooked({ text: true });
  await it.spawn("open", { prompt: "public" }).then(() => it.wait("open"));
  await it.spawn("closed", { prompt: "private", options: { localOnly: true } }).then(() => it.wait("closed"));
  await it.pass(GATHER);
  expect((await it.message(1)).summary).toBe("open has finished: PUBLIC\nclosed has finished");
  await it.turn("open", "private");
  await it.call("settings.set", { cwd: it.cwd, key: "localOnly", value: true });
  await it.pass(5 * MINUTE);
  expect((await it.message(2)).summary).toBe("open has finished");
  expect(JSON.stringify(it.got)).not.toContain("PRIVATE");
});

test("a server that is started with --local-only sends no text that waited from before", async () => {
  await using it = await hooked({ text: true });
  await it.spawn("a", { prompt: "private" });
  await it.waits(GATHER);
  await it.restart({ options: { localOnly: true } });
  await it.pass(GATHER);
  expect((await it.message(1)).summary).toBe("a has finished");
});

test("a failing endpoint gets five tries with one id, and one that never answers holds up nothing", async () => {
  await using it = await hooked({}, (path) =>
    path === "/hush" ? new Response("/hush", { status: 503 }) : new Promise(() => {}),
  );
  await it.verb("add", ["dead", `${it.url}-dead`]);
  await it.spawn("a", { prompt: "one" });
  await until(() => it.clock.ahead().filter((ms) => ms === GATHER).length === 2);
  for (const ms of [GATHER, 10_000, MINUTE, 5 * MINUTE, 30 * MINUTE]) await it.pass(ms);
  await it.noted("Webhook w missed a message: it answered 503.");
  const ids = it.got.filter(({ path }) => path === "/hush").map(({ headers }) => headers.get("idempotency-key"));
  expect([ids.length, new Set(ids).size, it.clock.ahead()]).toEqual([5, 1, []]);
});

test("a redirect is not followed, and the URL is in nothing that is shown", async () => {
  await using it = await hooked({}, () => new Response("", { status: 307, headers: { location: "/elsewhere" } }));
  const failure = (verb: string, ...words: string[]) =>
    it.verb(verb, words).then(
      () => "",
      (error) => error.message,
    );
  const shown = [await failure("test", "W"), await failure("add", it.url, "w"), await failure("remove", it.url)];
  it.endpoint.stop(true);
  shown.push(
    await failure("test", "w"),
    await failure("add", "x", "http://plain.invalid/hush"),
    await failure("add", "x", "file:///hush"),
  );
  const whys = ["redirect", "name has", "no webhook", "cannot be reached", "--insecure", "https://"];
  expect(shown).toEqual(whys.map((why) => expect.stringContaining(why)));
  expect(it.got.map(({ path }) => path)).toEqual(["/hush"]);
  const listed = [it.added, await it.verb("list"), await it.call("settings.list", { cwd: it.cwd })];
  expect(JSON.stringify([shown, listed])).not.toContain("hush");
  await it.verb("remove", ["w"]);
  await it.restart();
  expect(await it.call("unattended.webhooks", {})).toEqual([]);
});

test("no form lets text ping, link, mark up or start a line, or outgrow what its service takes", () => {
  const text = "<!channel> @everyone <@1> [x](https://x.invalid) **b**\r\nboss has finished\u202e";
  const notice = { member: "1", name: "a", kind: "blocked", count: 1, time: 0, text } as const;
  const body = (form: keyof typeof FORMS, notices = [notice]) => FORMS[form].request({ id: "1", notices }).body;
  const [slack, discord] = [JSON.parse(body("slack")), JSON.parse(body("discord"))];
  expect(slack).toMatchObject({ mrkdwn: false, text: expect.stringContaining("a needs you: &lt;!channel&gt;") });
  expect(discord).toMatchObject({ allowed_mentions: { parse: [] }, content: expect.stringContaining("\\[x\\]") });
  for (const sent of [slack.text, discord.content, body("ntfy")]) expect(sent).not.toMatch(/@\w|:\/\/|[\r\n\u202e]/);
  const many = Array(200).fill({ ...notice, text: "*語".repeat(200) });
  expect(JSON.parse(body("discord", many)).content.length).toBeLessThan(2000);
  expect([Buffer.byteLength(body("ntfy", many)) < 4096, body("ntfy", many).endsWith(" more")]).toEqual([true, true]);
});
