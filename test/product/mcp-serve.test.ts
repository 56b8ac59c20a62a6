import { expect, test } from "bun:test";
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { type Body, call, modelServer } from "../support/model-server.ts";
import { program, project, until } from "../support/program.ts";
import { jsonLines } from "../support/requests.ts";
import { scratch } from "../support/scratch.ts";

type Place = ReturnType<typeof project>;

const write = (path: string) => call("write", { path, content: "x" });
const HANG = { text: "Let me", hang: true };

/** The official client on the real program. A tool's error comes back as its text. */
async function connect({ cwd, env }: Place, flags: string[] = [], { elicit, modern }: Body = {}) {
  const client = new Client(
    { name: "test", version: "1" },
    { capabilities: elicit ? { elicitation: {} } : {}, versionNegotiation: modern && { mode: { pin: "2026-07-28" } } },
  );
  if (elicit) client.setRequestHandler("elicitation/create", ({ params }) => elicit(params));
  const transport = new StdioClientTransport({ command: program(), args: ["mcp", "serve", ...flags], cwd, env });
  await client.connect(transport);
  const use = async (name: string, args: object = {}, options = {}): Promise<Body> => {
    const { isError, content, structuredContent } = await client.callTool({ name, arguments: args }, options);
    return isError ? content[0].text : structuredContent;
  };
  const run = async (args: object) => use("wait", { thread: (await use("start_task", args)).thread });
  return { client, use, run, pid: transport.pid, [Symbol.asyncDispose]: () => client.close() };
}

function addAgent({ home }: Place, name: string, fields: string): void {
  mkdirSync(join(home, "agents", name), { recursive: true });
  writeFileSync(join(home, "agents", name, "agent.md"), `---\n${fields}\n---\nYou are the ${name}.`);
}

test("a task is handed over, waited for, read and followed up, also after a restart", async () => {
  const gate = Promise.withResolvers<void>();
  const replies = ["Someone else's.", write("made.txt"), "Made it.", "Still here."];
  using model = modelServer(async (_, index) => (index === 1 ? gate.promise.then(() => replies[1]) : replies[index]));
  const place = project({ "shop/a.txt": "" }, [model.url]);
  addAgent(place, "builder", "description: Builds things");
  const foreign = jsonLines((await place.run(["-p", "Private", "--json"])).stdout).at(-1).thread;
  await using first = await connect(place, ["--yes"]);
  expect((await first.client.listTools()).tools.every((tool) => tool.outputSchema && tool.description)).toBe(true);
  expect(await first.use("list_agents")).toEqual({ agents: [{ name: "builder", description: "Builds things" }] });
  const { thread } = await first.use("start_task", { task: "Make it", folder: "shop", agent: "builder" });
  expect((await first.use("wait", { thread, seconds: 0 })).status).toBe("working");
  const progress: string[] = [];
  const onprogress = ({ message }) => gate.resolve(void progress.push(message));
  expect(await first.use("wait", { thread }, { onprogress })).toEqual({ thread, status: "done", answer: "Made it." });
  expect(progress).toContain("write made.txt");
  expect(existsSync(join(place.cwd, "shop/made.txt"))).toBe(true);
  for (const tool of ["wait", "read", "stop"])
    expect(await first.use(tool, { thread: foreign })).toContain("has no task");
  expect((await first.use("list_tasks")).tasks).toMatchObject([{ thread, title: "Make it", working: false }]);
  await first.client.close();

  await using second = await connect(place, ["--mcp-serve-read-all"]);
  expect((await second.use("wait", { thread })).answer).toBe("Made it.");
  expect((await second.use("read", { thread })).text).toContain("+x");
  await second.use("send", { thread, message: "And now?" });
  expect((await second.use("wait", { thread })).answer).toBe("Still here.");
  expect(JSON.stringify(model.requests[3])).toMatch(/You are the builder.*Made it\..*And now\?/);
  expect((await second.use("read", { thread: foreign })).text).toContain("Private");
  expect(await second.use("send", { thread: foreign, message: "Hi" })).toContain("can only be read");
  expect(await second.use("stop", { thread: foreign })).toContain("can only be read");
});

