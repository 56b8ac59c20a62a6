// A repository of many files, a long log, and a file of one long line.
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { exec } from "../../test/support/install-cache.ts";
import { randomSource, WORDS, wordOf, zipfText } from "../content.ts";
import { range } from "../scenario.ts";
import { holds, type WebPage } from "./faces.ts";
import { type Input, saying, type Ways } from "./trial.ts";

const MIB = 2 ** 20;
const ENDINGS = [".ts", ".tsx", ".py", ".go", ".md", ".json", ".test.ts", "_ü.rs", " copy.txt", ".h"];
const [DEEP, SOUGHT] = ["zone/last/QuotaKeeper.ts", "overdraftCeiling"];

const filesRoute = (cwd: string, path = ""): string => `files?${new URLSearchParams({ cwd, path })}`;

/** A tree of uneven depth and width, with about ten files to a folder, a twentieth of all in `wide`, and 2 kB to a file. */
function writeTree(cwd: string, count: number): void {
  const [random, text] = [randomSource(11), zipfText(12)];
  const among = <Item>(items: Item[]): Item => items[Math.floor(random() * items.length)] as Item;
  const pool = Buffer.from(range(40_000).reduce((all) => `${all}${text(1 + random() * 12)}\n`, ""));
  const folders = ["wide", "src", "lib", "docs"];
  for (const folder of [...folders, "zone/last"]) mkdirSync(join(cwd, folder), { recursive: true });
  for (const number of range(count)) {
    if (number % 10 === 9) {
      const folder = `${among(folders)}/${among(WORDS)}-${wordOf(number)}`;
      mkdirSync(join(cwd, folder));
      folders.push(folder);
      if (number % 500 === 499) writeFileSync(join(cwd, folder, ".gitignore"), `*.${wordOf(number)}\n/build/\n`);
    }
    const size = Math.floor(30 * 400 ** random());
    const start = Math.floor(random() * (pool.length - size));
    const path = `${number % 20 ? among(folders) : "wide"}/${among(WORDS)}${wordOf(number)}${among(ENDINGS)}`;
    writeFileSync(join(cwd, path), pool.subarray(start, start + size));
  }
  writeFileSync(join(cwd, DEEP), `export const ${SOUGHT} = 100;\n`);
}

