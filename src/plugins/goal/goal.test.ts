import { describe, expect, test } from "bun:test";
import { readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { attend } from "../../../test/support/host.ts";
import { call, modelServer } from "../../../test/support/model-server.ts";
import { until } from "../../../test/support/program.ts";
import { expectLegal, expectOnlyGrows, lastText } from "../../../test/support/requests.ts";
import { scratch } from "../../../test/support/scratch.ts";
import { compactionPlugin } from "../compaction/index.ts";
import { filesPlugin } from "../files/index.ts";
import { shellPlugin } from "../shell/index.ts";
import { undoPlugin } from "../undo/index.ts";
import { claimIn } from "./claim.ts";
import { goalPlugin } from "./index.ts";
import { tasksIn, ticked } from "./tasks.ts";

const PLUGINS = [filesPlugin, shellPlugin, goalPlugin, undoPlugin, compactionPlugin];
const write = (path, content = "x") => call("write", { path, content });
const busy = (_, index) => (index % 2 ? "More to do." : write(`f${index}`));
const HANG = { text: "Hm", hang: true };

async function open(url, options = {}, place = {}) {
  const face = await attend(PLUGINS, url, { ...place, options: { yes: true, ...options } });
  return Object.assign(face, {
    async start(text) {
      await face.send((await face.command(`/goal ${text}`)).send);
    },
    async pursue(text) {
      const turns = face.ends().length + 1;
      await this.start(text);
      await face.ended(turns);
      return face.ends().at(-1);
    },
    async restart(more = {}) {
      await face.host.close();
      return open(url, more, { cwd: face.cwd, home: face.home, latest: true });
    },
    notices: () => face.view.items.flatMap(({ kind, data }) => (kind === "notice" ? data.text : [])),
    label: () => face.view.statuses.get("goal")?.label,
    read: (name) => readFileSync(join(face.cwd, name), "utf8"),
  });
}

describe.concurrent("a goal", () => {
  test("takes turns until the model says so, each with its own step limit, and ends in one receipt", async () => {
    using server = modelServer([write("a"), "Half.", write("b"), "Both.\n**Done**", "Hello."]);
    await using face = await open(server.url, { maxSteps: 2 });
    expect(await face.pursue("make a and b")).toMatchObject({ status: "done", steps: 4, usage: { output: 28 } });
    expect(face.notices().at(-1)).toMatch(/done \(2 turns.*the model's word/);
    expect(face.label()).toBeUndefined();
    await face.exchange("hi");
    expect(lastText(server.requests[4])).toContain("No goal runs now");
    expectOnlyGrows(server.requests);
    server.requests.forEach(expectLegal);
  });

  test("with a verify command is done only when that exits 0, and its script is protected", async () => {
    using server = modelServer([write("check.sh", "true"), "DONE", write("a"), "I am not sure."]);
    await using face = await open(server.url, {}, { cwd: scratch({ "check.sh": "seq 9999; test -e a" }) });
    const ending = face.pursue("make a --verify 'sh check.sh'");
    await face.answer("no");
    expect(await ending).toMatchObject({ status: "done", steps: 4 });
    expect(lastText(server.requests[2])).toMatch(/failed \(exit code 1\).\n1\n2\n.*cut.*9999\n/s);
    expect(lastText(server.requests[2]).length).toBeLessThan(5000);
    expect(face.notices().at(-1)).toEndWith("`sh check.sh` exited 0.");
  });

  test("is blocked on the model's word, and a new goal takes no old answer for its own", async () => {
    using server = modelServer(["BLOCKED: no key", "DONE", "DONE"]);
    await using face = await open(server.url);
    expect(await face.pursue("deploy")).toMatchObject({
      status: "stopped",
      error: { message: expect.stringMatching(/no key$/) },
    });
    expect(face.label()).toBe("goal blocked");
    expect(await face.pursue("resume")).toMatchObject({ status: "done", steps: 1 });
    expect(await face.pursue("deploy")).toMatchObject({ status: "done", steps: 1 });
  });

  test("stops after two turns that rewrite the same bytes or only run commands", async () => {
    const rewrite = call("bash", { command: "printf x > a; ls" });
    using server = modelServer([write("a"), "One.", rewrite, "Two.", rewrite, "Three."]);
    await using face = await open(server.url);
    const { steps, error } = await face.pursue("x --verify date +%N > report; false");
    expect([steps, error.message]).toEqual([6, expect.stringContaining("changed no file in 2 turns")]);
  });

  test("keeps its turn limit and its count across a restart, and says that it is unfinished", async () => {
    using server = modelServer(busy);
    const first = await open(server.url, { goalTurns: 2 });
    expect(await first.pursue("x")).toMatchObject({ steps: 4, error: { code: "goal_limit" } });
    const second = await first.restart();
    await second.host.call("thread.connect", { thread: second.thread });
    await until(() => second.events.some(({ type, text }) => type === "toast" && text.includes("unfinished goal")));
    expect(await second.pursue("resume")).toMatchObject({ steps: 0, error: { code: "goal_limit" } });
    await using third = await second.restart({ goalTurns: 3 });
    expect(await third.pursue("x")).toMatchObject({ steps: 2, error: { code: "goal_limit" } });
  });

  const priced = () => {
    const calls = [{ index: 0, id: "a", function: { name: "read", arguments: '{"path":"."}' } }];
    const usage = { prompt_tokens: 100, completion_tokens: 10, cost: 0.4 };
    const frame = JSON.stringify({ choices: [{ delta: { tool_calls: calls }, finish_reason: "tool_calls" }], usage });
    return new Response(`data: ${frame}\n\ndata: [DONE]\n\n`, { headers: { "content-type": "text/event-stream" } });
  };
  test.each([
    [{ goalTokens: 200 }, priced, 2, "limit of 200 tokens"],
    [{ goalCost: "$1" }, priced, 3, "limit of $1.00"],
    [{ goalTime: "0.1s" }, () => HANG, 0, "--goal-time"],
  ])("holds to %j in the middle of a turn", async (options, script, steps, words) => {
    using server = modelServer(script);
    await using face = await open(server.url, options);
    const error = { code: "goal_limit", message: expect.stringContaining(words) };
    expect(await face.pursue("x")).toMatchObject({ status: "stopped", steps, error });
  });

  test("takes steering and queued messages, and goes on after them", async () => {
    const typed = Promise.withResolvers();
    using server = modelServer(async (_, index) => {
      await typed.promise;
      return ["One.", "Noted.", "It is noon.", "DONE"][index];
    });
    await using face = await open(server.url);
    await face.start("x");
    await until(() => server.requests.length === 1);
    expect(face.label()).toBe("goal turn 1");
    await face.send("what time is it?", { delivery: "queue" });
    await face.send("use tabs");
    typed.resolve();
    await face.ended(2);
    expect(server.requests.slice(1).map(lastText)).toEqual([
      "use tabs",
      "what time is it?",
      expect.stringContaining("Go on"),
    ]);
    expect((await face.command("/goal")).text).toStartWith("Goal (done)");
  });

  test("is paused by an interrupt or a command, survives compaction, and can be stopped", async () => {
    using server = modelServer([HANG, "Done.", "A summary.", HANG, HANG]);
    await using face = await open(server.url);
    await face.start("paint it red");
    await until(() => face.view.draft.text);
    await face.host.call("thread.interrupt", { thread: face.thread });
    expect(face.label()).toBe("goal paused");
    await face.exchange("something else");
    await face.command("/compact");
    await face.start("resume");
    await until(() => server.requests.length === 4);
    expect(lastText(server.requests[3])).toContain("Your goal: paint it red");
    await face.command("/goal verify make");
    await face.command("/goal pause");
    await face.ended(3);
    expect((await face.command("/goal")).text).toMatch(/^Goal \(paused\).*Done when `make` exits 0/s);
    await face.command("/goal stop");
    expect(face.label()).toBeUndefined();
    await expect(face.command("/goal resume")).rejects.toThrow("There is no goal");
  });

  test("is still told to the model after a compaction in the middle of its turn", async () => {
    const big = call("bash", { command: "seq 3000" });
    using server = modelServer(
      (body) =>
        lastText(body).includes("Pause the work") ? "Notes." : /Notes\./.test(body.messages[1].content) ? "DONE" : big,
      { window: 4096 },
    );
    await using face = await open(server.url, { goal: "count" });
    await face.exchange("start with seq");
    expect(face.ends()[0].status).toBe("done");
    expect(server.requests.at(-1).messages[1].content).toMatch(/Your goal: count.*Notes\./s);
  });

  test("is taken back by /undo, with the changes of all its turns", async () => {
    using server = modelServer([write("a"), "Half.", write("b"), "BLOCKED", "Hello."]);
    await using face = await open(server.url);
    await face.pursue("x");
    await face.command("/undo");
    for (const name of ["a", "b"]) expect(() => face.read(name)).toThrow("ENOENT");
    await until(() => !face.label());
    expect((await face.command("/goal")).text).toStartWith("There is no goal");
  });

  test("holds its limit for its own message when a message from before the restart goes first", async () => {
    using server = modelServer([write("a"), HANG, "Unlimited."]);
    const first = await open(server.url);
    await first.start("x");
    await until(() => server.requests.length === 2);
    await first.send("later", { delivery: "queue" });
    await using face = await first.restart({ goal: "x", goalTokens: 1 });
    await face.send("Goal: x", { delivery: "queue" });
    await face.ended(3);
    expect(face.ends().map(({ error }) => error?.code)).toEqual(["interrupted", "goal_limit", "goal_limit"]);
  });

  test("is not passed on to a child thread with the other flags", async () => {
    using server = modelServer(["Found it."]);
    await using face = await open(server.url, { goal: "x", verify: "false" });
    const { info } = await face.host.call("thread.open", { cwd: face.cwd, attended: false, parent: face.thread });
    await face.host.call("thread.send", { thread: info.id, text: "look" });
    await until(() => server.requests.length > 0);
    expect(lastText(server.requests[0])).toBe("look");
  });

  const refusal = (body, headers) => Response.json({ error: body }, { status: 429, headers });
  test("waits for a usage limit's reset and goes on", async () => {
    using server = modelServer([refusal("slow down", { "retry-after": "0.05" }), "DONE"]);
    await using face = await open(server.url);
    expect(await face.pursue("x")).toMatchObject({ status: "done", steps: 1 });
    expect(server.requests[1].messages).toEqual(server.requests[0].messages);
  });

  test.each([
    { resets_in_seconds: 3600 },
    { metadata: { headers: { "X-RateLimit-Reset": `${Date.now() + 3_600_000}` } } },
  ])("waits visibly and interruptibly, also after a restart, for %j", async (body) => {
    using server = modelServer([refusal(body), "DONE"]);
    const first = await open(server.url);
    await first.start("x");
    await until(() => first.view.activity.label?.startsWith("Usage limit"));
    await using face = await first.restart();
    await face.start("resume");
    await until(() => face.label()?.startsWith("goal waits"));
    await face.command("/goal stop");
    await face.ended(2);
    expect(face.ends()[1].error.code).toBe("goal_dropped");
    expect(server.requests).toHaveLength(1);
  });
});

describe.concurrent("a task file", () => {
  test("gives each task a fresh context behind the same prompt, and may be edited meanwhile", async () => {
    const cwd = scratch({ "my tasks.md": "# Fruit\n- [x] old\n- [ ] apple\n  a red one\n- [ ] pear\n" });
    const path = join(cwd, "my tasks.md");
    using server = modelServer((_, index) => {
      if (index === 0) writeFileSync(path, `- [ ] fig\n${readFileSync(path, "utf8").replace("- [ ] pear\n", "")}`);
      return [write("apple"), "DONE", "DONE"][index];
    });
    await using face = await open(server.url, {}, { cwd });
    expect((await face.pursue("my tasks.md")).status).toBe("done");
    expect(face.read("my tasks.md")).toBe("- [x] fig\n# Fruit\n- [x] old\n- [x] apple\n  a red one\n");
    const [first, , last] = server.requests;
    expect(lastText(first)).toMatch(/my tasks.md > Fruit.*\napple\n {2}a red one\n/);
    expect([last.tools, last.messages[0], last.messages.length]).toEqual([first.tools, first.messages[0], 2]);
    expect(lastText(last)).toContain("\nfig\n");
    expect(lastText(last)).not.toContain("apple");
  });

  test.each([
    ["that passed before must pass after a task", "test ! -e a", "- [ ] a\n- [ ] b\n", "stopped"],
    ["that needs every task must pass after the last", "test -e b", "- [x] a\n- [x] b\n", "done"],
    ["that never passes keeps the last task open", "false", "- [x] a\n- [ ] b\n", "stopped"],
  ])("a verify command %s", async (_, verify, after, status) => {
    using server = modelServer((_, index) => [write("a"), "DONE", write("b")][index] ?? "DONE");
    await using face = await open(server.url, {}, { cwd: scratch({ "t.md": "- [ ] a\n- [ ] b\n" }) });
    expect((await face.pursue(`t.md --verify ${verify}`)).status).toBe(status);
    expect(face.read("t.md")).toBe(after);
  });

  test("that is missing, has no tasks or has become a link is refused", async () => {
    const cwd = scratch({ "t.md": "- [ ] a\n", "other.md": "- [ ] a\n", "none.md": "words" });
    using server = modelServer(() => {
      rmSync(join(cwd, "t.md"));
      symlinkSync("other.md", join(cwd, "t.md"));
      return "DONE";
    });
    await using face = await open(server.url, {}, { cwd });
    await expect(face.command("/goal gone.md")).rejects.toThrow("There is no task file gone.md");
    await expect(face.command("/goal none.md")).rejects.toThrow("has no tasks");
    expect((await face.pursue("t.md")).error.message).toContain("has become a link");
    expect(face.read("other.md")).toBe("- [ ] a\n");
  });

  const LINES = [
    "- [ ] café",
    "```",
    "- [ ] code",
    "```",
    "<!--",
    "- [ ] hidden",
    "-->",
    "* [X] done",
    "1. [ ] café  ",
  ];
  test.each([
    ["UTF-8", "\n", (text) => Buffer.from(text)],
    ["a BOM and CRLF", "\r\n", (text) => Buffer.from(`\ufeff${text}`)],
    ["CR and blank lines", "\r\r", (text) => Buffer.from(text)],
    ["Latin-1", "\r\n", (text) => Buffer.from(text, "latin1")],
    ["UTF-16", "\r\n", (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
    ["big-endian UTF-16", "\n", (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
  ])("in %s is read alike, and a tick changes nothing else", (_, end, save) => {
    const text = LINES.join(end);
    const tasks = tasksIn(save(text));
    expect(tasks.map(({ title, open }) => `${title.replace("\ufffd", "é")} ${open}`)).toEqual([
      "café true",
      "done false",
      "café true",
    ]);
    expect(ticked(save(text), tasks[0])).toEqual(save(text.replace("[ ]", "[x]")));
    const once = ticked(save(text), tasks[2]);
    expect(once).toEqual(save(text.replace("1. [ ]", "1. [x]")));
    expect(ticked(once, tasks[2])).toEqual(once);
  });

  test("has subtasks before their parent, and no link for a task", () => {
    const tasks = tasksIn(Buffer.from("- [ ] all\n\t- [] part\n- [x](http://a.test) link\n[ ] bare"));
    expect(tasks.map(({ title, waits, under }) => [title, waits, under])).toEqual([
      ["all", true, []],
      ["part", false, ["all"]],
      ["bare", false, []],
    ]);
  });
});

test("the model's word is read in the forms that models give it", () => {
  const words = (answers) => answers.map((answer) => claimIn(answer)?.word);
  const done = [
    "DONE",
    "Done.",
    "a\n**DONE**",
    "DONE\na\nb",
    "It works. DONE",
    "Status: done",
    "✅ DONE: all",
    "`DONE`",
  ];
  const blocked = ["BLOCKED", "a\nblocked: no key", "**BLOCKED** no key", "DONE\nBLOCKED: but for one"];
  const neither = [
    "NOT DONE",
    "Done with step 1.",
    "I will say DONE later",
    "a\n- done\nb",
    "Blocked users are hidden.",
  ];
  expect(words(done)).toEqual(done.map(() => "done"));
  expect(words(blocked)).toEqual(blocked.map(() => "blocked"));
  expect(words(neither)).toEqual(neither.map(() => undefined));
});
