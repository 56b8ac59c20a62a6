import { describe, expect, test } from "bun:test";
import { chmodSync, existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createHost } from "../../src/host/host.ts";
import { checkPlugin } from "../../src/plugins/check/index.ts";
import { compactionPlugin } from "../../src/plugins/compaction/index.ts";
import { controlsPlugin } from "../../src/plugins/controls/index.ts";
import { goalPlugin } from "../../src/plugins/goal/index.ts";
import { guardPlugin } from "../../src/plugins/guard/index.ts";
import { modelsPlugin } from "../../src/plugins/models/index.ts";
import { planPlugin } from "../../src/plugins/plan/index.ts";
import { routingPlugin } from "../../src/plugins/routing/index.ts";
import { vendorsPlugin } from "../../src/plugins/vendors/index.ts";
import type { Plugin } from "../../src/sdk/plugin.ts";
import { isAlive } from "../../src/store/lock.ts";
import { attend, sit } from "../support/host.ts";
import { modelServer } from "../support/model-server.ts";
import { isolatedEnv, project, until } from "../support/program.ts";
import { rpcHost } from "../support/rpc.ts";
import { scratch } from "../support/scratch.ts";
import { PLUGINS as BASE } from "../support/subagents.ts";
import { runs, scriptedAgent, writes } from "../support/vendors.ts";

const sandboxed: Plugin = { name: "confining", setup: () => ({ confines: async () => true }) };
const PLUGINS = [
  ...[goalPlugin, planPlugin, ...BASE, guardPlugin, compactionPlugin, sandboxed, checkPlugin],
  ...[vendorsPlugin, routingPlugin, modelsPlugin, controlsPlugin],
];

type Agent = ReturnType<typeof scriptedAgent>;
type Seat = Awaited<ReturnType<typeof sit>>;

const open = (agent: Agent, options = {}, { url = "http://127.0.0.1:1", ...place } = {}) =>
  attend(PLUGINS, url, { ...place, options: { ...agent.options, ...options } });
const outline = ({ view }: Seat) =>
  view.items.flatMap((item) =>
    item.kind === "card" ? `${item.call.tool} ${item.call.title}: ${item.result?.status}` : [],
  );
const notices = ({ view }: Seat) =>
  view.items.flatMap((item) => (item.kind === "notice" ? item.data.text : [])).join("\n");
const hang = { hang: "until cancelled" } as const;

