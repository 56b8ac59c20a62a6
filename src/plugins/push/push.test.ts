import { expect, test } from "bun:test";
import { manualClock } from "../../../test/support/clock.ts";
import { calling, fleet } from "../../../test/support/fleet.ts";
import { until } from "../../../test/support/program.ts";
import { pushService } from "../../../test/support/push-service.ts";
import { codeOf } from "../../../test/support/served.ts";
import { accessPlugin } from "../access/index.ts";
import { connectPublicly, endpointOf } from "./endpoint.ts";
import { pushWith } from "./index.ts";
import { payloadOf } from "./payload.ts";

const GATHER = 3000;

async function subscribed(options = {}) {
  const [clock, service] = [manualClock(), pushService()];
  const it = await fleet({ options, plugins: [accessPlugin, pushWith(clock, service.connect)] });
  const signIn = async (name: string, finished = false) => {
    const { token } = await it.call("access.signIn", { secret: await it.call("access.invite", {}) });
    const caller = await it.call("access.check", { token });
    await it.call("push.subscribe", { ...service.subscription(name), finished, caller });
    return caller;
  };
  return {
    ...{ ...it, service, signIn, caller: await signIn("phone") },
    async asks(name: string, path: string) {
      await it.send(name, calling("write", { path, content: "x" }));
      return it.seen(({ asks }) => asks.find(({ title }) => title.includes(path)));
    },
    async gathered(browsers = 1) {
      await until(() => clock.ahead().filter((ms) => ms === GATHER).length === browsers);
      clock.advance(GATHER);
    },
    pushed: (number: number) => until(() => service.got.length >= number).then(() => service.got[number - 1]),
    async [Symbol.asyncDispose]() {
      await it[Symbol.asyncDispose]();
      service[Symbol.dispose]();
    },
  };
}

test("each question is pushed, encrypted and signed, with the way to it, unless it was answered in its thread", async () => {
  await using it = await subscribed();
  await it.restart();
  const { id, thread } = await it.spawn("fix");
  const first = await it.asks("fix", "secret-plan.md");
  await it.gathered();
  const { notifications, body, claims, headers } = await it.pushed(1);
  expect(notifications).toMatchObject([{ title: "fix needs you", hash: `#/?ask=${first.id}&member=${id}` }]);
  expect([notifications[0].body.includes("secret-plan.md"), body.includes("secret-plan")]).toEqual([true, false]);
  expect(claims).toMatchObject({ aud: "https://push.test", key: (await it.call("push.state", {})).key });
  expect(headers.toJSON()).toMatchObject({ urgency: "high", "content-encoding": "aes128gcm", ttl: "86400" });

  const answer = ({ id: question }) => it.call("thread.answer", { thread, question, decision: "once" });
  await answer(first);
  await answer(await it.asks("fix", "quick.md"));
  await it.wait("fix");
  await it.gathered();
  await it.call("push.test", { caller: it.caller });
  const third = await it.asks("fix", "third.md");
  await it.gathered();
  expect((await it.pushed(3)).notifications[0].hash).toContain(third.id);
  expect(it.service.got[1].notifications[0].title).toBe("Hearth can reach you here");
});

test.each(["member", "server"])("nothing of the conversation is pushed when the %s is local-only", async (which) => {
  const localOnly = { localOnly: true };
  await using it = await subscribed(which === "server" ? localOnly : {});
  await it.spawn("fix", { options: which === "member" ? localOnly : {} });
  const { id } = await it.asks("fix", "secret-plan.md");
  await it.gathered();
  const { text, notifications } = await it.pushed(1);
  expect(notifications).toMatchObject([{ title: "fix needs you", body: "", hash: expect.stringContaining(id) }]);
  expect(text).not.toContain("secret");
});

test("a subscription ends with its session, and when its service no longer has it; no redirect is followed", async () => {
  await using it = await subscribed();
  const kept = await it.signIn("laptop", true);
  await it.call("access.endSession", { id: it.caller.session });
  await it.spawn("fix");
  await it.asks("fix", "a.md");
  await it.gathered(2);
  await it.pushed(1);
  await until(async () => !(await it.call("push.state", { caller: it.caller })).subscription);
  it.service.answer = () => Response.redirect(`http://127.0.0.1:${it.service.port}/elsewhere`, 307);
  await expect(it.call("push.test", { caller: kept })).rejects.toThrow("a redirect, which is not followed");
  expect(it.service.got.map(({ path }) => path)).toEqual(["/laptop", "/laptop"]);
  for (const status of [404, 410]) {
    const caller = await it.signIn("laptop");
    it.service.answer = () => new Response(null, { status });
    await expect(it.call("push.test", { caller })).rejects.toThrow(`answered ${status}`);
    for (const each of [caller, kept]) expect((await it.call("push.state", { caller: each })).subscription).toBeFalsy();
  }
  const { endpoint, keys } = it.service.subscription();
  for (const given of [
    { endpoint, keys },
    { endpoint, keys: { ...keys, p256dh: "AAAA" }, caller: kept },
  ])
    expect(await codeOf(it.call("push.subscribe", given))).toBe("usage");
});

test("an endpoint is https and public, by its spelling and by what its name stands for", async () => {
  expect(endpointOf("https://push.test/a").href).toBe("https://push.test/a");
  const hosts = [
    "localhost",
    "a.localhost.",
    "0x7f.1",
    "[::1]",
    "[::ffff:10.0.0.1]",
    "192.168.0.2",
    "169.254.0.9",
    "nas",
  ];
  for (const given of ["http://push.test/", "https://me:pw@push.test/", "", ...hosts.map((host) => `https://${host}/`)])
    expect(() => endpointOf(given), given).toThrow("public https://");
  let connections = 0;
  using own = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { open: () => void connections++, data() {} } });
  const connect = connectPublicly({}, async () => ["127.0.0.1"]);
  await expect(connect(new URL(`https://push.test:${own.port}/`), { headers: {} })).rejects.toThrow("not a public one");
  expect(connections).toBe(0);
});

test("news of many members fits in one push", () => {
  const long = { kind: "failed", count: 1, time: 0, title: "😀".repeat(99), text: "\u202e😀".repeat(300) } as const;
  const notices = Array.from({ length: 200 }, (_, at) => ({ ...long, member: `m${at}`, name: `n${at}` }));
  const payload = payloadOf(notices, { version: "", members: [], asks: [] });
  const { notifications } = JSON.parse(payload);
  expect(Buffer.byteLength(payload)).toBeLessThan(4096 - 103);
  expect(notifications.length).toBeGreaterThan(1);
  expect(notifications.at(-1).title).toBe(`News of ${201 - notifications.length} more`);
});
