import { describe, expect, test } from "bun:test";
import { mkdirSync, readdirSync, readFileSync, renameSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { findKept, pidOf } from "../../src/engines/keeper.ts";
import { freePort } from "../../src/engines/launch.ts";
import { livingProcesses } from "../../src/workspace/processes-tree.ts";
import { fakeGguf } from "../support/gguf-fixture.ts";
import { groupOf, script, withFakeServer } from "../support/managed.ts";
import { modelServer } from "../support/model-server.ts";
import { until } from "../support/program.ts";
import { READY, terminal } from "../support/terminal.ts";

const LONG = "many words ".repeat(400);
const loads = (journal: string[]) => journal.filter((line) => /load|start/.test(line));

/** A Hearth that stays in the middle of its turn until `finish`. */
async function working(place, model: string, ...flags: string[]) {
  const signal = join(place.cwd, `${model}-done`);
  const run = place.run(["--model", model, ...flags, "-p", `wait for ${signal}`]);
  await until(() => place.journal().includes(`waiting ${model}`));
  return () => {
    writeFileSync(signal, "");
    return run;
  };
}

describe.concurrent("Hearth's own llama.cpp", () => {
  test("starts with nothing loaded, wants its key, and is shared by later runs", async () => {
    await using place = await withFakeServer("a", "b");
    expect((await place.json("models", "list")).data.map(({ id, loaded }) => [id, loaded])).toEqual([
      ["a", false],
      ["b", false],
    ]);
    expect((await place.run(["doctor"])).stdout).toMatch(/ok +engine +Hearth's llama\.cpp, 2 models/);
    expect(place.journal()).toEqual([]);
    const { url, log } = (await place.json("models", "start")).data;
    expect([place.journal(), (await fetch(`${url}/models`)).status, statSync(log).mode & 0o077]).toEqual([
      ["start"],
      401,
      0,
    ]);

    const runs = await Promise.all([1, 2, 3].map(() => place.run(["--model", "B", "-p", "hi"])));
    expect(runs).toMatchObject(
      Array(3).fill({ stdout: "b answers\n", stderr: expect.not.stringContaining("hearth:") }),
    );
    expect((await place.run(["-p", "hi"])).stdout).toBe("b answers\n");
    expect(loads(place.journal())).toEqual(["start", "load b 32768"]);
    expect(readFileSync(join(place.home, "threads.db"), "latin1")).not.toContain(place.server().key);
  });

  test("is told how to hold the weights in the words of its build", async () => {
    await using place = await withFakeServer("a");
    place.env.HEARTH_MODELS = JSON.stringify({ a: { mmap: false, mlock: true } });
    expect((await place.run(["-p", "hi"])).stdout).toBe("a answers\n");
    expect(place.journal()).toContain("mode mlock");
  });

  test("stays while a Hearth runs, and ends with all its processes after the last", async () => {
    await using place = await withFakeServer("a");
    place.env.HEARTH_ENGINE_IDLE = "0";
    await using ui = terminal(place);
    await until(() => place.journal().includes("load a 32768"));
    const { group } = place.server();
    await place.run(["-p", "hi"]);
    await place.run(["-p", "hi"]);
    expect(loads(place.journal())).toEqual(["start", "load a 32768"]);
    ui.child.kill("SIGKILL");
    await until(() => groupOf(group).length === 0);
  });

  test.each(["the server", "its parent", "the keeper's watch"])("leaves no orphan when %s is killed", async (who) => {
    await using place = await withFakeServer("a");
    await place.run(["-p", "hi"]);
    const kept = findKept(join(place.home, "llama.cpp/server"));
    const members = livingProcesses().filter(({ group }) => group === kept.group);
    const server = members.find(({ pid }) => pid === pidOf(kept));
    const commandOf = ({ pid }) => Bun.spawnSync(["ps", "-o", "args=", "-p", `${pid}`]).stdout.toString();
    const watches = members.filter((member) => member.pid !== server.parent && commandOf(member).includes("lifeline"));
    const watch = watches.find(({ parent }) => !watches.some(({ pid }) => pid === parent));
    process.kill({ "the server": server.pid, "its parent": server.parent }[who] ?? watch.pid, "SIGKILL");
    expect((await place.run(["-p", "hi"])).stdout).toBe("a answers\n");
    await until(() => groupOf(kept.group).length === 0);
  });

  test("holds one model, and loads again only for settings that the loaded one does not meet", async () => {
    await using place = await withFakeServer("a", "b");
    for (const flags of ["a --context 8k", "a --context 4k", "a", "a --context 16k", "b"])
      expect((await place.run(["--model", ...flags.split(" "), "-p", "hi"])).code).toBe(0);
    await place.run(["-p", "/modelcfg slots 2"]);
    expect((await place.json("models", "load", "b")).data).toMatchObject({ id: "b", window: 32768 });
    expect((await place.json("models", "unload")).data).toMatchObject({ id: "b", loaded: false });
    expect(loads(place.journal()).join(", ")).toBe(
      "start, load a 8192, unload a, load a 32768, unload a, load b 32768, unload b, load b 65536, unload b",
    );
  });

  test("runs a file outside the library, and finds it again on resume", async () => {
    await using place = await withFakeServer("a");
    const env = { HEARTH_MODEL_ROOTS: "" };
    expect((await place.run(["--model", join(place.models, "a.gguf"), "-p", "hi"], { env })).stdout).toBe(
      "a answers\n",
    );
    expect((await place.run(["-c", "-p", "hi"], { env })).stdout).toBe("a answers\n");
    expect((await place.run(["models", "unload", "a"], { env })).stdout).toContain("Unloaded a");
  });

  test("is started again for another port, and takes a model's settings in any letter case", async () => {
    await using place = await withFakeServer("a");
    await place.run(["-p", "hi"]);
    const port = freePort();
    const settings = { enginePort: port, modelRoots: ["~/gone"], models: { A: { window: "8k" } } };
    writeFileSync(join(place.home, "settings.json"), JSON.stringify(settings));
    await place.run(["-p", "hi"]);
    expect([place.server().url, loads(place.journal()).at(-1)]).toEqual([`http://127.0.0.1:${port}`, "load a 8192"]);
    expect((await place.run(["-p", "/modelcfg window 4k"])).code).toBe(0);
    expect((await place.json("models", "fit", "a")).data.models[0].window).toBe(4096);
    expect((await place.run(["models"])).stderr).toContain("~/gone, which is not there");
  });

  test("gives way to a server that the user runs, which it never claims", async () => {
    using server = modelServer(["theirs"]);
    await using place = await withFakeServer("a");
    place.env.HEARTH_ENGINES = server.url;
    expect((await place.run(["-p", "hi"])).stdout).toBe("theirs\n");
    expect((await place.json("models", "stop")).data).toEqual([]);
    expect((await place.run(["models", "unload", "scripted"])).stderr).toContain("keeps it until it ends");
    expect(place.journal()).toEqual([]);
  });
});

describe.concurrent("a fault gets one clear line", () => {
  const failure = async (place, args: string[], env = {}) => {
    const { stderr, code } = await place.run([...args, "-p", "hi"], { env });
    expect(code).toBe(1);
    return stderr.trim().split("\n").at(-1);
  };

  test("a partial file, before anything is started", async () => {
    await using place = await withFakeServer("a");
    truncateSync(join(place.models, "a.gguf"), statSync(join(place.models, "a.gguf")).size - 100);
    expect(await failure(place, ["--model", "a"])).toMatch(/a\.gguf cannot be loaded\. It is /);
    expect((await place.run(["models"])).stderr).toContain("Left out");
    expect(place.journal()).toEqual([]);
  });

  test("a model that was damaged since stops its own thread, and no new one", async () => {
    await using place = await withFakeServer("a", "b");
    await place.run(["--model", "a", "-p", "hi"]);
    truncateSync(join(place.models, "a.gguf"), 100);
    expect(await failure(place, ["-c"])).toContain("a.gguf cannot be loaded");
    expect((await place.run(["-p", "hi"])).stdout).toBe("b answers\n");
  });

  test("a taken port, and a program that ends at once", async () => {
    using taken = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response() });
    await using place = await withFakeServer("a");
    expect(await failure(place, [], { HEARTH_ENGINE_PORT: `${taken.port}` })).toContain(`Port ${taken.port} is taken`);
    const broken = script(join(place.cwd, "broken"), "echo 'error: no libgomp.so.1' >&2; exit 127");
    expect(await failure(place, [], { HEARTH_LLAMA_SERVER: broken })).toMatch(
      /ended as it started: error: no libgomp.*server\.log.*hearth setup/,
    );
    await until(() => groupOf(place.server().group).length === 0);
  });

  test("a model that dies while loading, after which another still loads", async () => {
    await using place = await withFakeServer("dies", "a");
    expect(await failure(place, ["--model", "dies"])).toMatch(/could not load dies: .*out of memory\. The log is /);
    expect((await place.run(["--model", "a", "-p", "hi"])).stdout).toBe("a answers\n");
  });

  test("an engine that dies in mid-reply is started again, and the reply is whole", async () => {
    await using place = await withFakeServer("crashes");
    const { stdout, stderr } = await place.run(["-p", "hi"]);
    expect(stdout).toBe("crashes answers\n");
    expect(stderr).toContain("ended before it was complete");
    expect(place.journal().filter((line) => line === "start")).toHaveLength(2);
  });

  test("a thread whose model is gone does not go on with another", async () => {
    await using place = await withFakeServer("a", "b");
    await place.run(["--model", "a", "-p", "hi"]);
    const moved = join(place.models, "moved/a.gguf");
    mkdirSync(dirname(moved));
    renameSync(join(place.models, "a.gguf"), moved);
    expect((await place.run(["-c", "-p", "hi"])).stdout).toBe("a answers\n");
    await Bun.file(moved).delete();
    await fakeGguf(join(place.models, "a.gguf"), { "general.name": "other weights" });
    expect(await failure(place, ["-c"])).toContain("This thread's model, a, is not available");
    expect((await place.run(["-c", "--model", "b", "-p", "hi"])).stdout).toBe("b answers\n");
  });
});

