import { expect, test } from "bun:test";
import { join } from "node:path";
import { jsonLines } from "../support/batch.ts";
import { crew, plan, writing } from "../support/crew.ts";
import { scratch } from "../support/scratch.ts";
import { startTemporal } from "../support/temporal.ts";

test("a batch waits for a worker, outlives a killed server, and gives a branch for each task", async () => {
  await using temporal = await startTemporal();
  await using c = await crew(temporal.address);
  const tasks = [
    { prompt: plan({ gate: "first" }, writing("f.txt", "one\n"), "Done.") },
    "{",
    { goal: "write f.txt", prompt: plan(writing("f.txt", "two\n"), "DONE"), verify: "grep two f.txt", name: "g" },
  ];
  const file = join(scratch({ "jobs.jsonl": jsonLines(...tasks) }), "jobs.jsonl");
  const batch = (...flags: string[]) => c.hearth("fleet", "batch", file, "--remote", "--yes", ...flags);
  const spawned = await c.hearth("fleet", "spawn", "--remote", "--label", "none", "--name", "far", "hi");
  expect([spawned.code, spawned.stderr]).toEqual([0, "No worker has the label none.\n"]);
  await c.hearth("fleet", "stop", "far");
  const queued = await batch("--no-wait");
  expect([queued.code, queued.stderr]).toEqual([
    1,
    expect.stringMatching(/^Line 2: It is not JSON.*No worker is running/s),
  ]);

  const waiting = batch("--json");
  await c.worker("one");
  await c.reached("first");
  await c.endServer("SIGKILL");
  await c.startServer();
  c.open("first");
  const summary = JSON.parse((await waiting).stdout);
  expect(summary.tasks).toMatchObject([
    { outcome: "finished", worker: "one", branch: "hearth/jobs-1" },
    { outcome: "refused" },
    { outcome: "finished", worker: "one", branch: "hearth/g" },
  ]);
  expect([c.git("show hearth/jobs-1:f.txt"), c.git("show hearth/g:f.txt")]).toEqual(["one", "two"]);
  const { entries } = await c.call("thread.read", { thread: summary.tasks[2].thread, last: 1, kinds: ["goal"] });
  expect(entries[0].data.state).toBe("done");
  expect([await c.names(), JSON.parse((await batch("--json")).stdout)]).toEqual([[], summary]);
  expect((await c.hearth("fleet", "read", "g")).stderr).toBe("Its work is on the branch hearth/g.\n");
});