describe("the gate", () => {
  test("rules judge commands, paths and hosts; nothing counts as confined; only this once is ever allowed", async () => {
    const agent = scriptedAgent([
      [
        ...[runs("ls"), runs("rm -rf build"), writes("a.txt", "vendor/b.txt"), writes("c.txt")],
        { ask: { kind: "fetch", rawInput: { url: "https://example.com/a" } } },
        { ask: { kind: "execute", rawInput: { command: "cat key", cwd: "vendor" } } },
        ...[runs("ls", { options: ["allow_always", "reject_once"] }), { ask: { kind: "switch_mode", name: "Exit" } }],
        ...[runs("make"), runs("make"), "Done."],
      ],
    ]);
    const deny = ["bash(rm *)", "edit(vendor/**)", "read(vendor/**)", "fetch(example.com)"];
    await using seat = await open(agent, { approvals: "auto", deny }, { cwd: scratch({ "vendor/key": "" }) });
    await seat.send("Go");
    expect((await seat.answer("thread")).preview.command).toBe("make");
    await seat.ended();
    expect(outline(seat)).toEqual([
      ...["bash ls: ok", "bash rm -rf build: refused", "write a.txt: cancelled", "write vendor/b.txt: refused"],
      ...["write c.txt: ok", "fetch https://example.com/a: refused", `bash cd ${seat.cwd}/vendor && cat key: refused`],
      ...["bash ls: error", "Exit A call: error", "bash make: ok", "bash make: ok"],
    ]);
    expect(agent.chosen().map((id) => id.replace("_once", ""))).toEqual(
      "allow reject reject allow reject reject reject reject allow allow".split(" "),
    );
    expect(existsSync(join(seat.cwd, "c.txt"))).toBe(true);
    await seat.command("/undo");
    expect(existsSync(join(seat.cwd, "c.txt"))).toBe(false);
  });

  test("--yes approves an unknown tool, but no edit or command that is not named", async () => {
    const agent = scriptedAgent([
      [{ ask: { name: "Skill" } }, { ask: { kind: "edit" } }, { ask: { kind: "execute" } }, "No."],
    ]);
    await using seat = await open(agent, { yes: true }, { attended: false });
    await seat.exchange("Go");
    expect(agent.chosen()).toEqual(["allow_once", "reject_once", "reject_once"]);
    expect(seat.ends()).toMatchObject([{ status: "stopped", refused: 2, error: { code: "refused" } }]);
  });

  test("plan mode refuses changes, an agent that stops at that is told why, and an approved plan is built", async () => {
    const plan = "Plan:\n1. Write a.txt\n2. Check a.txt\n3. Report";
    const agent = scriptedAgent([[writes("a.txt")], [plan], [writes("a.txt"), "Built."], [runs("ls"), "Only talk."]]);
    await using seat = await open(agent, { mode: "plan", yes: true });
    await seat.send("Plan it");
    await seat.answer("once");
    await seat.ended();
    expect(agent.prompts()[1]).toContain("write a.txt: Refused: Plan mode allows only");
    expect(agent.prompts()[2]).toContain("The user approved your plan.");
    await seat.host.call("thread.mode", { thread: seat.thread, mode: "chat" });
    await seat.exchange("Chat");
    expect(outline(seat)).toEqual(["write a.txt: refused", "write a.txt: ok", "bash ls: refused"]);
  });

  test("edited arguments and a note reach the agent as a message; a hook and a failed check hold", async () => {
    const agent = scriptedAgent([
      [runs("make all"), hang],
      [runs("make one"), hang],
      [writes("locked.txt"), writes("a.txt"), "Done."],
      ["I cannot mend it."],
    ]);
    const hooks = {
      PreToolUse: [{ matcher: "Write", hooks: [{ type: "command", command: "! grep -q locked || exit 2" }] }],
    };
    await using seat = await open(agent, { hooks, allow: ["edit"], check: "echo broken; false" });
    await seat.send("Go");
    await seat.answer("once", { args: { command: "make one" } });
    await seat.answer("once", { note: "then write" });
    await seat.ended();
    expect(outline(seat)).toEqual([
      "bash make all: refused",
      "bash make one: ok",
      "write locked.txt: refused",
      "write a.txt: ok",
    ]);
    expect(agent.prompts().slice(1)).toEqual([
      expect.stringContaining('again with: {"command":"make one"}'),
      "About bash make one: The user says: then write",
      expect.stringContaining("broken"),
    ]);
  });

  test("what it does unasked is shown, and ends the turn if a rule denies it", async () => {
    const did = (toolCallId: string, kind: string, path: string) => ({
      update: { sessionUpdate: "tool_call", toolCallId, kind, title: "", status: "completed", locations: [{ path }] },
    });
    const agent = scriptedAgent([
      [did("1", "read", "a.txt"), did("2", "edit", "b.txt"), did("3", "read", "c.txt"), hang],
    ]);
    await using seat = await open(agent, { deny: ["read(c.txt)"] });
    await seat.exchange("Go");
    expect(outline(seat)).toEqual(["read a.txt: ok", "edit b.txt: ok", "read c.txt: ok"]);
    expect(notices(seat)).toContain("Mock did not ask before edit b.txt. /undo does not cover it.");
    expect(seat.ends()).toMatchObject([{ status: "stopped", error: { code: "unasked" } }]);
  });
});

