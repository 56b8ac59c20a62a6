import { expect, test } from "bun:test";
import { attend, sit } from "../../../test/support/host.ts";
import { modelServer } from "../../../test/support/model-server.ts";
import { settings as goalSettings } from "../../plugins/goal/settings.ts";
import { workersSettings } from "../../plugins/workers/settings.ts";
import { describe } from "../../store/setting-rows.ts";
import { openNext } from "./opening.ts";

test("the flags of the start take no older thread to their model, but hold for an unused one and a new one", async () => {
  using own = modelServer(["One.", "Two."]);
  using flagged = modelServer(["Three.", "Four."]);
  await using first = await attend([], own.url);
  const { host, cwd } = first;
  await first.exchange("private");
  const fork = await host.call("thread.fork", { thread: first.thread });
  const unused = await sit(host, { cwd });
  const start = { open: { attended: true, options: { baseUrl: `${flagged.url}/v1`, maxCost: 1 } } };
  const session = { host, info: { cwd }, view: { options: { maxCost: 50 } } };
  const answers = [];
  for (const thread of [fork.id, unused.thread, undefined]) {
    const { info, settings } = await openNext(session, start, thread);
    const seat = await sit(host, { cwd, thread: info.id });
    await seat.exchange("go on");
    answers.push(`${seat.ends().at(-1).text} ${settings.maxCost}`);
  }
  expect(answers).toEqual(["Two. 1", "Three. 1", "Four. 1"]);
  expect(JSON.stringify(flagged.requests)).not.toContain("private");
});

test("a goal is for the first thread alone, and --remote for new ones alone", async () => {
  const rows = describe({ ...goalSettings, ...workersSettings });
  const host = { call: async (name, params) => (name === "settings.describe" ? rows : { ...params, entries: [] }) };
  const start = { open: { options: { goal: "g", verify: "v", remote: true, goalTurns: 3 } } };
  const optionsFor = async (thread?: string) => (await openNext({ host, info: {}, view: {} }, start, thread)).options;
  expect([await optionsFor(), await optionsFor("old")]).toEqual([{ remote: true, goalTurns: 3 }, { goalTurns: 3 }]);
});
