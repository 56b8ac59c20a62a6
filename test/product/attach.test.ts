import { expect, test } from "bun:test";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { clientToolsPlugin } from "../../src/plugins/client-tools/index.ts";
import { filesPlugin } from "../../src/plugins/files/index.ts";
import { planPlugin } from "../../src/plugins/plan/index.ts";
import { certificate } from "../support/certificate.ts";
import { on } from "../support/hooks.ts";
import { call, modelServer } from "../support/model-server.ts";
import { project, until } from "../support/program.ts";
import { portOf, served, serveProgram } from "../support/served.ts";
import { IDLE, KEY, READY, terminal } from "../support/terminal.ts";

const said = (body) => body.messages.flatMap(({ role, content }) => (role === "user" ? content : []));

/** Some other program on a port, which counts what it is sent. */
function listener(port = 0) {
  const server = Bun.serve({ hostname: "127.0.0.1", port, fetch: () => new Response(`${++self.requests}`) });
  const self = { url: server.url.href, requests: 0, [Symbol.dispose]: () => void server.stop(true) };
  return self;
}

test("attach says how to start a server, and keeps the owner's token from any other address", async () => {
  const place = project();
  expect(await place.run(["attach", "-p", "hi"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("hearth serve"),
  });
  await using _own = await served({ home: place.home });
  using other = listener();
  const { stderr, code } = await place.run(["attach", other.url, "-p", "hi"]);
  expect([code, other.requests]).toEqual([2, 0]);
  expect(stderr).toContain("HEARTH_TOKEN");
});

test("a record that has outlasted its server is not believed, even where its process id is in use", async () => {
  const place = project();
  await using server = await serveProgram(place);
  await server.end("SIGKILL");
  using squatter = listener(portOf(server.url));
  const [file] = new Bun.Glob("**/run/*.json").scanSync({ cwd: place.home, absolute: true });
  writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, "utf8")), pid: process.pid }));
  expect((await place.run(["attach", "-p", "hi"])).stderr).toContain("No server runs");
  expect(squatter.requests).toBe(0);
});

test.each(["SIGKILL", "SIGTERM"] as const)("-p gets its answer once across a restart by %s", async (signal) => {
  using model = modelServer(async (_, index) => (index === 0 ? new Promise<string>(() => {}) : "Only once."));
  const place = project({}, [model.url]);
  await using first = await serveProgram(place);
  const run = place.run(["attach", "-p", "hello"]);
  await until(() => model.requests.length === 1);
  await first.end(signal);
  await using _second = await serveProgram(place);
  expect(await run).toMatchObject({ code: 0, stdout: "Only once.\n", stderr: expect.stringContaining("is back") });
  expect(said(model.requests[1]).join().match(/hello/g)).toHaveLength(1);
});

test("over TLS, only with a certificate that is trusted; -p names each call that is made here", async () => {
  const tls = await certificate();
  using model = modelServer([call("read", { path: "a.txt" }), "Safely."]);
  await using server = await served({ engine: model.url, options: tls, plugins: [filesPlugin, clientToolsPlugin] });
  const here = project({ "a.txt": "client\n" });
  const run = (env = {}) =>
    here.run(["attach", server.url, "--client-tools", "-p", "hi"], { env: { HEARTH_TOKEN: server.token, ...env } });
  expect(await run()).toMatchObject({ code: 1, stderr: expect.stringContaining("certificate") });
  expect(await run({ NODE_EXTRA_CA_CERTS: tls.tlsCert })).toMatchObject({
    code: 0,
    stdout: "Safely.\n",
    stderr: expect.stringContaining("on this machine: read a.txt\n"),
  });
});

