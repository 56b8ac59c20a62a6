import { describe, expect, test } from "bun:test";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Body, call, modelServer, type Reply } from "../support/model-server.ts";
import { project, until } from "../support/program.ts";
import { expectLegal, expectOnlyGrows, jsonLines } from "../support/requests.ts";

const GOAL = ["-p", "--goal", "log three steps", "--yes", "--json"];
const log = (step: string, then = "") => call("bash", { command: `echo ${step} >> log${then}` });

function place(script: Parameters<typeof modelServer>[0], files = {}) {
  const server = modelServer(script);
  const { cwd, start, run } = project(files, [server.url]);
  const read = (name: string) => (existsSync(join(cwd, name)) ? readFileSync(join(cwd, name), "utf8") : "");
  return {
    server,
    cwd,
    read,
    run,
    async killWhen(args: string[], condition: () => unknown) {
      const child = start(args);
      await until(condition);
      child.kill("SIGKILL");
      await child.exited;
      expect(child.signalCode).toBe("SIGKILL");
    },
    [Symbol.dispose]: server[Symbol.dispose],
  };
}

/** Takes the first of the steps that the conversation does not show, so a step that was lost would be taken again. */
function byHistory(steps: Reply[], { messages }: Body): Reply {
  const made = JSON.stringify(messages);
  const shown = (step: Body) => (step.calls ? JSON.stringify(JSON.stringify(step.calls[0][1])) : step);
  return steps.find((step) => !made.includes(shown(step))) ?? "DONE";
}

describe.concurrent("a goal that is killed", () => {
  test("between two steps finishes after a restart, with no step repeated and its count kept", async () => {
    const steps = [log("one"), "One is logged.", log("two"), log("three")];
    using at = place((body, index) => (index === 3 ? { hang: true } : byHistory(steps, body)));
    await at.killWhen([...GOAL, "--verify", "grep -q three log"], () => at.server.requests.length === 4);
    expect(at.read("log")).toBe("one\ntwo\n");

    const { code, stdout, stderr } = await at.run(["-c", ...GOAL]);
    expect(code).toBe(0);
    expect(at.read("log")).toBe("one\ntwo\nthree\n");
    expect(stderr).toContain("Resuming the unfinished goal");
    const entries = (await at.run(["threads", "show", jsonLines(stdout).at(-1).thread, "--json"])).stdout;
    const tokens = JSON.parse(entries).entries.reduce(
      (sum, { kind, data }) => sum + (kind === "assistant" ? data.usage.input + data.usage.output : 0),
      0,
    );
    expect(stderr).toMatch(new RegExp(`done \\(2 turns, \\d+ s, ${tokens} tokens\\). \`grep -q three log\` exited 0`));
    expectOnlyGrows(at.server.requests);
    at.server.requests.forEach(expectLegal);
  });

  test("in a call that changes something is blocked until the call is resolved, and then finishes", async () => {
    const steps = [log("one"), log("two", "; sleep 60"), log("three")];
    using at = place((body) => byHistory(steps, body));
    await at.killWhen(GOAL, () => at.read("log").includes("two"));

    const blocked = await at.run(["-c", ...GOAL]);
    expect(blocked.code).toBe(3);
    expect(jsonLines(blocked.stdout).at(-1)).toMatchObject({ steps: 0, error: { code: "goal_blocked" } });
    expect(at.server.requests).toHaveLength(2);

    const advice = /hearth (threads resolve \w+ \w+) done\|not-done\n$/.exec(blocked.stderr)[1];
    expect((await at.run([...advice.split(" "), "done"])).code).toBe(0);
    const resumed = await at.run(["-c", "-p", "/goal resume", "--yes"]);
    expect(resumed).toMatchObject({ code: 0, stdout: "DONE\n" });
    expect(resumed.stderr).toContain("the model's word");
    expect(at.read("log")).toBe("one\ntwo\nthree\n");
  });

  test.each([
    ["only reads goes on", {}, 0],
    ["may write is blocked", { write: true }, 3],
  ])("in a subagent that %s", async (_, more, code) => {
    const task = call("use", { tool: "task", args: { prompt: "look", ...more } });
    using at = place([task, { hang: true }, task, "Seen.", "DONE"]);
    await at.killWhen(GOAL, () => at.server.requests.length === 2);
    expect((await at.run(["-c", ...GOAL])).code).toBe(code);
  });

  test("between a task's work and its tick does not do the task again", async () => {
    const script = [log("one"), "DONE", log("two"), "DONE"];
    using at = place(script, { "TASKS.md": "- [ ] one\r\n- [ ] two\r\n" });
    const verify = "if [ -e log ] && [ ! -e killed ]; then touch checking; sleep 60; fi";
    const args = ["-p", "--goal", "TASKS.md", "--verify", verify, "--yes"];
    await at.killWhen(args, () => existsSync(join(at.cwd, "checking")));
    expect(at.read("TASKS.md")).not.toContain("x");
    writeFileSync(join(at.cwd, "killed"), "");

    expect((await at.run(["-c", ...args])).code).toBe(0);
    expect(at.read("TASKS.md")).toBe("- [x] one\r\n- [x] two\r\n");
    expect(at.read("log")).toBe("one\ntwo\n");
    expect(at.server.requests).toHaveLength(4);
  });
});
