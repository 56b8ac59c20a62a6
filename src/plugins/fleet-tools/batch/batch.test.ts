import { describe, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { dirname, relative } from "node:path";
import { batches, jsonLines } from "../../../../test/support/batch.ts";
import { calling } from "../../../../test/support/fleet.ts";
import { until } from "../../../../test/support/program.ts";
import { repository } from "../../../../test/support/repositories.ts";
import { scratch } from "../../../../test/support/scratch.ts";

const WRITE = calling("write", { path: "made.txt", content: "x" });
const REMOTE = { remote: true };
const prompts = (...texts: string[]) => jsonLines(...texts.map((prompt) => ({ prompt })));
const outcomes = ({ data }) => data.tasks.map(({ outcome }) => outcome);
const threads = ({ data }) => data.tasks.map(({ thread }) => thread);

describe.concurrent("a batch", () => {
  test("runs each task in a worktree, leaves the fleet empty, and repeats only what it is told to", async () => {
    await using it = await batches();
    const first = await it.batch(prompts(WRITE, "same", "same", "fail"), {}, { yes: true });
    expect(outcomes(first)).toEqual(["finished", "finished", "finished", "failed"]);
    expect(first).toMatchObject({ failed: true, text: expect.stringContaining("4 tasks: 3 finished, 1 failed.") });
    expect(first.data.tasks[3]).toMatchObject({ name: "jobs-4", cause: expect.stringContaining("out of order") });
    // One that holds no work has gone.
    expect(first.data.tasks.map(({ worktree }) => !!worktree)).toEqual([true, false, false, false]);
    const { info } = await it.call("thread.read", { thread: threads(first)[0] });
    expect([info.cwd, it.cwd].map((folder) => existsSync(`${folder}/made.txt`))).toEqual([true, false]);
    expect([await it.names(), new Set(threads(first)).size]).toEqual([[], 4]);

    await it.restart();
    it.state.broken = false;
    const asked = it.model.requests.length;
    expect((await it.batch()).data).toEqual(first.data);
    expect(it.model.requests).toHaveLength(asked);
    const retried = await it.batch(undefined, { retry: true });
    expect([retried.failed, it.model.requests.length]).toEqual([false, asked + 1]);
    expect((await it.batch()).data).toEqual(retried.data);
    const again = await it.batch(prompts("same"), { again: true });
    expect(threads(first)).not.toContain(threads(again)[0]);
    expect((await it.batch()).data).toEqual(again.data);
  });

  test("keeps to --parallel, and goes on after an interrupt and through a restart", async () => {
    await using it = await batches();
    const interrupted = it.batch(prompts("hold", "hold", "last"), { parallel: "2" });
    await until(() => it.told.includes("2 running, 1 queued") && it.model.requests.length === 2);
    await it.interrupt();
    await expect(interrupted).rejects.toThrow("Interrupted");
    expect(it.told.at(-1)).toMatch(/go on; the same command picks them up, and starts the other 1/);
    const members = await it.call("fleet.list", {});
    expect(members.map(({ state }) => state)).toEqual(["working", "working"]);
    await expect(it.batch(undefined, { again: true })).rejects.toThrow("has 2 tasks left");

    const resumed = it.batch();
    await until(() => it.told.at(-1) === "2 running, 1 queued");
    await it.restart();
    it.model.letGo();
    expect(outcomes(await resumed)).toEqual(["finished", "finished", "finished"]);
    expect(threads(await resumed).slice(0, 2)).toEqual(members.map(({ thread }) => thread));
    expect(await it.call("thread.list", {})).toHaveLength(3);
  });

  test("passes over a blocked task, says how to answer it, and has its end later", async () => {
    await using it = await batches();
    const blocked = await it.batch(jsonLines({ prompt: WRITE }, { goal: "give up", name: "g" }, { goal: "finish" }));
    expect(outcomes(blocked)).toEqual(["blocked", "blocked", "finished"]);
    expect(blocked).toMatchObject({ failed: false, stopped: true });
    expect(blocked.text).toMatch(/hearth fleet inbox\n.*hearth fleet attach g\n/);
    const [ask] = (await it.call("fleet.inbox", {})).asks;
    await it.call("fleet.answer", { ask: ask.id, decision: "once" });
    await it.call("fleet.stop", { member: "g" });
    expect((await it.batch()).data.tasks).toMatchObject([
      { outcome: "finished" },
      { outcome: "failed", cause: "It was stopped." },
      { outcome: "finished" },
    ]);
  });

  test("with --remote says why it is queued, and names each worker and branch, also after its members have gone", async () => {
    await using it = await batches();
    await it.spawn("jobs-1");
    const file = jsonLines({ prompt: "one", labels: ["big"] }, { prompt: "two" });
    const queued = await it.batch(file, { "no-wait": true }, { ...REMOTE, label: ["gpu"] });
    expect([outcomes(queued), queued.failed, queued.stopped]).toEqual([["queued", "queued"], false, false]);
    expect(queued.data.tasks[0].name).toMatch(/^jobs-1-\w+$/);
    const waiting = it.batch(undefined, {}, REMOTE);
    await until(() => it.told.includes("Queued: No worker is running.") && it.workers.options.length === 2);
    expect(it.workers.options.map(({ label }) => label)).toEqual([["gpu", "big"], ["gpu"]]);
    it.workers.come();
    const { data } = await waiting;
    const ends = threads(queued).map((thread) => ({ outcome: "finished", worker: "gpu1", branch: `hearth/${thread}` }));
    expect(data.tasks).toMatchObject(ends);
    expect([await it.names(), (await it.batch(undefined, {}, REMOTE)).data]).toEqual([["jobs-1"], data]);
  });

  test("names the cause of every bad line, runs the others, and later adds a line that was put right", async () => {
    await using it = await batches();
    await it.spawn("mine");
    const lines: [object | string, string?][] = [
      [{ prompt: "good", name: "a", cwd: relative(dirname(it.file), repository()) }],
      ['{"prompt": "x",}', "It is not JSON"],
      ['["x"]', "It is no object"],
      [{ promt: "x" }, 'Unknown key "promt". Did you mean "prompt"?'],
      [{ prompt: 5 }, '"prompt" takes a text'],
      [{ prompt: " " }, '"prompt" is empty'],
      [{ prompt: "x", PROMPT: "y" }, '"prompt" twice'],
      [{ name: "b" }, 'needs a "prompt" or a "goal"'],
      [{ prompt: "x", labels: [1] }, '"labels" takes a list'],
      [{ prompt: "x", labels: ["a b"] }, "a name is up to 64"],
      [{ prompt: "x", verify: "true" }, 'Only a "goal"'],
      [{ prompt: "x", name: "A" }, "that of line 2"],
      [{ prompt: "x", name: "../b" }, "cannot be a name"],
      [{ prompt: "x", name: "mine" }, "The name mine is taken"],
      [{ prompt: "x", cwd: "nowhere" }, "There is no folder"],
      [{ prompt: "x", cwd: scratch() }, "is in no git repository"],
      ['{"prompt": "caf\xe9"}', "not UTF-8"],
    ];
    it.workers.come();
    const first = await it.batch(Buffer.from(`\n${jsonLines(...lines.map(([line]) => line))}`, "latin1"), {}, REMOTE);
    expect(first.data.tasks).toMatchObject(
      lines.map(([, cause], at) => ({
        line: at + 2,
        ...(cause ? { outcome: "refused", cause: expect.stringContaining(cause) } : { outcome: "finished" }),
      })),
    );
    expect(first.failed).toBe(true);
    const mended = await it.batch(jsonLines({ prompt: "x" }, lines[0][0]), {}, REMOTE);
    expect([mended.failed, threads(mended)[1], it.model.requests.length]).toEqual([false, threads(first)[0], 2]);
  });

  test("is the same however its file was saved", async () => {
    await using it = await batches();
    it.workers.come();
    const clean = await it.batch(jsonLines({ prompt: "é" }, { prompt: "b", name: "n" }), {}, REMOTE);
    const saved = '\ufeff{"Prompt": "é", "model": null}\r\n \r\n{ "NAME": "n", "prompt": "b" }';
    const utf16 = Buffer.from(saved, "utf16le");
    for (const content of [saved, utf16, Buffer.from(utf16).swap16()])
      expect(threads(await it.batch(content, {}, REMOTE))).toEqual(threads(clean));
    expect([outcomes(clean), it.model.requests.length]).toEqual([["finished", "finished"], 2]);
  });

  test("that is too large, empty or wrongly asked for starts nothing", async () => {
    await using it = await batches();
    const one = prompts("x");
    await expect(it.batch(one.repeat(5001))).rejects.toThrow("over 5000 tasks");
    await expect(it.batch(one.padEnd(2 ** 24 + 1))).rejects.toThrow("over 16 MiB");
    await expect(it.batch("\n\r\n")).rejects.toThrow("has no task");
    await expect(it.batch(Buffer.from(one, "utf16le"))).rejects.toThrow("not text in UTF-8");
    await expect(it.run("batch", [it.cwd])).rejects.toThrow("it is a folder");
    await expect(it.run("batch", [`${it.file}.x`])).rejects.toThrow("no such file");
    await expect(it.batch(one, { parallel: "0" })).rejects.toThrow("--parallel takes a number");
    await expect(it.batch(one, { parallel: "2" }, REMOTE)).rejects.toThrow("--slots");
    await expect(it.batch(one, { "no-wait": true })).rejects.toThrow("--no-wait needs --remote");
    expect(await it.call("fleet.signals", {})).toEqual([]);
  });
});
