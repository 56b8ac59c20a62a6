import { describe, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { on, says } from "../../../test/support/hooks.ts";
import { attend } from "../../../test/support/host.ts";
import { call, modelServer, promptTokens } from "../../../test/support/model-server.ts";
import { scratch } from "../../../test/support/scratch.ts";
import { PLUGINS, task, write } from "../../../test/support/subagents.ts";
import { compactionPlugin } from "../compaction/index.ts";
import { planPlugin } from "../plan/index.ts";
import { todoPlugin } from "../todo/index.ts";
import { goalPlugin } from "./index.ts";

const PLAN = "Plan\n1. Write a.\n2. Check it.\nDONE";

async function pursue(url, options, attended = true) {
  const face = await attend([goalPlugin, planPlugin, ...PLUGINS], url, {
    attended,
    options: { goal: "a", ...options },
  });
  await face.send("go");
  return face;
}

describe.concurrent("a goal", () => {
  test.each([
    ["Half.", "goal_paused"],
    ["DONE", undefined],
  ])("takes no other turn after %p once a Stop hook says continue: false", async (answer, code) => {
    using server = modelServer([answer, "More."]);
    await using face = await pursue(server.url, { hooks: { Stop: on("", says({ continue: false })) } });
    await face.ended();
    expect([server.requests.length, face.ends()[0].error?.code]).toEqual([1, code]);
  });

  test("is paused by a plan that is rejected, and carries out one that is approved", async () => {
    using server = modelServer([PLAN, PLAN, write("a"), "DONE"]);
    await using face = await pursue(server.url, { mode: "plan", yes: true });
    await face.answer("no");
    await face.ended();
    expect(face.ends()[0].error.message).toBe("The goal is paused. The plan is not approved.");
    await face.send((await face.command("/goal resume")).send);
    await face.answer("once");
    await face.ended(2);
    expect([face.ends()[1].status, existsSync(join(face.cwd, "a"))]).toEqual(["done", true]);
  });

  test("ends with a plan that nobody can approve", async () => {
    using server = modelServer([PLAN]);
    await using face = await pursue(server.url, { mode: "plan" }, false);
    await face.ended();
    expect(face.ends()[0]).toMatchObject({ text: PLAN, error: { code: "goal_paused" } });
  });

  test("does not give a task the plan or the todo list of the one before, after a compaction", async () => {
    const todo = call("todo", { items: ["[ ] Write a."] });
    using server = modelServer([PLAN, todo, "DONE", "Half.", "BLOCKED: tired", "Notes.", "DONE"]);
    const plugins = [goalPlugin, planPlugin, todoPlugin, compactionPlugin];
    const cwd = scratch({ "T.md": "- [ ] first\n- [ ] second\n" });
    await using face = await attend(plugins, server.url, { cwd, options: { goal: "T.md", mode: "plan" } });
    await face.send("go");
    await face.answer("once");
    await face.ended();
    await face.command("/compact");
    await face.exchange((await face.command("/goal resume")).send);
    const seen = JSON.stringify(server.requests[6].messages);
    expect(seen).toMatch(/second.*Notes\./);
    expect(seen).not.toContain("Write a.");
  });

  test("holds a subagent to its token limit, and counts each token once", async () => {
    using server = modelServer((_, index) => (index ? call("read", { path: `${index}` }) : task({ prompt: "look" })));
    await using face = await pursue(server.url, { goalTokens: 3000 });
    await face.ended();
    const sum = (bodies) => bodies.reduce((all, body) => all + promptTokens(body) + 7, 0);
    expect(face.ends()[0].error.code).toBe("goal_limit");
    expect(sum(server.requests.slice(0, -1))).toBeLessThan(3000);
    expect(sum(server.requests)).toBeGreaterThanOrEqual(3000);
    expect((await face.command("/goal")).text).toContain(`${sum(server.requests)} tokens of`);
  });
});
