import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { away, HOUR, MINUTE } from "../../../test/support/away.ts";
import { calling, obedient } from "../../../test/support/fleet.ts";
import type { Reply } from "../../../test/support/model-server.ts";
import { until } from "../../../test/support/program.ts";
import { scratch } from "../../../test/support/scratch.ts";
import { endTerminals } from "../../../test/support/terminals.ts";
import { apply, newTrack } from "../fleet/clis/track.ts";
import { isFull, type Keep, takeIn } from "./keep-state.ts";

const GAP = 5000;
const RESUME = "The usage limit has reset. Go on where you stopped.";
const refusal = (status: number, error: object) => Response.json({ error }, { status });

/** A member `a` whose model answers the nth "go on" or resume as `reply` says. */
async function kept(reply: (round: number, cwd: string) => Reply, flags: object, prompt = ["go on"]) {
  const cwd = scratch();
  let rounds = 0;
  const model = obedient((line) => (line === "go on" || line === RESUME ? reply(++rounds, cwd) : undefined));
  const it = await away({ model, cwd });
  await it.spawn("a");
  const keep = (more: object, words = prompt) => it.verb("fleet")("keep", ["a", ...words], { flags: more });
  await keep(flags);
  const trims = async () => (await it.entries("a")).filter(({ kind }) => kind === "compaction").length;
  return { ...it, keep, trims, list: () => it.call("unattended.kept", {}) };
}

function progress(round: number, cwd: string): string {
  writeFileSync(join(cwd, "work"), `${round}`);
  return `Step ${round}.`;
}

test("an idle member is prompted after each turn until the time cap, which a restart does not renew", async () => {
  await using it = await kept(progress, { for: "1h" });
  for (let round = 0; round < 4; round++) await it.pass(GAP);
  await it.waits(GAP);
  await it.restart();
  await it.waits(GAP);
  it.clock.advance(HOUR - 4 * GAP);
  await it.noted("its time is up");
  await until(async () => (await it.list()).length === 0);
  expect(await it.heard("a")).toEqual(Array(4).fill("go on"));
});

test.each([
  ["the same answer 3 times", GAP, (round, cwd) => progress(round, cwd) && (round % 2 ? "All done." : " all  DONE.")],
  ["3 turns in a row changed no file", GAP, (round) => `Thinking ${round}.`],
  ["3 turns in a row failed", MINUTE, () => refusal(400, { message: "no" })],
])("re-prompting stops after %s, counted across restarts", async (why, gap, reply) => {
  await using it = await kept(reply, {});
  await it.pass(GAP);
  for (let round = 1; round < 3; round++) {
    await it.waits(gap);
    await it.restart();
    await it.pass(gap);
  }
  await it.noted(why);
  expect(await it.heard("a")).toHaveLength(3);
});

test("a workspace that only goes to and fro makes no progress", async () => {
  await using it = await kept((round, cwd) => `${progress(round % 2, cwd)} ${round}`, { patience: "1" });
  for (let round = 0; round < 3; round++) await it.pass(GAP);
  await it.noted("changed no file");
  expect(await it.heard("a")).toHaveLength(3);
});

test("a blocked member is sent nothing until its turn has ended, and a restart sends nothing twice", async () => {
  await using it = await kept(() => ({ calls: [["write", { path: "new.txt", content: "x" }]] }), {});
  await it.pass(GAP);
  await it.wait("a", { for: "blocked" });
  it.clock.advance(HOUR);
  await it.restart();
  await it.waits(7 * HOUR - GAP);
  const [ask] = await it.seen(({ asks }) => (asks.length > 0 ? asks : undefined));
  await it.call("fleet.answer", { ask: ask.id, decision: "once" });
  await it.waits(GAP);
  expect((await it.kinds("a")).filter((kind) => kind === "sent")).toHaveLength(1);
});

test.each(["in a turn", "between turns"])("an interrupt %s ends the keeping", async (when) => {
  await using it = await kept(() => ({ text: "Working", hang: when === "in a turn" }), { "compact-at": "90%" });
  await it.pass(GAP);
  await (when === "in a turn" ? until(() => it.model.requests.length > 0) : it.waits(GAP));
  await it.call("fleet.interrupt", { member: "a" });
  await until(async () => (await it.list()).length === 0);
  expect([await it.notes(), await it.heard("a")]).toEqual([["No longer kept going: it was interrupted."], ["go on"]]);
});

