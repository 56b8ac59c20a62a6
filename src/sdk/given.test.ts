import { expect, test } from "bun:test";
import { scratch } from "../../test/support/scratch.ts";
import { createHost } from "../host/host.ts";
import { workersSettings } from "../plugins/workers/settings.ts";
import { optionsOf } from "./given.ts";

test("a spawn gets the caller's variables, less those that a flag drops", async () => {
  const env = { HEARTH_HOME: scratch(), HEARTH_BACKEND: "ollama", HEARTH_MODEL: "m" };
  const host = createHost([{ name: "workers", settings: workersSettings, setup: () => ({}) }], env);
  const given = (options: object) => optionsOf(host, { cwd: scratch(), options });
  expect(await given({})).toEqual({ backend: "ollama", model: "m" });
  expect(await given({ remote: true })).toEqual({ model: "m", remote: true });
  await host.close();
});