export const repository: Input = {
  name: "repository",
  title: "100,000 files",
  sizes: { small: 100, large: 100_000 },
  async make(count, { place: { cwd, env }, turn }) {
    writeTree(cwd, count);
    // As one pack that is not compressed, which takes a fraction of the time.
    const add = "git -c core.compression=0 -c core.bigFileThreshold=1 add .";
    await exec(["sh", "-c", `git init -q . && ${add} && git -c user.name=b -c user.email=b@b commit -qm all`], {
      cwd,
      env,
    });
    const command = "echo appended >> README.md; echo process $$";
    // Only the sandbox's own namespace has such low process ids.
    const confined = /^process [12]?\d?\d\b/;
    const bash = turn(["bash", { command }], confined);
    const explore = (by: "name" | "text", text: string): Ways => ({
      http: async ({ host }) => holds(await host.call("explorer.search", { cwd, text, by }), DEEP),
      async page(face: WebPage) {
        await face.go(filesRoute(cwd), "README.md");
        if (by === "text") {
          await face.fill("input[type=search]", " ", "Text");
          await face.page.locator("button", { hasText: /^Text$/ }).click();
          await face.page.locator("input[type=search]").clear();
        }
        await face.fill("input[type=search]", text, "QuotaKeeper.ts", ".files-list");
      },
    });
    const operations: Record<string, Ways> = {
      "First turn": turn(),
      "Search by name": turn(["search", { glob: "Quota*.ts" }], /zone\/last\/QuotaKeeper/),
      "Search by content": turn(["search", { pattern: SOUGHT }], /QuotaKeeper.ts\n1:export/),
      "Read a wide folder": turn(["read", { path: "wide" }], /\.tsx?\n/),
      "Complete a path after @": {
        terminal: (face) => face.type("@quotak", DEEP),
        client: async ({ host }) => holds(await host.call("files.find", { cwd, text: "quotak" }), DEEP),
        page: (face) => face.fill("textarea", "@quotak", DEEP, ".composer-completions"),
      },
      "Read a file in the wrong folder": turn(["read", { path: "QuotaKeeper.ts" }], /zone\/last\/QuotaKeeper/),
      "Edit, with its checkpoint": turn(["edit", { path: DEEP, old: "= 100", new: "= 250" }], /^Edited/),
      "/diff of the edit": saying("/diff", `changed ${DEEP}`),
      "/undo of the edit": saying("/undo", `Restored: ${DEEP}`),
      "The first command ever, which copies the workspace": { cli: bash.any },
      "A sandboxed command": bash,
      "The next command": bash,
      "/diff of the command": saying("/diff", "changed README.md"),
      "/undo of the command": saying("/undo", "Restored: README.md"),
      "/redo of the command": saying("/redo", "redone."),
      "The file tree": {
        http: async ({ host }) => holds(await host.call("explorer.list", { cwd, path: "" }), "zone"),
        page: (face) => face.go(filesRoute(cwd), "README.md"),
      },
      "A wide folder of the tree": {
        http: async ({ host }) => holds(await host.call("explorer.list", { cwd, path: "wide" }), ".ts"),
        async page(face) {
          await face.go(filesRoute(cwd), "README.md");
          await face.click("[role=treeitem][title=wide]", ".tsx", "[role=tree]");
        },
      },
      "Git's changes": {
        http: async ({ host }) => holds(await host.call("explorer.changes", { cwd }), "README.md"),
      },
      "Find a file by name": explore("name", "quotak"),
      "Find a file by text": explore("text", SOUGHT),
      "collect, the first query": turn(["collect", { query: SOUGHT }], /QuotaKeeper.*export const/s),
      "collect, the next": turn(["collect", { query: "overdraft ceiling" }], /QuotaKeeper.*export const/s),
    };
    return { operations };
  },
};

export const patch: Input = {
  name: "patch",
  title: "1,000 changes",
  sizes: { small: 10, large: 1000 },
  async make(count, { place: { cwd }, turn }) {
    const text = zipfText(16);
    const part = (at: number): string => `${range(100).reduce((all) => `${all}${text(12)}\n`, "")}mark${at};\n`;
    const parts = range(count).map(part);
    for (const [at, content] of parts.entries()) writeFileSync(join(cwd, `part${at}.js`), content);
    writeFileSync(join(cwd, "whole.js"), parts.join(""));
    const change = (path: string, at: number): object => ({ path, old: `mark${at};`, new: `added;mark${at};` });
    const inOne = range(count / 10).map((at) => change("whole.js", at * 10));
    const inEach = range(count).map((at) => change(`part${at}.js`, at));
    // The faces that draw the diffs, and one that does not.
    const few = ({ any }: Ways): Ways => ({ cli: any, terminal: any, page: any });
    const operations = {
      "patch a tenth of them into one file": few(turn(["patch", { changes: inOne }], /^Edited whole\.js/)),
      "patch a file with each": few(turn(["patch", { changes: inEach }], new RegExp(`Edited part${count - 1}\\.js`))),
      "/undo of that": few(saying("/undo", "Restored: part")),
      "/redo of that": few(saying("/redo", "redone.")),
    };
    return { operations };
  },
};

/** The ends of a file, in the page and by its method. */
function previews(cwd: string, path: string, first: string, last: string, isWhole: boolean): Record<string, Ways> {
  return {
    "Preview its start": {
      http: async ({ host }) => holds(await host.call("explorer.read", { cwd, path }), first),
      page: (face) => face.go(filesRoute(cwd, path), first),
    },
    "Preview its start, then its end": {
      http: async ({ host }) => holds(await host.call("explorer.read", { cwd, path, tail: true }), last),
      async page(face) {
        await face.go(filesRoute(cwd, path), first);
        if (!isWhole) await face.page.locator("button", { hasText: /^End$/ }).click();
        await face.sees(last, "main");
      },
    },
  };
}

