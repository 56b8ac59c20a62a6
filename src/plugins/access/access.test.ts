import { expect, test } from "bun:test";
import { chmodSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { certificate } from "../../../test/support/certificate.ts";
import { exec } from "../../../test/support/install-cache.ts";
import { modelServer } from "../../../test/support/model-server.ts";
import { project, until } from "../../../test/support/program.ts";
import { relay } from "../../../test/support/relay.ts";
import { scratch } from "../../../test/support/scratch.ts";
import { codeOf, portOf, served, serveProgram, typed, watch } from "../../../test/support/served.ts";
import { createHost } from "../../host/host.ts";
import { accessPlugin } from "./index.ts";

const as = (token: string, body = "") => ({ method: "POST", body, headers: { authorization: `Bearer ${token}` } });
const OK = [200, undefined];

/** What the settings lead to, without listening anywhere. */
async function claimed(options: object, env = {}) {
  const host = createHost([accessPlugin], { ...project().env, ...env });
  return host.call("access.claim", { options }).finally(() => host.close());
}

/** A turn through the packaged client on Node, which is told to trust the certificate. */
async function turnOverTls(url: string, token: string, trusted: string) {
  const script = `const { connect } = await import(process.argv[1]);
    const hearth = connect({ url: process.argv[2], token: process.env.TOKEN });
    const thread = (await hearth.call("thread.open", { cwd: process.cwd(), attended: false })).info.id;
    await hearth.follow(thread, ({ entry }) => entry?.kind === "end" && (console.log(entry.data.text), process.exit()));
    await hearth.call("thread.send", { thread, text: "hi" });`;
  const bundle = join(import.meta.dir, "../../../client/index.js");
  const env = { PATH: process.env.PATH, NODE_EXTRA_CA_CERTS: trusted, TOKEN: token };
  return exec(["node", "--input-type=module", "-e", script, bundle, url], { cwd: scratch(), env });
}

test("only the health check needs no token, and it tells nothing", async () => {
  await using server = await served();
  expect(await (await fetch(`${server.url}/api/health`)).json()).toEqual({ ok: true });
  for (const path of [
    "openapi.json",
    "events",
    "threads/a/events",
    "thread.list",
    "nothing",
    `events?token=${server.token}`,
  ])
    expect(await typed(fetch(`${server.url}/api/${path}`))).toEqual([401, "unauthorized"]);
});

test("another name or another site's page is refused, even with the token", async () => {
  await using server = await served({ options: { publicUrl: "https://hearth.test" } });
  const port = portOf(server.url);
  const rows: [Record<string, string>, unknown[]][] = [
    [{ host: `other.test:${port}` }, [403, "bad_host"]],
    [{ host: `127.0.0.1.other.test:${port}`, origin: server.url }, [403, "bad_host"]],
    [{ host: "other.test", "x-forwarded-host": "hearth.test" }, [403, "bad_host"]],
    [{ origin: "https://other.test" }, [403, "bad_origin"]],
    [{ origin: "null" }, [403, "bad_origin"]],
    [{ origin: `http://127.0.0.1:${port + 1}` }, [403, "bad_origin"]],
    [{ host: "hearth.test", origin: "http://hearth.test" }, [403, "bad_origin"]],
    [{ origin: server.url }, OK],
    [{ host: `LOCALHOST:${port}`, origin: `http://localhost:${port}` }, OK],
    [{ host: "hearth.test", origin: "https://hearth.test" }, OK],
    [{ origin: "https://hearth.test" }, OK],
  ];
  for (const [headers, expected] of rows)
    expect([headers, await typed(server.fetch("/api/thread.list", { method: "POST", headers }))]).toEqual([
      headers,
      expected,
    ]);
});

test("wrong tokens are limited, and the owner at the same address still gets in", async () => {
  await using server = await served();
  const statuses = [];
  for (let index = 0; index < 12; index++) {
    const headers = { authorization: `Bearer wrong${index}`, "x-forwarded-for": `192.0.2.${index}` };
    statuses.push((await server.fetch("/api/openapi.json", { headers })).status);
  }
  expect(statuses).toEqual([...Array(10).fill(401), 429, 429]);
  expect(await typed(server.fetch("/api/thread.list", as(server.token)))).toEqual(OK);
});

test("a read-only token watches, and neither sees settings nor starts anything", async () => {
  using model = modelServer(["Hello."]);
  const [home, cwd, systemPrompt] = [scratch(), scratch(), "a secret of the settings"];
  const first = await served({ engine: model.url, home });
  const thread = (await first.host.call("thread.open", { cwd, attended: true, options: { keepAlive: "123m" } })).info
    .id;
  await first.host.call("thread.send", { thread, text: "hi" });
  await first.host.call("thread.wait", { thread });
  await first[Symbol.asyncDispose]();

  const opened: string[] = [];
  const spy = { name: "spy", setup: () => ({ open: async ({ id }) => void opened.push(id) }) };
  await using server = await served({ engine: model.url, home, plugins: [spy], options: { systemPrompt } });
  const token = await server.addToken("wall", true);
  expect((await watch(server.client({ token }), thread)).ends()).toHaveLength(1);
  for (const { name, reach } of await server.host.call("host.methods", {})) {
    const response = await server.fetch(`/api/${name}`, as(token, JSON.stringify({ thread, cwd, text: "hi" })));
    expect([name, response.status === 403]).toEqual([name, reach !== "read"]);
    expect(await response.text()).not.toMatch(/a secret of the settings|123m/);
  }
  expect(opened).toEqual([]);
  expect(await codeOf(server.client({ token }).call("settings.list", { cwd }))).toBe("forbidden");
});

test("a named token is kept as a hash, and revoking it ends its streams and no others", async () => {
  await using server = await served({ limits: { recheckMs: 10 } });
  const token = await server.addToken("Laptop");
  for (const file of new Bun.Glob("**").scanSync({ cwd: server.home, absolute: true }))
    expect((await Bun.$`cat ${file}`.quiet()).stdout.includes(token)).toBe(false);
  for (const [name, code] of Object.entries({ laptop: "exists", owner: "exists", "a b": "usage" }))
    expect(await codeOf(server.addToken(name))).toBe(code);
  const [named, owner] = [server.client({ token }), server.client()];
  for (const client of [named, owner]) client.subscribe(() => {});
  await until(() => named.states.length > 0 && owner.states.length > 0);
  await server.tokens("revoke", ["laptop"]);
  await until(() => named.states.includes("rejected"));
  expect(owner.states).toEqual(["connected"]);
  expect(await codeOf(server.tokens("revoke", ["laptop"]))).toBe("not_found");
  await server.tokens("revoke", ["owner"]);
  await until(() => owner.states.includes("rejected"));
  expect(await typed(server.fetch("/api/thread.list", as(await server.host.call("access.token", {}))))).toEqual(OK);
});

test("the token file may be saved by an editor, but not be empty or open to others; HEARTH_TOKEN replaces it", async () => {
  const home = scratch({ "access/token": "\ufeffmy-own-token\r\n\r\n" });
  const file = join(home, "access/token");
  chmodSync(file, 0o644);
  await expect(served({ home })).rejects.toThrow("Other users can read");
  chmodSync(file, 0o600);
  for (const [env, statuses] of [
    [{}, [200, 401]],
    [{ HEARTH_TOKEN: "given" }, [401, 200]],
  ]) {
    await using server = await served({ home, env });
    const tried = ["my-own-token", "given"].map((token) => server.fetch("/api/thread.list", as(token)));
    expect((await Promise.all(tried)).map(({ status }) => status)).toEqual(statuses);
  }
  writeFileSync(file, "\n");
  await expect(served({ home })).rejects.toThrow("must hold one word");
});

test("settings that would expose a token are refused", async () => {
  const [tls, other] = await Promise.all([certificate(), certificate()]);
  expect(await claimed({})).toMatchObject({ host: "127.0.0.1", port: 4328, tailscale: false });
  for (const options of [
    { host: "0.0.0.0" },
    { host: "::" },
    { host: "0.0.0.0", publicUrl: "https://hearth.test" },
    { publicUrl: "http://hearth.test" },
  ])
    await expect(claimed(options)).rejects.toThrow("plain HTTP");
  await expect(claimed({ host: "0.0.0.0" }, { HEARTH_INSECURE: "1" })).rejects.toThrow("plain HTTP");
  for (const options of [{ insecure: true }, tls]) {
    expect(await claimed({ host: "0.0.0.0", ...options })).toMatchObject({ host: "0.0.0.0" });
    await expect(claimed({ host: "0.0.0.0", ...options }, { HEARTH_TOKEN: "short" })).rejects.toThrow("16 characters");
  }
  await expect(claimed({ tlsCert: tls.tlsCert })).rejects.toThrow("needs both");
  await expect(claimed({ ...tls, tlsKey: other.tlsKey })).rejects.toThrow("is not the key of");
  await expect(claimed({ ...tls, tlsCert: tls.tlsKey })).rejects.toThrow("is not plain PEM");
  await expect(claimed({ ...tls, tlsKey: `${tls.tlsKey}.gone` })).rejects.toThrow("cannot be read (ENOENT)");
  await expect(claimed({ ...tls, tailscale: true })).rejects.toThrow("its own address");
});

test("the user's settings say how to listen, and a trusted project's do not", async () => {
  const cwd = scratch({ ".hearth/settings.json": '{"publicUrl": "https://project.test", "host": "localhost"}' });
  const home = scratch({ "settings.json": '{"publicUrl": "https://user.test"}' });
  await using server = await served({ cwd, home, env: { HOME: cwd }, options: { trust: true } });
  expect(server).toMatchObject({ url: expect.stringContaining("127.0.0.1"), publicUrl: "https://user.test" });
});

test("TLS by files, as an editor saves them; a client that does not trust the certificate gets nowhere", async () => {
  const tls = await certificate();
  const saved = Object.entries(tls).map(([key, file]) => {
    writeFileSync(`${file}.txt`, `\ufeff${readFileSync(file, "utf8").replaceAll("\n", "\r\n")}\r\n`);
    return [key, `${file}.txt`];
  });
  using model = modelServer(["Safely."]);
  await using server = await served({ engine: model.url, options: Object.fromEntries(saved) });
  expect(server.url).toStartWith("https://");
  expect(await turnOverTls(server.url, server.token, tls.tlsCert)).toBe("Safely.\n");
  await expect(server.client().call("thread.list", {})).rejects.toThrow(/certificate/);
  const named = (host: string) =>
    typed(
      server.fetch("/api/health", { headers: { host }, tls: { ca: Bun.file(tls.tlsCert), serverName: "localhost" } }),
    );
  expect([await named("hearth.test"), await named("other.test")]).toEqual([OK, [403, "bad_host"]]);
});

test("behind a TLS proxy", async () => {
  const { tlsCert, tlsKey } = await certificate();
  using proxy = await relay(0, { cert: readFileSync(tlsCert), key: readFileSync(tlsKey) });
  using model = modelServer(["Through."]);
  await using server = await served({ engine: model.url, options: { publicUrl: proxy.url } });
  proxy.port = portOf(server.url);
  expect(await turnOverTls(proxy.url, server.token, tlsCert)).toBe("Through.\n");
  const fromPage = { headers: { origin: proxy.url }, tls: { ca: Bun.file(tlsCert) } };
  expect(await typed(fetch(`${proxy.url}/api/health`, fromPage))).toEqual(OK);
});

/** A stand-in that prints what Tailscale's does, and has an entry for as long as it runs in the foreground. */
function tailscale(config: unknown, serves: string) {
  const script = `#!/bin/sh
cd "$(dirname "$0")"
echo "$*" >> calls
if [ "$2" = status ]; then echo 'Warning: client version "1" != tailscaled server version "2"' >&2; cat config; exit; fi
echo $$ > pid
${serves}`;
  const folder = scratch({ tailscale: script, config: `${JSON.stringify(config, null, 2)}\n` });
  chmodSync(join(folder, "tailscale"), 0o755);
  const read = (name: string) => readFileSync(join(folder, name), "utf8").trim();
  const state = () =>
    Bun.spawnSync(["ps", "-o", "stat=", "-p", read("pid")])
      .stdout.toString()
      .trim();
  return { env: { PATH: `${folder}:${process.env.PATH}` }, read, runs: () => /^[^Z]/.test(state()) };
}

const SERVES = `printf 'Available within your tailnet:\\n\\nhttps://box.tail.test:%s/\\n|-- proxy %s\\n\\nPress Ctrl+C to exit.\\n' "\${2#*=}" "$3"
exec sleep 60`;

test.each(["SIGTERM", "SIGKILL"] as const)("--tailscale takes a port that is free, until %s", async (signal) => {
  const https = { HTTPS: true };
  const tool = tailscale({ TCP: { 443: https }, Foreground: { abc: { TCP: { 8443: https } } } }, SERVES);
  await using server = await serveProgram(project(), ["--tailscale"], tool.env);
  expect(server.lines[1]).toBe("https://box.tail.test:10000");
  const headers = { host: "box.tail.test:10000", origin: server.lines[1] };
  expect(await typed(fetch(`${server.url}/api/health`, { headers }))).toEqual(OK);
  expect(tool.runs()).toBe(true);
  await server.end(signal);
  await until(() => !tool.runs());
  expect(tool.read("calls")).toBe(`serve status --json\nserve --https=10000 ${server.url}`);
});

test("what keeps Tailscale from serving is passed on", async () => {
  const options = { tailscale: true };
  const link = "https://login.tail.test/f/serve?node=1";
  const waits = tailscale(
    null,
    `printf '\\nServe is not enabled on your tailnet.\\nTo enable, visit:\\n\\n  ${link}\\n\\n'; exec sleep 60`,
  );
  await expect(served({ options, env: waits.env })).rejects.toThrow(`To enable, visit: ${link}`);
  expect(waits.runs()).toBe(false);
  const denied = tailscale({}, "echo 'Access denied: serve config denied' >&2; exit 1");
  await expect(served({ options, env: denied.env })).rejects.toThrow("Access denied");
  const full = tailscale({ TCP: { 443: {}, 8443: {}, 10000: {} } }, SERVES);
  await expect(served({ options, env: full.env })).rejects.toThrow("are all in use");
  if (!existsSync("/Applications/Tailscale.app"))
    await expect(served({ options, env: { PATH: scratch() } })).rejects.toThrow("needs the tailscale command");
});

test("where any port will do, a server takes its home's last one, unless that is taken", async () => {
  const home = scratch();
  const next = async () => {
    await using server = await served({ home });
    return portOf(server.url);
  };
  const port = await next();
  expect(await next()).toBe(port);
  using _ = Bun.serve({ hostname: "127.0.0.1", port, reusePort: false, fetch: () => new Response() });
  expect(await next()).not.toBe(port);
});
