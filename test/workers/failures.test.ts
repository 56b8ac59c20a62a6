import { Database } from "bun:sqlite";
import { afterAll, expect, test } from "bun:test";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { connect } from "../../src/client/http.ts";
import { crew, plan, type Step, writing } from "../support/crew.ts";
import { until } from "../support/program.ts";
import { relay } from "../support/relay.ts";
import { scratch } from "../support/scratch.ts";
import { codeOf } from "../support/served.ts";
import { startTemporal } from "../support/temporal.ts";

const temporal = await startTemporal();
afterAll(() => temporal[Symbol.asyncDispose]());

/** Their commands can leave a trace outside the checkout. */
const UNCONFINED = { flags: ["--yes", "--sandbox", "off"] };

/** A command that counts its starts, and runs until it is let go. */
function slowCommand() {
  const folder = scratch({
    "slow.sh": 'cd "$(dirname "$0")"; echo >> starts; until [ -e go ]; do sleep 0.02; done; echo through\n',
  });
  const starts = () => (existsSync(join(folder, "starts")) ? readFileSync(join(folder, "starts")).length : 0);
  return {
    env: { SLOW: join(folder, "slow.sh") },
    step: ["bash", { command: "sh $SLOW" }] as Step,
    starts,
    started: () => until(starts),
    letGo: () => Bun.write(join(folder, "go"), ""),
  };
}
const notesOf = async (c, name: string) => (await c.all(name, "note")).map(({ text }) => text).join("\n");

test("another worker goes on from the last checkpoint, and the one that was cut off cannot write", async () => {
  await using c = await crew(temporal.address);
  using line = await relay(c.port);
  const one = await c.worker("one", { url: line.url });
  await c.queue(
    "a",
    plan(
      writing("saved"),
      ["read", { path: "saved" }],
      { gate: "cut" },
      writing("lost"),
      { gate: "end" },
      writing("last"),
      "Over.",
    ),
  );
  await c.reached("cut");
  let isCut = false;
  line.passes = (bytes) => {
    isCut ||= bytes.includes("worker.upload");
    return isCut ? 0 : bytes.length;
  };
  c.open("cut");
  await c.reached("end");
  const two = await c.worker("two");
  await c.reached("end", 2);
  line.passes = (bytes) => bytes.length;
  c.open("end");
  await Promise.all([c.wait("a"), one.says("is no longer this worker's")]);
  expect(c.git("ls-tree --name-only hearth/a")).toBe("a.txt\nlast\nsaved");
  expect(two.model.requests[0].messages.at(-1).content).toMatch(/is lost.*\n- write lost(?!.*write saved)/s);
  expect((await c.all("a", "intent")).map(({ call }) => call.title)).toEqual(["saved", "saved", "lost", "last"]);
  expect(await c.all("a", "end")).toMatchObject([{ status: "done", text: "Over." }]);
});

test("a call that a killed worker left blocks the run, across a restart, and is not made again", async () => {
  await using c = await crew(temporal.address);
  const slow = slowCommand();
  const one = await c.worker("one", { ...UNCONFINED, env: slow.env });
  await c.queue("a", plan(writing("before"), slow.step, writing("after"), "Over."));
  await slow.started();
  await one.end();
  const two = await c.worker("two", { ...UNCONFINED, env: slow.env });
  expect(await c.wait("a")).toMatchObject({ state: "blocked", detail: expect.stringMatching(/What became of bash/) });
  // It holds no slot meanwhile.
  await c.queue("b", plan("Free."));
  await c.wait("b");
  await c.endServer("SIGKILL");
  await c.startServer();
  const ask = await c.seen(({ asks }) => asks[0]);
  expect(two.model.requests).toHaveLength(1);
  await c.call("fleet.answer", { ask: ask.id, option: "It took effect" });
  await c.wait("a");
  expect([slow.starts(), c.git("ls-tree --name-only hearth/a")]).toEqual([1, "a.txt\nafter\nbefore"]);
  expect(await notesOf(c, "a")).toContain("took effect");
  expect(await c.all("a", "end")).toMatchObject([{ status: "done" }]);
});

