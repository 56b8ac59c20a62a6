import { describe, expect, test } from "bun:test";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { calling, fleet, obedient } from "../../../test/support/fleet.ts";
import { sit } from "../../../test/support/host.ts";
import { until } from "../../../test/support/program.ts";
import { scratch } from "../../../test/support/scratch.ts";
import { codeOf } from "../../../test/support/served.ts";
import { endTerminals } from "../../../test/support/terminals.ts";
import { UsageLimit } from "../../protocol/errors.ts";
import type { Plugin } from "../../sdk/plugin.ts";
import { LIMITS } from "./limits.ts";
import { Records } from "./records.ts";
import { Seat } from "./seat.ts";

describe("members", () => {
  test("a fleet with nothing to do keeps no file", async () => {
    await using f = await fleet();
    expect([await f.names(), await f.call("fleet.signals", {})]).toEqual([[], []]);
    expect(await f.call("fleet.inbox", {})).toEqual({ letters: [], asks: [] });
    expect(existsSync(join(f.home, "fleet"))).toBe(false);
  });

  test("a thread is spawned, waited for, read and stopped, and its name is then free", async () => {
    await using f = await fleet();
    expect(await f.spawn("Docs", { prompt: "hello" })).toMatchObject({ cli: "hearth", state: "working", cwd: f.cwd });
    expect(await f.wait("docs")).toEqual({ name: "Docs", state: "idle", met: true });
    expect(await f.member("Docs")).toMatchObject({ model: "scripted", window: 32768, used: expect.any(Number) });
    await f.call("fleet.stop", { member: "DO" });
    expect(await f.wait("docs", { for: "exit" })).toMatchObject({ met: true });
    expect([await f.read("docs"), await f.names()]).toEqual(["HELLO", []]);
    expect(await f.kinds("Docs")).toEqual(["spawned", "sent", "finished", "exited"]);
    await f.spawn("docs");
    expect(await f.read("docs")).toBe("");
  });

  test("names are unique in any letter case, and a lookup names the candidates", async () => {
    await using f = await fleet();
    const spawns = await Promise.all([f.spawn("web-a"), f.spawn("WEB-A"), f.spawn("web-b")].map(codeOf));
    expect(spawns).toEqual(["no error", "name_taken", "no error"]);
    for (const name of ["user", "Parent", "-x", "a b", ""]) expect(await codeOf(f.spawn(name))).not.toBe("no error");
    expect([(await f.spawn(undefined)).name, (await f.spawn(undefined)).name]).toEqual(["hearth", "hearth-2"]);
    await expect(f.read("web")).rejects.toThrow('"web" could be web-a, web-b.');
    await expect(f.read("wbe-a")).rejects.toThrow("There are: web-a,");
  });

  test("a spawn that fails leaves nothing, and one key spawns once", async () => {
    await using f = await fleet();
    const bad = [{ cwd: join(f.cwd, "none") }, { options: { think: "loud" } }, { cli: "nothing" }, { worktree: true }];
    for (const more of [...bad, { prompt: " " }])
      expect(await codeOf(f.spawn("a", { key: "k", ...more }))).not.toBe("no error");
    expect([await f.names(), await f.call("fleet.signals", {}), await f.call("thread.list", {})]).toEqual([[], [], []]);
    const [one, two] = await Promise.all([1, 2].map(() => f.spawn("a", { key: "k", prompt: "hi" })));
    await f.restart();
    expect([two.id, (await f.spawn("a", { key: "k", prompt: "hi" })).id]).toEqual([one.id, one.id]);
    await f.wait("a");
    expect(await f.heard("a")).toEqual(["hi"]);
  });

  test("a spawn that the last server did not live to end is taken back", async () => {
    await using f = await fleet();
    const { id } = await f.spawn("a", { key: "k" });
    await f.restart({}, async () => {
      using records = new Records(join(f.home, "fleet/fleet.db"));
      records.save({ ...records.rows("id = ?", id)[0], starting: true });
    });
    expect([await f.names(), await f.call("thread.list", {})]).toEqual([[], []]);
    expect((await f.spawn("a", { key: "k" })).id).not.toBe(id);
  });

  test("a worktree keeps its project's rules and trust, and goes only when it holds no work", async () => {
    const cwd = scratch({ "a.txt": "a\n", "locked.txt": "x\n" });
    const git = (line: string) =>
      Bun.spawnSync(["git", "-c", "user.name=t", "-c", "user.email=t@t", ...line.split(" ")], { cwd });
    for (const line of ["init -q", "add .", "commit -qm first"]) git(line);
    await using f = await fleet({ cwd });
    const worktrees = async () =>
      (await f.call("subcommand.run", { id: "w", group: "worktrees", verb: "list", words: [], cwd, attended: false }))
        .data;
    await f.call("settings.set", { cwd, key: "deny", value: [`edit(${cwd}/locked.txt)`], project: true });
    await f.call("project.trust", { cwd });
    const busy = await f.spawn("busy", { worktree: true, options: { yes: true } });
    const lazy = await f.spawn("lazy", { worktree: true });
    await f.restart({}, async () => {
      const listed = await f
        .hearth()
        .call("subcommand.run", { id: "w", group: "worktrees", verb: "list", words: [], cwd, attended: false });
      expect(listed.data).toHaveLength(2);
    });
    for (const path of ["locked.txt", "new.txt"]) await f.send("busy", calling("write", { path, content: "new\n" }));
    await f.wait("busy");
    const results = (await f.entries("busy")).flatMap(({ kind, data }) => (kind === "result" ? data.status : []));
    expect(results).toEqual(["refused", "ok"]);
    for (const member of ["busy", "lazy"]) await f.call("fleet.stop", { member });
    expect(await worktrees()).toMatchObject([{ name: busy.worktree, state: "changes to new.txt" }]);
    expect([existsSync(lazy.cwd), existsSync(join(cwd, "new.txt"))]).toEqual([false, false]);
  });

  test("a usage limit shows with its reset, and holds trimming off", async () => {
    const limiting: Plugin = {
      name: "limiting",
      setup: () => ({
        step: (turn, next) =>
          turn.thread.entries.at(-1).data.text === "more"
            ? Promise.reject(new UsageLimit("Used up.", 123))
            : next(turn),
      }),
    };
    await using f = await fleet({ plugins: [limiting] });
    await f.spawn("a", { prompt: "more" });
    expect(await f.wait("a")).toMatchObject({ met: true, failed: true, detail: "Used up." });
    await f.restart();
    expect(await f.member("a")).toMatchObject({ state: "idle", failed: true, limited: { until: 123 } });
    await expect(f.call("fleet.trim", { member: "a", how: "clear" })).rejects.toThrow("usage limit");
    await f.send("a", "again");
    await f.wait("a");
    expect((await f.member("a")).limited).toBeUndefined();
    expect((await f.member("a")).failed).toBeUndefined();
    expect(await f.kinds("a")).toEqual(["spawned", "sent", "limited", "sent", "finished"]);
  });

  test.each(["clear", "compact"] as const)("%s empties the window of an idle thread only", async (how) => {
    await using f = await fleet({ model: obedient((line) => (line.length > 40 ? "A summary." : undefined)) });
    await f.spawn("a", { prompt: `${"apples ".repeat(3000)}\nhold` });
    expect(await codeOf(f.call("fleet.trim", { member: "a", how }))).toBe("busy");
    f.model.letGo();
    await f.send("a", "second");
    await f.wait("a");
    const before = (await f.member("a")).used;
    await f.call("fleet.trim", { member: "a", how });
    expect(await f.member("a")).toMatchObject({ state: "idle" });
    expect((await f.member("a")).used).toBeLessThan(before / 2);
    await f.send("a", "next");
    await f.wait("a");
    expect(JSON.stringify(f.model.requests.at(-1)).includes("apples ".repeat(200))).toBe(false);
  });

  test("deleting a thread removes its member and all its signals", async () => {
    await using f = await fleet();
    const { thread } = await f.spawn("a", { prompt: "private words" });
    await f.wait("a");
    await f.call("thread.delete", { thread });
    expect([await f.names(), await f.call("fleet.signals", {})]).toEqual([[], []]);
  });

  test("old signals are pruned, and the numbers go on", () => {
    const file = join(scratch(), "fleet.db");
    {
      using records = new Records(file);
      for (const text of ["old", "new"]) records.signal({ id: "", name: "" }, "noted", text);
      records.run("UPDATE signals SET time = time - ? WHERE seq = 1", LIMITS.keptSeconds * 1000 + 1);
    }
    using records = new Records(file);
    expect(records.signals({})).toMatchObject([{ seq: 2, text: "new" }]);
  });
});

