import { afterEach, expect, setSystemTime, test } from "bun:test";
import * as z from "zod/mini";
import { until } from "../../../test/support/program.ts";
import { relay } from "../../../test/support/relay.ts";
import { codeOf, portOf, served, typed } from "../../../test/support/served.ts";
import { SIGNED_OUT } from "../../client/tunnel-frames.ts";

type Served = Awaited<ReturnType<typeof served>>;
type Halves = { cookie?: string; proof?: string };

const ANDROID = "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 Chrome/140.0.0.0 Mobile Safari/537.36";

afterEach(() => setSystemTime());

const post = ({ url }: Served, path: string, body: unknown, headers = {}) =>
  fetch(url + path, { method: "POST", body: JSON.stringify(body), headers: { "user-agent": ANDROID, ...headers } });

async function signIn(server: Served, secret = server.token, headers = {}) {
  const response = await post(server, "/sign-in", { secret }, headers);
  const header = response.headers.get("set-cookie");
  return { ...(await response.json()).result, header, cookie: header?.split(";")[0], status: response.status };
}

/** The page's socket, as a browser opens it. */
async function socketOf(url: string, { cookie = "", proof }: Halves, headers = {}) {
  const options = { protocols: proof ? [proof] : [], headers: { cookie, ...headers } };
  const socket = new WebSocket(`${url.replace("http", "ws")}/socket`, options);
  const frames = [];
  const closed = new Promise<number>((end) => socket.addEventListener("close", ({ code }) => end(code)));
  socket.onmessage = ({ data }) => frames.push(JSON.parse(data));
  const opened = await Promise.race([
    new Promise((open) => (socket.onopen = () => open(true))),
    closed.then(() => false),
  ]);
  let last = 0;
  const ask = (path: string, params?: object) => {
    socket.send(JSON.stringify({ id: ++last, path, body: params && JSON.stringify(params) }));
    return last;
  };
  const call = async (path: string, params = {}) => {
    const id = ask(path, params);
    await until(() => frames.some((frame) => frame.id === id && frame.end));
    const { result, error } = JSON.parse(frames.map((frame) => (frame.id === id && frame.text) || "").join(""));
    return error?.code ?? result;
  };
  return { socket, frames, opened, closed, ask, call };
}

const enter = async (server: Served, secret?: string) => socketOf(server.url, await signIn(server, secret));

/** `test.wait` never answers, and `test.big` does at length. */
function probe() {
  const counts = { waiting: 0, big: 0 };
  const method = (run) => ({ summary: "", params: z.object({}), reach: "read" as const, run });
  const methods = {
    "test.wait": method((_, gone: AbortSignal) => {
      counts.waiting++;
      return new Promise((end) => gone.addEventListener("abort", () => end(counts.waiting--)));
    }),
    "test.big": method(async () => ++counts.big && "x".repeat(2 ** 24)),
  };
  return { counts, plugins: [{ name: "probe", setup: () => ({ methods }) }] };
}

test("a session takes both its cookie and its proof, and no other site's page", async () => {
  await using server = await served({ options: { publicUrl: "https://hearth.test" } });
  const [own, other] = [await signIn(server), await signIn(server, server.token, { origin: "https://hearth.test" })];
  expect([own.header, other.header].map((header) => header.match(/HttpOnly|SameSite=\w+|Secure/g).sort())).toEqual([
    ["HttpOnly", "SameSite=Strict"],
    ["HttpOnly", "SameSite=Strict", "Secure"],
  ]);
  expect(await (await socketOf(server.url, own, { origin: server.url })).call("thread.list")).toEqual([]);
  for (const halves of [{ cookie: own.cookie }, { proof: own.proof }, { cookie: own.cookie, proof: other.proof }])
    expect(await (await socketOf(server.url, halves)).closed).toBe(SIGNED_OUT);
  expect(await typed(post(server, "/api/thread.list", {}, { cookie: own.cookie }))).toEqual([401, "unauthorized"]);
  for (const origin of ["https://other.test", "null", `http://127.0.0.1:${portOf(server.url) + 1}`]) {
    expect((await socketOf(server.url, own, { origin })).opened).toBe(false);
    for (const path of ["/sign-in", "/sign-out"])
      expect(await typed(post(server, path, { secret: server.token }, { origin }))).toEqual([403, "bad_origin"]);
  }
  expect((await signIn(server, `${own.cookie.split("=")[1]}.${own.proof}`)).status).toBe(401);
  expect(await typed(post(server, "/sign-in", null))).toEqual([400, "usage"]);
  expect(await typed(post(server, "/sign-in", { secret: "x".repeat(5000) }))).toEqual([413, "too_large"]);
});