const limit = (more = {}) => refusal(429, { message: "insufficient quota", ...more });

test("a limit is waited out until two minutes after its reset, and nothing overtakes the resume", async () => {
  const reply = (round, cwd) => (round === 2 ? limit({ resets_in_seconds: 3600 }) : progress(round, cwd));
  await using it = await kept(reply, {});
  await it.pass(GAP);
  await it.pass(GAP);
  const { limited } = await it.seen(({ members }) => members.find(({ limited }) => limited?.until));
  await it.keep({ "clear-at": "1%" });
  await it.call("fleet.post", { to: ["a"], text: "news", wake: true });
  const wait = limited.until + 2 * MINUTE - it.clock.now();
  await it.waits(wait);
  await it.restart();
  await it.waits(wait);
  expect([(await it.list())[0].paused, await it.trims()]).toEqual([{ resume: limited.until + 2 * MINUTE }, 0]);
  it.clock.advance(wait);
  await it.noted("Had it clear");
  const order = (await it.entries("a")).flatMap(({ kind, data }) =>
    kind === "user" ? data.text : kind === "compaction" ? kind : [],
  );
  expect(order).toEqual(["go on", "go on", RESUME, "news", "compaction"]);
});

test("a limit with no known end is tried at growing intervals, which do not count as failures", async () => {
  await using it = await kept((round) => (round < 5 ? limit() : "Back."), {});
  await it.pass(GAP);
  for (const minutes of [5, 10, 20, 40]) await it.pass(minutes * MINUTE);
  await it.waits(GAP);
  expect(await it.heard("a")).toEqual(["go on", ...Array(4).fill(RESUME)]);
});

test.each(["clear", "compact"])(
  "mostly cached tokens count towards a threshold, which is held to the window, and one report brings one %s",
  async (how) => {
    const usage = { prompt_tokens: 30_000, completion_tokens: 1, prompt_tokens_details: { cached_tokens: 29_900 } };
    const frame = { choices: [{ index: 0, delta: { content: "Full." }, finish_reason: "stop" }], usage };
    const full = () =>
      new Response(`data: ${JSON.stringify(frame)}\n\ndata: [DONE]\n\n`, {
        headers: { "content-type": "text/event-stream" },
      });
    await using it = await kept(full, { [`${how}-at`]: "110k" });
    await it.pass(GAP);
    await it.noted(`Had it ${how}`);
    expect((await it.notes())[0]).toMatch(/at 300\d\d tokens/);
    await it.restart();
    await it.waits(GAP);
    expect(await it.trims()).toBe(1);
  },
);

test("a trim that comes due during a turn is not made once it has been switched off", async () => {
  await using it = await kept(progress, { "after-limit": true }, []);
  await it.send("a", "hello");
  await it.wait("a");
  await it.send("a", "hold");
  await it.keep({ "compact-at": "1%" });
  await it.keep({}, ["go on"]);
  it.model.letGo();
  await it.wait("a");
  await it.pass(GAP);
  await until(async () => (await it.heard("a")).includes("go on"));
  expect(await it.trims()).toBe(0);
});

test("reports that are left over from before a trim never bring another", () => {
  const keep = { trim: { how: "compact", at: 0.5 }, trimmed: { used: 900 }, streaks: {} } as Keep;
  const full = (...reports: number[]) => reports.map((used) => isFull(keep, { used, window: 1000 } as never));
  expect(full(900, 950, 900)).toEqual([false, false, false]);
  takeIn(keep, { kind: "finished", seq: 1 } as never, 0);
  expect(full(900, 600, 100, 900, 600)).toEqual([false, false, false, false, true]);
});

test("a turn that a CLI says was cut off at its own keyboard is reported as interrupted", () => {
  const track = newTrack();
  for (const is of ["began", "interrupted"] as const) apply(track, { is });
  expect(track.last).toMatchObject({ interrupted: true });
});