describe.concurrent("while another Hearth is working", () => {
  test("every headless route to a load, an unload or a stop is refused, and the same model is shared", async () => {
    await using place = await withFakeServer("a", "b");
    await place.run(["--model", "a", "-p", "/modelcfg slots 2"]);
    const finish = await working(place, "a", "--context", "8k");
    for (const line of [
      ["--model", "b", "--yes", "-p", "hi"],
      ["--model", "a", "--context", "16k", "-p", "hi"],
      ["-p", "/model b"],
      ["-p", "/unload"],
      ["models", "load", "b"],
      ["models", "unload", "a"],
      ["models", "stop"],
      ["--server-command", '["touch", "{port}"]', "-p", "hi"],
      ["setup", "b", "--yes"],
    ]) {
      const { stderr, code } = await place.run(line);
      expect([line, code, stderr]).toEqual([line, 3, expect.stringContaining("Another Hearth is working with a")]);
    }
    expect((await place.run(["--context", "8k", "-p", "hi"])).stdout).toBe("a answers\n");
    expect((await finish()).stdout).toBe("a answers\n");
    expect(loads(place.journal())).toEqual(["start", "load a 16384"]);
    expect((await place.run(["--model", "b", "-p", "hi"])).stdout).toBe("b answers\n");
  });

  test("the terminal asks, and neither a warm-up nor a no loads anything", async () => {
    await using place = await withFakeServer("a", "b");
    const finish = await working(place, "a");
    await using ui = terminal(place, ["--model", "b"]);
    await ui.send("hi");
    expect(await ui.sees(READY)).toMatch(/Load b\?.*working with a.*› n +No, leave it.*Unload a first/s);
    ui.press("\r");
    await ui.sees("Left as it is");
    expect(loads(place.journal())).toEqual(["start", "load a 32768"]);
    await ui.send("/load");
    await ui.sees(READY);
    ui.press("y\r");
    await ui.sees("b on Hearth's llama.cpp is loaded");
    expect((await finish()).stdout).toBe("a answers\n");
    expect(loads(place.journal())).toEqual(["start", "load a 32768", "load b 32768"]);
  });
});