describe("sends and waits", () => {
  test("messages keep their order, and a key is delivered once, across a restart", async () => {
    await using f = await fleet();
    await f.spawn("a", { prompt: "hold" });
    for (const key of ["one", "two", "one"]) await f.send("a", key, { key });
    await f.restart();
    await f.send("a", "two", { key: "two" });
    f.model.letGo();
    await f.wait("a");
    expect(await f.heard("a")).toEqual(["hold", "one", "two"]);
    await f.restart();
    expect((await f.kinds("a")).filter((kind) => kind === "finished")).toHaveLength(3);
  });

  test("workers that finished before the wait began all resolve", async () => {
    await using f = await fleet();
    const members = ["a", "b", "c", "d"];
    await Promise.all(members.map((name) => f.spawn(name, { prompt: name })));
    await f.seen((now) => now.members.every(({ state }) => state === "idle"));
    expect((await f.call("fleet.wait", { members, seconds: 0 })).map(({ met }) => met)).toEqual([
      true,
      true,
      true,
      true,
    ]);
  });

  test("what waits behind an interrupted turn is still delivered", async () => {
    await using f = await fleet();
    await f.spawn("a", { prompt: "hang" });
    await f.send("a", "after");
    await until(() => f.model.requests.length === 1);
    expect(await f.wait("a", { seconds: 0.01 })).toMatchObject({ met: false, state: "working" });
    await f.call("fleet.interrupt", { member: "a" });
    await f.wait("a");
    expect([await f.read("a"), (await f.kinds("a")).slice(3)]).toEqual(["AFTER", ["interrupted", "finished"]]);
  });

  test("a refused message leaves the queue, its key stays usable, and later ones flow", async () => {
    await using f = await fleet();
    await f.spawn("a");
    expect(await codeOf(f.send("a", "x".repeat(LIMITS.messageBytes + 1), { key: "k" }))).toBe("too_large");
    const settings = join(f.home, "settings.json");
    await f.restart();
    writeFileSync(settings, "{ broken");
    await f.send("a", "lost", { key: "k" });
    expect(await f.wait("a")).toMatchObject({ failed: true, detail: expect.stringContaining("Not delivered") });
    writeFileSync(settings, "{}");
    await f.send("a", "found", { key: "k" });
    expect(await f.wait("a")).toEqual({ name: "a", state: "idle", met: true });
    expect(await f.kinds("a")).toEqual(["spawned", "sent", "failed", "sent", "finished"]);
  });

  test("a stop ends the waits, reports what was not delivered, and refuses more", async () => {
    await using f = await fleet();
    const { thread } = await f.spawn("a", { prompt: "hang" });
    await f.send("a", "never");
    await until(() => f.model.requests.length === 1);
    const waits = Promise.all(
      [{}, { for: "blocked" }, { text: "x" }, { for: "exit" }].map((more) => f.wait("a", more)),
    );
    await f.call("fleet.stop", { member: "a" });
    expect((await waits).map(({ met }) => met)).toEqual([false, false, false, true]);
    expect(await codeOf(f.send("a", "more"))).toBe("exited");
    expect((await f.call("fleet.signals", {})).at(-1)).toMatchObject({
      kind: "failed",
      text: expect.stringContaining("never"),
    });
    expect([(await f.call("thread.read", { thread })).inbox, f.model.requests.length]).toEqual([[], 1]);
  });

  test("a wait for text matches neither the prompt nor an earlier answer", async () => {
    await using f = await fleet();
    await f.spawn("a", { prompt: "marker" });
    expect(await f.wait("a", { text: "MARKER" })).toMatchObject({ met: true });
    await f.wait("a");
    expect(await f.wait("a", { text: "MARKER", seconds: 0 })).toMatchObject({ met: true });
    await f.send("a", "MARKER\nother");
    await f.wait("a");
    expect(await f.wait("a", { text: "MARKER", seconds: 0 })).toMatchObject({ met: false });
  });

  test("impossible waits are refused, and waiters are capped and freed when their caller goes", async () => {
    await using f = await fleet();
    await f.spawn("a");
    const as = await f.passOf("a");
    for (const more of [{ as }, { text: " " }, { text: "x", for: "exit" }])
      expect(await codeOf(f.wait("a", more))).toBe("usage");
    const other = f.hearth();
    const forExit = { members: ["a"], for: "exit" } as const;
    const waiting = Array.from({ length: LIMITS.waiters + 1 }, () => codeOf(other.call("fleet.wait", forExit)));
    const tried = () => codeOf(f.call("fleet.wait", { ...forExit, seconds: 0.001 }));
    expect([await Promise.race(waiting), await tried()]).toEqual(["too_many", "too_many"]);
    await other.close();
    await Promise.all(waiting);
    await until(async () => (await tried()) === "no error");
  });

  test("a question waits in the inbox, is signalled once across a restart, and is answered once", async () => {
    await using f = await fleet();
    await f.spawn("a", { prompt: calling("write", { path: "x.txt", content: "x" }) });
    expect(await f.wait("a")).toMatchObject({ met: false, state: "blocked", detail: "write x.txt" });
    const [stale] = (await f.call("fleet.inbox", {})).asks;
    await f.restart();
    const ask = await f.seen(({ asks }) => asks.find(({ id }) => id !== stale.id));
    expect(await codeOf(f.call("fleet.answer", { ask: stale.id, option: "Yes" }))).toBe("not_open");
    expect(await codeOf(f.call("fleet.answer", { ask: ask.id, option: "Perhaps" }))).toBe("usage");
    const answers = ["Yes", "No"].map((option) => codeOf(f.call("fleet.answer", { ask: ask.id, option })));
    expect(await Promise.all(answers)).toEqual(["no error", "not_open"]);
    expect(await f.wait("a")).toMatchObject({ met: true });
    expect(existsSync(join(f.cwd, "x.txt"))).toBe(true);
    expect(await f.kinds("a")).toEqual(["spawned", "sent", "blocked", "answered", "finished"]);
  });
});

