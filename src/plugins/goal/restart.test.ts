import { describe, expect, test } from "bun:test";
import { fleet, obedient } from "../../../test/support/fleet.ts";
import { attend, sit } from "../../../test/support/host.ts";
import { goalPlugin } from "./index.ts";

const GOAL = { goal: "be done", verify: "true", yes: true };
const server = () => fleet({ plugins: [goalPlugin], model: obedient(() => "DONE") });
const goalsIn = async (host, thread) =>
  (await host.call("thread.read", { thread })).entries.flatMap(({ kind, data }) =>
    kind === "goal" && data.objective ? [[data.objective, data.verify]] : [],
  );

describe.concurrent("a goal that has not begun", () => {
  test("outlives its server, and runs once", async () => {
    await using f = await server();
    const { thread } = await f.spawn("a");
    await f.call("thread.open", { cwd: f.cwd, thread, attended: true, options: GOAL });
    for (const text of ["begin", "and now something else"]) {
      await f.restart();
      await f.send("a", text);
      await f.wait("a");
      expect(await goalsIn(f, thread)).toEqual([["be done", "true"]]);
    }
  });

  test("is taken up by the Hearth that has its thread by then, and not again by the first", async () => {
    await using f = await server();
    const { id: thread } = (await f.call("thread.open", { cwd: f.cwd, attended: true, options: GOAL })).info;
    const other = await sit(f.hearth(), { cwd: f.cwd, thread, options: { yes: true } });
    await other.exchange("begin");
    expect(await goalsIn(f, thread)).toEqual([["be done", "true"]]);
    await other.host.call("thread.close", { thread });
    await f.call("thread.send", { thread, text: "thanks" });
    await f.call("thread.wait", { thread });
    expect(await goalsIn(f, thread)).toHaveLength(1);
  });

  test("outlives the server between /goal and its message, unless it was stopped", async () => {
    await using f = await server();
    for (const stopped of [false, true]) {
      const { thread } = await f.spawn(`${stopped}`, { options: { yes: true } });
      const { send } = await f.call("command.run", { thread, name: "goal", text: "be done --verify true" });
      await f.restart();
      if (stopped) await f.call("command.run", { thread, name: "goal", text: "stop" });
      await f.call("thread.send", { thread, text: send });
      await f.call("thread.wait", { thread });
      expect(await goalsIn(f, thread)).toEqual(stopped ? [] : [["be done", "true"]]);
    }
  });

  test("ends with a run that was given it as a flag and sent nothing", async () => {
    using model = obedient(() => "DONE");
    const first = await attend([goalPlugin], model.url);
    const place = { cwd: first.cwd, home: first.home, latest: true };
    await first.exchange("hello");
    await first.host.close();
    await (await attend([goalPlugin], model.url, { ...place, options: { goal: "be done" } })).host.close();
    await using last = await attend([goalPlugin], model.url, place);
    await last.exchange("what is this?");
    expect(await goalsIn(last.host, last.thread)).toEqual([]);
  });
});
