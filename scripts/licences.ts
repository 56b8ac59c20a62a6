import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const ROOT = join(import.meta.dir, "..");
const LICENCE_FILE = /^(?:licen[cs]e|copying|notice)/i;

/** What the packages hold of other projects, and whose terms they do not ship. */
const INSIDE: Record<string, string> = {
  bun: `The runtime. It statically links JavaScriptCore and WebKit (LGPL-2) and other libraries. Their terms, and how to
relink it: https://github.com/oven-sh/bun/blob/main/LICENSE.md`,
  "@vscode/ripgrep": `Holds ripgrep (MIT or Unlicense), https://github.com/BurntSushi/ripgrep, which links PCRE2 (BSD-3-Clause),
https://github.com/PCRE2Project/pcre2`,
  "quickjs-wasi": "Holds QuickJS-NG (MIT), https://github.com/quickjs-ng/quickjs",
  unpdf: "Holds PDF.js (Apache-2.0), https://github.com/mozilla/pdf.js",
};

const read = (...parts: string[]): string => readFileSync(join(ROOT, ...parts), "utf8").trim();

function section(folder: string): string {
  const { name, version, license } = JSON.parse(read(folder, "package.json"));
  const texts = readdirSync(join(ROOT, folder))
    .filter((file) => LICENCE_FILE.test(file))
    .map((file) => read(folder, file));
  const source = folder && `Source: https://www.npmjs.com/package/${name}/v/${version}`;
  return [`== ${name} ${version} (${license}) ==`, source, INSIDE[name], ...texts].filter(Boolean).join("\n\n");
}

/** Hearth's licence, and that of each package which it needs at run time on this platform. */
export function licences(): string {
  const locked: Record<string, { dev?: boolean }> = JSON.parse(read("package-lock.json")).packages;
  const used = Object.keys(locked).filter((folder) => !locked[folder]?.dev && existsSync(join(ROOT, folder)));
  return `${used.map(section).join("\n\n\n")}\n`;
}
