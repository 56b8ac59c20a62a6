import { expect, test } from "bun:test";
import { join } from "node:path";
import { hostedServer, KEY } from "../support/hosted-server.ts";
import { modelServer } from "../support/model-server.ts";
import { project } from "../support/program.ts";
import { scratch } from "../support/scratch.ts";

test("a piped key serves a turn, in which the provider takes the schemas of all built-in tools", async () => {
  using server = hostedServer("anthropic", [{ calls: [["todo", { items: ["[ ] look"] }]] }, "Done."]);
  const place = project();
  const stored = await place.run(["keys", "set", server.url], { stdin: new Blob([`\ufeff${KEY}\r\n`]) });
  expect(stored.stdout).toContain(`Stored the key for ${server.url}`);
  const flags = ["--backend", "anthropic", "--base-url", server.url, "--model", "adaptive"];
  expect(await place.run([...flags, "-p", "Plan"])).toMatchObject({ stdout: "Done.\n", code: 0 });
  expect(server.faults).toEqual([]);
  expect(server.requests[0].tools.map(({ name }) => name)).toEqual(
    expect.arrayContaining(["read", "use", "fetch", "task"]),
  );
});

test("the code for hosted APIs is loaded only when one is chosen, and then only its own wire", async () => {
  using local = modelServer(["Hi."]);
  using server = hostedServer("responses", ["Hi."]);
  const watcher = 'process.on("exit", () => console.error(Object.keys(require.cache).join("\\n")));';
  const preload = join(scratch({ "loaded.js": watcher }), "loaded.js");
  const loaded = async (...flags: string[]) => {
    const { cwd, env } = project({}, [local.url]);
    const argv = [
      process.execPath,
      "--preload",
      preload,
      join(import.meta.dir, "../../src/main.ts"),
      ...flags,
      "-p",
      "Hi",
    ];
    const child = Bun.spawn(argv, { cwd, env: { ...env, TEST_KEY: KEY }, stdin: "ignore", stderr: "pipe" });
    expect(await child.stdout.text()).toBe("Hi.\n");
    const modules =
      /(?<=src\/)(?:engines\/hosted\/(?:find|rows)|models\/(?:messages|responses|openrouter|sealed))(?=\.ts)/g;
    return ((await child.stderr.text()).match(modules) ?? []).sort();
  };
  const chosen = ["--backend", "responses", "--base-url", server.url, "--model", "gpt", "--api-key-env", "TEST_KEY"];
  expect(await Promise.all([loaded(), loaded(...chosen)])).toEqual([
    [],
    ["engines/hosted/find", "engines/hosted/rows", "models/responses", "models/sealed"],
  ]);
});
