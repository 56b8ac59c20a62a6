// The compiled program holds the result of this in place of the code: see scripts/compile.ts.
import { basename, join } from "node:path";
import type { PageFiles } from "../../client/start.ts";

const PAGE = join(import.meta.dir, "page");

/** Bundles the page. What a view imports with `import()` becomes a file of its own, and is fetched on use. */
export async function pageFiles(): Promise<PageFiles> {
  const { outputs } = await Bun.build({
    entrypoints: [join(PAGE, "index.html")],
    target: "browser",
    splitting: true,
    minify: true,
    jsx: { runtime: "automatic", importSource: "preact", development: false },
  });
  const files: PageFiles = {};
  for (const output of outputs) {
    const gzip = Bun.gzipSync(await output.arrayBuffer(), { level: 9 }).toBase64();
    files[basename(output.path)] = { type: output.type, gzip, lasting: !output.path.endsWith(".html") };
  }
  return files;
}
