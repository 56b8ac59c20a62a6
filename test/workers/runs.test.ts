import { afterAll, expect, test } from "bun:test";
import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { crew, plan, writing } from "../support/crew.ts";
import { until } from "../support/program.ts";
import { repository } from "../support/repositories.ts";
import { scratch } from "../support/scratch.ts";
import { watch } from "../support/served.ts";
import { startTemporal } from "../support/temporal.ts";

const temporal = await startTemporal();
afterAll(() => temporal[Symbol.asyncDispose]());

test("a run is done on a worker, comes back as a branch, and leaves no text with Temporal", async () => {
  await using c = await crew(temporal.address);
  const one = await c.worker("one");
  const prompt = plan(writing("plum.txt", "quince\n"), ["bash", { command: "cat a.txt" }], "The damson is in.");
  const { stdout, code } = await c.hearth("fleet", "spawn", "--remote", "--yes", "--name", "fig", "--wait", prompt);
  expect([stdout, code]).toEqual(["The damson is in.\n", 0]);
  expect(c.git("show hearth/fig:plum.txt")).toBe("quince");
  expect(c.git("rev-parse hearth/fig^")).toBe(c.git("rev-parse main"));
  expect([c.git("status --porcelain"), c.git("branch --show-current")]).toEqual(["", "main"]);
  expect((await c.all("fig", "result")).at(-1).text).toContain("one");
  expect(await c.runOf("fig")).toMatchObject({ state: "resting", worker: "one", branch: "hearth/fig" });
  expect((await c.hearth("worker", "list")).stdout).toMatch(/one +0 of 1 slot +scripted/);

  const histories = await temporal.histories();
  expect(histories).toContain((await c.member("fig")).thread);
  for (const secret of ["plum", "quince", "damson", "fig", "scripted", c.cwd, one.token, one.home])
    expect(histories.replaceAll(/config/gi, "")).not.toContain(secret);
});

test("a run goes to a worker with its model and labels, and until there is one it says so", async () => {
  await using c = await crew(temporal.address);
  const small = await c.worker("small", { model: "tiny" });
  await c.queue("a", plan("A."), { model: "Large", label: ["GPU"] });
  await c.seen(({ members }) => members[0].detail === "Queued. No worker has the model Large and the label gpu.");
  const plain = await c.worker("plain", { model: "large" });
  await c.queue("b", plan("B."), { model: "large" });
  await c.wait("b");
  expect(await c.runOf("a")).toMatchObject({ state: "queued" });
  await c.worker("fit", { model: "large:latest", flags: ["--label", "gpu", "--label", "other"] });
  await c.wait("a");
  expect([await c.read("a"), (await c.runOf("a")).worker]).toEqual(["A.", "fit"]);
  expect([small.model.requests.length, plain.model.requests.length]).toEqual([0, 1]);
});

test("variables that name this machine's engine keep no run from a worker, while the flag is refused", async () => {
  await using c = await crew(temporal.address);
  using own = c.model();
  await c.worker("one");
  const env = { HEARTH_BASE_URL: own.url, HEARTH_BACKEND: "openai", HEARTH_API_KEY_ENV: "OWN_KEY", OWN_KEY: "k" };
  const spawn = (...flags: string[]) =>
    c.place.run(["fleet", "spawn", "--remote", "--cwd", c.cwd, "--wait", plan("Far."), ...flags], { env });
  expect([(await spawn()).stdout, own.requests]).toEqual(["Far.\n", []]);
  expect((await spawn("--base-url", own.url)).stderr).toContain("--base-url does not go to a worker");
});