describe("mixing", () => {
  test("a local model gets the agent's calls, overlapping ones too, and each side only what it missed", async () => {
    using server = modelServer(["Local one.", "Local two."]);
    const entries = [{ content: "Look", status: "in_progress", priority: "high" }];
    const agent = scriptedAgent([
      [
        { update: { sessionUpdate: "plan", entries } },
        runs("ls", { output: "outer", meanwhile: ["Meanwhile.", runs("pwd", { output: "inner" })] }),
        "Agent one.",
      ],
      ["Agent two."],
    ]);
    await using seat = await open(agent, { backend: null }, { url: server.url });
    await seat.exchange("First");
    await seat.command("/backend acp:mock");
    await seat.exchange("Second");
    expect(agent.prompts()[0]).toMatch(/User: First\s+Assistant: Local one.\s+<\/record>\s+Second$/);
    expect(notices(seat)).toContain("thinking and images are not carried over");
    expect(outline(seat)).toEqual(["todo : ok", "bash ls: ok", "bash pwd: ok"]);

    await seat.command("/model scripted");
    expect(isAlive(agent.journal()[0].pid)).toBe(false);
    await seat.exchange("Third");
    const { messages } = server.requests[1];
    expect(messages.slice(3).map(({ role, content }) => `${role} ${content ?? ""}`.trim())).toEqual([
      ...["user Second", "assistant", "tool 0 of 1 done.", "assistant Meanwhile.", "tool outer", "tool inner"],
      ...["assistant Agent one.", "user Third"],
    ]);

    await seat.command("/vendor acp:mock large");
    await seat.exchange("Fourth");
    expect(agent.prompts()[1]).toMatch(/<record>\s+User: Third\s+Assistant: Local two.\s+<\/record>\s+Fourth$/);
    expect(agent.got("session/load")).toMatchObject([{ sessionId: agent.got("session/prompt")[0].sessionId }]);
    expect(agent.got("session/set_config_option")).toMatchObject([{ value: "large" }]);
    expect(seat.ends().at(-1)?.text).toBe("Agent two.");
    expect(JSON.stringify(seat.events)).not.toContain("Replayed");
  });

  test("a long history is cut to its first and newest parts", async () => {
    const words = Array.from({ length: 2000 }, (_, index) => `w${index}`).join(",");
    using server = modelServer((_, index) => `Reply ${index} ${words}.`, { window: 1e6 });
    const agent = scriptedAgent([]);
    await using seat = await open(agent, { backend: null }, { url: server.url });
    for (let turn = 0; turn < 12; turn++) await seat.exchange(`Request ${turn}`);
    await seat.command("/vendor acp:mock");
    await seat.exchange("Last");
    const [sent] = agent.prompts();
    expect(["Request 0", "Reply 0", "Reply 11"].map((part) => sent.includes(part))).toEqual([true, false, true]);
    expect(notices(seat)).toMatch(/nor \d+ older items/);
  });

  test("a fork and an undone turn get a new session, without what was dropped", async () => {
    const agent = scriptedAgent([["One."], [writes("a.txt"), "Two."]]);
    await using seat = await open(agent, { yes: true });
    await seat.exchange("Keep this");
    await seat.exchange("Drop this");
    const fork = await seat.host.call("thread.fork", { thread: seat.thread });
    await seat.command("/undo");
    await seat.exchange("After");
    await (await sit(seat.host, { cwd: seat.cwd, thread: fork.id, options: agent.options })).exchange("Forked");
    const [first, second, ...others] = agent.got("session/prompt").map(({ sessionId }) => sessionId);
    expect([second, new Set([first, ...others]).size]).toEqual([first, 3]);
    expect(
      agent
        .prompts()
        .map((text) => [text.includes("Keep this"), text.includes("Drop this")])
        .slice(2),
    ).toEqual([
      [true, false],
      [true, true],
    ]);
  });

  test("it delegates to the user's usual local model, and Hearth's tools need the key and pass the gate", async () => {
    using server = modelServer(["Found locally."]);
    const agent = scriptedAgent([
      [{ borrow: ["task", { prompt: "Find it", model: "local" }] }],
      [{ borrow: ["use", { tool: "bash", args: { command: "touch made" } }] }],
    ]);
    const home = scratch({
      "settings.json": JSON.stringify({ baseUrl: server.url, model: "scripted", deny: ["bash(touch *)"] }),
    });
    await using seat = await open(agent, {}, { url: server.url, home });
    await seat.exchange("Delegate");
    await seat.exchange("Run");
    expect(seat.ends().map(({ text }) => text)).toEqual([
      expect.stringContaining("Found locally."),
      expect.stringContaining("Refused"),
    ]);
    const [{ url }] = agent.got("session/new")[0].mcpServers;
    expect((await fetch(url, { method: "POST" })).status).toBe(401);
  });
});

