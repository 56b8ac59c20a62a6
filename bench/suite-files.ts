// How the page's file methods fare in a huge repository, and whether the server answers others meanwhile.
import { appendFileSync, mkdirSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "../src/client/http.ts";
import { mockServer } from "./mock.ts";
import { type Workplace, workplace } from "./peers.ts";
import { range, type Suite, scenario } from "./scenario.ts";
import { serve, TOKEN } from "./server.ts";

const [FOLDERS, FILES_A_FOLDER] = [1000, 100];

/** 100,000 tracked files, of which one is changed; and, ignored, a folder of as many and a log of 1 GiB. */
function fill({ cwd, env }: Workplace): void {
  mkdirSync(join(cwd, "flat"));
  for (const folder of range(FOLDERS)) {
    mkdirSync(join(cwd, `src/part${folder}`), { recursive: true });
    for (const file of range(FILES_A_FOLDER)) {
      writeFileSync(join(cwd, `src/part${folder}/file${file}.ts`), `export const value = ${file};\n`);
      writeFileSync(join(cwd, `flat/${folder}-${file}`), "");
    }
  }
  writeFileSync(join(cwd, ".gitignore"), "flat\nlog\n");
  const script = "git init -q . && git add . && git -c user.name=b -c user.email=b@b commit -qm all";
  if (!Bun.spawnSync(["sh", "-c", script], { cwd, env }).success) throw new Error("git could not commit");
  appendFileSync(join(cwd, "src/part999/file99.ts"), "// needle\n");
  writeFileSync(join(cwd, "log"), "first\n".repeat(30_000));
  truncateSync(join(cwd, "log"), 2 ** 30);
  appendFileSync(join(cwd, "log"), "last\n".repeat(30_000));
}

async function timed<Result>(work: () => Promise<Result>, isRight: (result: Result) => unknown): Promise<number> {
  const started = performance.now();
  const result = await work();
  if (!isRight(result)) throw new Error(`a wrong answer: ${JSON.stringify(result).slice(0, 200)}`);
  return performance.now() - started;
}

const huge = scenario({
  name: "huge",
  runs: 3,
  only: ["hearth"],
  metrics: {
    folder: { label: "In a repository of 100,000 files: list a folder, ms" },
    flat: { label: "List a folder of 100,000 entries, ms" },
    name: { label: "Search by name, ms" },
    text: { label: "Search all of them by text, ms" },
    changes: { label: "Git changes, ms" },
    diff: { label: "One file's diff, ms" },
    tail: { label: "The end of a 1 GiB log, ms" },
    held: { label: "The slowest health reply meanwhile, ms" },
  },
  async measure(harness) {
    using model = mockServer(() => ({ text: [] }));
    const place = workplace(harness, model);
    const { cwd } = place;
    fill(place);
    await using server = serve(place);
    const url = await server.announced();
    const { call, close } = connect({ url, token: TOKEN });
    await call("fleet.spawn", { cwd, options: { baseUrl: model.url } });
    const health = (): Promise<number> =>
      timed(
        () => fetch(`${url}/api/health`, { proxy: false }),
        ({ ok }) => ok,
      );
    let held = 0;
    const asking = setInterval(
      () =>
        health().then(
          (ms) => (held = Math.max(held, ms)),
          () => {},
        ),
      20,
    );
    const list = (path: string, entries: number): Promise<number> =>
      timed(
        () => call("explorer.list", { cwd, path }),
        ({ total }) => total === entries,
      );
    const search = (text: string, by: "name" | "text"): Promise<number> =>
      timed(
        () => call("explorer.search", { cwd, text, by }),
        ({ matches, incomplete }) => matches.length === 1 && !incomplete,
      );
    try {
      return {
        folder: await list("src/part5", FILES_A_FOLDER),
        flat: await list("flat", FOLDERS * FILES_A_FOLDER),
        name: await search("part999/file99", "name"),
        text: await search("needle", "text"),
        changes: await timed(
          () => call("explorer.changes", { cwd }),
          ({ total }) => total === 1,
        ),
        diff: await timed(
          () => call("explorer.diff", { cwd, path: "src/part999/file99.ts" }),
          (diff) => diff.includes("needle"),
        ),
        tail: await timed(
          () => call("explorer.read", { cwd, path: "log", tail: true }),
          (file) => "part" in file,
        ),
        held,
      };
    } finally {
      clearInterval(asking);
      await close();
      rmSync(cwd, { recursive: true });
    }
  },
});

export const filesSuite: Suite = {
  prepare: async () => (Bun.which("git") ? undefined : "git is not installed"),
  scenarios: [huge],
};