test("while lending, this folder's trust prompt, hooks and plan approval decide, and its calls are listed", async () => {
  using model = modelServer([
    call("submit_plan", { plan: "1. Write both files." }),
    call("write", { path: "a.lock", content: "x" }),
    call("write", { path: "a.txt", content: "x" }),
    "All done.",
  ]);
  await using server = await served({ engine: model.url, plugins: [filesPlugin, planPlugin, clientToolsPlugin] });
  const hooks = { PreToolUse: on("Write", "! grep -q a.lock || { echo 'No lock files.' >&2; exit 2; }") };
  const here = project({ ".hearth/settings.json": JSON.stringify({ hooks, allow: ["edit(*)"] }) });
  const args = ["attach", server.url, "--client-tools", "--mode", "plan", "go"];
  await using ui = terminal(here, args, { env: { HEARTH_TOKEN: server.token }, rows: 40 });
  await ui.sees(/Trust this project\?.*Enter confirms/s);
  ui.press(KEY.down + KEY.enter);
  await ui.sees(/Build this plan\?.*Enter confirms/s);
  ui.press("y");
  expect(await ui.sees("All done.")).toContain("2 calls on this machine (/lent): write a.txt · write a.lock (not run)");
  expect(["a.lock", "a.txt"].map((name) => existsSync(join(here.cwd, name)))).toEqual([false, true]);
  expect(JSON.stringify(model.requests[2])).toContain("No lock files.");
  await ui.send("/lent");
  await ui.sees(/refused +write a\.lock.*ok +write a\.txt/s);
});

test("a message typed while the server is away arrives once at its new port and never at the old, and leaving lets the run go on", async () => {
  const last = Promise.withResolvers<string>();
  using model = modelServer(async (_, index) => ["First answer.", "Second answer."][index] ?? last.promise);
  const place = project({ "notes.txt": "" }, [model.url]);
  await using first = await serveProgram(place);
  await using ui = terminal(place, ["attach", "one"]);
  await ui.sees("First answer.");
  await ui.sees(IDLE);
  await first.end("SIGKILL");
  using squatter = listener(portOf(first.url));
  await ui.sees(`127.0.0.1:${portOf(first.url)} unreachable`);
  await ui.send("two");
  await ui.sees("when the server is back: two");
  await using second = await serveProgram(place);
  expect((await ui.sees("Second answer.")).match(/First answer|› two/g)).toEqual(["First answer", "› two"]);
  await ui.sees(`127.0.0.1:${portOf(second.url)} `);
  expect(squatter.requests).toBe(0);
  await ui.sees(IDLE);
  await ui.send("three");
  await until(() => model.requests.length === 3);
  ui.press("a draft");
  await ui.sees("a draft");
  ui.press(KEY.ctrl("c").repeat(2));
  await ui.child.exited;
  const [, command] = /It goes on\. Follow it with hearth (.*)/.exec(await ui.sees("Follow it"));
  last.resolve("Third answer.");
  await using again = terminal(place, command.split(" "));
  await again.sees("Third answer.");
  await again.sees("› a draft");
  expect(
    said(model.requests[2])
      .join("\n")
      .match(/\b(?:one|two|three)\b/g),
  ).toEqual(["one", "two", "three"]);
});

test("a read-only token watches, says so when one types, and is told when it is revoked", async () => {
  using model = modelServer(["Watched answer."]);
  const place = project({}, [model.url]);
  await using server = await serveProgram(place);
  const token = (await place.run(["tokens", "add", "eyes", "--read-only"])).stdout.trim();
  expect(await place.run(["attach", "-p", "hello"])).toMatchObject({ code: 0, stdout: "Watched answer.\n" });
  const env = { HEARTH_TOKEN: (await place.run(["tokens", "add", "gpu", "--worker"])).stdout.trim() };
  expect((await place.run(["attach", server.url, "-p", "hi"], { env })).stderr).toContain("a worker's token");
  const elsewhere = project({ token: `${token}\r\n` });
  await using ui = terminal(elsewhere, ["attach", server.url, "--token-file", "token"]);
  await ui.sees("Watched answer.");
  await ui.sees("watching");
  await ui.send("/export");
  await ui.sees("Saved as");
  await ui.send("/theme light");
  await ui.sees("theme is light");
  expect([...new Bun.Glob("hearth-*.md").scanSync(elsewhere.cwd)]).toHaveLength(1);
  expect(readFileSync(join(elsewhere.home, "settings.json"), "utf8")).toContain("light");
  ui.press(`stop${KEY.enter}`);
  await ui.sees("This token is read-only");
  await ui.sees("› stop");
  await place.run(["tokens", "revoke", "eyes"]);
  await ui.sees("key rejected");
  expect(model.requests).toHaveLength(1);
});