describe("a turn", () => {
  test("a steering message cuts in after the running call, a queued one waits, and Esc keeps the session", async () => {
    const agent = scriptedAgent([[runs("make"), hang], ["Steered."], ["Partly", hang], ["Again."]]);
    await using seat = await open(agent, { think: "high", systemPrompt: "Be terse.", maxTokens: 99 });
    await seat.send("Go");
    await until(() => seat.view.questions.length > 0);
    await seat.send("/logout", { delivery: "queue" });
    await seat.send("Turn left", { delivery: "steer" });
    await seat.answer("once");
    await until(() => seat.view.draft.text === "Partly");
    await seat.host.call("thread.interrupt", { thread: seat.thread });
    await seat.exchange("On");
    expect(agent.prompts()).toEqual(["Be terse.\n\nGo", "Turn left", "Message:\n/logout", "On"]);
    expect(seat.ends().map(({ status }) => status)).toEqual(["done", "interrupted", "done"]);
    expect(seat.view.items).toContainEqual(
      expect.objectContaining({ data: expect.objectContaining({ text: "Partly", finish: "aborted" }) }),
    );
    expect(agent.got("session/new")).toHaveLength(1);
    expect(agent.got("session/set_config_option")).toMatchObject([{ value: "high" }]);
    expect(notices(seat)).toContain("do not apply to it: maxTokens.");
    await expect(seat.command("/ask why")).rejects.toThrow("Mock runs its own loop");
    await expect(seat.command("/compact")).rejects.toThrow("Mock compacts its own");
  });

  test("a goal sends the agent back until it is verified, and --max-steps stops it", async () => {
    const agent = scriptedAgent([["DONE"], [writes("a.txt"), "DONE"], [runs("ls"), runs("ls"), runs("ls"), hang]]);
    await using seat = await open(agent, { yes: true, goal: "Make a.txt", verify: "test -f a.txt" });
    await seat.exchange("Begin");
    expect(agent.prompts()[1]).toContain("`test -f a.txt` failed");
    await seat.host.call("thread.configure", { thread: seat.thread, options: { maxSteps: 2 } });
    await seat.exchange("More");
    expect(seat.ends()).toMatchObject([{ status: "done" }, { status: "stopped", error: { code: "max_steps" } }]);
    expect(agent.chosen()).toEqual(["allow_once", "allow_once", "allow_once", "cancelled"]);
  });

  test("usage, cost, window and allowance are as reported, and a used-up allowance says when it is renewed", async () => {
    const spent = (amount: number) => ({
      update: { sessionUpdate: "usage_update", used: 900, size: 5000, cost: { amount, currency: "USD" } },
    });
    const answer = {
      usage: { inputTokens: 10, cachedReadTokens: 80, cachedWriteTokens: 5, outputTokens: 3, totalTokens: 98 },
    };
    const resetsAt = "2040-05-06T12:00:00Z";
    const meters = [
      { meterId: "day", usedPercent: 10 },
      { meterId: "week", usedPercent: 75, resetsAt },
    ];
    const agent = scriptedAgent([
      ["A", spent(0.5), { notify: ["quota/status_update", { pools: [{ poolId: "plan", meters }] }] }, { answer }],
      ["B", spent(0.75), { answer }],
      [{ error: { code: -32003, message: "Limit hit", data: { resetsAt } } }],
    ]);
    await using seat = await open(agent);
    for (const text of ["One", "Two", "Three"]) await seat.exchange(text);
    expect(seat.ends()).toMatchObject([
      { usage: { input: 95, cached: 80, output: 3, cost: 0.5 } },
      { usage: { cost: 0.25 } },
      { status: "failed", error: { code: "usage_limit", resetsAt: Date.parse(resetsAt) } },
    ]);
    expect(seat.view.window).toMatchObject({ used: 900, window: 5000 });
    expect(seat.view.statuses.get("allowance")?.label).toMatch(/^25% left until 05-0[67]$/);
  });
});

