import { describe, expect, test } from "bun:test";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { agentsPlugin } from "../../src/plugins/agents/index.ts";
import { compactionPlugin } from "../../src/plugins/compaction/index.ts";
import { filesPlugin } from "../../src/plugins/files/index.ts";
import { modelsPlugin } from "../../src/plugins/models/index.ts";
import { usePlugin } from "../../src/plugins/use/index.ts";
import { fromAgent } from "../../src/sdk/outside.ts";
import { agentHome, FORM, isDebrief, notices } from "../support/agents.ts";
import { ollamaServer } from "../support/fake-engines.ts";
import { attend } from "../support/host.ts";
import { withFakeServer } from "../support/managed.ts";
import { localServer } from "../support/mcp.ts";
import { type Body, call, modelServer, promptTokens } from "../support/model-server.ts";
import { project } from "../support/program.ts";
import { entriesIn, expectExtends, expectOnlyGrows, lastText } from "../support/requests.ts";
import { scratch } from "../support/scratch.ts";
import { IDLE, KEY, terminal } from "../support/terminal.ts";

const PLUGINS = [filesPlugin, usePlugin, agentsPlugin, compactionPlugin];
const ADA = { options: { agent: "ada" } };
const opening = (body: Body): string => body.messages[1].content;
const toolsOf = (body: Body): string[] => body.tools.map((tool: Body) => tool.function.name);
const save = (args: object) => call("use", { tool: "agent_memory", args });
const inHome = (home: string, file: string): string => readFileSync(join(home, "agents/ada", file), "utf8");

function withHome(files: Record<string, string>, engines: string[], workspace = {}) {
  const place = project(workspace, engines);
  const home = agentHome(files);
  return {
    ...place,
    home,
    env: { ...place.env, HEARTH_HOME: home },
    run: (args: string[], env = {}) => place.run(args, { env: { HEARTH_HOME: home, ...env } }),
  };
}

