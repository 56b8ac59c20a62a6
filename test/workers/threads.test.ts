// A remote thread between its turns, and as the faces show it.
import { afterAll, expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { crew, plan, type Step, writing } from "../support/crew.ts";
import { editor } from "../support/editor.ts";
import { until } from "../support/program.ts";
import { watch } from "../support/served.ts";
import { startTemporal } from "../support/temporal.ts";
import { IDLE, KEY, READY, terminal } from "../support/terminal.ts";

const temporal = await startTemporal();
afterAll(() => temporal[Symbol.asyncDispose]());

const running = (command: string): Step => ["bash", { command }];
const command = (c, thread: string, name: string, text = "") => c.call("command.run", { thread, name, text });

test("the terminal says where the text goes, offers nothing lasting, and follows a thread that the server had let go", async () => {
  await using c = await crew(temporal.address);
  await using t = terminal(c.place, ["--remote"], { columns: 140 });
  await t.sees("sent to a worker · build");
  await t.send("Never mind");
  await t.sees("No worker is running");
  t.press(KEY.escape);
  await t.sees("─\n› Never mind");
  await t.loses("No worker is running");
  t.press(KEY.ctrl("u"));
  await t.sees(IDLE);
  await t.send(plan(writing("b.txt"), "Written."));
  await t.sees("No worker is running");
  await c.worker("one");
  expect(await t.sees(READY)).toMatch(/Yes, for this thread\n.*Yes, and turn on auto/);
  t.press(KEY.enter);
  await t.sees(/sent to worker one · build · hearth\//);
  await until(async () => (await c.call("host.list", {})).every(({ threads }) => threads.length === 0));
  await t.send(plan({ gate: "g" }, "Again."));
  await c.reached("g");
  await t.sees(/on one · remote|remote · on one/);
  t.press(KEY.ctrl("d"));
  await t.child.exited;
  c.open("g");

  const [{ id }] = await c.call("thread.list", {});
  await c.call("thread.wait", { thread: id });
  await using again = terminal(c.place, ["--resume", id], { columns: 140 });
  await again.sees(/\n +Again\..*sent to worker one/s);
  again.paste("/detach");
  await again.sees("› /detach");
  again.press(KEY.enter);
  expect(await again.child.exited).toBe(0);
  const { events } = await watch(c.client, id);
  await until(() => events.some((event) => event.status?.place?.away.includes("worker one")));
});

test("an editor's threads go to workers with the flags that Hearth was started with", async () => {
  await using c = await crew(temporal.address, { silence: 600 });
  await c.worker("one");
  await using e = await editor(c.place, ["--remote", "--allow", "edit(free)"]);
  e.decide = () => "Yes, once";
  const session = await e.session();
  expect(await session.prompt(plan(writing("free"), writing("asked"), "Edited."))).toBe("end_turn");
  expect(e.asked).toHaveLength(1);
  expect(JSON.stringify(e.asked)).not.toContain("always allow");
  const [{ branch }] = await c.call("workers.runs", { threads: [session.sessionId] });
  expect(c.git(`ls-tree --name-only ${branch}`)).toBe("a.txt\nasked\nfree");
  const stopped = session.prompt(plan({ gate: "never" }));
  await c.reached("never");
  await session.cancel();
  expect(await stopped).toBe("cancelled");
});

test("an answer or a command holds for the thread on any worker, and leaves the worker's settings alone", async () => {
  await using c = await crew(temporal.address);
  const one = await c.worker("one");
  const { thread } = await c.queue("a", plan(running("touch x"), writing("b"), writing("c")), {
    yes: false,
    systemPrompt: "Be long.",
  });
  for (const decision of ["always", "auto"]) {
    const asked = (await c.all("a", "answer")).length;
    await until(async () => (await c.all("a", "question")).length > asked);
    const { id } = (await c.entries("a")).findLast(({ kind }) => kind === "question");
    await c.call("thread.answer", { thread, question: id, decision });
    await until(async () => (await c.all("a", "answer")).length > asked);
  }
  await c.call("thread.wait", { thread });
  await command(c, thread, "system", "Be brief.");
  await expect(command(c, thread, "local-only")).rejects.toThrow("cannot be local-only");
  await expect(command(c, thread, "modelcfg", "temperature 0.3")).rejects.toThrow("the worker's machine");
  await expect(command(c, thread, "model", "another")).rejects.toThrow(/another/);
  await c.call("thread.wait", { thread });
  await one.end("SIGTERM");
  expect(existsSync(join(one.home, "settings.json"))).toBe(false);

  const two = await c.worker("two");
  await c.send("a", plan(writing("d"), "Unasked."));
  await c.wait("a");
  expect(await c.read("a")).toBe("Unasked.");
  expect(JSON.stringify(two.model.requests[0])).toContain("Be brief.");
  const rules = async () => (await c.call("permissions.list", { thread })).map(({ rule }) => rule);
  expect(await rules()).toEqual([expect.stringContaining("touch"), "auto"]);
  await c.call("permissions.revoke", { thread, rule: "auto" });
  await c.call("thread.wait", { thread });
  expect(await rules()).toHaveLength(1);
});

test("a run has its mode, its server's rules, and only the rights that it was last opened with", async () => {
  await using c = await crew(temporal.address, { silence: 600, flags: ["--deny", "edit(never)"] });
  const { thread } = await c.queue("a", undefined, { mode: "plan" });
  // No worker is needed for that.
  await c.call("thread.mode", { thread, mode: "chat" });
  await c.worker("one");
  const print = (...args: string[]) => c.hearth("-p", ...args, "--json");
  const planned = await print(plan(writing("early")), "--remote", "--yes", "--mode", "plan");
  expect(planned.stdout).toContain("Plan mode allows only");
  expect(planned.stderr).toContain("text leaves this machine, for worker one");
  await print(plan(writing("chatting")), "--resume", thread, "--yes");
  await print(plan(writing("never"), writing("made")), "--resume", thread, "--yes", "--mode", "build");
  expect((await print(plan(writing("late")), "--resume", thread)).stderr).toContain("Allow it with --yes");
  expect(c.git("for-each-ref --format='%(refname:short)' refs/heads/hearth")).toBe("hearth/a");
  expect(c.git("ls-tree --name-only hearth/a")).toBe("a.txt\nmade");

  const { thread: local } = await c.spawn("local");
  expect((await print("Hi", "--resume", local, "--remote")).stderr).toContain("runs on this machine");
  expect((await print("Hi", "--resume", thread, "--local-only")).stderr).toContain("Local-only is set");
  expect((await print("Hi", "--remote", "--base-url", c.url)).stderr).toContain("does not go to a worker");
});

test("a goal can be given to a thread that has had turns, by command or by flag", async () => {
  await using c = await crew(temporal.address, { silence: 600 });
  await c.worker("one");
  const { thread } = await c.queue("a", plan("First."), { goalTurns: 1 });
  await c.wait("a");
  const { send } = await command(c, thread, "goal", "Typed");
  await c.call("thread.send", { thread, text: send });
  await c.call("thread.wait", { thread });
  await c.hearth(
    "-p",
    plan(writing("done")),
    "--resume",
    thread,
    "--yes",
    "--goal",
    "Flag",
    "--verify",
    "test -f done",
  );
  const goals = await c.all("a", "goal");
  expect([...new Set(goals.flatMap(({ objective }) => objective ?? []))]).toEqual(["Typed", "Flag"]);
  await c.call("thread.send", { thread, text: plan("Plain.") });
  await c.call("thread.wait", { thread });
  expect(await c.all("a", "goal")).toEqual(goals);
});

test("a message that an interrupt left waits through a command, and one that is taken back leaves the queue", async () => {
  await using c = await crew(temporal.address, { silence: 600 });
  const { thread } = await c.queue("a");
  await c.call("thread.send", { thread, text: "Never mind." });
  await c.call("thread.withdraw", { thread });
  await expect(c.call("thread.send", { thread, text: " " })).rejects.toThrow("empty");
  expect(await c.call("workers.runs", {})).toEqual([]);

  const one = await c.worker("one");
  await c.call("thread.send", { thread, text: plan({ gate: "g" }) });
  await c.reached("g");
  await c.call("thread.send", { thread, text: plan(writing("left")), delivery: "queue" });
  await c.call("thread.interrupt", { thread });
  await c.call("thread.wait", { thread });
  await command(c, thread, "jobs");
  await c.call("thread.wait", { thread });
  expect(one.model.requests).toHaveLength(1);
  expect(await c.call("thread.withdraw", { thread })).toHaveLength(1);
});

test("--max-cost holds across workers, and the server's report has what a run has used", async () => {
  await using c = await crew(temporal.address);
  const dear = { settings: { prices: { scripted: { input: 1000, output: 1000 } } }, traits: { plain: true } };
  const one = await c.worker("one", dear);
  const { thread } = await c.queue("a", plan("Dear."), { maxCost: 0.01 });
  await c.wait("a");
  await one.end("SIGTERM");
  const two = await c.worker("two", dear);
  await c.send("a", plan("More."));
  await c.wait("a");
  expect([(await c.all("a", "end")).at(-1).error?.code, two.model.requests.length]).toEqual(["cost_limit", 0]);
  const { total, threads } = await c.call("usage.report", {});
  expect(threads).toMatchObject([{ thread, requests: 1 }]);
  expect(total.usage.cost).toBeGreaterThan(0.01);
  expect(JSON.parse((await one.run(["usage", "--json"])).stdout).total).toEqual(total);
});

test("a command has its own checkout and git, and nothing else of the worker's", async () => {
  await using c = await crew(temporal.address, { silence: 600 });
  const key = "a-key-for-temporal-alone";
  // With a key, TLS is on unless it is turned off.
  const one = await c.worker("one", { env: { TEMPORAL_API_KEY: key, TEMPORAL_TLS: "false" } });
  await c.queue("other", plan(writing("theirs")));
  await c.wait("other");
  await c.queue(
    "a",
    plan(
      running("echo new > b.txt; git add b.txt; git commit -qm Mine; git log --format=%s; git status --short"),
      writing("look.sh", 'find "$HEARTH_HOME" -type f -not -path "$PWD/*"; env\n'),
      running("sh look.sh; rm look.sh"),
      running(`echo ${key} ${one.token}`),
      ["read", { path: "../checkout.saved/config" }],
    ),
    { approvalTimeout: 1 },
  );
  await until(async () => (await c.all("a", "end")).length);
  const [git, , seen, echoed, read] = await c.all("a", "result");
  expect(git.text.trim()).toBe(c.git("log --format=%s hearth/a"));
  expect(git.text).toStartWith("Mine");
  expect(seen.text).toContain(`HEARTH_HOME=${one.home}`);
  expect(seen.text).not.toMatch(/^\/|HEARTH_TOKEN|TEMPORAL_API_KEY/m);
  expect(echoed.text).toContain("[hidden: TEMPORAL_API_KEY] [hidden: HEARTH_TOKEN]");
  expect(read.status).toBe("refused");
  // Its package caches go when its checkout does.
  expect(readdirSync(one.home)).not.toContain("sandbox");
});

test("a worker on the server's own machine counts what a run and its subagent use once", async () => {
  await using c = await crew(temporal.address, { silence: 600 });
  using model = c.model();
  const worker = c.place.start(["worker", "--yes"], { env: { HEARTH_ENGINES: JSON.stringify([model.url]) } });
  try {
    const { thread } = await c.queue("a", plan(["task", { prompt: plan("It is 1.") }], "Told."));
    await c.wait("a");
    await c.call("thread.wait", { thread });
    expect((await c.call("usage.report", {})).threads).toMatchObject([{ thread, requests: 3 }]);
  } finally {
    worker.kill("SIGKILL");
  }
});