describe("terminals", () => {
  test("one that was lost refuses messages, and takes the same key once it is restored", async () => {
    await using f = await fleet({ env: { SHELL: "/bin/sh" } });
    await f.spawn("sh", { cli: "shell" });
    await f.restart({ env: { SHELL: "/bin/sh" } }, async () => endTerminals(f.home));
    expect(await f.wait("sh")).toMatchObject({ met: false, state: "exited" });
    expect(await codeOf(f.send("sh", "echo a$((1+1))b", { key: "k" }))).toBe("exited");
    expect(await f.call("fleet.restore", {})).toMatchObject([{ name: "sh" }]);
    await f.send("sh", "echo a$((1+1))b", { key: "k" });
    expect(await f.wait("sh", { text: "a2b" })).toMatchObject({ met: true });
  });

  test("one that has ended has said its output and never the echo, and can be read after its stop", async () => {
    await using f = await fleet();
    await f.spawn("sh", { cli: "shell", prompt: "echo a$((1+1))b; exit 4 # unsaid" });
    await f.wait("sh", { for: "exit" });
    const met = async (text: string) => (await f.wait("sh", { text })).met;
    expect([await met("a2b"), await met("unsaid")]).toEqual([true, false]);
    await f.call("fleet.stop", { member: "sh" });
    await f.restart();
    expect([await f.read("sh"), await met("unsaid")]).toEqual([expect.stringContaining("\na2b\n"), false]);
  });

  test("a session of the user's is adopted once, and outlives its stop", async () => {
    const env = { PATH: process.env.PATH, TMUX_TMPDIR: scratch() };
    const tmux = (...args: string[]) => Bun.spawnSync(["tmux", ...args], { env }).success;
    tmux("-f", "/dev/null", "new", "-d", "-s", "mine", "sh");
    using _ = { [Symbol.dispose]: () => void tmux("kill-session", "-t", "mine") };
    await using f = await fleet({ env });
    expect(await f.call("fleet.adopt", { session: "mine" })).toMatchObject({ name: "mine" });
    for (const session of ["mine", "none"])
      expect(await codeOf(f.call("fleet.adopt", { session }))).not.toBe("no error");
    expect(await f.call("fleet.list", {})).toMatchObject([
      { name: "mine", state: expect.not.stringContaining("exited") },
    ]);
    await f.call("fleet.stop", { member: "mine" });
    expect(tmux("has-session", "-t", "mine")).toBe(true);
  });
});

