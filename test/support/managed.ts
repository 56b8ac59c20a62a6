import { chmodSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { findKept, letGo, stopKept } from "../../src/engines/keeper.ts";
import { livingProcesses } from "../../src/workspace/processes-tree.ts";
import { fakeGguf } from "./gguf-fixture.ts";
import { project } from "./program.ts";
import { scratch } from "./scratch.ts";

/** The body of a shell script that stands in for llama-server. */
export const FAKE_SERVER = `exec '${process.execPath}' '${join(import.meta.dir, "fake-router.ts")}' "$@"`;

export function script(path: string, body: string): string {
  writeFileSync(path, `#!/bin/sh\n${body}\n`);
  chmodSync(path, 0o755);
  return path;
}

export const groupOf = (group: number): number[] =>
  livingProcesses().flatMap((process) => (process.group === group ? [process.pid] : []));

/** A project whose Hearth has a llama-server and a folder of models. Whatever it starts is ended with it. */
export function withServer(llamaServer: string | undefined, models: string) {
  const place = project();
  const journal = join(scratch({ journal: "" }), "journal");
  Object.assign(place.env, { HEARTH_MODEL_ROOTS: models, FAKE_JOURNAL: journal });
  if (llamaServer) place.env.HEARTH_LLAMA_SERVER = llamaServer;
  const folder = join(place.home, "llama.cpp/server");
  const state = join(folder, "server.json");
  return {
    ...place,
    models,
    caches: join(place.home, "llama.cpp/caches"),
    /** What the stand-in has been asked to do. */
    journal: (): string[] => readFileSync(journal, "utf8").split("\n").filter(Boolean),
    server: (): { group: number; url: string; key: string } =>
      existsSync(state) && JSON.parse(readFileSync(state, "utf8")),
    async json(...args: string[]) {
      const { stdout, stderr, code } = await place.run([...args, "--json"]);
      return { data: stdout && JSON.parse(stdout.trim().split("\n").at(-1) ?? ""), stderr, code };
    },
    async [Symbol.asyncDispose]() {
      const kept = findKept(folder);
      if (kept) await stopKept(kept);
      letGo(folder);
    },
  };
}

/** The same, with the stand-in and files that only look like models. */
export async function withFakeServer(...names: string[]) {
  const models = join(scratch(), "my #1; models");
  for (const name of names) await fakeGguf(join(models, `${name}.gguf`));
  return withServer(script(join(scratch(), "llama-server"), FAKE_SERVER), models);
}

export const serverLog = (home: string): string => readFileSync(join(home, "llama.cpp/server/server.log"), "utf8");

/** How many tokens the engine read for each request that it has finished. */
export const promptReads = (home: string): number[] =>
  [...serverLog(home).matchAll(/prompt eval time = .*? (\d+) tokens/g)].map(([, tokens]) => Number(tokens));
