import { expect, test } from "bun:test";
import { once } from "node:events";
import { isolatedEnv } from "../../test/support/program.ts";
import { scratch } from "../../test/support/scratch.ts";
import type { WatchedRun } from "../protocol/methods.ts";
import type { Subcommand } from "../sdk/plugin.ts";
import { createHost } from "./host.ts";

const fetching: Subcommand = {
  group: "fetch",
  summary: "",
  async run(_, { dialog }) {
    dialog.warn("It is large.");
    const answer = await dialog.choose({ title: "Go on?", text: "", options: ["yes", "no"] });
    if (answer === "no") return { data: null, text: "Left alone." };
    for (let done = 1; done <= 1000; done++) dialog.progress({ label: "Fetching", done, total: 2000 });
    await once(dialog.signal, "abort");
    throw dialog.signal.reason;
  },
};

test("a run with a title can be watched, answered and stopped by a client that comes later", async () => {
  const host = createHost([{ name: "fetch", setup: () => ({ subcommands: [fetching] }) }], isolatedEnv(scratch()));
  const params = { id: "one", title: "Fetch", group: "fetch", words: ["a secret"], cwd: scratch(), attended: true };
  const reach = async (wanted: (run?: WatchedRun) => unknown, after?: string) => {
    const { version, runs } = await host.call("subcommand.watch", { after });
    return wanted(runs[0]) ? runs : reach(wanted, version);
  };
  const first = host.call("subcommand.run", params).catch((error) => error.code);
  const asking = await reach((run) => run?.choice);
  expect(asking).toMatchObject([{ title: "Fetch", warnings: ["It is large."], choice: { title: "Go on?" } }]);
  expect(JSON.stringify(asking)).not.toContain("a secret");
  await expect(host.call("subcommand.run", params)).rejects.toMatchObject({ code: "busy" });
  await host.call("subcommand.answer", { id: "one", option: "yes" });
  expect(await reach((run) => run?.progress)).toMatchObject([{ choice: undefined, progress: { done: 1000 } }]);
  await host.call("subcommand.interrupt", { id: "one" });
  expect(await first).toBe("interrupted");
  expect(await reach((run) => run?.ended)).toMatchObject([{ ended: { error: { code: "interrupted" } } }]);

  const second = host.call("subcommand.run", params);
  await reach((run) => run?.choice);
  await host.call("subcommand.answer", { id: "one", option: "no" });
  expect(await second).toMatchObject({ text: "Left alone.", warnings: ["It is large."] });
  await host.call("subcommand.interrupt", { id: "one" });
  expect((await host.call("subcommand.watch", {})).runs).toEqual([]);
  await host.close();
});
