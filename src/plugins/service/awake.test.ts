import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fleet, obedient } from "../../../test/support/fleet.ts";
import { project, until } from "../../../test/support/program.ts";
import { scratch } from "../../../test/support/scratch.ts";
import { serveProgram } from "../../../test/support/served.ts";
import { pathWith } from "../../../test/support/verbs.ts";
import { servicePlugin } from "./index.ts";

/** Stand-ins that write down when they hold the machine awake, and when they let go. */
function inhibitor() {
  const log = join(scratch(), "log");
  const script = `for last; do :; done; echo hold >>${log}; "$last"; echo release >>${log}`;
  const lines = () => (existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : []);
  return { lines, env: { PATH: pathWith({ "systemd-inhibit": script, caffeinate: script }) } };
}

test("the machine is kept awake once the setting is on, and only while a member works", async () => {
  const { env, lines } = inhibitor();
  await using it = await fleet({ plugins: [servicePlugin], env });
  await it.spawn("a", { prompt: "hang" });
  await it.spawn("b", { prompt: "hold" });
  await it.call("settings.set", { cwd: it.cwd, key: "keepAwake", value: true });
  await until(() => lines().length > 0);
  await it.call("fleet.stop", { member: "a" });
  expect(lines()).toEqual(["hold"]);
  it.model.letGo();
  await until(() => lines().length > 1);
  expect(lines()).toEqual(["hold", "release"]);
});

test("a hold that is refused is noted", async () => {
  const refuse = "echo Access denied >&2; exit 1";
  const env = { PATH: pathWith({ "systemd-inhibit": refuse, caffeinate: refuse }) };
  await using it = await fleet({ plugins: [servicePlugin], env: { ...env, HEARTH_KEEP_AWAKE: "true" } });
  await it.spawn("a", { prompt: "hang" });
  const noted = async () => (await it.call("fleet.signals", {})).find(({ kind }) => kind === "noted");
  await until(noted);
  expect((await noted()).text).toBe("The machine cannot be kept awake: Access denied");
  await it.call("fleet.stop", { member: "a" });
});

test("a server that is killed lets go", async () => {
  const { env, lines } = inhibitor();
  using model = obedient();
  const place = project({}, [model.url]);
  await using server = await serveProgram(place, [], { ...env, HEARTH_KEEP_AWAKE: "true" });
  await place.run(["fleet", "spawn", "hang"]);
  await until(() => lines().at(-1) === "hold");
  await server.end("SIGKILL");
  await until(() => lines().at(-1) === "release");
  expect(lines().length % 2).toBe(0);
});