test("a worker that is started again has its checkout still, and `threads resolve` lets the run go on", async () => {
  await using c = await crew(temporal.address);
  const slow = slowCommand();
  const one = await c.worker("one", { ...UNCONFINED, env: slow.env });
  const ignored: Step = ["bash", { command: "echo tmp > .gitignore; echo kept > tmp" }];
  const { thread } = await c.queue("a", plan(ignored, slow.step, ["bash", { command: "cp tmp b" }]));
  await slow.started();
  await one.end();
  await one.start();
  await c.wait("a", { for: "blocked" });
  expect((await c.hearth("threads", "resolve", thread, "not-done")).stdout).toContain("did not take effect");
  await c.wait("a");
  expect(c.git("show hearth/a:b")).toBe("kept");
  expect(await notesOf(c, "a")).not.toContain("new checkout");
});

test("a server that is killed while it stores the answer on a call leaves no run blocked for good", async () => {
  await using c = await crew(temporal.address);
  const slow = slowCommand();
  const one = await c.worker("one", { flags: [...UNCONFINED.flags, "--slots", "2"], env: slow.env });
  // The write at which each answer stops, as if the server had got no further.
  const stops = {
    a: ["entries", "new.kind = 'answer'"],
    b: ["state", "new.key LIKE '%run:%'"],
  };
  for (const name in stops) await c.queue(name, plan(slow.step, "Over."));
  await until(() => slow.starts() === 2);
  await one.end();
  await one.start();
  for (const name in stops) await c.wait(name, { for: "blocked" });
  await until(async () => (await c.call("workers.runs", {})).every(({ state }) => state === "blocked"));
  using database = new Database(join(c.place.home, "threads.db"));
  database.run("PRAGMA busy_timeout = 30000");
  for (const [name, [table, when]] of Object.entries(stops)) {
    database.run(`CREATE TRIGGER stop BEFORE INSERT ON ${table} WHEN ${when} BEGIN SELECT raise(ABORT, 'cut'); END`);
    const resolved = await c.hearth("threads", "resolve", (await c.member(name)).thread, "done");
    expect(resolved.stderr).toContain("cut");
    database.run("DROP TRIGGER stop");
  }
  await c.endServer("SIGKILL");
  await c.startServer();
  for (const name in stops) {
    await until(async () => (await c.runOf(name)).state === "resting");
    expect(await c.all(name, "end")).toMatchObject([{ status: "done", text: "Over." }]);
    expect(await c.all(name, "answer")).toHaveLength(1);
  }
  expect(slow.starts()).toBe(2);
}, 60_000);

test.each(["alone", "with its git"])(
  "a server that is ended %s while it stores one result and has another run queued loses neither",
  async (how) => {
    await using c = await crew(temporal.address, { silence: 600 });
    await c.worker("one");
    await c.queue("a", plan(writing("made"), ["read", { path: "made" }], { gate: "saved" }));
    await c.reached("saved");
    // The git that takes in the result waits for this lock.
    const lock = join(c.cwd, ".git", `${c.git("for-each-ref --format='%(refname)' refs/hearth")}.lock`);
    c.git("config core.filesRefLockTimeout -1");
    await Bun.write(lock, "");
    await c.queue("b", plan("Kept."));
    await until(async () => (await c.runOf("b")).state === "queued");
    c.open("saved");
    const git = () => Number(Bun.spawnSync(["pgrep", "-P", `${c.pid()}`, "-f", "update-ref"]).stdout.toString());
    await until(git);
    const others = how === "alone" ? [] : [git()];
    const ended = c.endServer("SIGTERM");
    for (const pid of others) process.kill(pid, "SIGTERM");
    await until(async () => (await codeOf(c.names())) !== "no error");
    rmSync(lock);
    expect(await ended).toBe(0);
    await c.startServer();
    await Promise.all([c.wait("a"), c.wait("b")]);
    expect([c.git("show hearth/a:made"), await c.read("a"), await c.read("b")]).toEqual(["x", "Done.", "Kept."]);
    expect([await c.heard("b"), await c.all("a", "end")]).toMatchObject([[plan("Kept.")], [{ status: "done" }]]);
  },
  60_000,
);

