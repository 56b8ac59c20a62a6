import { afterAll, beforeAll, expect, test } from "bun:test";
import { copyFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { findKept, pidOf } from "../../src/engines/keeper.ts";
import { livingProcesses } from "../../src/workspace/processes-tree.ts";
import { writeBlankModel } from "../support/blank-model.ts";
import { type Engine, llamaProgram, startOllama } from "../support/engines.ts";
import { tap, turn } from "../support/engines-turn.ts";
import { fakeGguf } from "../support/gguf-fixture.ts";
import { hubServer, releaseServer } from "../support/hub-server.ts";
import { groupOf, promptReads, serverLog, withServer } from "../support/managed.ts";
import { until } from "../support/program.ts";
import { say, writePuppet } from "../support/puppet.ts";
import { puppetModelfile, TASK } from "../support/puppet-task.ts";
import { scratch } from "../support/scratch.ts";
import { IDLE, READY, terminal } from "../support/terminal.ts";
import { trainedModel } from "../support/trained-model.ts";

const trained = await trainedModel();
const models = scratch();
let program: string;
let ollama: Engine;

beforeAll(async () => {
  const puppet = await writePuppet();
  copyFileSync(puppet, join(models, "first.gguf"));
  // Another window in its header, or the library would take it for a copy.
  const bytes = readFileSync(puppet);
  bytes.writeUInt32LE(16384, bytes.indexOf("llama.context_length") + "llama.context_length".length + 4);
  await Bun.write(join(models, "second.gguf"), bytes);
  await fakeGguf(join(models, "hollow.gguf"));
  [program, ollama] = await Promise.all([llamaProgram(), startOllama("third", puppetModelfile(puppet))]);
});
afterAll(() => ollama?.stop());

const loaded = async (place) =>
  (await place.json("models", "list")).data.flatMap(({ id, loaded }) => (loaded ? [id] : []));
const keptBy = (place) => findKept(join(place.home, "llama.cpp/server"));
const modelProcess = (place) => livingProcesses().find(({ parent }) => parent === pidOf(keptBy(place)))?.pid;

test("one thread goes from a model that Hearth starts to a second, and on to Ollama, with its history", async () => {
  await using place = withServer(program, models);
  using third = tap(ollama.url);
  for (const [name, text] of Object.entries(TASK.files)) await Bun.write(join(place.cwd, name), text);
  const first = await turn(place, TASK.prompt, ["--model", "first"]);
  expect(first.receipt).toMatchObject({ status: "done", text: TASK.answer, steps: 3 });
  expect(await loaded(place)).toEqual(["first"]);

  place.env.HEARTH_ENGINES = third.url;
  expect((await place.run(["-c", "-p", "/model second"])).stdout).toContain("Now using second");
  const second = await turn(place, say("From the second."), ["-c"]);
  expect(second.receipt.text).toBe("From the second.");
  expect(second.receipt.usage.input).toBeGreaterThan(first.all("assistant").at(-1).usage.input - 100);
  expect(await loaded(place)).toEqual(["second"]);

  expect((await place.run(["-c", "-p", "/backend ollama"])).stdout).toContain("Now using third:latest");
  expect((await turn(place, say("From the third."), ["-c"])).receipt.text).toBe("From the third.");
  expect(JSON.stringify(third.chats.at(-1).body.messages)).toMatch(/sum\.sh.*From the second\./);
  await place.run(["models", "unload", "third"]);
  await until(async () => !(await loaded(place)).includes("third:latest"));
  await place.run(["models", "load", "third", "--context", "4k"]);
  expect(await loaded(place)).toContain("third:latest");
});

test.each([1, 2])("with %d slots, a 4,000-token thread resumes after a restart from its saved cache", async (slots) => {
  await using place = withServer(program, models);
  await place.run(["--model", "first", "-p", `/modelcfg slots ${slots}`]);
  const facts = Array.from({ length: 330 }, (_, index) => `Fact ${index} is worth ${index * 7}.`).join(" ");
  const { receipt } = await turn(place, `${facts}\n${say("Noted.")}`, ["--model", "first"]);
  expect(receipt.usage.input).toBeGreaterThan(4000);
  await turn(place, say("Another thread."));

  const resume = async (reply: string) => {
    const { group } = keptBy(place);
    process.kill(-group, "SIGKILL");
    await until(() => groupOf(group).length === 0);
    await place.run(["models", "load", "first"]);
    const [started, earlier] = [performance.now(), promptReads(place.home).length];
    {
      await using ui = terminal(place, ["--resume", receipt.thread], { patienceMs: 200_000 });
      await ui.waitFor("the warm-up", () => promptReads(place.home).length > earlier);
      console.log(`${reply} The engine held the thread after ${Math.round(performance.now() - started)} ms.`);
    }
    expect((await turn(place, say(reply), ["--resume", receipt.thread])).receipt.text).toBe(reply);
    return promptReads(place.home)
      .slice(earlier)
      .reduce((sum, tokens) => sum + tokens);
  };
  const restored = await resume("Restored.");
  place.env.HEARTH_CACHE_DISK = "0";
  const prefilled = await resume("Read again.");
  // In tokens, which do not depend on the machine. `npm run bench` has the seconds.
  expect(restored * 100).toBeLessThan(prefilled);
});

test("a hybrid model whose template rewrites each turn resumes from what the terminal UI saved", async () => {
  const file = await writeBlankModel("lfm2");
  await using place = withServer(program, "");
  const flags = ["--model", file, "--max-tokens", "4"];
  const sizes = () =>
    (existsSync(place.caches) ? [...new Bun.Glob("*.bin").scanSync(place.caches)] : []).map(
      (name) => Bun.file(join(place.caches, name)).size,
    );
  {
    await using ui = terminal(place, flags, { patienceMs: 200_000 });
    await ui.waitFor("the warm-up to be saved", () => sizes().length > 0);
    const [first] = sizes();
    ui.paste(Array.from({ length: 150 }, (_, index) => `Fact ${index}.`).join(" "));
    await ui.loses(IDLE);
    ui.press("\r");
    await ui.waitFor("the turn to be saved", () => sizes()[0] > first);
  }
  await place.run(["models", "stop"]);
  const reads = () => promptReads(place.home);
  await place.run(["models", "load", file]);
  for (const warmUps of [1, 2]) {
    await using ui = terminal(place, ["-c", ...flags], { patienceMs: 200_000 });
    await ui.waitFor("the warm-up", () => reads().length >= warmUps);
  }
  const [{ usage }] = (await turn(place, "And now?", ["-c", ...flags])).all("assistant");
  expect(usage.input).toBeGreaterThan(1000);
  expect(reads().filter((tokens) => tokens > 30)).toEqual([]);
  expect(serverLog(place.home).match(/spawning server instance with name/g)).toHaveLength(1);
});

test("a model that llama.cpp cannot load gets its reason, and leaves no process", async () => {
  await using place = withServer(program, models);
  for (const _ of [1, 2, 3]) {
    const { stderr, code } = await place.run(["--model", "hollow", "-p", "hi"]);
    expect([code, stderr]).toEqual([1, expect.stringMatching(/could not load hollow: .*error loading model/)]);
  }
  expect([modelProcess(place), await loaded(place)]).toEqual([undefined, []]);
});

test("a model's process that is killed in mid-reply is loaded again, and the key guards it", async () => {
  await using place = withServer(program, models);
  await place.run(["models", "load", "first"]);
  const { url, key } = place.server();
  const listed = await (await fetch(`${url}/models`, { headers: { authorization: `Bearer ${key}` } })).json();
  const { args } = listed.data.find(({ id }) => id === "first").status;
  for (const origin of [url, `http://127.0.0.1:${args[args.indexOf("--port") + 1]}`])
    expect((await fetch(`${origin}/v1/chat/completions`, { method: "POST", body: "{}" })).status).toBe(401);

  const reply = Array.from({ length: 25 }, (_, index) => `w${index}`).join(" ");
  const child = place.start(["--json", "-p", say(reply)]);
  let [output, killed] = ["", false];
  for await (const bytes of child.stdout) {
    output += Buffer.from(bytes).toString();
    if (!killed && output.includes('"type":"text"')) killed = process.kill(modelProcess(place), "SIGKILL");
  }
  expect(output).toContain('"phase":"retrying"');
  expect(JSON.parse(output.trim().split("\n").at(-1))).toMatchObject({ status: "done", text: reply });
  for (const _ of [1, 2, 3, 4]) {
    const killed = modelProcess(place);
    process.kill(killed, "SIGKILL");
    await until(() => modelProcess(place) !== killed);
    const { stdout, stderr } = await place.run(["-p", say("Back.")]);
    expect([stdout, stderr]).toEqual(["Back.\n", "Loading first\n"]);
  }
});

const lacking =
  "unavailable" in trained ? trained.unavailable : !Bun.which("micromamba") && "micromamba is not installed";

test.skipIf(!!lacking)(
  `a bare machine gets a first answer from a trained model${lacking ? ` (${lacking})` : ""}`,
  async () => {
    const ref = "ibm-granite/granite-4.0-350m-GGUF";
    using hub = hubServer({ [ref]: { "granite-Q8_0.gguf": readFileSync(trained.path) } });
    using releases = releaseServer({});
    await using place = withServer(undefined, "");
    const { HOME, HEARTH_HOME, HEARTH_ENGINES } = place.env;
    // The package manager needs the user's proxy and certificates.
    Object.assign(place.env, process.env, { HOME, HEARTH_HOME, HEARTH_ENGINES });
    Object.assign(place.env, { HF_ENDPOINT: hub.url, HEARTH_RELEASES_URL: releases.url });
    // The model's words are sampled: whatever it calls must neither ask nor go on for long.
    const args = ["--mode", "chat", "--max-steps", "2", `/setup ${ref}:Q8_0`];
    await using ui = terminal(place, args, { rows: 40, columns: 120, patienceMs: 500_000 });
    expect(await ui.sees(READY)).toMatch(/conda-forge.*granite-Q8_0\.gguf, about 36\d MiB/s);
    ui.press("y\r");
    await ui.sees("granite-Q8_0 is ready, and called a tool");
    await ui.send("What is the capital of France? Answer without tools.");
    await ui.sees(/\d% of 32k · .*tok\/s/);
    expect(await loaded(place)).toEqual(["granite-Q8_0"]);
  },
);
