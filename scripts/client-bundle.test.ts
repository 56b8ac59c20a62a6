import { expect, test } from "bun:test";
import { cpSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { exec } from "../test/support/install-cache.ts";
import { modelServer } from "../test/support/model-server.ts";
import { scratch } from "../test/support/scratch.ts";
import { served } from "../test/support/served.ts";
import { buildClient, CLIENT_FOLDER } from "./client-bundle.ts";

const root = join(import.meta.dir, "..");
const contents = (cwd: string) =>
  Object.fromEntries(
    [...new Bun.Glob("**").scanSync(cwd)].map((file) => [file, readFileSync(join(cwd, file), "utf8")]),
  );

test("the client's bundle is what its source gives; `npm run docs` writes it", async () => {
  const fresh = scratch();
  await buildClient(fresh);
  expect(contents(CLIENT_FOLDER)).toEqual(contents(fresh));
});

test("the manual's example type-checks, and runs a turn on Node", async () => {
  const example = /```js\n(.*?)```/s.exec(readFileSync(join(root, "docs/server.md"), "utf8"))?.[1] as string;
  const compilerOptions = { module: "nodenext", target: "es2022", strict: true, noEmit: true, types: ["node"] };
  const cwd = scratch({
    "example.mjs": example,
    "example.mts": `${example}// @ts-expect-error\nawait hearth.call("thread.send", { thread });\n`,
    "tsconfig.json": JSON.stringify({ compilerOptions, files: ["example.mts"] }),
  });
  for (const name of ["package.json", "client"])
    cpSync(join(root, name), join(cwd, "node_modules/hearth-agent", name), { recursive: true });
  for (const name of ["eventsource-parser", "zod", "@types"])
    symlinkSync(join(root, "node_modules", name), join(cwd, "node_modules", name));
  expect(await exec([join(root, "node_modules/.bin/tsc")], { cwd })).toBe("");

  using model = modelServer(["It is a shop."]);
  await using server = await served({ engine: model.url });
  const env = { PATH: process.env.PATH, HEARTH_TOKEN: server.token };
  expect(await exec(["node", "example.mjs", server.url], { cwd, env })).toBe("It is a shop.\n");
});
