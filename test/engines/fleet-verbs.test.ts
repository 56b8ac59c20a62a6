import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fleetProgram } from "../support/fleet-program.ts";
import { until } from "../support/program.ts";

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

test("a wait whose server does not come back starts one", async () => {
  await using f = await fleetProgram();
  const spawning = f.fleet("spawn", "hold", "--wait");
  await until(() => f.model.requests.length === 1);
  await f.endServer("SIGTERM");
  f.model.letGo();
  expect(await spawning).toEqual({ stdout: "HOLD\n", stderr: "", code: 0 });
});
