import { mkdtempSync, renameSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { pageFiles } from "../src/faces/web/files.ts";
import { rehearse } from "./rehearse.ts";

const target = process.argv[2] ?? "dist/hearth";
// Renamed when whole, so that two first runs at once are safe.
const partial = `${target}.${process.pid}`;

const replace = (filter: RegExp, contents: string): Bun.BunPlugin => ({
  name: filter.source,
  setup: (build) => void build.onLoad({ filter }, () => ({ contents, loader: "js" })),
});

const plugins = [
  // Mods are given all of zod, which would put its messages in sixty languages on the way of every start.
  replace(/\/zod\/v4\/locales\/index\.js$/, 'export { default as en } from "./en.js";'),
  // The program cannot bundle the web page, so it holds the bundle.
  replace(/\/faces\/web\/files\.ts$/, `export const pageFiles = async () => (${JSON.stringify(await pageFiles())});`),
  // Nor can it resolve packages, so it holds ripgrep.
  replace(
    /\/@vscode\/ripgrep\/lib\/index\.js$/,
    `import rgPath from ${JSON.stringify(rgPath)} with { type: "file" }; export { rgPath };`,
  ),
];

async function build(bytecodeOrder?: string[]): Promise<void> {
  await Bun.build({
    entrypoints: ["src/main.ts", "src/plugins/code/worker.ts", "src/sdk/readable/worker.ts"],
    format: "esm",
    splitting: true, // keeps `await import()` lazy
    bytecode: true,
    minify: true,
    plugins,
    compile: {
      outfile: partial,
      autoloadDotenv: false,
      autoloadBunfig: false,
      // Hearth mostly waits, so little of its code earns back what compiling it to machine code costs.
      jitPolicy: 20,
      bytecodeOrder,
    },
  });
}

await build();
const scratch = mkdtempSync(join(tmpdir(), "hearth-build-"));
try {
  // Where it cannot be run, as with no loopback or no terminals, the first build stands.
  const records = await rehearse(resolve(partial), scratch).catch(() => []);
  if (records.length > 0) await build(records);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
renameSync(partial, target);