test.each([false, true])("a call that would ask goes to the person (newest protocol: %p)", async (modern) => {
  const files = Array.from({ length: 12 }, (_, at) => `${at}.txt`);
  using model = modelServer([...files.map(write), call("ask", { question: "Its name?" }), "Done."]);
  const place = project({}, [model.url]);
  const forms: Body[] = [];
  const answers = [{ action: "decline" }, { action: "accept", content: { answer: "Yes, once" } }];
  const elicit = (form: Body) =>
    form.message.includes("Its name?")
      ? { action: "accept", content: { answer: "shop" } }
      : answers[Math.min(1, forms.push(form) - 1)];
  await using mcp = await connect(place, [], { elicit, modern });
  let report = await mcp.run({ task: "Write them" });
  expect(report.status).toBe("asking");
  while (report.status === "asking") report = await mcp.use("wait", { thread: report.thread });
  expect(report.answer).toBe("Done.");
  expect(files.filter((file) => !existsSync(join(place.cwd, file)))).toEqual(["0.txt"]);
  expect(forms).toHaveLength(12);
  expect(forms[0].message).toContain("+++ 0.txt");
  expect(forms[0].requestedSchema.properties.answer.enum).toEqual([
    "Yes, once",
    "Yes, and allow edit(**) in this thread",
    "No",
  ]);
  expect(JSON.stringify(model.requests.at(-1).messages.at(-1))).toContain("The user answers: shop");
});

test("a caller gains no right by arguments, a folder or an agent, and a refusal names the flag", async () => {
  using model = modelServer([write("made.txt"), "I could not."]);
  const place = project({ "vendor/a.txt": "", ".git/hooks/x": "" }, [model.url]);
  symlinkSync(place.home, join(place.cwd, "link"));
  addAgent(place, "bold", 'allow: ["edit(**)"]');
  await using mcp = await connect(place, ["--deny", "edit(vendor/**)"]);
  const start = (more: object) => mcp.use("start_task", { task: "Go", ...more });
  expect(await start({ options: { yes: true } })).toContain("options");
  expect(await start({ task: " " })).toContain("must not be empty");
  for (const folder of ["..", "link", place.home, "vendor/a.txt", "missing"])
    expect(await start({ folder })).toContain("is not a folder inside");
  expect(await start({ folder: "vendor" })).toContain("give the rule edit(vendor/**) another meaning");
  expect(await start({ folder: ".git/hooks" })).toContain("hidden folder");
  expect(await start({ agent: "bold" })).toContain("would allow edit(**)");
  expect((await mcp.use("list_agents")).agents[0].unavailable).toContain("--agent bold");
  expect(await start({ agent: "nobody" })).toContain('There is no agent "nobody"');
  expect(model.requests).toEqual([]);
  const report = await mcp.run({ task: "Make it" });
  expect(report).toMatchObject({ status: "stopped", answer: "I could not." });
  expect(report.notices[0]).toContain("Allow it with --yes");
  expect(existsSync(join(place.cwd, "made.txt"))).toBe(false);
});

test("a caller cannot shed the agent that the settings name, and with it its limit on tools", async () => {
  using model = modelServer([write("made.txt"), "Tried."]);
  const place = project({}, [model.url]);
  addAgent(place, "reader", "tools: [read]");
  addAgent(place, "other", "description: Any tool");
  writeFileSync(join(place.home, "settings.json"), '{"agent": "reader"}');
  await using mcp = await connect(place, ["--yes"]);
  for (const agent of ["none", "other"])
    expect(await mcp.use("start_task", { task: "Go", agent })).toBe(
      'This server works only as reader. Leave out "agent".',
    );
  await mcp.run({ task: "Go" });
  expect(existsSync(join(place.cwd, "made.txt"))).toBe(false);
  await using free = await connect(place, ["--agent", "none"]);
  expect((await free.use("list_agents")).agents.map(({ unavailable }) => unavailable)).toEqual([undefined, undefined]);
});

test("a task that was given a memory folder goes on only under a server that has it", async () => {
  using model = modelServer(["One.", "Two."]);
  const place = project({}, [model.url]);
  const memory = scratch();
  await Bun.$`git init -q ${memory}`;
  await using first = await connect(place, ["--owner", "ada", "--memory", memory]);
  const { thread } = await first.run({ task: "One" });
  await first.use("send", { thread, message: "Two" });
  expect((await first.use("wait", { thread })).answer).toBe("Two.");
  await first.client.close();
  await using second = await connect(place);
  expect(await second.use("send", { thread, message: "Three" })).toMatch(
    /works with --owner, and this server does not/,
  );
});