export const log: Input = {
  name: "log",
  title: "1 GiB log",
  sizes: { small: MIB / 16, large: 1024 * MIB },
  async make(bytes, { place: { cwd }, turn }) {
    const [random, text, path] = [randomSource(13), zipfText(14), "service.log"];
    const line = (at: number): string => {
      const level = at % 97 ? "INFO" : "\x1b[31mERROR\x1b[0m café";
      return `${new Date(1.7e12 + at * 137).toISOString()} ${level} ${text(30 ** random())}\n`;
    };
    const lines = range(Math.min(50_000, bytes / 256)).map(line);
    const block = Buffer.from(lines.join(""));
    const rounds = Math.ceil(bytes / block.length / 2);
    for (const mark of ["first-record", "middle-record"]) {
      appendFileSync(join(cwd, path), `${mark}\n`);
      for (const _ of range(rounds)) appendFileSync(join(cwd, path), block);
    }
    appendFileSync(join(cwd, path), "last-record\n");
    const operations = {
      "Read its start": turn(["read", { path, limit: 50 }], /^first-record/),
      "Read its middle": turn(["read", { path, offset: rounds * lines.length + 2, limit: 50 }], /^middle-record/),
      "Read its end": turn(["read", { path, offset: -50 }], /last-record\s*$/),
      "Search for its last line": turn(["search", { path, pattern: "last-rec\\w+" }], /\d:last-record/),
      "Search for a common word": turn(["search", { path, pattern: "ERROR" }], /\n2:.*ERROR/),
      "A command prints it": turn(["bash", { command: `cat ${path}` }], /first-record.*last-record/s),
      ...previews(cwd, path, "first-record", "last-record", bytes < MIB),
    };
    return { operations };
  },
};

export const line: Input = {
  name: "line",
  title: "50 MB line",
  sizes: { small: 50_000, large: 50_000_000 },
  async make(bytes, { place: { cwd }, turn }) {
    const [text, path] = [zipfText(15), "bundle.min.js"];
    const piece = range(Math.min(20_000, bytes / 50)).reduce(
      (all, at) => `${all}${wordOf(at)}={"${text(4)}":${at},é:[]};`,
      "",
    );
    const whole = `firstToken;${piece.repeat(Math.ceil(bytes / piece.length))}lastToken=0;`;
    writeFileSync(join(cwd, path), whole);
    const column = Buffer.byteLength(whole) - 100;
    const isOver = bytes > 16 * MIB;
    const refusal = isOver ? { shown: "over 16 MiB", exitCode: 2 } : { shown: "is over.", exitCode: 0 };
    const operations: Record<string, Ways> = {
      "Read its start": turn(["read", { path }], /^firstToken/),
      "Read its end": turn(["read", { path: `${path}:1:${column}` }], /lastToken=0;$/),
      "Search for its last word": turn(["search", { pattern: "lastToken" }], /1:….*lastToken/),
      "Search for a common word": turn(["search", { pattern: "é:" }], /1:firstToken/),
      "Edit it (refused when large)": turn(
        ["edit", { path, old: "lastToken=0;", new: "added;lastToken=0;" }],
        isOver ? /over 16 MiB/ : /^Edited/,
      ),
      "/undo": isOver ? saying("/undo", "back to before") : saying("/undo", `Restored: ${path}`),
      "A command prints it": turn(["bash", { command: `cat ${path}` }], /firstToken.*lastToken/s),
      "Pipe it to -p (refused when large)": {
        cli: (face) => face.run(["-p", "Go on"], refusal.shown, { stdin: join(cwd, path), ...refusal }),
      },
      ...previews(cwd, path, "firstToken", "lastToken", bytes < MIB),
    };
    return { operations };
  },
};