test("a command goes on through a kill of the server and of Temporal, however long they are away", async () => {
  await using c = await crew(temporal.address);
  const slow = slowCommand();
  const one = await c.worker("one", { ...UNCONFINED, env: slow.env });
  await c.queue("a", plan(slow.step, "Over."));
  await slow.started();
  const two = await c.worker("two");
  await Promise.all([c.endServer("SIGKILL"), temporal.stop("SIGKILL")]);
  await Promise.all([one.says("keeps its runs"), one.says(`Temporal at ${temporal.address}`)]);
  await c.startServer();
  const spawned = await c.hearth("fleet", "spawn", "--remote", "--name", "b", plan("Kept."));
  expect(spawned.stderr).toContain(`Temporal at ${temporal.address}`);
  await temporal.start();
  await c.wait("b");
  await slow.letGo();
  await c.wait("a");
  expect([await c.read("a"), await c.read("b"), slow.starts()]).toEqual(["Over.", "Kept.", 1]);
  expect(await c.all("a", "result")).toMatchObject([{ status: "ok", text: expect.stringMatching(/through/) }]);
  expect(two.model.requests).toHaveLength(1);
});

test("a worker that is told to end lets its call finish, and hands the run on with nothing lost", async () => {
  await using c = await crew(temporal.address, { silence: 600 });
  const slow = slowCommand();
  const one = await c.worker("one", { ...UNCONFINED, env: slow.env });
  await c.queue("a", plan(writing("first"), slow.step, writing("second"), "Over."));
  await slow.started();
  await c.worker("two");
  const ended = one.end("SIGTERM");
  await one.says("Handing its runs back");
  await slow.letGo();
  expect(await ended).toBe(0);
  await c.wait("a");
  expect([(await c.runOf("a")).worker, c.git("ls-tree --name-only hearth/a")]).toEqual(["two", "a.txt\nfirst\nsecond"]);
  expect(await notesOf(c, "a")).toContain("All your other changes are there.");
  expect((await c.all("a", "result")).map(({ status }) => status)).toEqual(["ok", "ok", "ok"]);
});

test("a worker's token reaches the run that it has claimed, and no other thread", async () => {
  await using c = await crew(temporal.address, { silence: 600 });
  const { version } = await import("../../package.json");
  const as = async (name: string) => {
    const client = connect({ url: c.url, token: await c.tokenFor(name) });
    const call = (method: string, params: object) =>
      client.call(method as never, { worker: "w", pass: "p", ...params } as never);
    await call("worker.poll", { offer: { name, models: ["m"], labels: [], slots: 1 }, hearth: version, passes: [] });
    return call;
  };
  const [mine, theirs] = [await as("mine"), await as("theirs")];
  const [{ thread: run }, { thread: other }] = [await c.queue("a", "One"), await c.queue("b", "Two", { model: "big" })];
  const { thread: local } = await c.spawn("local");
  await until(async () => (await c.call("workers.runs", {})).length === 2);
  expect(await mine("worker.claim", { run, round: 1 })).toMatchObject({ is: "yours" });
  expect(await mine("worker.claim", { run: other, round: 1 })).toEqual({ is: "declined" });
  expect(await mine("worker.claim", { run: local, round: 1 })).toEqual({ is: "over" });

  const inputs = (call, run: string, thread = run) =>
    call("worker.store", { run, events: [], operation: "inputs", args: [thread] });
  expect(await inputs(mine, run)).toMatchObject([{ text: "One" }]);
  const upload = { run, artifact: { thread: other, name: "x" }, offset: 0, base64: "" };
  const refused = [
    inputs(mine, run, other),
    inputs(mine, run, local),
    mine("worker.upload", upload),
    inputs(mine, other),
    inputs(theirs, run),
    theirs("worker.download", { run, file: { commit: c.git("rev-parse main"), has: [] }, offset: 0 }),
    mine("thread.read", { thread: run }),
    mine("workers.runs", {}),
  ];
  expect(await Promise.all(refused.map(codeOf))).toEqual([
    ...["unknown_thread", "unknown_thread", "unknown_thread"],
    ...["lease_lost", "lease_lost", "lease_lost"],
    ...["forbidden", "forbidden"],
  ]);
  await c.call("fleet.interrupt", { member: "a" });
  expect(await codeOf(inputs(mine, run))).toBe("lease_lost");
});

test("a worker whose token is revoked ends, and says why", async () => {
  await using c = await crew(temporal.address);
  const one = await c.worker("one");
  await c.hearth("tokens", "revoke", "one");
  expect(await one.child.exited).not.toBe(0);
  await one.says("revoked");
});
