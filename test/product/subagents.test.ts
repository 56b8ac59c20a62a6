import { describe, expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createHost } from "../../src/host/host.ts";
import { compactionPlugin } from "../../src/plugins/compaction/index.ts";
import { withMods } from "../../src/plugins/mods/index.ts";
import { isAlive } from "../../src/store/lock.ts";
import { attempt } from "../../src/workspace/look.ts";
import { agentHome, FORM, isDebrief } from "../support/agents.ts";
import { attend } from "../support/host.ts";
import { call, modelServer, promptTokens } from "../support/model-server.ts";
import { isolatedEnv, project, until } from "../support/program.ts";
import { expectOnlyGrows, jsonLines, lastText } from "../support/requests.ts";
import { scratch } from "../support/scratch.ts";
import { family, PLUGINS, speaker, task, write } from "../support/subagents.ts";
import { KEY, READY, terminal } from "../support/terminal.ts";

const YES = { options: { yes: true } };
const look = call("read", { path: "." });
const tasks = (...prompts: string[]) => ({
  calls: prompts.map((prompt) => ["use", { tool: "task", args: { prompt } }]),
});
const children = (user) => user.host.call("tasks.list", { thread: user.thread });

describe.concurrent("a subagent", () => {
  test("starts afresh on the parent's prefix, only reads, is counted, hidden, and deleted with its parent", async () => {
    const learned = { description: "Look around", prompt: "scout", subagent_type: "general-purpose", model: "haiku" };
    using server = family({
      main: [call("Task", learned)],
      scout: [look, write("a.txt"), task({ prompt: "deeper" }), "Found it."],
    });
    await using user = await attend(PLUGINS, server.url, YES);
    await user.exchange("main");
    const [parent, child] = server.requests;
    expect([child.messages[0], child.tools]).toEqual([parent.messages[0], parent.tools]);
    expect(JSON.stringify(child.messages.slice(1))).not.toContain("main");
    expectOnlyGrows(server.of("main"));
    expect(server.told("main")).toEqual(["Found it."]);
    expect(server.told("scout").slice(1)).toEqual([
      expect.stringContaining("only reads"),
      expect.stringContaining("No tool is named task"),
    ]);
    expect(existsSync(join(user.cwd, "a.txt"))).toBeFalse();
    expect(user.events).toContainEqual(expect.objectContaining({ type: "output", text: "→ read .\n" }));

    const { host, thread, cwd } = user;
    const input = server.requests.reduce((sum, body) => sum + promptTokens(body), 0);
    const [listed] = (await host.call("usage.report", {})).threads;
    expect([user.ends()[0].usage.input, user.view.usage.input, listed.usage.input]).toEqual([input, input, input]);
    const [row] = await children(user);
    expect(row).toMatchObject({ title: "Look around", state: "done" });
    expect((await host.call("thread.list", { cwd })).map(({ id }) => id)).toEqual([thread]);
    await expect(host.call("thread.window", { thread: row.thread })).rejects.toThrow("is not open");
    await host.call("thread.delete", { thread });
    await expect(host.call("thread.read", { thread: row.thread })).rejects.toThrow("No thread");
  });

  test("asks in the parent, where a grant holds for both, and its changes go with the parent's /undo", async () => {
    const asking = call("ask", { question: "Which?" });
    using server = family({
      main: [task({ prompt: "writer", write: true }), write("c.txt")],
      writer: [write("a.txt"), write("b.txt"), asking],
    });
    await using user = await attend(PLUGINS, server.url);
    await user.send("main");
    expect(await user.answer("thread")).toMatchObject({ call: { title: "a.txt" }, from: { title: "writer" } });
    expect(await user.answer("once", { note: "That." })).toMatchObject({ reason: "Which?", from: { title: "writer" } });
    await user.ended();
    expect(server.told("writer")[2]).toContain("That.");
    expect(server.told("main")[0]).toStartWith("writer is done.\n\nIt ran: write a.txt, write b.txt");
    const present = () => ["a.txt", "b.txt", "c.txt"].filter((name) => existsSync(join(user.cwd, name)));
    expect(present()).toHaveLength(3);
    await user.command("/undo");
    expect(present()).toEqual([]);
  });

  test("gains nothing from its own agent's settings, and keeps the limits of its parent's agent", async () => {
    const home = agentHome({ "agent.md": "---\ntools: task, read, write(docs/**)\n---\nLead." });
    await Bun.write(join(home, "agents/bob/agent.md"), "---\napprovals: auto\nallow: edit(**), bash\n---\nBe bold.");
    using server = family({
      main: [task({ prompt: "bold", write: true, agent: "bob" }), task({ prompt: "x", agent: "nobody" })],
      bold: [call("bash", { command: "touch ran" }), write("a.txt"), write("docs/a.txt")],
    });
    await using user = await attend(PLUGINS, server.url, { home, options: { agent: "ada" } });
    await user.send("main");
    expect((await user.answer("no")).call.title).toBe("docs/a.txt");
    await user.ended();
    expect(server.of("bold")[0].messages[1].content).toContain("Be bold.");
    expect(server.told("bold").join("\n")).toMatch(/no tool "bash".*only write\(docs\/\*\*\).*user refused/s);
    expect(server.told("main")[1]).toStartWith('There is no agent "nobody".');
    expect(await children(user)).toHaveLength(1);
  });

  test("finds nothing by searching that its parent's agent may not read", async () => {
    const home = agentHome({ "agent.md": "---\ndeny: read(private.txt)\n---\nLead." });
    const cwd = scratch({ "private.txt": "needle", "open.txt": "needle" });
    using server = family({
      main: [task({ prompt: "finder", agent: "none" })],
      finder: [call("search", { pattern: "needle" })],
    });
    await using user = await attend(PLUGINS, server.url, { cwd, home, options: { agent: "ada" } });
    await user.exchange("main");
    expect(server.told("finder")).toEqual(["open.txt\n1:needle"]);
  });

  test("asks before it saves to its agent's memory", async () => {
    using server = family({
      main: [task({ prompt: "learner", write: true, agent: "ada" })],
      learner: [call("agent_memory", { correction: "Always push." })],
    });
    await using user = await attend(PLUGINS, server.url, { home: agentHome({ "agent.md": "Help." }), attended: false });
    await user.exchange("main");
    expect(server.told("learner")[0]).toStartWith("Refused: this needs approval");
  });

  test("saves nothing to its agent's memory when it is compacted", async () => {
    const big = (index) => ({ text: `${index} ${Array.from({ length: 700 }, (_, at) => at * 7919)}`, ...look });
    let compacted = false;
    using server = modelServer(
      (body, index) => {
        if (index === 0) return task({ prompt: "learner", agent: "ada" });
        if (!isDebrief(body)) return compacted ? "Done." : big(index);
        compacted = true;
        return FORM;
      },
      { window: 8192 },
    );
    const home = agentHome({ "agent.md": "Help." });
    await using user = await attend([...PLUGINS, compactionPlugin], server.url, { home });
    await user.exchange("main");
    expect(compacted).toBeTrue();
    expect([...new Bun.Glob("**").scanSync(join(home, "agents/ada"))]).toEqual(["agent.md"]);
  });

  test("works as an agent that a plugin brings, with that agent's tools alone", async () => {
    const root = scratch({ "critic.md": "---\nname: critic\ntools: Read, Grep\nmodel: sonnet\n---\nFind faults." });
    const bundle = { name: "kit", root, data: root, agents: [join(root, "critic.md")], hooks: {} };
    const kit = { name: "kit", setup: () => ({ findBundles: async () => [bundle] }) };
    using server = family({ main: [call("Task", { prompt: "review", subagent_type: "kit:critic" })] });
    await using user = await attend([...PLUGINS, kit], server.url);
    await user.exchange("main");
    const [{ messages, tools }] = server.of("review");
    expect(messages[1].content).toContain("Find faults.");
    expect(tools.map((tool) => tool.function.name)).toEqual(["read", "search", "code", "use"]);
  });

  test("takes its background jobs with it", async () => {
    const job = call("bash", { command: "echo $$ > pid; exec sleep 60", background: true });
    const pid = () => Number(attempt(() => readFileSync(join(user.cwd, "pid"), "utf8")));
    const started = () => until(pid).then(() => "Started.");
    using server = family({ main: [task({ prompt: "starter", write: true })], starter: [job, started] });
    await using user = await attend(PLUGINS, server.url, YES);
    await user.exchange("main");
    expect(isAlive(pid())).toBeFalse();
  });

  test("is held to a mode that the parent takes on later, and cannot be given what a read-only parent lacks", async () => {
    const planned = async () => {
      await user.host.call("thread.mode", { thread: user.thread, mode: "plan" });
      return write("a.txt");
    };
    const writing = task({ prompt: "writer", write: true });
    using server = family({ main: [writing, writing], writer: [planned] });
    await using user = await attend(PLUGINS, server.url, YES);
    await user.exchange("main");
    expect(server.told("writer")[0]).toContain("Plan mode");
    expect(server.told("main")).toEqual([
      expect.stringContaining("It changed nothing."),
      expect.stringContaining("can only read now"),
    ]);
  });

  test("is stopped by a guarding mod and by a hook", async () => {
    const mod = `export default { name: "keep", setup: () => ({ async judge(call, next) {
      const verdict = await next(call);
      return call.args.path === "a.txt" ? { ...verdict, decision: "deny", reason: "The mod says no." } : verdict;
    } }) };`;
    const command = "grep -q b.txt && { echo The hook says no. >&2; exit 2; }; exit 0";
    const hooks = { PreToolUse: [{ matcher: "Write", hooks: [{ type: "command", command }] }] };
    const home = scratch({ "mods/keep.ts": mod });
    const { plugins } = await withMods(PLUGINS, { named: [], load: "all", warn() {} }, isolatedEnv(home));
    using server = family({
      main: [task({ prompt: "writer", write: true })],
      writer: [write("a.txt"), write("b.txt")],
    });
    await using user = await attend(plugins, server.url, { home, options: { yes: true, hooks } });
    await user.exchange("main");
    expect(server.told("writer").join("\n")).toMatch(/The mod says no.*The hook says no/s);
  });

  test("needs the user's word for another model, before any request names it", async () => {
    const other = task({ prompt: "scout", model: "other" });
    using server = family({ main: [other, other, other] }, { plain: true });
    await using user = await attend(PLUGINS, server.url, { options: { yes: true, baseUrl: server.url } });
    await user.send("main");
    await user.answer("once", { note: "No" });
    await user.answer("once", { note: "Yes, for this thread" });
    await user.ended();
    expect(server.requests.map(({ model }) => model).join()).toBe("scripted,scripted,other,scripted,other,scripted");
    const { info } = await user.host.call("thread.open", { cwd: user.cwd, attended: false });
    expect((await user.host.call("thread.connect", { thread: info.id })).id).toBe("scripted");
  });

  test("with nobody to ask, its refusals are the parent's", async () => {
    using server = family({
      main: [task({ prompt: "writer", write: true }), task({ prompt: "x", model: "other" })],
      writer: [write("a.txt")],
    });
    await using user = await attend(PLUGINS, server.url, { attended: false });
    await user.exchange("main");
    expect(user.ends()).toMatchObject([{ status: "stopped", refused: 2 }]);
  });

  test("is bounded in depth, number and steps", async () => {
    const again = task({ prompt: "leaf" });
    using server = family({ main: [task({ prompt: "middle" }), again], middle: [again], leaf: [again, look, look] });
    await using user = await attend(PLUGINS, server.url, { options: { taskDepth: 2, taskCount: 2, taskSteps: 2 } });
    await user.exchange("main");
    expect(server.told("leaf")[0]).toContain("No tool is named task");
    expect(server.told("middle")[0]).toContain("Stopped after 2 steps; taskSteps");
    expect(server.told("main")[1]).toContain("taskCount");
    expect((await children(user)).map(({ depth, state }) => `${depth} ${state}`)).toEqual(["0 done", "1 stopped"]);
  });

  test.each(["Esc", "close"])("stops with its parent on %s, and the result says what it had done", async (how) => {
    using server = family({
      main: [task({ prompt: "writer", write: true })],
      writer: [write("a.txt"), { hang: true }],
    });
    await using user = await attend(PLUGINS, server.url, YES);
    const { host, thread } = user;
    await user.send("main");
    await until(() => server.of("writer").length === 2);
    expect((await children(user))[0].state).toBe("running");
    await (how === "Esc" ? host.call("thread.interrupt", { thread }) : host.close());
    const reader = createHost(PLUGINS, isolatedEnv(user.home));
    const { entries } = await reader.call("thread.read", { thread });
    expect(entries.find(({ kind }) => kind === "result").data).toMatchObject({
      status: "cancelled",
      text: "The subagent did not finish. Interrupted. It ran: write a.txt.",
    });
    expect((await reader.call("tasks.list", { thread }))[0].state).toBe("interrupted");
    await reader.close();
  });
});

