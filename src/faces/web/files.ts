// The compiled program holds the result of this in place of the code: see scripts/compile.ts.
import { basename, join } from "node:path";
import type { PageFiles } from "../../client/start.ts";

const PAGE = join(import.meta.dir, "page");
const INDEX = "index.html";

/** An installed page goes on asking for these by the same names, so they have no hash. */
const UNHASHED = {
  "manifest.json": "application/manifest+json",
  "icon.svg": "image/svg+xml",
  "icon.png": "image/png",
};
/** The bundler would rename what these lead to. */
const LINKS = '<link rel="manifest" href="manifest.json"><link rel="apple-touch-icon" href="icon.png">';

const packed = (content: string | ArrayBuffer, type: string, lasting = false): PageFiles[string] => ({
  type,
  gzip: Bun.gzipSync(content, { level: 9 }).toBase64(),
  lasting,
});

/** What a browser fetches before it can draw Home. */
async function firstFiles(html: string, outputs: Map<string, Blob>): Promise<string[]> {
  const names = new Set([...outputs.keys()].filter((name) => html.includes(name)));
  for (const name of names) {
    const code = name.endsWith(".js") ? await outputs.get(name)?.text() : "";
    for (const { kind, path } of new Bun.Transpiler().scanImports(code ?? ""))
      if (kind === "import-statement") names.add(basename(path));
  }
  return [...names];
}

/** Bundles the page. What a view imports with `import()` becomes a file of its own, and is fetched on use. */
export async function pageFiles(): Promise<PageFiles> {
  const built = await Bun.build({
    entrypoints: [join(PAGE, INDEX)],
    target: "browser",
    splitting: true,
    minChunkSize: 16_384,
    minify: true,
    jsx: { runtime: "automatic", importSource: "preact", development: false },
  });
  const outputs = new Map(built.outputs.map((output) => [basename(output.path), output]));
  const html = (await outputs.get(INDEX)?.text())?.replace("</head>", `${LINKS}</head>`) ?? "";
  const kept = { version: Bun.hash(html).toString(36), first: await firstFiles(html, outputs) };
  const worker = await Bun.build({
    entrypoints: [join(PAGE, "worker.ts")],
    format: "iife",
    minify: true,
    define: { BUILD: JSON.stringify(kept) },
  });
  const files: PageFiles = {};
  for (const [name, output] of outputs) files[name] = packed(await output.arrayBuffer(), output.type, true);
  for (const [name, type] of Object.entries(UNHASHED))
    files[name] = packed(await Bun.file(join(PAGE, name)).arrayBuffer(), type);
  files[INDEX] = packed(html, "text/html;charset=utf-8");
  files["worker.js"] = packed((await worker.outputs[0]?.text()) ?? "", "text/javascript;charset=utf-8");
  return files;
}