describe("threads that nobody spawned", () => {
  test("one is a member while it is open elsewhere, stays there, and has its questions in the inbox", async () => {
    await using f = await fleet();
    const seat = await sit(f.hearth(), { cwd: f.cwd, options: { mode: "plan" } });
    expect(await f.names()).toEqual([]);
    await seat.exchange("Fix the login page");
    await f.seen(({ members }) => members.length > 0);
    await seat.host.call("thread.mode", { thread: seat.thread, mode: "build" });
    await f.send("fix-the-login", calling("write", { path: "x.txt", content: "x" }));
    const { id } = await f.seen(({ asks }) => asks[0]);
    await f.call("fleet.answer", { ask: id, option: "No" });
    await f.wait("fix");
    const holders = (await f.call("host.list", {})).filter(({ threads }) => threads.length > 0);
    expect(holders.map(({ url }) => url)).toEqual([undefined]);
    await seat.host.call("thread.close", { thread: seat.thread });
    expect(await f.wait("fix-the-login", { for: "exit" })).toMatchObject({ met: true });
    await f.seen(({ members }) => members.length === 0);
  });

  test("a turn that ended while no server ran is signalled, once", async () => {
    await using f = await fleet();
    const seat = await sit(f.hearth(), { cwd: f.cwd });
    await seat.send("hold");
    await f.seen(({ members }) => members[0]?.state === "working");
    await f.restart({}, async () => {
      f.model.letGo();
      await seat.ended();
    });
    await f.names();
    await f.restart();
    expect([await f.kinds("hold"), (await f.member("hold")).state]).toEqual([["finished"], "idle"]);
  });

  test("a subagent is a child of its thread, blocked by its own question, and goes with its task", async () => {
    await using f = await fleet();
    const prompt = calling("write", { path: "x.txt", content: "x" });
    const lead = await f.spawn("lead", { prompt: calling("task", { prompt, write: true }) });
    const child = await f.seen(({ members }) => members.find(({ guest, state }) => guest && state === "blocked"));
    expect(child).toMatchObject({ guest: "subagent", parent: lead.id });
    const as = await f.passOf(child.name);
    await expect(f.spawn("x", { as })).rejects.toThrow("A subagent cannot spawn");
    await f.call("fleet.answer", { ask: (await f.call("fleet.inbox", {})).asks[0].id, option: "Yes" });
    await f.seen(({ members }) => members.length === 1 && members[0].state === "idle");
  });
});

test("a usage limit is signalled with its error, whatever the screen shows at that moment", () => {
  const seat = new Seat({ seen: { state: "working" } } as never);
  const last = { id: "1", text: "Allowance spent", failed: true };
  seat.report = { state: "idle", asks: [], limited: {}, last, detail: "has unsent text" };
  expect(seat.news().signals).toEqual([["limited", "Allowance spent"]]);
});