describe("failures", () => {
  const loggedOut = { faults: { "session/new": { code: -32000, message: "Authentication required" } } };
  test.each([
    ["absent", scriptedAgent([], {}, { command: ["no-such-agent"] }), {}, "no-such-agent is not on the PATH"],
    ["unknown", scriptedAgent([]), { backend: "acp:other" }, "No agent is named acp:other. There are claude"],
    ["logged out", scriptedAgent([], loggedOut, { login: "mock login" }), {}, "Run `mock login`"],
    ["no agent", scriptedAgent([], {}, { command: ["sh", "-c", "echo usage: sh; exit 2"] }), {}, /code 2.*usage: sh/],
    ["silent", scriptedAgent([], { faults: { initialize: null } }), { vendorTimeout: 1 }, "did not answer within 1 s"],
    [
      "in no asking mode",
      scriptedAgent([], { faults: { "session/set_mode": { code: 1, message: "No" } } }, { mode: "ask" }),
      {},
      "failed: No",
    ],
    ["without the model", scriptedAgent([]), { model: "huge" }, "model huge. It has small, large."],
    ["without the level", scriptedAgent([]), { think: "off" }, "level off. It has medium, high."],
    ["given an address", scriptedAgent([]), { baseUrl: "http://127.0.0.1:1" }, "neither --base-url"],
  ])(
    "an agent that is %s is sent nothing, and the message is kept with the cause",
    async (_, agent, options, cause) => {
      await using seat = await open(agent, options);
      await seat.exchange("My words");
      expect(seat.ends()[0].error?.message).toMatch(cause);
      expect(seat.view.items).toContainEqual(
        expect.objectContaining({ data: expect.objectContaining({ text: "My words" }) }),
      );
      expect(agent.prompts()).toEqual([]);
      expect(agent.journal().filter(({ pid }) => isAlive(pid))).toEqual([]);
    },
  );

  test("stray output is passed over; a death leaves the running call unknown, and a lost session is made anew", async () => {
    const garbage = [{ print: 'Banner\n{"half":\nnull\n' }, { update: { sessionUpdate: "novelty" } }];
    const agent = scriptedAgent([[...garbage, "Working.", runs("make", { meanwhile: [{ exit: 7 }] })], ["Back."]], {
      faults: { "session/load": { code: -32002, message: "No such session" } },
    });
    await using seat = await open(agent, { yes: true });
    await seat.exchange("Build");
    expect(seat.ends()[0].error).toMatchObject({
      code: "agent_died",
      message: expect.stringContaining("exited with code 7"),
    });
    expect(outline(seat)).toEqual(["bash make: unknown"]);
    await seat.send("See", { images: [{ mime: "image/png", base64: "AAAA" }] });
    await seat.ended(2);
    expect(seat.ends()[1].error?.message).toContain("takes no images");
    await seat.exchange("continue");
    expect(notices(seat)).toContain("Mock begins a new session: No such session.");
    expect(agent.prompts()[1]).toMatch(/User: Build.*make \(unknown\).*<\/record>\s+continue$/s);
  });

  test("after a kill no agent is left, and a turn that is taken up sends and runs nothing again", async () => {
    const agent = scriptedAgent([[runs("touch made")], ["Back."]]);
    const place = project();
    await using first = rpcHost(place);
    const { thread, send, view } = await sit(first, { cwd: place.cwd, options: agent.options });
    await send("Make it");
    await until(() => view.questions.length > 0);
    first.child.kill("SIGKILL");
    await first.child.exited;
    await until(() => !isAlive(agent.journal()[0].pid));

    const options = { vendors: agent.options.vendors, yes: true };
    await using seat = await sit(rpcHost(place), { cwd: place.cwd, thread, options, resume: true });
    await seat.ended();
    expect(seat.ends()[0].error).toMatchObject({
      code: "uncertain_delivery",
      message: expect.stringContaining('"Make it"'),
    });
    expect([agent.prompts().length, existsSync(join(place.cwd, "made"))]).toEqual([1, false]);
    await seat.exchange("continue");
    expect(agent.prompts()[1]).not.toContain("Make it");
    expect(seat.ends()[1].text).toBe("Back.");
  });
});

