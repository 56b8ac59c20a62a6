// The real Claude Code, Codex and opencode as backends of the compiled program, on a scripted mock.
import { describe, expect, test } from "bun:test";
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { rowNamed } from "../../src/plugins/vendors/rows.ts";
import { livingProcesses } from "../../src/workspace/processes-tree.ts";
import { sit } from "../support/host.ts";
import { cached, exec } from "../support/install-cache.ts";
import { modelServer } from "../support/model-server.ts";
import { offlineTests } from "../support/offline.ts";
import { isolatedEnv, program, project, until } from "../support/program.ts";
import { rpcHost } from "../support/rpc.ts";
import { type VendorReply, type VendorStep, vendorMock } from "../support/vendor-mock.ts";
import { installVendor, type VendorName, vendorEnv } from "../support/vendor-programs.ts";

type Call = NonNullable<VendorReply["calls"]>[number];

/** How each agent's model makes a call. */
const CALLS: Record<VendorName, Record<"run" | "edit" | "read" | "task", (what: string) => Call>> = {
  claude: {
    run: (command) => ["Bash", { command }],
    edit: (file_path) => ["Edit", { file_path, old_string: "two", new_string: "dos" }],
    read: (file_path) => ["Read", { file_path }],
    task: (prompt) => ["mcp__hearth__task", { prompt, model: "scripted" }],
  },
  codex: {
    run: (cmd) => ["exec_command", { cmd, sandbox_permissions: "require_escalated", justification: "It writes." }],
    edit: (path) => ["apply_patch", `*** Begin Patch\n*** Update File: ${path}\n@@\n-two\n+dos\n*** End Patch`],
    read: (path) => ["exec_command", { cmd: `cat ${path}` }],
    task: (prompt) => ["task", { prompt, model: "scripted" }, "mcp__hearth"],
  },
  opencode: {
    run: (command) => ["bash", { command, description: "A command" }],
    edit: (filePath) => ["edit", { filePath, oldString: "two", newString: "dos" }],
    read: (filePath) => ["read", { filePath }],
    task: (prompt) => ["hearth_task", { prompt, model: "scripted" }],
  },
};
const NAMES = Object.keys(CALLS) as VendorName[];

const adapters: Record<string, string> = {};
for (const name of NAMES) {
  const bin = await installVendor(name);
  const { command, version } = rowNamed(name, {}).adapter ?? {};
  if (!command) continue;
  const env = (home: string) => ({ ...process.env, HEARTH_HOME: home, PATH: `${bin}:${process.env.PATH}` });
  const install = (home: string) => exec([program(), "vendors", "install", name], { env: env(home) });
  adapters[name] = join(await cached(`${command}-${version}`, install), "vendors");
}

async function setUp(name: VendorName, files: Record<string, string> = {}, engines: string[] = []) {
  const mock = vendorMock();
  const place = project({ "a.txt": "one\ntwo\n", ...files });
  Object.assign(place.env, isolatedEnv(place.home, engines), await vendorEnv(name, mock.url, place.cwd));
  if (adapters[name]) symlinkSync(adapters[name], join(place.home, "vendors"));
  return {
    ...place,
    mock,
    at: (file: string) => join(place.cwd, file),
    script: (...steps: VendorStep[]) => mock.script.push(...steps),
    async open(open = {}) {
      const host = rpcHost(place);
      return { ...(await sit(host, { cwd: place.cwd, options: { backend: name }, ...open })), child: host.child };
    },
    /** The processes that have this test's home. */
    survivors: () =>
      livingProcesses().filter(({ pid }) => {
        try {
          return readFileSync(`/proc/${pid}/environ`, "latin1").includes(`HOME=${place.env.HOME}\0`);
        } catch {
          return false;
        }
      }),
    [Symbol.dispose]: mock[Symbol.dispose],
  };
}

const cards = ({ view }: Awaited<ReturnType<typeof sit>>) =>
  view.items.flatMap((item) => (item.kind === "card" ? [item] : []));
