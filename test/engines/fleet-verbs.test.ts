import { expect, test } from "bun:test";
import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fleetProgram } from "../support/fleet-program.ts";
import { until } from "../support/program.ts";
import { scratch } from "../support/scratch.ts";
import { endTerminals } from "../support/terminals.ts";

test("a terminal's commands and its MCP server call as that member", async () => {
  await using f = await fleetProgram();
  await f.fleet("spawn", "--name", "mine");
  await f.fleet("spawn", "--name", "sh", "--cli", "shell", 'printf %s "$HEARTH_MEMBER" >pass', "--wait");
  const env = { HEARTH_MEMBER: readFileSync(join(f.cwd, "pass"), "utf8") };
  for (const args of [
    ["stop", "mine"],
    ["attach", "mine"],
    ["spawn", "--yes"],
  ])
    expect([args, (await f.run(["fleet", ...args], { env })).code]).toEqual([args, 3]);

  await using mcp = await f.mcp(["--mcp-serve-tasks", "2"], env);
  const { thread } = await mcp.use("spawn", { name: "kid", prompt: "hello" });
  expect((await mcp.use("wait", { thread })).answer).toBe("HELLO");
  expect((await f.fleet("list")).stdout).toMatch(/^kid .* child of sh$/m);
  await mcp.use("post", { to: "user", message: "look" });
  const [letter] = (await f.json("inbox")).letters;
  expect(letter).toMatchObject({ from: "sh", text: "look" });
  await f.fleet("ack", letter.id);
  expect((await f.fleet("inbox")).stdout).toBe("Your inbox is empty.\n");
  await f.fleet("post", "sh,kid", "seen");
  const { letters } = await mcp.use("inbox");
  expect(letters).toMatchObject([{ from: "user", text: "seen" }]);
  expect(await mcp.use("inbox", { done: [letters[0].id] })).toEqual({ letters: [] });
});

test("over MCP, a terminal that the user has permitted runs, but not in plan mode", async () => {
  await using f = await fleetProgram();
  await using mcp = await f.mcp(["--mcp-serve-cli", "shell"]);
  const { thread } = await mcp.use("spawn", { cli: "shell", prompt: "echo $((6 * 7))" });
  expect((await mcp.use("wait", { thread })).answer).toMatch(/^42$/m);
  await using planning = await f.mcp(["--mcp-serve-cli", "shell", "--mode", "plan"]);
  expect(await planning.use("spawn", { cli: "shell" })).toContain("In plan mode");
});

test("a wait whose server was started on demand, and does not come back, starts one", async () => {
  await using f = await fleetProgram(["--on-demand"]);
  const spawning = f.fleet("spawn", "hold", "--wait");
  await until(() => f.model.requests.length === 1);
  await f.endServer("SIGTERM");
  f.model.letGo();
  expect(await spawning).toEqual({ stdout: "HOLD\n", stderr: "", code: 0 });
});

test("a server that is slow to answer is waited for, and not taken for none", async () => {
  await using f = await fleetProgram();
  process.kill(f.pid(), "SIGSTOP");
  const listed = f.fleet("list", "--json");
  await Promise.race([listed, Bun.sleep(4000)]);
  process.kill(f.pid(), "SIGCONT");
  expect(await listed).toEqual({ stdout: "[]\n", stderr: "", code: 0 });
});

test("a terminal has its caller's variables and PATH, and only the PATH is kept for a restore", async () => {
  await using f = await fleetProgram();
  const bin = scratch({ fresh: '#!/bin/sh\necho "<$MY_KEY|$TMUX|$HEARTH_TOKEN>"; exec cat' });
  chmodSync(join(bin, "fresh"), 0o755);
  await f.run(["config", "set", "clis", JSON.stringify({ fresh: { programs: ["fresh"], screen: { ready: ">$" } } })]);
  const env = { PATH: `${bin}:${f.env.PATH}`, MY_KEY: "a-secret", TMUX: "outer", HEARTH_TOKEN: "token" };
  expect((await f.fleet("spawn", "--cli", "fresh")).stderr).toContain("fresh is not on the PATH");
  expect((await f.run(["fleet", "clis"], { env })).stdout).toContain(join(bin, "fresh"));
  await f.run(["fleet", "spawn", "--name", "a", "--cli", "fresh"], { env });
  const screen = async () => (await f.fleet("wait", "a")).code || (await f.fleet("read", "a")).stdout;
  expect(await screen()).toBe("<a-secret||>\n");
  expect(Bun.spawnSync(["grep", "-rlD", "skip", "a-secret", f.home]).stdout.toString()).toBe("");
  endTerminals(f.home);
  await f.fleet("wait", "a", "--for", "exit");
  await f.fleet("restore");
  expect(await screen()).toBe("<||>\n");
});

test("a spawn is refused if the server has not the key that its caller has", async () => {
  await using f = await fleetProgram();
  const env = { MY_KEY: "a-secret", OPENROUTER_API_KEY: "a-secret" };
  const named = ["--base-url", f.model.url, "--api-key-env", "MY_KEY"];
  const spawn = (flags: string[], more = {}) => f.run(["fleet", "spawn", ...flags], { env: { ...env, ...more } });
  for (const flags of [named, [...named, "--cli", "pi"], ["--backend", "openrouter"]])
    expect(await spawn(flags)).toMatchObject({ code: 2, stderr: expect.stringContaining(`kill ${f.pid()}`) });
  await f.endServer("SIGTERM");
  expect(await spawn([...named, "hello", "--wait"])).toMatchObject({ stdout: "HELLO\n", code: 0 });
  expect((await spawn(named, { MY_KEY: "another" })).stderr).toContain("with another MY_KEY");
});

test.each(["bash", "zsh", "dash"])("a script drives a shell with SHELL=%s and no locale", async (shell) => {
  await using f = await fleetProgram();
  await f.run(["fleet", "spawn", "--name", "a", "--cli", "shell"], {
    env: { SHELL: Bun.which(shell), HOME: scratch({ ".zshrc": "" }) },
  });
  const says = async (command: string, text: string) => {
    await f.fleet("send", "a", command, "--wait");
    return (await f.fleet("wait", "a", "--text", text, "--timeout", "0.5")).code;
  };
  expect((await f.fleet("send", "a", "echo one\necho two", "--wait")).stdout).toMatch(/[#$%] echo one\n/);
  for (const command of ["echo END", "echo END", "seq 3000; echo END", "clear; echo END", "echo é 日本 END"])
    expect([command, await says(command, "END")]).toEqual([command, 0]);
  expect(await says(`: ${"x ".repeat(200)}END`, "END")).toBe(3);
  const huge = await f.run(["fleet", "send", "a", "-"], { stdin: new Blob(["x".repeat(2 ** 21)]) });
  expect([huge.code, await says(`: ${"x".repeat(50_000)}; echo $((6 * 7))x`, "42x")]).toEqual([2, 0]);
  expect([await says(": END; kill -9 $$", "END"), (await f.fleet("wait", "a")).code]).toEqual([1, 1]);
});

test("a wait fails as its member's turn did", async () => {
  await using f = await fleetProgram();
  await f.fleet("spawn", "--name", "a", "--base-url", f.model.url, "--api-key-env", "UNSET_KEY", "hello");
  expect(await f.fleet("wait", "a")).toMatchObject({ code: 1, stdout: expect.stringContaining("UNSET_KEY") });
});