describe.concurrent("a thread's saved cache", () => {
  const reread = ({ data: { usage } }) => (usage.input - usage.cached) / usage.input;

  test("is restored after a restart, is dropped when damaged, and goes with its thread", async () => {
    await using place = await withFakeServer("a");
    const { thread } = (await place.json("-p", LONG)).data;
    await place.run(["models", "stop"]);
    expect(reread(await place.json("-c", "-p", "more"))).toBeLessThan(0.05);
    expect(place.journal().filter((line) => /save|restore/.test(line))).toEqual(["save", "restore"]);

    await place.run(["models", "stop"]);
    writeFileSync(join(place.caches, readdirSync(place.caches)[0]), "damaged");
    expect(reread(await place.json("-c", "-p", "more"))).toBe(1);
    expect([readdirSync(place.caches).length, statSync(place.caches).mode & 0o077]).toEqual([1, 0]);
    await place.run(["threads", "delete", thread]);
    expect(readdirSync(place.caches)).toEqual([]);
  });

  test("is not given up for a projector until there is an image", async () => {
    await using place = await withFakeServer("a");
    await fakeGguf(join(place.models, "mmproj-a.gguf"), { "general.architecture": "clip" });
    writeFileSync(join(place.cwd, "a.png"), Buffer.from("89504e470d0a1a0a0000000d49484452", "hex"));
    await place.run(["-p", LONG]);
    for (const flags of [["--image", "a.png"], []]) expect((await place.run([...flags, "-p", LONG])).code).toBe(0);
    await place.run(["-p", "/modelcfg projector None"]);
    await place.run(["models", "unload"]);
    await place.run(["--image", "a.png", "-p", "hi"]);
    expect(place.journal().join(", ")).toBe(
      "start, load a 32768, save, unload a, load a 32768 with a projector, unload a, load a 32768, save",
    );
  });

  test("is never given to other weights", async () => {
    await using place = await withFakeServer("a", "b");
    await place.run(["--model", "a", "-p", LONG]);
    await place.run(["-c", "--model", "b", "-p", "more"]);
    expect(place.journal()).not.toContain("restore");
    expect(reread(await place.json("-c", "--model", "a", "-p", "more"))).toBeLessThan(0.1);
  });

  test("keeps within the cap by dropping the oldest, and is off at 0", async () => {
    await using place = await withFakeServer("a");
    await place.run(["-p", LONG], { env: { HEARTH_CACHE_DISK: "0" } });
    expect(readdirSync(place.caches)).toEqual([]);
    for (const name of ["older.x.bin", "old.x.bin"]) {
      await Bun.sleep(20);
      writeFileSync(join(place.caches, name), new Uint8Array(2 ** 20));
    }
    place.env.HEARTH_CACHE_DISK = "2";
    const { thread } = (await place.json("-p", LONG)).data;
    expect(
      readdirSync(place.caches)
        .map((name) => name.split(".")[0])
        .sort(),
    ).toEqual(["old", thread].sort());
  });
});