test("a thread stays with its worker, also while that is busy, and its prefix only grows", async () => {
  await using c = await crew(temporal.address);
  const one = await c.worker("one");
  await c.queue("a", plan(["bash", { command: "echo tmp > .gitignore; echo kept > tmp" }], "First."));
  await c.wait("a");
  await c.queue("busy", plan({ gate: "busy" }));
  await c.reached("busy");
  const two = await c.worker("two");
  await c.send("a", plan(["bash", { command: "cp tmp b.txt" }], "Second."));
  // The other worker takes a later run meanwhile.
  await c.queue("later", plan("Later."));
  await c.wait("later");
  c.open("busy");
  await c.wait("a");
  expect([(await c.runOf("a")).worker, two.model.requests.length]).toEqual(["one", 1]);
  expect(c.git("show hearth/a:b.txt")).toBe("kept");
  expect(c.git("rev-list --count hearth/a")).toBe("3");
  const [, before, , after] = one.model.requests;
  expect(after.messages.slice(0, before.messages.length)).toEqual(before.messages);
});

test("faces follow, steer, approve and interrupt a remote run, and read its whole outputs", async () => {
  await using c = await crew(temporal.address);
  const one = await c.worker("one");
  const { thread } = await c.queue("a", undefined, { yes: false });
  const seen = await watch(c.client, thread);
  await c.send(
    "a",
    plan(["bash", { command: "seq 100000 | tee n.txt" }], { gate: "g" }, ["read", { path: "a.txt" }], "Over."),
  );
  const ask = await c.seen(({ asks }) => asks[0]);
  await c.call("fleet.answer", { ask: ask.id, decision: "once" });
  await c.reached("g");
  expect((await c.member("a")).detail).toBe("on one");
  await c.call("thread.send", { thread, text: "Mind the gap." });
  c.open("g");
  await c.wait("a");
  expect(JSON.stringify(one.model.requests.at(-1))).toContain("Mind the gap.");
  expect(seen.events.flatMap((event) => (event.type === "text" ? event.text : [])).join("")).toBe("Over.");
  expect(seen.entries()).toEqual(await c.entries("a"));
  const [{ artifact }] = await c.all("a", "result");
  expect((await c.call("artifact.read", { thread, name: artifact })).text).toContain("\n54321\n");

  await c.call("thread.send", { thread, text: plan({ gate: "never" }) });
  await c.reached("never");
  await c.call("thread.interrupt", { thread });
  await c.wait("a");
  expect((await c.all("a", "end")).map(({ status }) => status)).toEqual(["done", "interrupted"]);
});

test("a command on a thread at rest runs on its worker, and what it changes reaches the branch", async () => {
  await using c = await crew(temporal.address);
  const one = await c.worker("one");
  const { thread } = await c.queue("a", plan(writing("b.txt"), "Written."));
  await c.wait("a");
  expect((await c.call("command.run", { thread, name: "diff", text: "" })).diff).toContain("b.txt");
  await c.call("command.run", { thread, name: "undo", text: "" });
  await c.call("thread.wait", { thread });
  expect([c.git("ls-tree --name-only hearth/a"), c.git("rev-list --count hearth/a")]).toEqual(["a.txt", "3"]);
  await one.end("SIGTERM");
  await until(async () => !(await c.call("workers.list", {}))[0].alive);
  await expect(c.call("thread.window", { thread })).rejects.toThrow("No worker has the model scripted");
});

test("a run has only the rights that both its user and its worker give", async () => {
  await using c = await crew(temporal.address);
  await c.worker("one", { flags: ["--deny", "edit(secret*)", "--allow", "edit(free*)"] });
  const options = { allow: ["edit(secret.txt)"], deny: ["edit(free-not.txt)"] };
  const steps = ["secret.txt", "free-not.txt", "free.txt", "other.txt"].map((path) => writing(path));
  const { thread } = await c.queue("a", plan(...steps), options);
  const ask = await c.seen(({ asks }) => asks[0]);
  expect(ask.question.data).toMatchObject({
    args: { path: "other.txt" },
    reason: expect.stringMatching(/policy of the worker one/),
  });
  for (const options of [{ yes: true }, { deny: [] }, { baseUrl: c.url }])
    await expect(c.call("thread.configure", { thread, options })).rejects.toThrow("is the worker's own");
  await c.call("fleet.answer", { ask: ask.id, decision: "no" });
  await c.wait("a");
  expect(c.git("ls-tree --name-only hearth/a")).toBe("a.txt\nfree.txt");
});

