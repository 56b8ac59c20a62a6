import { expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { fileTools } from "../../../test/support/file-tools.ts";
import { scratch } from "../../../test/support/scratch.ts";
import { fits } from "../../agent/tokens.ts";

const PROJECT = {
  ".gitignore": "built.ts\nvendor/\n",
  ".git-blame": "needle\n",
  ".env": "needle=secret\n",
  "built.ts": "needle\n",
  "vendor/v.ts": "needle\n",
  "src/b.ts": "x\r\nNeedle two\r\n",
  "src/a.ts": "needle one\nf(x)\n--flag\nneedle(\n",
  "src/deep/c.js": "needle three\n",
  "src/blob": "\0needle\n",
};
const NONE = "No matches. Ignored and secret files are skipped.";

test.each([
  [{ pattern: "needle \\w+" }, "src/a.ts\n1:needle one\nsrc/b.ts\n2:Needle two\nsrc/deep/c.js\n1:needle three"],
  [{ pattern: "Needle.*o$" }, "src/b.ts\n2:Needle two"],
  [{ pattern: "^needle$" }, ".git-blame\n1:needle"],
  [{ pattern: "^needle$", glob: "*.ts" }, NONE],
  [{ pattern: "secret", glob: ".env" }, NONE],
  [{ pattern: "secret", path: ".env" }, ".env\n1:needle=secret"],
  [{ pattern: "needle", path: "vendor" }, "vendor/v.ts\n1:needle"],
  [{ pattern: "needle", glob: "src/**/*.{js,py}" }, "src/deep/c.js\n1:needle three"],
  [{ pattern: "needle", path: "src", glob: "!*.ts" }, "src/deep/c.js\n1:needle three"],
  [{ pattern: "--flag" }, "src/a.ts\n3:--flag"],
  [{ pattern: "needle(?= one)" }, "src/a.ts\n1:needle one"],
  [{ pattern: "one\nf" }, "src/a.ts\n1:needle one\n2:f(x)"],
  [{ pattern: "needle(" }, "[Not a valid regex, so searched as plain text.]\nsrc/a.ts\n4:needle("],
  [{ pattern: "f(x)" }, "[Found only as plain text.]\nsrc/a.ts\n2:f(x)"],
  [{ pattern: "c.js" }, "[Found only as a file name.]\nsrc/deep/c.js"],
  [{ pattern: "**/*.ts" }, "src/a.ts\nsrc/b.ts"],
  [{ pattern: "src/*.ts" }, "src/a.ts\nsrc/b.ts"],
  [{ pattern: "b*" }, "src/b.ts\nsrc/blob"],
  [{ pattern: "*.py" }, NONE],
  [{ glob: "*.js, a.*" }, "src/a.ts\nsrc/deep/c.js"],
  [{ glob: "deep/*", path: "src" }, "src/deep/c.js"],
  [{}, ".git-blame\n.gitignore\nsrc/a.ts\nsrc/b.ts\nsrc/blob\nsrc/deep/c.js"],
])("search %j", async (args, expected) => {
  expect((await fileTools(PROJECT).call("search", args)).text).toBe(expected);
});

test("git's folder, links, and ignore files above a repository play no part", async () => {
  const { call, at } = fileTools({ ".gitignore": "*.txt\n", "repo/.git/config": "needle", "repo/a.txt": "needle" });
  const outside = scratch({ f: "needle" });
  symlinkSync(outside, at("repo/folder"));
  symlinkSync(`${outside}/f`, at("repo/file"));
  expect((await call("search", { pattern: "needle", path: "repo" })).text).toBe("repo/a.txt\n1:needle");
});

test("files under deny and ask rules are skipped, by whichever path they are reached", async () => {
  const files = { "private/a": "needle", "private/b\nc": "needle", "x.log": "needle", open: "needle" };
  const { call, at } = fileTools(files, { deny: ["read(private/**)"], ask: ["read(*.log)"] });
  symlinkSync(".", at("again"));
  for (const path of [".", "again"]) {
    expect((await call("search", { pattern: "needle", path, glob: "**" })).text).toBe("open\n1:needle");
  }
});

test("a long line is cut around its match", async () => {
  const { call } = fileTools({
    f: `first\n${"é".repeat(50_000)} needle ${"y".repeat(50_000)}\nneedle${"z".repeat(999)}`,
  });
  expect((await call("search", { pattern: "needle" })).text).toMatch(
    /^f\n2:…é{20,30} needle y{100,200}…\n3:needlez{194}…$/,
  );
});

test.each([100, 100_000])("results stop at the budget of %d or at the cap, and say so", async (budget) => {
  const { call } = fileTools({ f: "needle\n".repeat(100_000) }, { budget });
  const { text } = await call("search", { pattern: "needle" });
  expect(text).toEndWith("[There are more. Narrow the pattern, path or glob.]");
  expect(fits(text, budget)).toBe(true);
  expect(text.split("\n").length).toBeLessThanOrEqual(202);
});

test.each([1, 5000])("results are in path order, with %d matches in the last file", async (many) => {
  const paths = ["B.ts", "a/b/c.ts", "a/b.ts", "a-b.ts", "a.ts", "z/1.ts", "z/10.ts", "z/2.ts", "é.ts"];
  const files = Object.fromEntries(paths.map((path) => [path, "hit\n".repeat(path === "é.ts" ? many : 11)]));
  const { call } = fileTools(files);
  const lines = (await call("search", { pattern: "hit" })).text.split("\n");
  expect(lines.filter((line) => line.endsWith(".ts"))).toEqual(paths);
  expect(lines.slice(1, 12)).toEqual(Array.from({ length: 11 }, (_, at) => `${at + 1}:hit`));
  expect(lines.at(-1)).toStartWith(many > 1 ? "[There are more." : "1:hit");
  expect((await call("search", { glob: "*.ts" })).text).toBe(paths.join("\n"));
});

test("a search can be stopped, and a missing path is an error", async () => {
  const { call, tool, context } = fileTools(PROJECT);
  const stop = new AbortController();
  const searching = tool("search").run({ pattern: "needle" }, { ...context, signal: stop.signal });
  stop.abort();
  await expect(searching).rejects.toThrow("aborted");
  expect((await call("search", { pattern: "x", path: "scr" })).text).toContain("scr does not exist. Nearest: src");
});