describe("setting up", () => {
  test("a local-only thread starts no agent, and a new thread does not get the one that was used last", async () => {
    const agent = scriptedAgent([["Hello."]]);
    const place = project();
    place.env.HEARTH_VENDORS = JSON.stringify(agent.options.vendors);
    expect((await place.run(["--backend", "acp:mock", "--local-only", "-p", "Hi"])).stderr).toContain("Local-only");
    expect(agent.journal()).toEqual([]);
    expect(await place.run(["--backend", "acp:mock", "-p", "Hi"])).toMatchObject({ code: 0, stdout: "Hello.\n" });
    expect((await place.run(["-p", "Hi"])).code).toBe(1);
    expect(agent.prompts()).toHaveLength(1);
  });

  test("a missing adapter is named, offered, and installed without the vendor's program, to drive the user's own", async () => {
    const agent = scriptedAgent([["Hello."]]);
    const adapter = `require("fs").writeFileSync(process.env.HOME + "/drives", process.env.CODEX_PATH);
      process.argv[2] = ${JSON.stringify(agent.command[2])}; await import(${JSON.stringify(agent.command[1])});`;
    const npm =
      '#!/bin/sh\necho "$@" >"$HOME/npm"; mkdir -p node_modules/.bin; cp "$(dirname "$0")/adapter" node_modules/.bin/codex-acp';
    const bin = scratch({ codex: "#!/bin/sh", npm, adapter });
    for (const name of ["codex", "npm"]) chmodSync(join(bin, name), 0o755);
    const place = project();
    place.env.PATH = `${bin}:/usr/bin:/bin`;

    const [bare, local, headless, listed, doctor] = await Promise.all([
      place.run(["-p", "Hi"]),
      place.run(["--local-only", "-p", "Hi"]),
      place.run(["--backend", "codex", "-p", "Hi"]),
      place.run(["vendors", "list", "--json"]),
      place.run(["doctor", "--backend", "codex"]),
    ]);
    expect(bare.stderr).toMatch(/No engine found.*Codex with `hearth --backend codex`/);
    expect(local.stderr).toMatch(/No engine found(?!.*codex)/);
    expect(headless).toMatchObject({ code: 1, stderr: expect.stringContaining("hearth vendors install codex") });
    expect(JSON.parse(listed.stdout)).toContainEqual(
      expect.objectContaining({ name: "codex", state: "needs its adapter" }),
    );
    expect(doctor).toMatchObject({ code: 1, stdout: expect.stringContaining("hearth vendors install codex") });

    await using seat = await sit(rpcHost(place), { cwd: place.cwd, options: { backend: "codex" } });
    await seat.send("Hi");
    await seat.answer("once", { note: "Install" });
    await seat.ended();
    expect(seat.ends()[0].text).toBe("Hello.");
    expect(readFileSync(join(place.env.HOME, "npm"), "utf8")).toMatch(
      /--omit=optional --ignore-scripts.*codex-acp@2\.14\.1/,
    );
    expect(readFileSync(join(place.env.HOME, "drives"), "utf8")).toBe(join(bin, "codex"));
    expect(agent.got("session/set_mode")).toMatchObject([{ modeId: "read-only" }]);
  });

  test.each(["2.14.1", "1.8.0", "3.0.0", undefined])(
    "an adapter on the PATH runs, with no Node, only in the tested version: %s",
    async (version) => {
      const agent = scriptedAgent([["Hello."]]);
      const [, script, folder] = agent.command.map((word) => JSON.stringify(word));
      const bin = scratch({
        codex: "#!/bin/sh",
        "adapter/package.json": version ? JSON.stringify({ name: "@agentclientprotocol/codex-acp", version }) : "",
        "adapter/dist/index.js": `#!/usr/bin/env no-node\nprocess.argv[2] = ${folder}; await import(${script});`,
      });
      for (const name of ["codex", "adapter/dist/index.js"]) chmodSync(join(bin, name), 0o755);
      symlinkSync("adapter/dist/index.js", join(bin, "codex-acp"));
      const env = { PATH: `${bin}:/usr/bin:/bin` };
      const { stdout, stderr } = await project().run(["--backend", "codex", "-p", "Hi"], { env });
      if (version === "2.14.1") return expect(stdout).toBe("Hello.\n");
      expect(stderr).toMatch(/needs version 2.14.1.*hearth vendors install codex/);
      expect(agent.journal()).toEqual([]);
    },
  );

  test("an agent gets no model's key but its own, and not Hearth's token", async () => {
    const command = ["sh", "-c", "env >seen"];
    const place = project();
    const names = ["HEARTH_TOKEN", "OPENAI_API_KEY", "OPENROUTER_API_KEY", "NAMED", "PLAIN"];
    const env = {
      ...Object.fromEntries(names.map((name) => [name, "dummy"])),
      HEARTH_API_KEY_ENV: "NAMED",
      HEARTH_VENDORS: JSON.stringify({ mine: { command, keys: ["OPENAI_API_KEY", "UNSET"] } }),
    };
    await place.run(["--backend", "acp:mine", "-p", "Hi"], { env });
    const seen = readFileSync(join(place.cwd, "seen"), "utf8").match(/^(\w+=dummy|UNSET.*)$/gm);
    expect(seen?.sort()).toEqual(["OPENAI_API_KEY=dummy", "PLAIN=dummy"]);
  });

  test.each([
    [{ mine: {} }, "mine needs a command"],
    [{ mine: { command: "mine acp" } }, "mine.command must be a list"],
    [{ claude: { comand: ["x"] } }, "claude has no comand"],
  ])("a bad row is refused: %j", async (vendors, cause) => {
    const home = scratch();
    writeFileSync(join(home, "settings.json"), JSON.stringify({ vendors }));
    const host = createHost(PLUGINS, isolatedEnv(home));
    await expect(sit(host, { cwd: scratch() }).finally(host.close)).rejects.toThrow(cause);
  });
});
