import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { calling, obedient } from "../support/fleet.ts";
import { fleetProgram } from "../support/fleet-program.ts";
import { project, until } from "../support/program.ts";
import { lastText } from "../support/requests.ts";

const WRITE = calling("write", { path: "a.txt", content: "new line\n" });

test("a member is spawned with the caller's flags and variables, sent work, answered and stopped", async () => {
  await using f = await fleetProgram();
  using other = obedient();
  const spawned = await f.run(["fleet", "spawn", "--name", "api", "--deny", "bash", "-", "--wait"], {
    stdin: new Blob(["first\r\nsecond\r\n"]),
    env: { HEARTH_BASE_URL: other.url, HEARTH_DENY: "search" },
  });
  expect(spawned).toEqual({ stdout: "SECOND\n", stderr: "", code: 0 });
  expect(lastText(other.requests[0])).toEndWith("first\nsecond");
  expect(await f.json()).toMatchObject([{ name: "api", cli: "hearth", state: "idle", cwd: f.cwd }]);
  for (const [tool, args] of Object.entries({ bash: { command: "ls" }, search: { pattern: "x" } })) {
    await f.fleet("send", "api", calling(tool, args), "--wait");
    expect(lastText(other.requests.at(-1))).toStartWith("Refused");
  }

  expect(await f.fleet("send", "api", WRITE, "--wait")).toEqual({
    stdout: "",
    stderr: "api is blocked: write a.txt\n",
    code: 3,
  });
  const inbox = (await f.fleet("inbox")).stdout;
  expect(inbox).toContain("+new line");
  const ask = /^Ask (\w+)/.exec(inbox)[1];
  expect(await f.fleet("answer", ask, "maybe")).toMatchObject({ code: 2, stderr: expect.stringContaining("1. Yes") });
  expect((await f.fleet("answer", ask, "1")).code).toBe(0);
  expect(await f.json("wait", "api")).toEqual([{ name: "api", state: "idle", met: true }]);
  expect(existsSync(join(f.cwd, "a.txt"))).toBe(true);

  const bad = [
    ["answer", ask, "1"],
    ["stop", "api", "nobody"],
    ["wait", "api", "--timeout", "soon"],
    ["send", "api", " "],
    ["attach", "api"],
    ["spawn", "--cli", "nothing"],
    ["spawn", "--name", "api"],
  ];
  const codes = await Promise.all(bad.map(async (args) => (await f.fleet(...args)).code));
  expect(codes).toEqual(bad.map(() => 2));
  const [{ id }] = await f.json();
  expect((await f.fleet("stop", "ap")).stdout).toBe("Stopped api.\n");
  await f.fleet("spawn", "--name", "api");
  expect(await f.fleet("stop", id)).toMatchObject({ code: 2, stderr: "hearth: api has been stopped.\n" });
  const stranger = await f.run(["fleet", "stop", "api"], { env: { HEARTH_MEMBER: "wrong" } });
  expect(stranger.stderr).toContain("HEARTH_MEMBER");
});

test("a send and its wait ride through a killed server, and Ctrl+C ends a wait", async () => {
  await using f = await fleetProgram();
  await f.fleet("spawn", "--name", "a");
  const sending = f.fleet("send", "a", "hold", "--wait", "--key", "k");
  await until(() => f.model.requests.length === 1);
  const waiting = f.start(["fleet", "spawn", "--name", "b", "hang", "--wait"]);
  await until(() => f.model.requests.length === 2);
  expect(await f.fleet("wait", "a", "--timeout", "0.1")).toMatchObject({ stdout: "a is still working.\n", code: 3 });
  waiting.kill("SIGINT");
  expect(await waiting.exited).toBe(130);
  await f.endServer("SIGKILL");
  await f.startServer();
  f.model.letGo();
  expect(await sending).toEqual({ stdout: "HOLD\n", stderr: "", code: 0 });
  expect((await f.fleet("send", "a", "hold", "--wait", "--key", "k")).stdout).toBe("HOLD\n");
  expect((await f.run(["threads", "show", (await f.json())[0].thread])).stdout.match(/hold/g)).toHaveLength(1);
});

test("an MCP client changes only the members that it spawned, and gains no right by them", async () => {
  await using f = await fleetProgram(["--yes", "--allow", "write", "--approvals", "auto"]);
  await using first = await f.mcp(["--mcp-serve-tasks", "1"]);
  await using wider = await f.mcp(["--yes"]);
  const { id } = await f.json("spawn", "--name", "mine");
  for (const thread of [id, "mine"]) expect(await first.use("stop", { thread })).toContain("has no task");
  expect((await first.client.listTools()).tools.map(({ name }) => name)).not.toContain("inbox");
  expect(await first.use("spawn", { cli: "shell" })).toContain("--mcp-serve-cli shell");
  const { thread } = await first.use("spawn", { name: "kid", prompt: "hello" });
  expect(await first.use("wait", { thread })).toEqual({ thread, status: "done", answer: "HELLO" });
  expect(await first.use("spawn")).toContain("the limit is reached");
  expect(await wider.use("send", { thread, message: "x" })).toContain("has no task");
  await first.use("send", { thread, message: WRITE });
  expect(await first.use("wait", { thread })).toMatchObject({ status: "asking" });
  await first.use("interrupt", { thread });
  const trusted = await wider.use("spawn", { prompt: WRITE.replace("a.txt", "b.txt") });
  expect(await wider.use("wait", { thread: trusted.thread })).toMatchObject({ status: "done" });
  await wider.use("stop", { thread: trusted.thread });
  expect((await first.use("list_tasks")).tasks).toEqual([{ thread, title: "kid", folder: f.cwd, working: false }]);
  await first.use("stop", { thread });
  expect([await f.json(), existsSync(join(f.cwd, "a.txt"))]).toMatchObject([[{ name: "mine" }], false]);
});

test("a member is refused the commands that grant something for good, and keeps those that read", async () => {
  const place = project();
  const asMember = (line: string) => place.run(line.split(" "), { env: { HEARTH_MEMBER: "any" } });
  const lines = [
    ...["config set yes true", "config unset deny", "config trust", "config restore a", "tokens add a", "web"],
    ...["keys set openai", "mcp add a b", "skills approve a", "plugins install a", "service install --dry-run"],
  ];
  for (const [at, { code, stderr }] of (await Promise.all(lines.map(asMember))).entries())
    expect([lines[at], code, stderr]).toEqual([lines[at], 3, expect.stringContaining("Only the user")]);
  expect(await asMember("config list")).toMatchObject({ code: 0, stdout: expect.not.stringContaining("yes") });
});