test("a code signs in once and for five minutes, is no token, and a session lasts 30 days", async () => {
  await using server = await served();
  const [code, late] = [await server.host.call("access.invite", {}), await server.host.call("access.invite", {})];
  expect(await codeOf(server.client({ token: code }).call("thread.list", {}))).toBe("unauthorized");
  const tries = await Promise.all([1, 2, 3].map(() => signIn(server, code)));
  expect(tries.map(({ status }) => status).sort()).toEqual([200, 401, 401]);
  setSystemTime(Date.now() + 301_000);
  expect((await signIn(server, late)).status).toBe(401);
  const session = tries.find(({ proof }) => proof);
  expect(await (await socketOf(server.url, session)).call("thread.list")).toEqual([]);
  setSystemTime(Date.now() + 30 * 24 * 3600_000);
  expect(await (await socketOf(server.url, session)).closed).toBe(SIGNED_OUT);
});

test("a token's codes and sessions end with it, open sockets and waiting calls too, whoever it claims to be", async () => {
  const { counts, plugins } = probe();
  await using server = await served({ plugins, limits: { recheckMs: 5 } });
  const [owner, laptop] = [await enter(server), await enter(server, await server.addToken("laptop"))];
  const invite = () => laptop.call("access.invite", { caller: { name: "owner" } });
  const [phone, unspent] = [await enter(server, await invite()), await invite()];
  expect(await owner.call("access.sessions")).toMatchObject([
    { token: "owner", own: true, browser: "Chrome on Android" },
    ...Array(2).fill({ token: "laptop", own: false }),
  ]);
  phone.ask("test.wait", {});
  await until(() => counts.waiting === 1);
  await server.tokens("revoke", ["laptop"]);
  expect([await laptop.closed, await phone.closed, counts.waiting]).toEqual([SIGNED_OUT, SIGNED_OUT, 0]);
  await server.addToken("laptop");
  expect((await signIn(server, unspent)).status).toBe(401);
  expect(await owner.call("access.sessions")).toHaveLength(1);
});

test("one session can be ended, with the codes that it made, or all", async () => {
  await using server = await served({ limits: { recheckMs: 5 } });
  const [lost, kept, leaving] = [await enter(server), await enter(server), await signIn(server)];
  const code = await lost.call("access.invite");
  await post(server, "/sign-out", { proof: leaving.proof }, { cookie: leaving.cookie });
  const { rows } = await server.tokens("sessions", []);
  expect(rows).toHaveLength(3);
  await server.tokens("end", [rows[1][0].toUpperCase()]);
  expect([await lost.closed, (await signIn(server, code)).status]).toEqual([SIGNED_OUT, 401]);
  expect(await kept.call("access.endSession", { id: rows[1][0] })).toBe("not_found");
  expect((await server.tokens("end", ["all"])).text).toBe("Signed out 1 browser.");
  expect(await kept.closed).toBe(SIGNED_OUT);
});

test("a read-only session only reads, and cannot push out another token's session", async () => {
  await using server = await served();
  const [owner, token] = [await enter(server), await server.addToken("wall", true)];
  for (let count = 0; count < 101; count++) await server.host.call("access.signIn", { secret: token });
  const session = await signIn(server, token);
  const wall = await socketOf(server.url, session);
  expect([session.readOnly, await wall.call("thread.list")]).toEqual([true, []]);
  for (const name of ["access.invite", "access.sessions", "access.token", "thread.open", "x/../settings.list"])
    expect([name, await wall.call(name)]).toEqual([name, "forbidden"]);
  expect([await owner.call("access.token"), (await owner.call("access.sessions")).length]).toEqual(["forbidden", 101]);
  expect(await wall.call("thread.search", { text: "x".repeat(70_000) })).toBe("too_large");
  wall.ask("thread.search", { text: "x".repeat(200_000) });
  expect(await wall.closed).toBe(1009);
});