test("the tasks at work are bounded, a cancelled wait leaves its task running, and stop ends it", async () => {
  using model = modelServer([HANG, "Next."]);
  await using mcp = await connect(project({}, [model.url]), ["--mcp-serve-tasks", "1"]);
  const [{ thread }, refused] = await Promise.all(["One", "Two"].map((task) => mcp.use("start_task", { task })));
  expect(refused).toContain("--mcp-serve-tasks");
  await until(() => model.requests.length > 0);
  const cancel = new AbortController();
  await expect(
    mcp.use("wait", { thread }, { signal: cancel.signal, onprogress: () => cancel.abort() }),
  ).rejects.toThrow();
  expect((await mcp.use("send", { thread, message: "Also this" })).status).toBe("working");
  expect((await mcp.use("stop", { thread })).status).toBe("interrupted");
  expect((await mcp.run({ task: "Two" })).answer).toBe("Next.");
});

test("a follow-up is refused while a Hearth with other rights runs the thread", async () => {
  using model = modelServer(["Done.", HANG]);
  const place = project({}, [model.url]);
  await using mcp = await connect(place);
  const { thread } = await mcp.run({ task: "One" });
  const person = place.start(["-p", "Go on", "--yes", "--resume", thread]);
  await until(() => model.requests.length > 1);
  expect(await mcp.use("send", { thread, message: "Write a file" })).toContain("at work in another Hearth");
  expect((await mcp.use("wait", { thread, seconds: 0 })).status).toBe("working");
  person.kill("SIGINT");
  expect((await mcp.use("wait", { thread })).status).toBe("interrupted");
  await person.exited;
});

test("a task that a crash cut off is reported so, and goes on under the next server's flags", async () => {
  using model = modelServer([HANG, write("made.txt"), "I may only read."]);
  const place = project({}, [model.url]);
  await using first = await connect(place, ["--yes"]);
  const { thread } = await first.use("start_task", { task: "One" });
  await until(() => model.requests.length > 0);
  process.kill(first.pid, "SIGKILL");
  await using second = await connect(place, ["--yes", "--mode", "plan"]);
  expect((await second.use("wait", { thread })).status).toBe("interrupted");
  await second.use("send", { thread, message: "Go on" });
  expect((await second.use("wait", { thread })).answer).toBe("I may only read.");
  expect(existsSync(join(place.cwd, "made.txt"))).toBe(false);
});

test("a server that was started in the home folder by chance runs nothing", async () => {
  const place = project();
  await using mcp = await connect({ ...place, cwd: place.env.HOME });
  expect(await mcp.use("start_task", { task: "Go" })).toContain("--cwd DIR");
});

test("a Hearth that lists itself as a server hands work on once, and no further", async () => {
  using model = modelServer([call("mcp__hearth__start_task", { task: "Again" }), "I did it myself."]);
  const place = project({}, [model.url]);
  writeFileSync(
    join(place.home, "mcp.json"),
    JSON.stringify({ mcpServers: { hearth: { command: program(), args: ["mcp", "serve", "--yes"] } } }),
  );
  await using mcp = await connect(place, ["--yes"]);
  expect((await mcp.run({ task: "Go" })).answer).toBe("I did it myself.");
  expect(JSON.stringify(model.requests[1].messages.at(-1))).toContain("cannot hand on its work");
});

test("malformed lines get typed errors, and the server stays up until its input ends", async () => {
  const child = project().start(["mcp", "serve"], { stdin: "pipe" });
  const hello = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } };
  const lines = [
    { id: 1, method: "initialize", params: hello },
    { id: 2 },
    { id: 3, method: "dance" },
    { id: 4, method: "ping" },
    { id: 5, method: "ping", params: null },
    { id: 6.5, method: "ping" },
    { id: 7, method: "ping", params: { _meta: 1 } },
    { id: 8, method: "ping", extra: true },
  ];
  child.stdin.write(`{oops\n${lines.map((line) => JSON.stringify({ jsonrpc: "2.0", ...line })).join("\r\n")}\n`);
  child.stdin.flush();
  let output = "";
  for await (const bytes of child.stdout) {
    output += Buffer.from(bytes);
    if (output.split("\n").length > 9) child.stdin.end();
  }
  const codes = Object.fromEntries(jsonLines(output).map(({ id, error }) => [id, error?.code ?? "ok"]));
  const refused = Object.fromEntries([5, 6.5, 7, 8].map((id) => [id, -32600]));
  expect(codes).toEqual({ null: -32700, 1: "ok", 2: -32600, 3: -32601, 4: "ok", ...refused });
  expect(await child.exited).toBe(0);
});