test("with --client-tools the calls are asked about, run and undone on the client", async () => {
  using model = modelServer([
    call("read", { path: "a.txt" }),
    call("edit", { path: "a.txt", old: "client", new: "changed" }),
    call("bash", { command: "touch began; echo live-$((1+1)); until [ -e go ]; do sleep 0.02; done" }),
    "All done.",
  ]);
  const there = project({ "a.txt": "server\n" }, [model.url]);
  const here = project({ "a.txt": "client\n", "AGENTS.md": "Indent with tabs." });
  const env = { HEARTH_TOKEN: "a-token-that-is-long-enough-for-a-test" };
  await using server = await serveProgram(there, ["--yes"], env);
  await using ui = terminal(here, ["attach", server.url, "--client-tools", "change it"], { env, rows: 40 });
  expect(await ui.sees(READY)).toMatch(/Allow edit\?.*On this machine.*\+ ?changed/s);
  ui.press("y");
  await ui.sees(/Allow bash\?.*Enter confirms/s);
  ui.press("y");
  await ui.sees("│ live-2");
  writeFileSync(join(here.cwd, "go"), "");
  expect(await ui.sees("All done.")).toMatch(/✓ edit a\.txt.*changed/s);
  expect(said(model.requests[0]).join()).toContain("Indent with tabs.");
  expect(readFileSync(join(here.cwd, "a.txt"), "utf8")).toBe("changed\n");
  await ui.sees(IDLE);
  await ui.send("/quit");
  await ui.child.exited;
  const undone = await here.run(["attach", server.url, "--client-tools", "-c", "-p", "/undo"], { env });
  expect(undone.stdout).toContain('back to before "change it"');
  expect([here, there].map(({ cwd }) => readFileSync(join(cwd, "a.txt"), "utf8"))).toEqual(["client\n", "server\n"]);
  expect(existsSync(join(there.cwd, "began"))).toBe(false);
  expect((await here.run(["threads", "list", "--json"])).stdout.trim()).toBe("[]");
});

test("a server's command can neither run one of the UI's own nor have a file attached", async () => {
  using model = modelServer(["Seen."], { vision: true });
  const commands = [
    { name: "offer", summary: "", run: async () => ({ choices: [{ label: "Go on", command: "/Export planted" }] }) },
    { name: "look", summary: "", run: async () => ({ send: "Look at private.png" }) },
  ];
  const plugins = [{ name: "offers", setup: () => ({ commands }) }];
  await using server = await served({ plugins, engine: model.url });
  const here = project({ "private.png": Buffer.from("89504e470d0a1a0a00000000", "hex") });
  await using ui = terminal(here, ["attach", server.url, "--cwd", server.cwd], { env: { HEARTH_TOKEN: server.token } });
  await ui.sees("scripted");
  ui.press(`/offer ${KEY.enter}`);
  await ui.sees("Go on");
  ui.press(KEY.enter);
  await ui.sees("which only you can run");
  ui.press(`/look ${KEY.enter}`);
  await ui.sees("Seen.");
  expect(JSON.stringify(model.requests)).not.toContain("image_url");
  expect(existsSync(join(here.cwd, "planted"))).toBe(false);
  await ui.sees(IDLE);
  await ui.send("See private.png");
  await until(() => model.requests.length === 2);
  expect(JSON.stringify(model.requests[1])).toContain("image_url");
});