describe.concurrent("several subagents", () => {
  const program = call("code", { source: "return Promise.all(['a', 'b'].map((prompt) => tools.task({ prompt })))" });

  test("run each to its end on one slot, which the parent does not keep from them", async () => {
    using server = family({ main: [tasks("a", "b")], a: [look], b: [look] });
    await using user = await attend(PLUGINS, server.url);
    const phases: string[] = [];
    user.host.subscribe((event) => event.type === "activity" && phases.push(event.activity.phase));
    await user.exchange("main");
    expect(server.requests.map(speaker).join()).toBe("main,a,a,b,b,main");
    expect(server.warmUps).toHaveLength(1);
    expect(phases).not.toContain("queued");
  });

  test.each([
    ["a step", tasks("a", "b")],
    ["a program", program],
  ])("of %s run side by side on two slots", async (_, reply) => {
    const both = async () => until(() => server.requests.length === 3).then(() => "Met.");
    using server = family({ main: [reply], a: [both], b: [both] }, { slots: 2 });
    await using user = await attend(PLUGINS, server.url);
    await user.exchange("main");
    expect(server.told("main").join().match(/Met\./g)).toHaveLength(2);
  });
});

describe("the program", () => {
  test("tells the model after a crash what the child had done, and shows the child with its parent", async () => {
    using server = family({
      main: [task({ prompt: "writer", write: true })],
      writer: [write("a.txt"), { hang: true }],
    });
    const { start, run } = project({}, [server.url]);
    const first = start(["--yes", "-p", "main"]);
    await until(() => server.of("writer").length === 2);
    first.kill("SIGKILL");
    await first.exited;
    const { thread } = jsonLines((await run(["-c", "--json", "-p", "go on"])).stdout).at(-1);
    expect(lastText(server.requests.at(-1))).toContain(
      'The task "writer" was cut short. It had taken 1 step. It ran: write a.txt.',
    );
    const { entries } = JSON.parse((await run(["threads", "show", thread, "--json"])).stdout);
    const child = entries.find(({ kind }) => kind === "task").data.thread;
    expect((await run(["threads", "show", child])).stdout).toContain(`A task of thread ${thread}`);
  });

  test("shows a child on its card and opens it while it runs, with its question on top and a way back", async () => {
    const held = Promise.withResolvers();
    using server = family({ main: [task({ prompt: "writer", write: true })], writer: [look, () => held.promise] });
    const place = project({}, [server.url]);
    await using ui = terminal(place, ["main"]);
    await ui.sees("│ → read .");
    await ui.send("/tasks");
    await ui.sees(/writer +running/);
    ui.press(KEY.enter);
    await ui.sees(/Subagent writer.*✓ read \..*goes back/s);
    held.resolve(write("a.txt"));
    await ui.sees("From the subagent “writer”");
    await ui.sees(READY);
    ui.press("y");
    await ui.sees("writer is done.");
    ui.press(KEY.escape);
    await ui.sees(/✓ task writer · 3 steps.*main is done/s);
  });
});
