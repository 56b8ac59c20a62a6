// Follows docs/extending.md in a copy of the source.
import { expect, test } from "bun:test";
import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PROJECT_ROOT } from "../support/install.ts";
import { exec } from "../support/install-cache.ts";
import { call, modelServer } from "../support/model-server.ts";
import { isolatedEnv } from "../support/program.ts";
import { lastText } from "../support/requests.ts";
import { scratch } from "../support/scratch.ts";

const ROWS = [
  ["main.ts", "const plugins = [", 'import { linesPlugin } from "./plugins/lines/index.ts";\n$& linesPlugin,'],
  ["store/settings-table.ts", "ENGINE_BACKENDS = [", '$& "kiln",'],
  ["engines/find.ts", /(export const ROWS.*)openai/, 'import { kiln } from "./kiln.ts";\n$1 kiln, openai'],
  ["plugins/modelcfg/subject.ts", "if (managed)", 'if (row.name === "kiln") return "other";\n$&'],
  ["faces/cli/faces.ts", "FACES = {", '$& plain: "answers lines",'],
  ["main.ts", "faces: {", '$& plain: async () => (await import("./faces/plain/index.ts")).runPlain,'],
];

test("the manual's tool, backend and face compile, keep the import rules, and run a turn together", async () => {
  const manual = readFileSync(join(PROJECT_ROOT, "docs/extending.md"), "utf8");
  const examples = [...manual.matchAll(/```ts\n\/\/ (\S+)\n(.*?)```/gs)].map(([, path, code]) => [path, code]);
  const root = scratch(Object.fromEntries(examples));
  for (const name of ["src", "package.json", "tsconfig.json"])
    cpSync(join(PROJECT_ROOT, name), join(root, name), { recursive: true });
  symlinkSync(join(PROJECT_ROOT, "node_modules"), join(root, "node_modules"));
  for (const [name, place, row] of ROWS) {
    const file = join(root, "src", name);
    writeFileSync(file, readFileSync(file, "utf8").replace(place, row));
  }
  await exec([join(root, "node_modules/.bin/tsc")], { cwd: root });
  await exec([process.execPath, join(PROJECT_ROOT, "scripts/check-imports.ts")], { cwd: root });

  using model = modelServer([call("use", { tool: "count_lines", args: { path: "a.txt" } }), "Three."]);
  using kiln = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    routes: {
      "/kiln/models": Response.json({ models: [{ name: "clay", window: 8192 }] }),
      "/v1/chat/completions": async (request) =>
        fetch(`${model.url}/v1/chat/completions`, { method: "POST", body: await request.text() }),
    },
  });
  const plain = Bun.spawn([process.execPath, join(root, "src/main.ts"), "plain"], {
    cwd: scratch({ "a.txt": "a\nb\nc\n" }),
    env: isolatedEnv(scratch(), [kiln.url.origin]),
    stdin: new Blob(["How long is a.txt?\n"]),
  });
  expect([await plain.stdout.text(), await plain.exited]).toEqual(["Three.\n", 0]);
  expect([model.requests[1].model, lastText(model.requests[1])]).toEqual(["clay", "3 lines"]);
});
