import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { attend } from "../../../test/support/host.ts";
import { call, modelServer } from "../../../test/support/model-server.ts";
import { project, until } from "../../../test/support/program.ts";
import { expectLegal, expectOnlyGrows, lastText } from "../../../test/support/requests.ts";
import { KEY, READY, terminal } from "../../../test/support/terminal.ts";
import { compactionPlugin } from "../compaction/index.ts";
import { filesPlugin } from "../files/index.ts";
import { todoPlugin } from "../todo/index.ts";
import { usePlugin } from "../use/index.ts";
import { planPlugin } from "./index.ts";

const plugins = [filesPlugin, usePlugin, planPlugin, compactionPlugin, todoPlugin];
const PLAN = "1. Write a.txt.\n2. Say so.";
const WRITE = call("write", { path: "a.txt", content: "made" });
const planning = (url: string, more = {}) => attend(plugins, url, { options: { mode: "plan", yes: true }, ...more });
const stored = async (user, kind: string, thread = user.thread) =>
  (await user.host.call("thread.read", { thread })).entries.flatMap((entry) => (entry.kind === kind ? entry.data : []));

test.each([
  ["as an answer", PLAN],
  ["by ExitPlanMode", call("ExitPlanMode", { plan: PLAN })],
  ["beside a bare ExitPlanMode", { text: PLAN, calls: [["ExitPlanMode", {}]] }],
  ["through use", call("use", { tool: "exit_plan_mode", args: { plan: PLAN } })],
])("a plan given %s waits despite --yes, and once approved is built on the same prefix", async (_, reply) => {
  using server = modelServer([reply, WRITE, "- wrote a.txt\n- said so"]);
  await using user = await planning(server.url);
  await user.send("Make a.txt");
  await until(() => user.view.questions.length);
  expect([server.requests.length, user.view.mode]).toEqual([1, "plan"]);
  expect(await user.answer("once")).toMatchObject({ text: PLAN, plan: true });
  await user.ended();
  expect([user.view.mode, readFileSync(join(user.cwd, "a.txt"), "utf8")]).toEqual(["build", "made"]);
  expect(lastText(server.requests[1])).toMatch(/approved your plan.*Build mode/s);
  expectOnlyGrows(server.requests);
  expectLegal(server.requests[2]);
});

test("a rejection stays in plan mode, its note brings a new plan, and an edit gives the model the user's version", async () => {
  using server = modelServer([PLAN, PLAN, "1. Write b.txt.\n2. Test.", "Done."]);
  await using user = await planning(server.url);
  await user.send("Make a.txt");
  await user.answer("no");
  await user.ended();
  expect([user.view.mode, server.requests.length]).toEqual(["plan", 1]);
  await user.send("Try again");
  await user.answer("no", { note: "what about tests?" });
  await user.answer("once", { args: { text: "Write c.txt.\r\n\r\nNo more.\r\n" } });
  await user.ended(2);
  const [, again, noted, edited] = server.requests.map(lastText);
  expect(again).toMatch(/did not approve.*Try again/s);
  expect(noted).toMatch(/a new one.*what about tests\?$/s);
  expect(edited).toMatch(/this version now:\nWrite c\.txt\.\n\nNo more\.\n\nBuild mode/);
  expectOnlyGrows(server.requests);
  const { rows } = await user.host.call("inspector.read", { thread: user.thread, tab: "Plans" });
  expect(rows.slice(0, 5).map((row) => row.slice(1).join())).toEqual([
    "edited,Plan",
    ",Write c.txt.",
    ",No more.",
    "rejected,Your note: what about tests?",
    ",1. Write a.txt.",
  ]);
});

test.each([
  [{ note: "Yes, build it" }, "build"],
  [{ note: "No, stay in plan mode" }, "plan"],
  [{ note: "nope" }, "plan"],
  [{ args: { text: " " } }, "plan"],
  [{ args: { text: 5 } }, "plan"],
])("a client that answers once with %j leaves %s mode", async (answer, mode) => {
  using server = modelServer([PLAN, "Fine."]);
  await using user = await planning(server.url);
  await user.send("Make a.txt");
  await user.answer("once", answer);
  await user.ended();
  expect(user.view.mode).toBe(mode);
});

test("an interrupt approves nothing", async () => {
  using server = modelServer([PLAN]);
  await using user = await planning(server.url);
  await user.send("Make a.txt");
  await until(() => user.view.questions.length);
  await user.host.call("thread.interrupt", { thread: user.thread });
  expect([user.view.mode, user.ends()[0].status]).toEqual(["plan", "interrupted"]);
});

test("an answer to a question asks nothing, and neither does a subagent's plan", async () => {
  using server = modelServer([PLAN, call("ExitPlanMode", { plan: PLAN })]);
  await using user = await planning(server.url);
  await user.exchange("What does the script do?");
  const child = { cwd: user.cwd, parent: user.thread, attended: true, options: { mode: "plan" } };
  const { info } = await user.host.call("thread.open", child);
  await user.host.call("thread.send", { thread: info.id, text: "Make a.txt" });
  await until(async () => (await stored(user, "end", info.id)).length);
  expect(await stored(user, "end", info.id)).toMatchObject([{ status: "done", text: PLAN }]);
  expect(await stored(user, "choice")).toEqual([]);
});

test("the approved plan and the unfinished todo list outlast two compactions, once each", async () => {
  const todo = (...items: string[]) => call("todo", { items });
  using server = modelServer([
    ...[PLAN, todo("[x] write", "[>] say so"), "Paused.", "Summary.", "Still here.", "Summary."],
    ...[todo("[x] write", "[x] say so"), "Done.", "Summary.", "Bye."],
  ]);
  await using user = await planning(server.url);
  await user.send("Make a.txt");
  await user.answer("once");
  await user.ended();
  for (const text of ["go on", "go on", "bye"]) {
    await user.command("/compact");
    await user.exchange(text);
  }
  const times = (at: number, text: string) => server.requests[at].messages[1].content.split(text).length - 1;
  expect([4, 6, 9].map((at) => times(at, PLAN))).toEqual([1, 1, 1]);
  expect([4, 6, 9].map((at) => times(at, "Your todo list:\n[x] write\n["))).toEqual([1, 1, 0]);
});

test("headless plan mode prints the plan, changes nothing and exits 0, even with --yes", async () => {
  using server = modelServer([WRITE, call("ExitPlanMode", { plan: PLAN }), WRITE]);
  const place = project({}, [server.url]);
  expect(await place.run(["--mode", "plan", "--yes", "-p", "Make a.txt"])).toMatchObject({
    stdout: `${PLAN}\n`,
    code: 0,
  });
  expect([readdirSync(place.cwd), server.requests.length]).toEqual([[], 2]);
});

test("the terminal shows the plan, and takes an edit in place", async () => {
  using server = modelServer([call("ExitPlanMode", { plan: PLAN }), "Built."]);
  await using ui = terminal(project({}, [server.url]), ["--mode", "plan", "Make a.txt"], { columns: 40 });
  expect(await ui.sees(READY)).toMatch(/Build this plan\?.*1\. Write a\.txt.*y {2}Yes, build it/s);
  ui.press("e");
  await ui.sees("› 1. Write a.txt.");
  ui.paste(" Twice.");
  await ui.sees("Say so. Twice.");
  ui.press(KEY.enter);
  await ui.sees(/Built\..*build · scripted/s);
  expect(lastText(server.requests[1])).toContain(`${PLAN} Twice.`);
});