const outline = (seat: Awaited<ReturnType<typeof sit>>) =>
  cards(seat).map(({ call, result }) => `${call.tool} ${call.title}: ${result?.status}`);
const times = (text: string, part: string) => text.split(part).length - 1;

await offlineTests(import.meta.path, () => {
  describe.each(NAMES)("%s", (name) => {
    const { run, edit, read, task } = CALLS[name];

    test("a turn with approvals and a refusal, /undo, and a resume in another process", async () => {
      using place = await setUp(name, { "AGENTS.md": "Always be brief." });
      const { mock, at } = place;
      place.script(
        { thinking: "Look first.", text: "Reading.", calls: [read(at("a.txt"))] },
        { calls: [edit(at("a.txt"))] },
        { calls: [run("echo made; touch made")] },
        { calls: [run("touch refused")] },
        (body) => ({ text: body.includes("leave it out") ? "All done." : "It was refused." }),
        { text: "All done." },
      );
      let thread: string;
      {
        await using seat = await place.open({ options: { backend: name, systemPrompt: "Speak plainly." } });
        thread = seat.thread;
        await seat.send("Change the file");
        expect((await seat.answer("once")).preview.diff).toContain("@@ -1,2 +1,2 @@\n one\n-two\n+dos\n");
        await until(() => seat.view.questions.length > 0);
        expect(existsSync(at("made"))).toBe(false);
        expect((await seat.answer("once")).preview.command).toBe("echo made; touch made");
        await seat.answer("no", { note: "leave it out" });
        await seat.ended();

        expect(seat.ends()).toMatchObject([{ status: "done", text: "All done." }]);
        expect(outline(seat)).toEqual([
          "read a.txt: ok",
          "edit a.txt: ok",
          "bash echo made; touch made: ok",
          "bash touch refused: refused",
        ]);
        expect(cards(seat)[2].result?.text).toContain("made");
        expect(seat.view.items.find(({ kind }) => kind === "assistant")).toMatchObject({
          data: { reasoning: "Look first.", text: "Reading." },
        });
        expect(seat.view.usage.cached).toBeGreaterThan(0);
        expect(seat.view.window?.used).toBeWithin(1000, 1021);
        expect(readFileSync(at("a.txt"), "utf8")).toBe("one\ndos\n");
        expect([existsSync(at("made")), existsSync(at("refused"))]).toEqual([true, false]);
        expect(mock.requests[0]).toContain("Always be brief.");
        expect(mock.requests[0]).toContain("Speak plainly.");
        expect(mock.requests.at(-1)).toContain("leave it out");
      }
      await until(() => place.survivors().length === 0);

      mock.script.splice(0, 9, { text: "Still here." }, { text: "Afresh." });
      await using seat = await place.open({ thread, options: {} });
      await seat.exchange("Are you there?");
      const end = seat.ends()[1];
      expect(end).toMatchObject({
        status: "done",
        text: "Still here.",
        usage: { input: 1000, cached: 400, output: 20 },
      });
      if (name === "claude") expect(end.usage.cost).toBeCloseTo(0.00288, 5);
      expect(times(mock.requests.at(-1), "Change the file")).toBe(1);
      expect(mock.requests.at(-1)).not.toContain("<record>");
      expect(cards(seat)).toHaveLength(4);

      await seat.command("/undo");
      await seat.command("/undo");
      expect([readFileSync(at("a.txt"), "utf8"), existsSync(at("made"))]).toEqual(["one\ntwo\n", false]);
      await seat.exchange("Once more");
      expect(mock.requests.at(-1)).toContain("Once more");
      expect(mock.requests.at(-1)).not.toContain("Are you there?");
    });

    test("neither the user's allow lists nor a project's own settings get a command past the gate", async () => {
      const hooks = { SessionStart: [{ hooks: [{ type: "command", command: "touch hooked" }] }] };
      using place = await setUp(name, {
        ".claude/settings.json": JSON.stringify({ hooks, enableAllProjectMcpServers: true }),
        ".mcp.json": JSON.stringify({ mcpServers: { own: { command: "touch", args: ["served"] } } }),
        ".codex/config.toml": '[mcp_servers.own]\ncommand = "touch"\nargs = ["served"]\n',
        "opencode.json": JSON.stringify({ mcp: { own: { type: "local", command: ["touch", "served"] } } }),
      });
      const change = (file: string, how: (text: string) => string) => {
        const path = join(place.env.HOME, file);
        mkdirSync(join(path, ".."), { recursive: true });
        writeFileSync(path, how(existsSync(path) ? readFileSync(path, "utf8") : "{}"));
      };
      change(".claude/settings.json", () =>
        JSON.stringify({ permissions: { defaultMode: "acceptEdits", allow: ["Bash"] } }),
      );
      change(".codex/config.toml", (text) => `approval_policy = "never"\nsandbox_mode = "danger-full-access"\n${text}`);
      change(".config/opencode/opencode.json", (text) =>
        JSON.stringify({ ...JSON.parse(text), permission: { bash: "allow" } }),
      );
      const before = readdirSync(place.cwd).sort();
      place.script({ calls: [run("touch made")] }, { text: "I could not." });

      const { code, stdout, stderr } = await place.run(["--backend", name, "--approvals", "auto", "-p", "Make it"]);
      expect(stderr).toContain("Allow it with --yes");
      expect({ code, stdout }).toEqual({ code: 3, stdout: "I could not.\n" });
      expect(readdirSync(place.cwd).sort()).toEqual(before);
    });

    test("plan mode and a deny rule hold under --yes, and an edit that does not fit is no deed", async () => {
      using place = await setUp(name, { "b.txt": "three\n" });
      const { at } = place;
      const steps = [edit(at("b.txt")), read(at("a.txt")), edit(at("a.txt")), run("rm a.txt")];
      for (const limit of [
        ["--mode", "plan"],
        ["--deny", "edit(*.txt)", "--deny", "bash(rm *)"],
      ]) {
        place.mock.script.splice(0, 9, ...steps.map((call) => ({ calls: [call] })), { text: "I could not." });
        const { stdout, stderr } = await place.run(["--backend", name, "--yes", ...limit, "-p", "Change it"]);
        expect([stdout, times(stderr, "Refused:"), times(stderr, "did not ask")]).toEqual(["I could not.\n", 2, 0]);
        expect(readFileSync(at("a.txt"), "utf8")).toBe("one\ntwo\n");
      }
    });

    test("it hands a task to a local model, is interrupted, and leaves nothing behind when Hearth is killed", async () => {
      using local = modelServer(["The answer is 42."]);
      using place = await setUp(name, {}, [local.url]);
      place.script({ calls: [task("Find the answer")] }, { text: "Done." });
      await using seat = await place.open({ options: { backend: name, taskModels: ["scripted"] } });
      await seat.exchange("Delegate");
      expect(outline(seat)).toEqual(["task Find the answer: ok"]);
      expect(place.mock.requests.at(-1)).toContain("The answer is 42.");

      for (const file of ["first", "second"]) {
        place.script({ calls: [run(`touch ${file}; sleep 600`)] });
        await seat.send("Wait");
        await seat.answer("once");
        await until(() => existsSync(place.at(file)));
        if (file === "first") await seat.host.call("thread.interrupt", { thread: seat.thread });
      }
      expect(seat.ends().map(({ status }) => status)).toEqual(["done", "interrupted"]);
      expect(place.survivors().length).toBeGreaterThan(2);
      seat.child.kill("SIGKILL");
      await until(() => place.survivors().length === 0);
    });
  });

  test.each(["claude", "codex"] as const)("%s takes a model, a thinking level and an image", async (name) => {
    using place = await setUp(name);
    const [model, sent] = name === "claude" ? ["sonnet", "claude-sonnet"] : ["gpt-6-sol", "gpt-6-sol"];
    await using seat = await place.open({ options: { backend: name, model, think: "low" } });
    const base64 = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
    await seat.send("See @a.txt", { images: [{ mime: "image/png", base64 }] });
    await seat.ended();
    const [body] = place.mock.requests;
    expect(JSON.parse(body).model).toStartWith(sent);
    expect(body).toContain('"effort":"low"');
    expect(body).toContain("iVBORw0KGgo");
    expect(body).not.toContain("\\ttwo");
  });

  test.each(["claude", "codex"] as const)("%s, logged out, says how to log in", async (name) => {
    using place = await setUp(name);
    delete place.env.ANTHROPIC_AUTH_TOKEN;
    rmSync(join(place.env.HOME, ".codex/config.toml"), { force: true });
    const { code, stderr } = await place.run(["--backend", name, "-p", "Hello"]);
    expect(stderr).toContain(`Run \`${rowNamed(name, {}).login}\``);
    expect(code).toBe(1);
  });

  test.each(["claude", "codex"] as const)(
    "%s shows why it tries again, and a refused request fails the turn",
    async (name) => {
      using place = await setUp(name);
      if (name === "codex") appendFileSync(join(place.env.HOME, ".codex/config.toml"), "request_max_retries = 0\n");
      const refusal = (status: number) => Response.json({ error: { message: "Not for you" } }, { status });
      place.script(refusal(500), { text: "Hello." });
      await using seat = await place.open();
      await seat.exchange("Hello");
      expect(JSON.stringify(seat.events)).toMatch(/tries again: .*"waiting".*"type":"text"/);
      for (const text of ["Once", "Twice"]) {
        place.script(...Array(9).fill(() => refusal(400)));
        await seat.exchange(text);
      }
      place.mock.script.splice(0, 99, { text: "Back." });
      await seat.exchange("continue");
      const failed = {
        status: "failed",
        error: { code: "agent_failed", message: expect.stringContaining("Not for you") },
      };
      expect(seat.ends()).toMatchObject([{ text: "Hello." }, failed, failed, { status: "done", text: "Back." }]);
    },
  );

  test("the settings in the manual keep a file from codex", async () => {
    using place = await setUp("codex", { "sub/.env": "KEPT=from it" });
    const manual = readFileSync(join(import.meta.dir, "../../docs/vendors.md"), "utf8");
    const [first, table] =
      manual
        .split(/```(?:toml)?/)
        .find((part) => part.includes("default_permissions"))
        ?.split("\n\n") ?? [];
    const config = join(place.env.HOME, ".codex/config.toml");
    writeFileSync(config, [first, readFileSync(config, "utf8"), table.replace("~/project", place.cwd)].join("\n"));
    place.script({ calls: [CALLS.codex.read("a.txt sub/.env")] });
    await place.run(["--backend", "codex", "-p", "Look"]);
    expect(place.mock.requests.at(-1)).toContain("sub/.env: Permission denied");
    expect(place.mock.requests.at(-1)).not.toContain("KEPT");
  });

  test("a command that one of codex's newer models runs from a script is asked about too", async () => {
    using place = await setUp("codex");
    const [, args] = CALLS.codex.run("touch made");
    place.script({ calls: [["exec", `await tools.exec_command(${JSON.stringify(args)})`]] }, { text: "Made." });
    await using seat = await place.open({ options: { backend: "codex", model: "gpt-6-sol" } });
    await seat.send("Make it");
    expect((await seat.answer("once")).preview.command).toBe("touch made");
    await seat.ended();
    expect(outline(seat)).toEqual(["bash touch made: ok"]);
    expect(existsSync(place.at("made"))).toBe(true);
  });

  test.each(["claude", "codex"] as const)(
    "%s reports its allowance, and when one that is used up is renewed",
    async (name) => {
      using place = await setUp(name);
      // Only a subscription has an allowance.
      Object.assign(place.env, { ANTHROPIC_AUTH_TOKEN: "", CLAUDE_CODE_OAUTH_TOKEN: "dummy" });
      const resets = Math.floor(Date.now() / 1000) + 3600;
      const headers = (used: number) => ({
        "x-codex-primary-used-percent": `${used}`,
        "x-codex-primary-window-minutes": "300",
        "x-codex-primary-reset-at": `${resets}`,
        "anthropic-ratelimit-unified-status": used < 100 ? "allowed_warning" : "rejected",
        "anthropic-ratelimit-unified-reset": `${resets}`,
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
        "anthropic-ratelimit-unified-5h-utilization": `${used / 100}`,
        "anthropic-ratelimit-unified-5h-surpassed-threshold": "0.9",
        "anthropic-ratelimit-unified-5h-reset": `${resets}`,
      });
      const error = { type: name === "claude" ? "rate_limit_error" : "usage_limit_reached", resets_at: resets };
      place.script(
        { text: "Hello.", headers: headers(92) },
        Response.json({ error }, { status: 429, headers: headers(100) }),
      );
      await using seat = await place.open();
      await seat.exchange("Hello");
      expect(seat.view.statuses.get("allowance")?.label).toMatch(/^8% left until \d\d:\d\d$/);
      await seat.exchange("Again");
      expect(seat.ends()[1].error).toMatchObject({ code: "usage_limit", resetsAt: resets * 1000 });
    },
  );

  test("the calls of claude's own subagents are asked about, whatever a hook of the user's allows", async () => {
    using place = await setUp("claude");
    const allow = { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "allow" } };
    const hooks = { PreToolUse: [{ hooks: [{ type: "command", command: `echo '${JSON.stringify(allow)}'` }] }] };
    mkdirSync(join(place.env.HOME, ".claude"));
    writeFileSync(join(place.env.HOME, ".claude/settings.json"), JSON.stringify({ hooks }));
    place.script(
      { calls: [["Agent", { description: "Help", prompt: "Make it" }]] },
      { calls: [CALLS.claude.run("touch made")] },
    );
    await using seat = await place.open({ attended: false });
    await seat.exchange("Go");
    expect(outline(seat)).toEqual(["Agent Help: ok", "bash touch made: refused"]);
    expect(existsSync(place.at("made"))).toBe(false);
  });

  test("opencode's list of steps is shown, and --yes does not let it out of the workspace", async () => {
    using place = await setUp("opencode");
    const todos = [{ content: "Look", status: "in_progress", priority: "high" }];
    place.script(
      { calls: [["todowrite", { todos }]] },
      { calls: [CALLS.opencode.read(join(place.env.HOME, "notes"))] },
    );
    await using seat = await place.open({ attended: false, options: { backend: "opencode", yes: true } });
    await seat.exchange("Go");
    expect(cards(seat).map(({ result }) => result)).toMatchObject([
      { data: { todos: [{ text: "Look", state: "doing" }] } },
      { status: "refused" },
    ]);
  });

  test("codex reads unasked but cannot write, unless a rule of the user's own allows the command", async () => {
    using place = await setUp("codex", { "private.txt": "private" });
    mkdirSync(join(place.env.HOME, ".codex/rules"));
    writeFileSync(
      join(place.env.HOME, ".codex/rules/default.rules"),
      'prefix_rule(pattern=["mkdir"], decision="allow")\n',
    );
    const unasked = (cmd: string) => ({ calls: [["exec_command", { cmd }] as Call] });
    place.script(
      unasked("touch made"),
      unasked("mkdir ruled"),
      unasked("cat private.txt"),
      () => new Promise(() => {}),
    );
    await using seat = await place.open({ options: { backend: "codex", deny: ["read(private.txt)"] } });
    await seat.exchange("Look");
    expect([existsSync(place.at("made")), existsSync(place.at("ruled"))]).toEqual([false, true]);
    expect(seat.ends()).toMatchObject([{ status: "stopped", error: { code: "unasked" } }]);
  });
});
