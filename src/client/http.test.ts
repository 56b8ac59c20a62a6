import { expect, test } from "bun:test";
import { modelServer } from "../../test/support/model-server.ts";
import { until } from "../../test/support/program.ts";
import { relay } from "../../test/support/relay.ts";
import { codeOf, portOf, served, watch } from "../../test/support/served.ts";
import { connect } from "./http.ts";

async function behindProxy(script = () => "Noted.", options = {}) {
  const model = modelServer(script);
  const server = await served({ engine: model.url, limits: { heartbeatMs: 20 } });
  const proxy = await relay(portOf(server.url));
  const client = server.client({ url: proxy.url, ...options });
  const thread = (await server.host.call("thread.open", { cwd: server.cwd, attended: false })).info.id;
  await client.call("thread.list", {});
  return {
    ...{ server, proxy, client, thread },
    stored: async () => (await server.host.call("thread.read", { thread })).entries,
    loseOneAnswer() {
      proxy.passes = (bytes, toServer) => {
        if (toServer) return bytes.length;
        proxy.passes = ({ length }) => length;
        return 0;
      };
    },
    async [Symbol.asyncDispose]() {
      await server[Symbol.asyncDispose]();
      proxy[Symbol.dispose]();
      model[Symbol.dispose]();
    },
  };
}

test("no token goes to another machine by plain HTTP unless that is allowed", () => {
  // `connect` itself sends nothing.
  for (const url of ["http://hearth.test", "http://127.0.0.1.hearth.test", "http://192.0.2.1", "http://a.localhost"])
    expect(() => connect({ url, token: "t" })).toThrow("plain HTTP");
  for (const url of ["https://hearth.test", "http://LOCALHOST:1/", "http://[::1]:1", "http://127.1:1"])
    expect(() => connect({ url, token: "t" })).not.toThrow();
  expect(() => connect({ url: "http://hearth.test", token: "t", insecure: true })).not.toThrow();
  for (const url of ["localhost:1", "", "https://me:secret@hearth.test"])
    expect(() => connect({ url, token: "t" })).toThrow("http or https URL");
  expect(() => connect({ url: "https://hearth.test", token: "two words" })).toThrow("has a space");
});

test("no redirect is followed, and another program's answer is named", async () => {
  const paths: string[] = [];
  using other = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch({ url }) {
      paths.push(new URL(url).pathname);
      return url.includes("/moved/") ? Response.redirect("/elsewhere", 307) : new Response("<html>");
    },
  });
  const moved = connect({ url: `${other.url}moved/`, token: "t" });
  expect(await codeOf(moved.call("thread.send", { thread: "a", text: "hi" }))).toBe("redirect");
  expect(paths).toEqual(["/moved/api/thread.send"]);
  const page = connect({ url: other.url.href, token: "t" });
  expect(await codeOf(page.call("thread.list", {}))).toBe("bad_reply");
  expect(await codeOf(page.follow("a", () => {}))).toBe("bad_reply");
});

test("when an answer is lost, a message is sent again and arrives once, and a fork is not repeated", async () => {
  await using run = await behindProxy();
  const { client, thread, server } = run;
  run.loseOneAnswer();
  await client.call("thread.send", { thread, text: "hi" });
  await client.call("thread.wait", { thread });
  expect((await run.stored()).filter(({ kind }) => kind === "user")).toHaveLength(1);
  expect(client.states).toEqual(["connected", "unreachable", "connected"]);
  run.loseOneAnswer();
  expect(await codeOf(client.call("thread.fork", { thread }))).toBe("unreachable");
  expect(await server.host.call("thread.list", {})).toHaveLength(2);
});

test("a connection that falls silent is replaced, and nothing is lost or doubled", async () => {
  await using run = await behindProxy(undefined, { silenceMs: 300 });
  const { client, thread, server, proxy } = run;
  const seen = await watch(client, thread);
  await client.call("thread.send", { thread, text: "one" });
  await seen.ended();
  proxy.passes = () => -1;
  await server.host.call("thread.send", { thread, text: "two" });
  await until(() => client.states.includes("unreachable"));
  proxy.passes = ({ length }) => length;
  await seen.ended(2);
  expect(seen.entries()).toEqual(await run.stored());
  expect(client.states.at(-1)).toBe("connected");
});

test("heartbeats carry a call that takes longer than the silence that is allowed", async () => {
  await using run = await behindProxy(() => Bun.sleep(900).then(() => "Late."), { silenceMs: 600 });
  const { client, thread } = run;
  await client.call("thread.send", { thread, text: "hi" });
  expect(await client.call("thread.configure", { thread, options: { context: 8192 } })).toMatchObject({ window: 8192 });
  expect((await run.stored()).some(({ kind }) => kind === "end")).toBe(true);
});

test("a wrong token and an unknown thread fail at once, and closing ends what is being repeated", async () => {
  await using run = await behindProxy();
  const { client, thread, server, proxy } = run;
  const stranger = server.client({ token: "wrong" });
  expect(await codeOf(stranger.call("thread.send", { thread, text: "hi" }))).toBe("unauthorized");
  expect(await codeOf(stranger.follow(thread, () => {}))).toBe("unauthorized");
  expect(stranger.states).toEqual(["rejected"]);
  expect(await codeOf(client.follow("nothing", () => {}))).toBe("unknown_thread");
  proxy.passes = () => 0;
  const waiting = [client.call("thread.send", { thread, text: "hi" }), client.follow(thread, () => {})].map(codeOf);
  await until(() => client.states.includes("unreachable"));
  await client.close();
  expect(await Promise.all(waiting)).toEqual(["closed", "closed"]);
});

test("a message that is too large is refused, and not sent for ever", async () => {
  await using server = await served();
  const text = "x".repeat(33 * 1024 * 1024);
  expect(await codeOf(server.client().call("thread.send", { thread: "a", text }))).toBe("too_large");
});
