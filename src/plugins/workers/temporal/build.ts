// Run once, in a folder beside the packages. The compiled program cannot resolve packages, so they become plain files.
import { rmSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { bundleWorkflowCode, DefaultLogger } from "@temporalio/worker";

const CLIENT = `
  export { Connection, defaultGrpcRetryOptions, makeGrpcRetryInterceptor } from "@temporalio/client";
  export { loadClientConnectConfig } from "@temporalio/envconfig";`;

/** By the name of the file that is made. */
const ENTRIES = {
  client: CLIENT,
  worker: `${CLIENT}
    export { heartbeat } from "@temporalio/activity";
    export { DefaultLogger, NativeConnection, Runtime, Worker } from "@temporalio/worker";`,
  // It warns on the terminal that Bun lacks a hook for debugging.
  thread: `console.warn = () => {};
    require("../../node_modules/@temporalio/worker/lib/workflow/workflow-worker-thread.js");`,
};

const NO_MAP = { version: 3, sources: [], sourcesContent: [], names: [], mappings: "" };

const unbound: Bun.BunPlugin = {
  name: "no webpack, and no way into the packages but to the native library",
  setup(build) {
    build.onResolve({ filter: /\.node$/ }, ({ path, importer }) => ({
      path: relative(".", join(dirname(importer), path)),
      external: true,
    }));
    build.onLoad({ filter: /\/worker\/lib\/workflow\/bundler\.js$/ }, () => ({ contents: "", loader: "js" }));
    build.onLoad({ filter: /\/worker\/lib\/workflow\/threaded-vm\.js$/ }, async ({ path }) => {
      // Spelled so that it is resolved when it runs, beside the file that is made.
      const ours = 'Reflect.apply(require.resolve, require, ["./thread.js"])';
      const source = await Bun.file(path).text();
      return { contents: source.replace("require.resolve('./workflow-worker-thread')", ours), loader: "js" };
    });
  },
};

for (const [name, source] of Object.entries(ENTRIES)) await Bun.write(`entries/${name}.js`, source);
await Bun.build({
  entrypoints: Object.keys(ENTRIES).map((name) => `entries/${name}.js`),
  outdir: ".",
  target: "bun",
  format: "cjs",
  bytecode: true,
  minify: { whitespace: true },
  // Else Bun takes a string in the SDK for the file's source map, and complains of it.
  footer: `\n//# sourceMappingURL=data:application/json;base64,${btoa(JSON.stringify(NO_MAP))}`,
  plugins: [unbound],
});

// As JavaScript, so that webpack needs no native compiler.
const workflowsPath = resolve("entries/workflow.js");
await Bun.write(
  workflowsPath,
  new Bun.Transpiler({ loader: "ts" }).transformSync(await Bun.file("workflow.ts").text()),
);
const { code } = await bundleWorkflowCode({
  workflowsPath,
  logger: new DefaultLogger("ERROR"),
  // The SDK insists on a source map. This one is small, and names no folder of this machine.
  webpackConfigHook: (config) => ({
    ...config,
    devtool: "inline-nosources-cheap-source-map",
    output: { ...config.output, devtoolModuleFilenameTemplate: "[resource-path]" },
  }),
});
await Bun.write("bundle.js", code);
rmSync("entries", { recursive: true });