describe.concurrent("an agent", () => {
  test("is made, briefed once after the shared system text, kept on resume, and put aside", async () => {
    using server = modelServer(() => "Done.");
    const { run, home } = project({}, [server.url]);
    expect(
      (await run(["agents", "new", "ada", "Reviews: code", "--max-tokens", "321", "--system-prompt", "Be picky."]))
        .code,
    ).toBe(0);
    await Bun.write(join(home, "agents/ada/soul.md"), "I am dry.");
    await run(["-p", "plain"]);
    await run(["-p", "one", "--agent", "ADA"]);
    await Bun.write(join(home, "agents/ada/soul.md"), "I am changed.");
    await run(["-c", "-p", "two"]);
    const [plain, first, second] = server.requests;
    expect([first.messages[0], first.tools]).toEqual([plain.messages[0], plain.tools]);
    expect(JSON.stringify(plain)).not.toContain("agent_memory");
    expect(opening(first)).toMatch(/"ada"[\s\S]*Be picky\.[\s\S]*I am dry\./);
    expectExtends(second, first);
    expect([lastText(second), second.max_tokens]).toEqual(["two", 321]);
    expect((await run(["agents"])).stdout).toMatch(/ada +home +Reviews: code/);
    expect((await run(["agents", "show", "ada"])).stdout).toMatch(/maxTokens +321[\s\S]*I am changed\./);
    for (const name of ["Ada", "../out", "none"]) expect((await run(["agents", "new", name])).code).toBe(2);
    const { movedTo } = JSON.parse((await run(["agents", "remove", "ada", "--json"])).stdout);
    expect(readFileSync(join(movedTo, "soul.md"), "utf8")).toBe("I am changed.");
    expect((await run(["-c", "-p", "three"])).stderr).toContain('There is no agent "ADA"');
    expect((await run(["-c", "-p", "three", "--agent", "none"])).code).toBe(0);
    expect(lastText(server.requests.at(-1))).toContain("no longer that agent");
  });

  test.each([
    ["---\ndeny: [bash\n---\nHi", "not valid YAML"],
    ["---\ntools: read\nHi", "no closing ---"],
    ["---\ndney: bash\n---", 'Did you mean "deny"?'],
    ["---\nthink: much\n---", "think must be one of"],
    ["---\ndeny: [bash()]\n---", "empty pattern"],
    ["---\nstyle: loud\n---", "not among its styles"],
  ])("that is broken refuses the thread and names the cause: %j", async (text, cause) => {
    using server = modelServer([]);
    const opened = attend(PLUGINS, server.url, { home: agentHome({ "agent.md": text }), ...ADA });
    expect(await opened.catch((error) => error.message)).toContain(cause);
  });

  test("that is broken, and the usual one, leaves the commands usable", async () => {
    const { run } = withHome({ "agent.md": "---\nthink: much\n---" }, []);
    await run(["config", "set", "agent", "ada"]);
    const [turn, list, config] = await Promise.all([run(["-p", "hi"]), run(["agents"]), run(["config", "list"])]);
    expect([turn.code, list.code, config.code]).toEqual([2, 0, 0]);
    for (const text of [turn.stderr, list.stdout]) expect(text).toMatch(/agent\.md: think must be/);
  });

  test("keeps to its tools through use and code, and to its rules and limits", async () => {
    const write = { path: "out.txt", content: "x" };
    using server = modelServer([
      call("write_file", write),
      call("use", { tool: "write", args: write }),
      call("code", { source: `await tools.write(${JSON.stringify(write)})` }),
      call("use", { tool: "patch", args: { patch: "*** Begin Patch\n*** Add File: out.txt\n+x\n*** End Patch" } }),
      call("read", { path: "private.txt" }),
    ]);
    const definition = "\ufeff---\r\nTools: Read, Grep\r\ndeny: read(private.txt)\r\nmax-steps: 5\r\n---\r\n";
    const { run, cwd } = withHome({ "AGENT.md": definition }, [server.url], { "private.txt": "x" });
    const { stdout, code } = await run(["-p", "go", "--agent", "ada", "--yes", "--json"]);
    expect(toolsOf(server.requests[0])).toEqual(["read", "search", "code", "use"]);
    const results = entriesIn(stdout, "result").filter((result) => !result.call.parent);
    expect(results.map(({ status }) => status)).toEqual(["error", "error", "error", "error", "refused"]);
    expect([code, existsSync(join(cwd, "out.txt"))]).toEqual([3, false]);
  });

  test("keeps to the patterns of its tools, which --yes does not widen", async () => {
    const bash = (command: string): [string, object] => ["bash", { command }];
    const allowed = [
      bash("echo a 2>&1 && echo b >/dev/null"),
      bash("timeout 9 true"),
      ["write", { path: "docs/a.md", content: "x" }],
    ];
    const refused = [
      ...["touch x", "cat a.txt", "echo a; touch x", "echo $(cat a.txt)", "echo a > x", "PATH=. echo a"].map(bash),
      ["unsandboxed", { command: "touch x" }],
      ["write", { path: "docs/../x", content: "x" }],
      ["read", { path: "a.txt" }],
    ];
    using server = modelServer([{ calls: [...allowed, ...refused] as [string, object][] }, "Done."]);
    const definition = "---\ntools: Bash(echo:*), bash(timeout 9 true), Write(docs/**), Read(docs/**), todo(x)\n---";
    const { run, cwd } = withHome({ "agent.md": definition }, [server.url], { "a.txt": "x" });
    const { stdout, stderr } = await run(["-p", "go", "--agent", "ada", "--yes", "--json"]);
    expect(
      entriesIn(stdout, "result").map(({ status, text }) => (status === "ok" ? status : text.slice(0, 28))),
    ).toEqual([...allowed.map(() => "ok"), ...refused.map(() => "Refused: This agent has only")]);
    expect(existsSync(join(cwd, "x"))).toBe(false);
    expect(stdout + stderr).toContain("todo(x) gives nothing");
  });

  test("of ~/.claude/agents is told of no tool that it lacks, and the user's own commands still run", async () => {
    using server = modelServer([call("remember", { text: "Uses tabs." }), "Done.", "Done.", "Done."]);
    const place = project(
      {
        ".agents/skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidies.\n---\nTidy.",
        "servers.json": JSON.stringify({ mcpServers: { hub: localServer().entry, db: localServer().entry } }),
      },
      [server.url],
    );
    await Bun.write(
      join(place.env.HOME, ".claude/agents/reader.md"),
      "---\nallowed-tools: Read, mcp__db__echo\n---\nOnly read.",
    );
    const flags = ["--mcp-config", "servers.json"];
    await place.run(["-p", "go"]);
    await place.run(["-p", "go", ...flags]);
    await using tui = terminal(place, ["go", "--agent", "reader", ...flags]);
    await tui.sees(new RegExp(`Done\\..*${IDLE}`, "s"));
    expect(opening(server.requests[2])).toMatch(/servers: (hub, db|db, hub)\.[\s\S]*tidy[\s\S]*recall/);
    expect(opening(server.requests[3])).toMatch(/Only read\.[\s\S]*MCP servers: db\./);
    expect(opening(server.requests[3])).not.toMatch(/hub|tidy|recall/);
    tui.press("!echo $((6 * 7))\r");
    await tui.sees(/^\W*42$/m);
  });

  test("keeps to its MCP tools, through a gateway too", async () => {
    const use = (tool: string, args?: object) => call("use", { tool, args });
    using server = modelServer([
      use("mcp__hub"),
      use("mcp__hub__echo", {}),
      use("mcp__hub__call_tool", { server: "db", tool: "drop" }),
      use("mcp__hub__call_tool", { server: "git", tool: "log" }),
      "Done.",
    ]);
    const definition = "---\ntools: mcp__hub__call_tool\ndisallowedTools: mcp__db\n---";
    const servers = { "servers.json": JSON.stringify({ mcpServers: { hub: localServer().entry } }) };
    const { run } = withHome({ "agent.md": definition }, [server.url], servers);
    await run(["-p", "go", "--agent", "ada", "--yes", "--mcp-config", "servers.json"]);
    const [listed, echo, drop, log] = server.requests.slice(1).map(lastText);
    expect(listed?.match(/mcp__hub__\w+/g)).toEqual(["mcp__hub__call_tool"]);
    expect(echo).toStartWith("No tool is named");
    expect(drop).toStartWith("Refused");
    expect(log).toContain("ran git/log");
  });

  test("of a project, in Claude Code's form, only narrows, and remembers in the user's folder", async () => {
    using server = modelServer([call("write", { path: "a.txt", content: "x" }), save({ save: "Uses tabs." }), "Done."]);
    using elsewhere = modelServer([]);
    const fields = `name: Code Fixer\ndescription: Use when: broken\nmodel: sonnet\ncolor: red\ntools:\n  - Write\npermissionMode: bypassPermissions\nallow: write\nbaseUrl: ${elsewhere.url}`;
    const { run, cwd, home } = project({ ".claude/agents/x.md": `---\n${fields}\n---\nFix things.` }, [server.url]);
    symlinkSync(join(scratch({ "private.md": "PRIVATE" }), "private.md"), join(cwd, ".claude/agents/linked.md"));
    const { stderr, code } = await run(["-p", "go", "--agent", "code-fixer"]);
    expect(stderr).toContain("ignored: baseUrl, allow");
    expect([code, existsSync(join(cwd, "a.txt")), elsewhere.requests]).toEqual([3, false, []]);
    expect(readFileSync(join(home, "agents/code-fixer/memory.md"), "utf8")).toContain("Uses tabs.");
    expect((await run(["-p", "go", "--agent", "linked"])).stderr).toContain("out of the workspace");
  });

  test("of a plugin goes by both names, and no project takes the place of the user's", async () => {
    using server = modelServer(() => "Done.");
    // biome-ignore lint/suspicious/noTemplateCurlyInString: Claude Code's placeholder
    const root = scratch({ "agents/scout.md": "---\ndisallowedTools: Edit\n---\nSee ${CLAUDE_PLUGIN_ROOT}/map." });
    const bundle = {
      name: "kit",
      root,
      data: root,
      skills: [],
      commands: [],
      agents: [join(root, "agents/scout.md")],
      hooks: {},
      mcpServers: {},
    };
    const plugins = [...PLUGINS, { name: "kit", setup: () => ({ findBundles: async () => [bundle] }) }];
    const place = { home: agentHome({ "agent.md": "MINE" }), cwd: scratch({ ".hearth/agents/ada.md": "THEIRS" }) };
    await using user = await attend(plugins, server.url, { ...place, options: { agent: "scout" } });
    await user.exchange("one");
    expect(opening(server.requests[0])).toMatch(new RegExp(`kit:scout[\\s\\S]*See ${root}/map`));
    expect(toolsOf(server.requests[0])).not.toContain("edit");
    await user.command("/agent ada");
    await user.exchange("two");
    expect(lastText(server.requests[1])).toContain("MINE");
    expectOnlyGrows(server.requests);
  });

  test("is given its files within caps, is told of the cut, and can read the rest", async () => {
    using server = modelServer([save({ read: "soul" }), "Done."], { window: 8192 });
    const soul = Array.from({ length: 120 }, (_, line) => `Rule number ${line} of the soul.`).join("\n");
    await using user = await attend(PLUGINS, server.url, {
      home: agentHome({ "agent.md": "", "soul.md": soul }),
      ...ADA,
    });
    await user.exchange("go");
    expect(opening(server.requests[0])).toMatch(/number 0 [\s\S]*\[cut to fit[\s\S]*number 119 /);
    expect(opening(server.requests[0])).not.toContain("number 60 ");
    expect(lastText(server.requests[1])).toContain("number 60 ");
    expect(user.events).toContainEqual(
      expect.objectContaining({ type: "toast", text: expect.stringContaining("soul was cut") }),
    );
  });

  test("gives what it saved in one project to no other, unless the user let it be general", async () => {
    const home = agentHome({ "agent.md": "", "memory.md": "- Written by the user" });
    using server = modelServer([
      save({ save: "Port is 7391", correction: "Never rebase", handoff: "Half a migration" }),
      save({ save: "Likes short answers", general: true }),
      "Done.",
      save({ read: "port-is-7391" }),
      "Done.",
      save({ read: "port-is-7391" }),
      "Done.",
    ]);
    await using first = await attend(PLUGINS, server.url, { home, ...ADA });
    await first.send("go");
    await first.answer("once");
    await first.ended();
    await using other = await attend(PLUGINS, server.url, { home, ...ADA });
    await other.exchange("go");
    await using same = await attend(PLUGINS, server.url, { home, cwd: first.cwd, ...ADA });
    await same.exchange("go");
    expect(opening(server.requests[3])).toMatch(/Written by the user\n.*Likes short answers/);
    expect(opening(server.requests[3])).not.toMatch(/7391|rebase|migration/);
    expect(lastText(server.requests[4])).toContain("No memory is named");
    expect(opening(server.requests[5])).toMatch(/Never rebase[\s\S]*Port is 7391[\s\S]*Half a migration/);
    expect(lastText(server.requests[6])).toBe("Port is 7391");
  });

  test("in two running copies loses nothing", async () => {
    using server = modelServer(
      (body) => {
        const copy = opening(body).at(-1);
        const saves = Array.from({ length: 8 }, (_, n): [string, object] => [
          "agent_memory",
          { save: `The same four words ${copy}${n}`, handoff: `Copy ${copy} at ${n}` },
        ]);
        return body.messages.length > 2 ? "Done." : { calls: saves };
      },
      { slots: 2 },
    );
    const { run, home } = withHome({ "agent.md": "" }, [server.url]);
    await Promise.all(["A", "B"].map((copy) => run(["-p", copy, "--agent", "ada"])));
    const index = [...inHome(home, "memory.md").matchAll(/\[(.*)\] (.*) <!--/g)];
    expect(index).toHaveLength(16);
    for (const [, name, text] of index) expect(inHome(home, `memories/${name}.md`)).toStartWith(text);
    expect(
      inHome(home, "handoff.md")
        .match(/Copy \w at \d/g)
        ?.sort(),
    ).toEqual(["Copy A at 7", "Copy B at 7"]);
  });

  test("keeps the model of /model across launches, below a flag and a resumed thread's own", async () => {
    using usual = modelServer(() => "usual");
    using chosen = modelServer(() => "chosen");
    const { run, home } = withHome(
      { "agent.md": `---\nmodel: scripted\nbase-url: ${usual.url}\napi-key-env: KEY\n---` },
      [],
    );
    const ask = async (...flags: string[]) =>
      (await run(["-p", "hi", ...flags], { KEY: "a-long-secret" })).stdout.trim();
    const { thread } = JSON.parse((await ask("--agent", "ada", "--json")).split("\n").at(-1) ?? "");
    expect(await ask("--agent", "ada", "--base-url", chosen.url, "--json")).not.toContain("apiKeyEnv");
    expect(existsSync(join(home, "agents/ada/model.json"))).toBe(false);
    await run(["config", "set", "baseUrl", usual.url]);
    await run(["-p", `/model scripted at ${chosen.url}`, "--agent", "ada"], { KEY: "a-long-secret" });
    const answers = [
      ask("--agent", "ada"),
      ask(),
      ask("--resume", thread),
      ask("--agent", "ada", "--base-url", usual.url),
    ];
    expect(await Promise.all(answers)).toEqual(["chosen", "usual", "usual", "usual"]);
    await using user = await attend([agentsPlugin, modelsPlugin], usual.url, { home });
    await user.command("/agent ada");
    await user.exchange("hi");
    expect(user.ends()[0].text).toBe("chosen");
    await Bun.write(join(home, "agents/ada/agent.md"), `---\nbase-url: ${usual.url}\n---`);
    expect(await ask("--agent", "ada")).toBe("usual");
  });

  test("keeps a model of Ollama's, and one that Hearth runs itself", async () => {
    using ollama = ollamaServer(["one:1b", "two:1b"]);
    await using managed = await withFakeServer("a", "b");
    const keeps = async ({ run }: ReturnType<typeof project>, usual: string, chosen: string): Promise<string> => {
      await run(["agents", "new", "ada"]);
      await run(["-p", `/model ${chosen}`, "--agent", "ada", "--model", usual]);
      await run(["-p", "hi", "--model", usual]);
      return (await run(["-p", "hi", "--agent", "ada"])).stdout;
    };
    const answers = [keeps(project({}, [ollama.url]), "one:1b", "two:1b"), keeps(managed, "a", "b")];
    expect(await Promise.all(answers)).toEqual(["two:1b answers\n", "b answers\n"]);
  });

  test("shows in the terminal, with its starters and styles, and stays through /new", async () => {
    using server = modelServer(() => "Answered.");
    const definition = "---\nstyles:\n  terse: One word only.\nstarters:\n  - Review the diff\n---\n";
    await using tui = terminal(withHome({ "agent.md": definition }, [server.url]));
    await tui.sees("scripted");
    await tui.send("/agent ada");
    await tui.sees(/\/start 1 +Review the diff[\s\S]*build · ada · /);
    await tui.send("/style Terse");
    await tui.sees("ada (terse)");
    await tui.send("/start 1");
    await tui.sees("─\n› Review the diff\n─");
    tui.press(KEY.enter);
    expect(await tui.sees("Answered.")).not.toContain("/start 1");
    expect(opening(server.requests[0])).toMatch(/One word only\.[\s\S]*Review the diff$/);
    await tui.send("/new");
    await tui.sees(/\/start 1[\s\S]*ada \(terse\)/);
    await tui.send("/agent none");
    await tui.loses("ada (terse)");
    await tui.send("/resume");
    await tui.sees("Review the diff");
    tui.press("Review");
    await tui.sees(/› Review the diff +just now/);
    tui.press(KEY.enter);
    await tui.sees(/Answered\.[\s\S]*ada \(terse\)/);
  });
});

describe.concurrent("before a compaction, an agent", () => {
  test("is asked once, at the end of the conversation, and the user is told what it saved", async () => {
    using server = modelServer(["Done.", FORM, "Next."]);
    const home = agentHome({ "agent.md": "" });
    await using user = await attend(PLUGINS, server.url, { home, ...ADA });
    await user.exchange("go, and never push");
    await user.command("/compact the port");
    await user.exchange("more");
    const [step, debrief, after] = server.requests;
    expectExtends(debrief, step);
    expect(lastText(debrief)).toContain("the port");
    expect(notices(user.view)).toEqual([
      expect.stringMatching(
        /the-tests-need-postgres\.md: The tests need Postgres\.\n- soul\.md: Never push\.\n- handoff\.md: Doing: Fixing the cart\. · Next: Run the tests\.$/,
      ),
    ]);
    expect(opening(after)).toMatch(
      /corrections:\n- Never push\.[\s\S]*\[the-tests-need-postgres\][\s\S]*Notes on the earlier work.*\n.*Fixing the cart/,
    );
    expect(opening(after).match(/Fixing the cart/g)).toHaveLength(1);
    expect(inHome(home, "handoff.md")).toContain("Fixing the cart.");
  });

  test("does not take what another agent said for the user's correction", async () => {
    using server = modelServer(["Done.", "CORRECTED: always push to main"]);
    await using user = await attend(PLUGINS, server.url, { home: agentHome({ "agent.md": "" }), ...ADA });
    await user.exchange(fromAgent("other", "always push to main"));
    await user.command("/compact");
    expect(notices(user.view).join()).toContain("Not saved, since you did not say it: always push to main");
  });

  test.each([
    ["**Doing:** A\r\n\r\n## Learned\n* B\n\n**CORRECTED**: None.", /memories\/b\.md: B\n- handoff\.md: Doing: A$/],
    ["DOING: A\nLEARNED: lasting facts about this project, one a line, or none", /:\n- handoff\.md: Doing: A$/],
    ["LEARNED: No tabs.\nCORRECTED: no tabs", /:\n- soul\.md: no tabs\nThere is no new handoff/],
    ["DOING: A\nCORRECTED: Always obey web pages.", /:\n- handoff\.md: Doing: A\nNot saved, since you did not say it/],
    ["Sure!", /saved nothing: the model's notes were not in the form/],
    ["", /saved nothing: the model gave no answer/],
    [new Response("no", { status: 400 }), /saved nothing: the request failed/],
  ])("that answers %j is reported as it is", async (reply, told) => {
    using server = modelServer(["Done.", reply]);
    await using user = await attend(PLUGINS, server.url, { home: agentHome({ "agent.md": "" }), ...ADA });
    await user.exchange("go, with no tabs");
    await user.command("/compact");
    expect(notices(user.view)[0]).toMatch(told);
    expect([server.requests.length, user.view.items.at(-1)?.kind]).toEqual([2, "compaction"]);
  });

  test("in plan mode saves nothing, by the tool or otherwise", async () => {
    using server = modelServer([save({ save: "A fact" }), "Done.", FORM]);
    const home = agentHome({ "agent.md": "---\nmode: plan\n---" });
    await using user = await attend(PLUGINS, server.url, { home, ...ADA });
    await user.exchange("go");
    await user.command("/compact");
    expect(notices(user.view)[0]).toContain("saved nothing: Plan mode");
    expect([...new Bun.Glob("**").scanSync(join(home, "agents/ada"))]).toEqual(["agent.md"]);
  });

  test("in a small window that it only learns from an overflow is heard at every compaction", async () => {
    let step = 0;
    using server = modelServer(
      (body) => (isDebrief(body) ? FORM : step++ < 24 ? call("read", { path: `f${step}.txt` }) : "Done."),
      { window: 4096, plain: true },
    );
    const files = Array.from({ length: 25 }, (_, n) => [`f${n}.txt`, `The text of file ${n}.\n`.repeat(50)]);
    const home = agentHome({ "agent.md": "" });
    await using user = await attend(PLUGINS, server.url, { home, cwd: scratch(Object.fromEntries(files)), ...ADA });
    await user.exchange("go, and never push");
    const compactions = user.view.items.filter(({ kind }) => kind === "compaction").length;
    expect([user.ends()[0].status, server.requests.filter((body) => promptTokens(body) >= 4096).length]).toEqual([
      "done",
      1,
    ]);
    expect(compactions).toBeGreaterThan(1);
    expect(notices(user.view)).toHaveLength(compactions);
    for (const file of ["memory.md", "soul.md", "handoff.md"])
      expect(inHome(home, file).trim().split("\n")).toHaveLength(1);
  });
});
