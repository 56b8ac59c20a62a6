import { describe, expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { freePort } from "../../src/engines/launch.ts";
import { lmStudioServer, ollamaServer } from "../support/fake-engines.ts";
import { groupOf, script, withFakeServer } from "../support/managed.ts";
import { project, until } from "../support/program.ts";
import { scratch } from "../support/scratch.ts";
import { terminal } from "../support/terminal.ts";

const FAKE_ENGINES = join(import.meta.dir, "../support/fake-engines.ts");
const answers = (url: string) => fetch(url).then(Boolean, () => false);

describe.concurrent("Ollama", () => {
  test("loads with the window that requests will have, and unloads", async () => {
    using ollama = ollamaServer(["a:latest"]);
    const place = project({}, [ollama.url]);
    expect((await place.run(["models", "load", "a", "--context", "8k"])).stdout).toContain("window of 8192");
    expect((await place.run(["models"])).stdout).toMatch(/a:latest +1 MiB +128k +tools +Ollama +loaded/);
    await place.run(["models", "unload", "a"]);
    expect(ollama.posts).toMatchObject([
      { model: "a:latest", messages: [], keep_alive: "30m", shift: false, options: { num_ctx: 8192 } },
      { model: "a:latest", messages: [], keep_alive: 0 },
    ]);
  });

  test("gets a smaller window for a model whose cache would not fit", async () => {
    const shape = { "general.architecture": "llama", "llama.block_count": 500, "llama.attention.head_count": 1 };
    for (const [size, window] of [
      [64, 32768],
      [1_000_000, 8192],
    ]) {
      using ollama = ollamaServer(["a"], { info: { ...shape, "llama.embedding_length": size } });
      await project({}, [ollama.url]).run(["-p", "hi"]);
      expect(ollama.posts[0].options.num_ctx).toBe(window);
    }
  });

  test.each([
    [{ size: 2 ** 31, size_vram: 2 ** 30 }, "Only 1.0 GiB of the 2.0 GiB that a needs is on the GPU"],
    [{ context_length: 16384 }, "Ollama loaded a with a window of 16384, not 32768."],
    [{ size: 2 ** 31, size_vram: 2 ** 31 }, /^$/],
  ])("running as %j warns %s", async (running, warning) => {
    using ollama = ollamaServer(["a"], { running });
    expect((await project({}, [ollama.url]).run(["-p", "hi"])).stderr).toMatch(warning);
  });

  test("and Hearth's llama.cpp share a machine, so work on one guards a load on the other", async () => {
    const { promise, resolve } = Promise.withResolvers();
    using ollama = ollamaServer(["a", "b"], {
      hold: ({ messages }) => messages.at(-1).content.endsWith("slow") && promise,
    });
    await using place = await withFakeServer("own");
    place.env.HEARTH_ENGINES = ollama.url;
    const first = place.run(["--model", "a", "-p", "slow"]);
    await until(() => ollama.posts.length > 0);
    for (const flags of ["b", "a --context 8k", "own"])
      expect((await place.run(["--model", ...flags.split(" "), "-p", "hi"])).code).toBe(3);
    expect([ollama.posts.length, place.journal()]).toEqual([1, []]);
    resolve();
    expect((await first).code).toBe(0);
  });

  test("and Hearth's llama.cpp give each other the memory when a thread switches", async () => {
    using ollama = ollamaServer(["a"]);
    await using place = await withFakeServer("own");
    place.env.HEARTH_ENGINES = ollama.url;
    const loaded = async () => (await place.json("models")).data.flatMap(({ id, loaded }) => (loaded ? [id] : []));
    await place.run(["--model", "own", "-p", "hi"]);
    await place.run(["-c", "--model", "a", "-p", "hi"]);
    expect(await loaded()).toEqual(["a"]);
    await place.run(["-c", "-p", "/model own"]);
    expect(await loaded()).toEqual(["own"]);
  });
});

test.concurrent("LM Studio loads on demand unless a window is asked for, and never holds a model twice", async () => {
  using studio = lmStudioServer(["a", "b"]);
  const place = project({}, [studio.url]);
  await place.run(["--model", "a", "-p", "hi"]);
  await place.run(["models", "load", "a", "--context", "16k"]);
  await place.run(["models", "load", "a", "--context", "16k"]);
  await place.run(["--model", "b", "--context", "8k", "-p", "hi"]);
  await place.run(["models", "unload", "a"]);
  const told = studio.posts.map((post) =>
    [post.path.split("/").at(-1), post.model ?? post.instance_id, post.context_length].join(" ").trim(),
  );
  expect(told).toEqual(["completions a", "unload a", "load a 16384", "load b 8192", "completions b", "unload a"]);
});

describe.concurrent("a stopped engine", () => {
  test("is started on request only: Ollama by /backend, with the thread's history", async () => {
    await using place = await withFakeServer("own");
    const url = `http://127.0.0.1:${freePort()}`;
    const bin = scratch();
    script(join(bin, "ollama"), `exec '${process.execPath}' '${FAKE_ENGINES}' "$@"`);
    Object.assign(place.env, { PATH: `${bin}:/usr/bin:/bin`, OLLAMA_HOST: url, HEARTH_ENGINES: url });
    try {
      await using ui = terminal(place, ["one"], { columns: 120 });
      await ui.sees("own answers");
      await ui.send("/backend");
      await ui.sees(/Hearth's llama\.cpp +1 model.*Ollama +not running; starts it/s);
      expect(await answers(url)).toBe(false);
      ui.press("ollama\r");
      await ui.sees("Now using started on Ollama");
      await ui.send("two");
      expect(await ui.sees("started answers")).toContain("own answers");
    } finally {
      await place.run(["models", "stop"]);
    }
    expect(await answers(url)).toBe(false);
  });

  test("LM Studio by --start-engine, through lms", async () => {
    const [port, bin] = [freePort(), scratch()];
    script(
      join(bin, "lms"),
      `[ "$1 $2 $3" = "server start --port" ] && cd '${bin}' && echo "$4" >asked && until [ -e up ]; do sleep 0.02; done`,
    );
    const place = project();
    place.env.PATH = `${bin}:/usr/bin:/bin`;
    const flags = ["--backend", "lmstudio", "--base-url", `127.0.0.1:${port}`, "-p", "hi"];
    expect([(await place.run(flags)).code, readdirSync(bin)]).toEqual([1, ["lms"]]);
    const run = place.run(["--start-engine", ...flags]);
    await until(() => readdirSync(bin).includes("asked"));
    using _studio = lmStudioServer(["a"], port);
    await Bun.write(join(bin, "up"), "");
    expect([(await run).stdout, readFileSync(join(bin, "asked"), "utf8")]).toEqual(["a answers\n", `${port}\n`]);
  });

  test("a custom server from an argument array, whose values stay single words", async () => {
    const place = project();
    const command = ["--server-command", JSON.stringify([process.execPath, FAKE_ENGINES, "{port}", "{model}"])];
    expect((await place.run([...command, "-p", "hi"])).stderr).toContain("has {model}, so pass --model too");
    const model = "two words; $(touch x)";
    const runs = [];
    for (const _ of [1, 2]) runs.push(await place.run([...command, "--model", model, "-p", "hi"]));
    runs.push(await place.run([...command, "--model", "next", "-p", "hi"]));
    expect((await place.run(["models"])).stdout).toMatch(/^MODEL.*\nnext .*loaded\n$/);
    const stopped = JSON.parse((await place.run(["models", "stop", "--json"])).stdout);
    expect(runs.map(({ stdout, stderr }) => [stdout, /Waiting for .* at http.*server\.log/.test(stderr)])).toEqual([
      [`${model} answers\n`, true],
      [`${model} answers\n`, false],
      ["next answers\n", true],
    ]);
    expect([stopped.length, await answers(stopped[0])]).toEqual([1, false]);
  });

  test("a custom server that never answers ends with the run that started it", async () => {
    const place = project();
    const child = place.start(["--server-command", '["sh", "-c", "sleep 100", "{port}"]', "-p", "hi"]);
    const state = Bun.file(join(place.home, "servers/custom/server.json"));
    await until(() => existsSync(state.name));
    const { group } = await state.json();
    child.kill("SIGINT");
    expect(await child.exited).toBe(130);
    await until(() => groupOf(group).length === 0);
  });
});

describe.concurrent("the Chalupa profile", () => {
  const profile = (url: string, fields = {}) => ({
    LOCAL_AGENT_PROVIDER: "chalupa",
    LOCAL_AGENT_LOCAL_ONLY: "false",
    LOCAL_AGENT_PROVIDER_CONFIG: JSON.stringify({
      type: "ollama_remote",
      base_url: url,
      model: "rented:9b",
      max_model_bytes: 2 ** 30,
      stream_idle_timeout: "1m30s",
      ...fields,
    }),
  });

  test("outranks saved settings, and leaves its address nowhere", async () => {
    using rented = ollamaServer(["other", "rented:9b"]);
    using local = ollamaServer(["local"]);
    const place = project({}, [local.url]);
    await place.run(["config", "set", "context", "4k"]);
    expect((await place.run(["--model", "rented:9b", "-p", "hi"], { env: profile(rented.url) })).stdout).toBe(
      "rented:9b answers\n",
    );
    expect((await place.run(["doctor"], { env: profile(rented.url) })).stdout).toMatch(
      /ok +engine +the Chalupa profile/,
    );
    expect(rented.posts[0].options.num_ctx).toBe(16384);
    const files = readdirSync(place.home, { recursive: true, withFileTypes: true }).filter((file) => file.isFile());
    for (const { parentPath, name } of files)
      expect(readFileSync(join(parentPath, name), "latin1")).not.toContain(new URL(rented.url).host);
    expect((await place.run(["-c", "-p", "hi"])).stderr).toContain("rented:9b, is not available");
    expect((await place.run(["-p", "hi"])).stdout).toBe("local answers\n");
  });

  test.each<[string[], object, object, number, string]>([
    [["--model", "other"], {}, {}, 2, "fixes the model"],
    [["--context", "16k"], {}, {}, 2, "fixes the window"],
    [[], { max_model_bytes: 1000 }, {}, 1, "its weights are 1 MiB"],
    [[], { context_size: 200_000 }, {}, 1, "trained for 131072 tokens"],
    [[], {}, { remote_host: "https://example.com" }, 1, "yet another server"],
    [[], { max_model_bytes: undefined }, {}, 2, "max_model_bytes must be"],
    [[], { stream_idle_timeout: "10" }, {}, 2, "stream_idle_timeout must be"],
    [[], { base_url: "http://127.0.0.1:1/v1" }, {}, 2, "base_url must be"],
  ])("with %j, %j and a model %j sends no prompt", async (flags, fields, listed, exit, message) => {
    using rented = ollamaServer(["other", "rented:9b"], { listed });
    const { stderr, code } = await project().run([...flags, "-p", "hi"], { env: profile(rented.url, fields) });
    expect([code, stderr, rented.posts]).toEqual([exit, expect.stringContaining(message), []]);
  });

  test("lets its model be loaded, and refuses a set-up before anything is fetched", async () => {
    using rented = ollamaServer(["rented:9b"]);
    const env = profile(rented.url);
    expect((await project().run(["models", "load", "rented:9b"], { env })).code).toBe(0);
    expect(rented.posts).toMatchObject([{ messages: [], options: { num_ctx: 16384 } }]);
    expect((await project().run(["setup"], { env })).stderr).toMatch(/^hearth: The Chalupa profile fixes the engine/);
  });

  test("needs the word that code may leave, and gives up on a silent tunnel", async () => {
    using rented = ollamaServer(["rented:9b"], { hold: () => new Promise(() => {}) });
    const env = profile(rented.url, { stream_idle_timeout: "50ms" });
    const refused = await project().run(["-p", "hi"], { env: { ...env, LOCAL_AGENT_LOCAL_ONLY: "true" } });
    expect([refused.code, rented.posts]).toEqual([2, []]);
    expect((await project().run(["-p", "hi"], { env })).stderr).toContain("silent for 0.05 s");
  });
});
