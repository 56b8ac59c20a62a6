import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { scratch } from "../test/support/scratch.ts";

function read(file: string): { links: string[]; anchors: string[] } {
  const links: string[] = [];
  const anchors: string[] = [];
  const link = (text: string, { href, src }) => (links.push(href ?? src) ? text : "");
  // As GitHub names them.
  const anchor = (title: string) =>
    title
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-");
  Bun.markdown.render(readFileSync(file, "utf8"), {
    link,
    image: link,
    heading: (title) => (anchors.push(anchor(title)) ? title : ""),
  });
  return { links: links.filter((href) => !/^\w+:/.test(href)), anchors };
}

function brokenLinks(root: string): string[] {
  const files = ["README.md", ...new Bun.Glob("docs/*.md").scanSync(root)].map((name) => join(root, name));
  const pages = new Map(files.map((file) => [file, read(file)]));
  const broken: string[] = [];
  for (const [file, { links }] of pages) {
    for (const href of links) {
      const [path, anchor] = href.split("#");
      const target = path ? join(dirname(file), decodeURI(path)) : file;
      const resolves = anchor ? pages.get(target)?.anchors.includes(anchor) : existsSync(target);
      if (!resolves) broken.push(`${relative(root, file)}: ${href}`);
    }
  }
  return broken;
}

test("every link and anchor of the manual resolves", () => {
  expect(brokenLinks(join(import.meta.dir, ".."))).toEqual([]);
});

test("a missing file, picture and heading are found", () => {
  const root = scratch({
    "README.md": "[a](docs/a.md#the-code-tool) [b](docs/a.md#gone) ![c](c.png) `[d](d.md)`",
    "docs/a.md": "## The `code` tool\n\n| x |\n|---|\n| [e](e.md) |",
  });
  expect(brokenLinks(root)).toEqual(["README.md: docs/a.md#gone", "README.md: c.png", "docs/a.md: e.md"]);
});