test("a bad frame ends its own socket and nothing else", async () => {
  await using server = await served();
  const session = await signIn(server);
  const good = await socketOf(server.url, session);
  const wrong = [null, [], { id: "1", path: "health" }, { id: 1, path: 2 }, { id: 1, path: "thread.list", body: {} }];
  for (const frame of ["", "{", Buffer.from('{"id":1}'), ...wrong.map((each) => JSON.stringify(each))]) {
    const { socket, closed } = await socketOf(server.url, session);
    socket.send(frame);
    expect([frame, await closed]).toEqual([frame, 1008]);
  }
  good.socket.send('{"id":99}');
  expect([await good.call("../sign-in"), await good.call("thread.list")]).toEqual(["unknown_method", []]);
});

test("a token has so many sockets and calls, and a cancelled call or a closed socket gives its own back", async () => {
  const { counts, plugins } = probe();
  await using server = await served({ plugins, limits: { sockets: 2, calls: 2 } });
  const [first, second, third] = [await enter(server), await enter(server), await enter(server)];
  expect(await third.closed).toBe(1013);
  const id = first.ask("test.wait", {});
  second.ask("test.wait", {});
  await until(() => counts.waiting === 2);
  expect(await first.call("thread.list")).toBe("too_many");
  first.socket.send(JSON.stringify({ id }));
  second.socket.close();
  await until(() => counts.waiting === 0);
  expect(await (await enter(server)).call("thread.list")).toEqual([]);
});

test("a page that stops reading has nothing more worked out for it, holds up no other, and is cut off", async () => {
  const { counts, plugins } = probe();
  await using server = await served({ plugins, limits: { stallMs: 400 } });
  using link = await relay(portOf(server.url));
  const session = await signIn(server);
  const cookie = session.cookie.replace(/^hearth_\d+/, `hearth_${portOf(link.url)}`);
  const [slow, other] = [await socketOf(link.url, { ...session, cookie }), await enter(server)];
  slow.ask("test.wait", {});
  await until(() => counts.waiting === 1);
  link.stopReading();
  slow.ask("test.big", {});
  await until(() => counts.big === 1);
  expect(await other.call("thread.list")).toEqual([]);
  for (let more = 0; more < 5; more++) slow.ask("test.big", {});
  await until(() => counts.waiting === 0);
  expect(counts.big).toBe(1);
  expect(await other.call("test.big")).toHaveLength(2 ** 24);
});

test("the page's files need no token, carry the policy, and are kept only if their name has their hash", async () => {
  const file = (type: string, lasting: boolean) => ({ type, lasting, gzip: Bun.gzipSync(type).toBase64() });
  const page = async () => ({ "index.html": file("text/html", false), "a-1.js": file("text/javascript", true) });
  await using server = await served({ page });
  const get = (path: string, init = {}) => fetch(server.url + path, init);
  const [index, script] = [await get("/"), await get("/a-1.js", { headers: { "accept-encoding": "identity" } })];
  expect([await index.text(), await script.text()]).toEqual(["text/html", "text/javascript"]);
  expect(index.headers.toJSON()).toMatchObject({
    "cache-control": "no-cache",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-opener-policy": "same-origin",
  });
  expect([script.headers.get("cache-control"), script.headers.has("content-encoding")]).toEqual([
    expect.stringContaining("immutable"),
    false,
  ]);
  const policy = index.headers.get("content-security-policy").split("; ");
  const none = ["default-src", "frame-ancestors", "base-uri", "form-action"].map((name) => `${name} 'none'`);
  expect(policy).toEqual(expect.arrayContaining([...none, "script-src 'self'", "connect-src 'self'"]));
  expect(policy.join(" ")).not.toMatch(/\*|https?:|wss?:|eval/);
  for (const path of ["/constructor", "/%2e%2e/package.json", "/socket"])
    expect(await typed(get(path))).toEqual([404, "not_found"]);
  expect(await typed(get("/", { method: "POST" }))).toEqual([405, "wrong_verb"]);
  expect(await typed(get("/", { headers: { host: "other.test" } }))).toEqual([403, "bad_host"]);
});
