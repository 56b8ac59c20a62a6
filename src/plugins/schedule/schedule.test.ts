import { expect, test } from "bun:test";
import { existsSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { away, HOUR, MINUTE } from "../../../test/support/away.ts";
import { calling, obedient } from "../../../test/support/fleet.ts";
import { until } from "../../../test/support/program.ts";
import { repository } from "../../../test/support/repositories.ts";
import { scratch } from "../../../test/support/scratch.ts";
import { systemClock } from "../../sdk/clock.ts";
import type { Plugin } from "../../sdk/plugin.ts";
import { workersPlugin } from "../workers/index.ts";

const WRITE = calling("write", { path: "made.txt", content: "x" });

/** A server with a schedule `s`, which is hourly unless the flags say otherwise. */
async function scheduled(
  prompt: string,
  { flags = { every: "1h" } as object, plugins = [] as Plugin[], ...more } = {},
) {
  const model = obedient((line) => (line === "fail" ? Response.json({ error: "broken" }, { status: 400 }) : undefined));
  const it = await away({ model, plugins });
  const verb = it.verb("schedule");
  await verb("add", ["s", prompt], { flags, ...more });
  const read = async () => (await it.call("schedule.list", { name: "s" }))[0];
  const history = async () => (await read()).runs.map(({ status }) => status).reverse();
  return {
    ...it,
    verb,
    read,
    history,
    reaches: (...statuses: string[]) => until(async () => `${await history()}` === `${statuses}`),
  };
}

test("a run is a member with the rights given at add, and it takes the place of the last", async () => {
  await using it = await scheduled(WRITE, { options: { allow: ["edit(made.txt)"] } });
  await it.restart();
  await it.pass(HOUR);
  await it.reaches("succeeded");
  expect(existsSync(join(it.cwd, "made.txt"))).toBe(true);
  await it.pass(HOUR);
  await it.reaches("succeeded", "succeeded");
  expect(await it.names()).toEqual(["s-2"]);
  expect(JSON.stringify(await it.read())).not.toContain("edit(");
});

test.each([
  ["hold", "succeeded", (it) => it.model.letGo()],
  ["hang", "stopped", (it) => it.call("fleet.interrupt", { member: "s-1" })],
  ["hang", "stopped", (it) => it.call("fleet.stop", { member: "s-1" })],
])("a run that is told to %s is only delivered, and later %s", async (prompt, status, end) => {
  await using it = await scheduled(prompt, { flags: { in: "1m" } });
  await it.pass(MINUTE);
  await it.reaches("delivered");
  await until(() => it.model.requests.length > 0);
  await end(it);
  await it.reaches(status);
  expect((await it.read()).next).toBeUndefined();
});

test("a turn that fails is no success", async () => {
  await using it = await scheduled("fail");
  await it.verb("run", ["S"]);
  await it.reaches("failed");
  expect((await it.read()).runs[0].detail).toContain("broken");
});

test("runs that were missed by a stopped server or a sleeping machine are made up for by one, on the old grid", async () => {
  await using it = await scheduled("hi");
  await it.restart({}, async () => it.clock.advance(10.5 * HOUR));
  await it.reaches("succeeded");
  await it.waits(HOUR / 2);
  it.clock.advance(24 * HOUR);
  await it.reaches("succeeded", "succeeded");
  await it.waits(HOUR / 2);
  await it.restart({}, async () => it.clock.advance(-5 * HOUR));
  await it.waits(5.5 * HOUR);
  expect(it.model.requests).toHaveLength(2);
});

test("with --missed skip a late run is recorded and left out, and one that is just due is not", async () => {
  await using it = await scheduled("hi", { flags: { every: "1h", missed: "skip" } });
  it.clock.advance(1.5 * HOUR);
  await it.noted("missed a run");
  await it.waits(HOUR / 2);
  it.clock.advance(5.5 * HOUR + MINUTE);
  await it.reaches("missed", "succeeded");
  expect(it.model.requests).toHaveLength(1);
});

test("a run that waits for an answer makes the next be skipped, but not for ever", async () => {
  await using it = await scheduled(WRITE, { flags: { every: "30m" } });
  await it.pass(30 * MINUTE);
  await it.seen(({ asks }) => asks.length);
  await it.pass(30 * MINUTE);
  await it.reaches("delivered", "skipped");
  expect(await it.verb("run", ["s"])).toMatchObject({ stopped: true, text: "Not started: Run 1 had not ended." });
  await it.pass(30 * MINUTE);
  await it.reaches("stopped", "skipped", "skipped", "delivered");
  expect(await it.names()).toEqual(["s-4"]);
});

test("a member that the user has put to work again is not stopped by the next run", async () => {
  await using it = await scheduled("hi");
  await it.pass(HOUR);
  await it.reaches("succeeded");
  await it.send("s-1", "hang");
  await it.pass(HOUR);
  await it.reaches("succeeded", "succeeded");
  expect(await it.names()).toEqual(["s-1", "s-2"]);
  await it.call("fleet.stop", { member: "s-1" });
});

test("a member that the user keeps going is not stopped by the next run, until it is let go", async () => {
  await using it = await scheduled("hi");
  await it.pass(HOUR);
  await it.reaches("succeeded");
  await it.call("unattended.keep", { member: "s-1", afterLimit: true });
  await it.pass(HOUR);
  await it.reaches("succeeded", "succeeded");
  expect(await it.names()).toEqual(["s-1", "s-2"]);
  await it.call("unattended.release", { member: "s-1" });
  await it.pass(HOUR);
  await it.reaches("succeeded", "succeeded", "succeeded");
  expect(await it.names()).toEqual(["s-3"]);
});

test("the schedule has moved on before a run is launched", async () => {
  const stored: number[] = [];
  const spy: Plugin = {
    name: "schedule",
    setup: ({ storage }) => ({ open: async () => void stored.push((await storage.get("all"))[0].next) }),
  };
  await using it = await scheduled("hi", { plugins: [spy] });
  await it.pass(HOUR);
  await it.reaches("succeeded");
  expect(stored).toEqual([it.clock.now() + HOUR]);
});

test("a folder that has gone, or has become a link to another, fails the run and not the schedule", async () => {
  const cwd = scratch();
  await using it = await scheduled("hi", { cwd });
  renameSync(cwd, `${cwd}-moved`);
  await it.pass(HOUR);
  const fails = (why: string) =>
    until(async () => (await it.call("unattended.digest", {})).items[0]?.text.includes(why));
  await fails(`Could not start: There is no folder ${cwd}.`);
  symlinkSync(scratch(), cwd);
  await it.pass(HOUR);
  await fails("has become a link");
  expect((await it.call("unattended.digest", {})).items).toMatchObject([{ name: "schedule s", needs: "failed" }]);
  await it.waits(HOUR);
  expect([await it.history(), await it.names()]).toEqual([["failed", "failed"], []]);
});

test("a pause holds across a restart and is not made up for, and a removed schedule waits for nothing", async () => {
  await using it = await scheduled("hi");
  await it.verb("pause", ["s"]);
  await it.restart({}, async () => it.clock.advance(3.5 * HOUR));
  expect((await it.verb("list")).rows[0].slice(0, 4)).toEqual(["s", "every 1h", "paused", "not run yet"]);
  await it.verb("resume", ["s"]);
  await it.waits(HOUR / 2);
  await expect(it.verb("add", ["S", "x"], { flags: { in: "1h" } })).rejects.toThrow("already");
  await expect(it.verb("add", ["t", "x"], { flags: { in: "1h", cli: "nothing" } })).rejects.toThrow("no CLI");
  await expect(it.verb("add", ["t", "x"], { flags: { in: "1h", worktree: true } })).rejects.toThrow("no git repo");
  await it.verb("remove", ["s"]);
  expect([it.clock.ahead(), it.model.requests]).toEqual([[], []]);
});

test("a remote schedule is refused at once where none of its runs could be queued", async () => {
  await using it = await away({ cwd: repository(), plugins: [workersPlugin({} as never)] });
  const add = (options: object) =>
    it.call("schedule.add", {
      name: "s",
      prompt: "x",
      cwd: it.cwd,
      inSeconds: 60,
      options: { remote: true, ...options },
    });
  await expect(add({})).rejects.toThrow("hearth config set temporal");
  await expect(add({ baseUrl: "http://127.0.0.1:1" })).rejects.toThrow("--base-url does not go to a worker");
  await expect(add({ localOnly: true })).rejects.toThrow("Local-only");
  expect(await it.call("schedule.list", {})).toEqual([]);
});

test("the real clock rings at once for a time that passed during a sleep, and not before its time", async () => {
  const rung: string[] = [];
  const cancel = systemClock.at(Date.now() + 2 ** 32, () => rung.push("far"));
  await new Promise((ring) => systemClock.at(Date.now() - HOUR, () => ring(rung.push("past"))));
  cancel();
  expect(rung).toEqual(["past"]);
});