test("a goal, a subagent, a schedule and a headless run all go to workers", async () => {
  await using c = await crew(temporal.address, { cwd: join(repository("mkdir app; echo 1 > app/a"), "app") });
  await c.worker("one");
  await c.queue("goal", plan("Not yet.", writing("done"), "Now."), { goal: "Make done", verify: "test -f done" });
  await c.wait("goal");
  expect((await c.all("goal", "goal")).at(-1)).toMatchObject({ state: "done" });
  expect(c.git("show hearth/goal:app/done")).toBe("x");

  const task = ["task", { prompt: plan(["read", { path: "a" }], "It is 1.") }] as const;
  const { thread } = await c.queue("boss", plan([...task], "Told."));
  await c.wait("boss");
  expect((await c.all("boss", "result")).at(-1).text).toContain("It is 1.");
  expect(await c.call("thread.list", { parent: thread })).toMatchObject([{ cwd: c.cwd }]);

  await c.hearth("schedule", "add", "nightly", "--cron", "0 3 * * *", plan(writing("night")), "--remote", "--yes");
  await c.hearth("schedule", "run", "nightly");
  await c.wait("nightly-1");
  expect(c.git("show hearth/nightly-1:app/night")).toBe("x");

  const headless = await c.hearth("-p", plan(writing("p"), "Printed."), "--remote", "--yes");
  expect(headless).toMatchObject({
    stdout: "Printed.\n",
    code: 0,
    stderr: expect.stringMatching(/on the branch hearth\//),
  });
  expect(existsSync(join(c.cwd, "p"))).toBe(false);
});

test("a queued run can be interrupted, deleted, or cancelled in Temporal", async () => {
  await using c = await crew(temporal.address);
  const [, b, d] = [await c.queue("a", "One"), await c.queue("b", "Two"), await c.queue("d", "Three")];
  const open = async () =>
    JSON.parse(await temporal.cli("workflow", "list", "-q", "ExecutionStatus='Running'", "-o", "json"));
  await until(async () => JSON.stringify(await open()).includes(d.thread));
  await c.call("fleet.interrupt", { member: "a" });
  await c.call("thread.delete", { thread: b.thread });
  const { execution } = (await open()).find(({ execution }) => execution.workflowId.includes(d.thread));
  await temporal.cli("workflow", "terminate", "--workflow-id", execution.workflowId);
  for (const name of ["a", "d"]) {
    await c.wait(name);
    expect((await c.entries(name)).map(({ kind }) => kind)).toEqual(["user", "end"]);
  }
  const one = await c.worker("one");
  await c.send("a", plan("Again."));
  await c.wait("a");
  expect([await c.read("a"), one.model.requests.length]).toEqual(["Again.", 1]);
});

test("what cannot be queued or cloned is reported with its cause, and the run is kept", async () => {
  await using c = await crew(temporal.address);
  await expect(c.spawn("x", { cwd: scratch(), options: { remote: true } })).rejects.toThrow("is in none");
  await expect(c.queue("x", "Hi", { localOnly: true })).rejects.toThrow("Local-only");
  await c.queue("a", plan("Cloned."));
  renameSync(join(c.cwd, ".git"), join(c.cwd, "away"));
  await c.worker("one");
  expect(await c.wait("a")).toMatchObject({
    failed: true,
    detail: expect.stringMatching(/after 5 attempts.*could not be cloned.*moved or deleted/),
  });
  renameSync(join(c.cwd, "away"), join(c.cwd, ".git"));
  await c.send("a", "Try again.");
  await c.wait("a");
  expect(await c.read("a")).toBe("Cloned.");
});
