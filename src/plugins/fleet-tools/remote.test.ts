import { expect, test } from "bun:test";
import { batches } from "../../../test/support/batch.ts";
import { until } from "../../../test/support/program.ts";

const remote = { options: { remote: true } };

test("a remote member says why it waits, where it runs, and which branch has its work", async () => {
  await using it = await batches();
  const spawned = await it.run("spawn", ["hold"], { ...remote, flags: { name: "far" } });
  expect(spawned).toMatchObject({ text: `Queued far for a worker, from ${it.cwd}`, remark: "No worker is running." });
  expect(await it.member("far")).toMatchObject({ remote: true, state: "working", detail: "Queued" });
  it.workers.come();
  await it.seen(({ members }) => members[0].detail === "on gpu1");
  it.model.letGo();
  expect(await it.wait("far")).toEqual({ name: "far", state: "idle", met: true });
  await it.call("fleet.stop", { member: "far" });
  const remark = `Its work is on the branch hearth/${spawned.data.thread}.`;
  expect(await it.run("read", ["far"])).toMatchObject({ text: "HOLD", remark });
  const waited = await it.run("spawn", ["fail"], { ...remote, flags: { wait: true } });
  expect(waited).toMatchObject({ failed: true, remark: expect.stringMatching(/out of order.*\nIts work is on the/) });
});

test("--remote is refused with a terminal, with a worktree and to a member, and by a schedule at once", async () => {
  await using it = await batches();
  await it.spawn("boss");
  const refusals: [object, string][] = [
    [{ cli: "shell" }, "Leave out --cli or --remote"],
    [{ worktree: true }, "Leave out --worktree"],
    [{ as: await it.passOf("boss") }, "Only the user"],
  ];
  for (const [more, cause] of refusals) {
    await expect(it.spawn("far", { ...remote, ...more })).rejects.toThrow(cause);
    const schedule = { name: "s", prompt: "hi", cwd: it.cwd, inSeconds: 60, ...remote, ...more };
    await expect(it.call("schedule.add", schedule)).rejects.toThrow(cause);
  }
  expect([await it.names(), await it.call("schedule.list", {})]).toEqual([["boss"], []]);
});

test("a goal needs no prompt, in a spawn or in a schedule, which keeps its flags over a restart", async () => {
  await using it = await batches();
  const goal = { goal: "finish", verify: "true", yes: true };
  expect((await it.run("spawn", [], { options: goal, flags: { name: "g", wait: true } })).text).toContain("DONE");
  const stateOf = async (name: string) => (await it.entries(name)).findLast(({ kind }) => kind === "goal").data.state;
  expect([await it.heard("g"), await stateOf("g")]).toEqual([["Goal: finish"], "done"]);

  const options = { ...goal, remote: true, label: ["big"] };
  const add = (options: object) => it.verb("schedule")("add", ["s"], { flags: { every: "1h" }, options });
  await expect(add({})).rejects.toThrow("A prompt has 1 to");
  await add(options);
  await it.restart();
  it.workers.come();
  await it.call("schedule.run", { name: "s" });
  await until(async () => (await it.call("schedule.list", {}))[0].runs[0].status === "succeeded");
  expect(it.workers.options).toMatchObject([options]);
  expect(await stateOf("s-1")).toBe("done");
});