test("a terminal is prompted and interrupted as a thread is, and one that is restored after a reboot has none", async () => {
  await using it = await away({ env: { SHELL: "/bin/bash" } });
  await it.spawn("sh", { cli: "shell" });
  const released = () => until(async () => (await it.call("unattended.kept", {})).length === 0);
  await it.wait("sh");
  await it.call("unattended.keep", { member: "sh", prompt: "echo $((40 + 2)); sleep 60" });
  await it.pass(GAP);
  await it.wait("sh", { text: "42" });
  await it.call("fleet.interrupt", { member: "sh" });
  await released();
  await it.call("unattended.keep", { member: "sh", prompt: "true" });
  await it.restart({}, async () => endTerminals(it.home));
  expect(await it.call("fleet.restore", {})).toHaveLength(1);
  await released();
  expect(await it.notes()).toEqual([
    "No longer kept going: it was interrupted.",
    expect.stringMatching(/reboot|exited/),
  ]);
});

test("the id of a member that was stopped does not keep the one that has its name now", async () => {
  await using it = await away();
  const { id } = await it.spawn("a");
  await it.call("fleet.stop", { member: id });
  await it.spawn("a");
  await expect(it.call("unattended.keep", { member: id, afterLimit: true })).rejects.toThrow("a has been stopped");
  expect(await it.call("unattended.kept", {})).toEqual([]);
});

test("what makes no sense is refused, and so is a member that would keep itself going", async () => {
  await using it = await kept(progress, { "after-limit": true }, []);
  await expect(it.keep({})).rejects.toThrow("Say what to do");
  await expect(it.keep({ "compact-at": "70%", "clear-at": "80%" })).rejects.toThrow("not both");
  await expect(it.keep({ "compact-at": "70" })).rejects.toThrow("at least 1000 tokens");
  await expect(it.keep({ for: "0" }, ["x"])).rejects.toThrow("always has a time cap");
  await expect(it.keep({ for: "8d" }, ["x"])).rejects.toThrow("168 hours at most");
  const asMember = it.hearth({ HEARTH_MEMBER: await it.passOf("a") });
  for (const [group, verb, ...words] of ["fleet keep a x", "webhooks add w https://x.invalid", "schedule add s x"].map(
    (line) => line.split(" "),
  ))
    await expect(
      asMember.call("subcommand.run", { id: "1", group, verb, words, cwd: it.cwd, attended: false }),
    ).rejects.toThrow("Only the user");
  await it.keep({ off: true });
  expect(await it.list()).toEqual([]);
});

test("the digest puts who needs the user first, and afterwards has only what is new or still unanswered", async () => {
  await using it = await away({
    model: obedient((line) => (line === "fail" ? refusal(400, { message: "broken" }) : undefined)),
  });
  const prompts = { asker: calling("write", { path: "x", content: "x" }), failer: "fail", worker: "one" };
  for (const [name, prompt] of Object.entries(prompts)) await it.spawn(name, { prompt }).then(() => it.wait(name));
  await it.send("worker", "two \x1b[2J");
  await it.wait("worker");
  const { items } = await it.call("unattended.digest", {});
  expect(items.map(({ name, needs, finished }) => [name, needs, finished])).toEqual([
    ["asker", "blocked", 0],
    ["failer", "failed", 0],
    ["worker", undefined, 2],
  ]);
  const { text } = await it.verb("fleet")("digest");
  expect(text).toMatch(
    /^Needs you\n {2}asker waits.*broken\n\nWhat happened so far\n {2}worker is idle · 2 turns finished.*\n {6}TWO$/s,
  );
  await it.restart();
  await it.wait("asker", { for: "blocked" });
  await it.call("unattended.seen", { through: 1 });
  expect((await it.verb("fleet")("digest")).data.items.map(({ name }) => name)).toEqual(["asker"]);
  expect((await it.verb("fleet")("digest", [], { flags: { since: "1h" } })).data.items).toHaveLength(3);
});

test("the digest tells of mail for the user, and not of mail between members", async () => {
  await using it = await away();
  await it.spawn("a");
  await it.spawn("b");
  const as = await it.passOf("a");
  for (const to of ["user", "b"]) await it.call("fleet.post", { to: [to], text: `for ${to}`, as });
  const { items } = await it.call("unattended.digest", {});
  expect(items.flatMap(({ mail }) => mail)).toEqual(["From a: for user"]);
});
