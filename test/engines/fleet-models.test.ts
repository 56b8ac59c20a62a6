// What another program is told of a model on the two engines whose address or window is not Hearth's own.
import { expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startOllama } from "../support/engines.ts";
import { withFakeServer } from "../support/managed.ts";
import { project } from "../support/program.ts";
import { writePuppet } from "../support/puppet.ts";
import { puppetModelfile } from "../support/puppet-task.ts";
import { serveProgram } from "../support/served.ts";
import { endTerminals } from "../support/terminals.ts";

const recorder = {
  programs: ["sh"],
  args: ["-c", 'echo "$TOLD" >told'],
  local: { env: { TOLD: "{url} {model} {window} {key}" } },
  screen: { ready: "never" },
};

async function told(place: ReturnType<typeof project>, ...flags: string[]) {
  writeFileSync(join(place.home, "settings.json"), JSON.stringify({ clis: { recorder } }));
  await using _server = await serveProgram(place);
  using _terminals = { [Symbol.dispose]: () => endTerminals(place.home) };
  const spawned = await place.run(["fleet", "spawn", "--name", "a", "--cli", "recorder", ...flags]);
  expect(spawned).toMatchObject({ code: 0 });
  await place.run(["fleet", "wait", "a", "--for", "exit"]);
  return readFileSync(join(place.cwd, "told"), "utf8").trim().split(" ");
}

test("on Ollama it is the window that a request without options gets", async () => {
  await using engine = await startOllama("puppet", puppetModelfile(await writePuppet()));
  const got = await told(project({}, [engine.url]), "--model", "puppet", "--context", "16k");
  expect(got).toEqual([engine.url, "puppet:latest", "4096", "none"]);
}, 120_000);

test("Hearth's own llama.cpp is started, and its address and key are passed on", async () => {
  await using place = await withFakeServer("small");
  const got = await told(place, "--model", "small", "--context", "8k");
  expect(got).toEqual([place.server().url, "small", "8192", place.server().key]);
}, 60_000);
