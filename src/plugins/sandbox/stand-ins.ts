import { existsSync, mkdirSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { disk } from "../../workspace/disk.ts";
import { gitTop, statsOf, textOf } from "../../workspace/look.ts";
import { pointerIn } from "../../workspace/repository.ts";

export const HIDDEN = "# hidden by Hearth's sandbox\n";
const MOST_PADDING = 65536;

/** Git stores a stand-in as what its index already has, and refuses one that it does not track. */
export const GIT_FILTER = {
  "filter.hearth-hidden.clean": "git cat-file blob :0:%f",
  "filter.hearth-hidden.smudge": "cat",
  "filter.hearth-hidden.required": "true",
};

/** Files made for commands to read. Each is named by its content, so none changes under a command that runs. */
export class Shelf {
  constructor(readonly folder: string) {}

  file(text: string, size = Buffer.byteLength(text), mode = 0o444): string {
    const path = join(this.folder, `${Bun.hash(text).toString(36)}-${size}-${mode}`);
    if (existsSync(path)) return path;
    writeFileSync(path, text, { mode: mode | 0o200 });
    truncateSync(path, size);
    // Git looks twice at a file that is as new as its index.
    utimesSync(path, 1, 1);
    return path;
  }

  files(texts: Record<string, string>): string {
    const path = join(this.folder, Bun.hash(JSON.stringify(texts)).toString(36));
    if (!mkdirSync(path, { recursive: true })) return path;
    for (const [name, text] of Object.entries(texts)) writeFileSync(join(path, name), text);
    return path;
  }

  /** What a command sees in place of a secret. It has the same size, or git would call a tracked one changed. */
  standIn(secret: string): string {
    const { size = 0, mode = 0 } = statsOf(secret) ?? {};
    const text = (basename(secret) === ".npmrc" ? withoutLogins(textOf(secret)) : "") + HIDDEN;
    const padded = `${text.trimEnd().padEnd(Math.min(size, MOST_PADDING) - 1)}\n`;
    return this.file(padded, size, mode & 0o100 ? 0o555 : 0o444);
  }
}

const SHAREABLE = [
  /^\[[\w.-]+\]$/,
  /^(?![^=]*(?:auth|token|pass|secret|key|otp))[\w.-]+ *= *(?:true|false|\d{1,4})$/i,
  /^(?:(?:@[\w.-]+:)?registry|(?:extra-)?index(?:[-_]url)?) *= *"?(?:sparse\+)?https?:\/\/[^\s@?"]+"?$/,
  /^(?:node-linker|save-prefix|(?:public-)?hoist-pattern\[\]|replace-with|trusted-host|cafile|cert) *= *[^\s]{1,200}$/,
];

/** Of a package manager's settings, the registries and switches. Whatever else is there may be a credential. */
export function withoutLogins(text: string): string {
  const lines = text.split("\n").map((line) => line.trim());
  return lines.flatMap((line) => (SHAREABLE.some((form) => form.test(line)) ? `${line}\n` : [])).join("");
}

/** The lines and folders that keep git from taking stand-ins for the files themselves. */
export function gitDisguise(
  secrets: readonly string[],
  workspace: string,
  shelf: Shelf,
  visible: (path: string) => boolean,
): { ignored: string; infos: [folder: string, replacement: string][] } {
  const topOf = (path: string): string => gitTop(dirname(path)) ?? workspace;
  let ignored = "";
  const infos: [string, string][] = [];
  for (const [top, paths] of Map.groupBy(secrets, topOf)) {
    // One `?` for each byte that has a meaning in a pattern.
    const patterns = paths.map((path) => `/${relative(top, path).replace(/[\0- "*?[\\]/g, "?")}`);
    ignored += patterns.map((pattern) => `${pattern}\n`).join("");
    const own = pointerIn(join(top, ".git")) ?? join(top, ".git");
    const info = join(statsOf(join(own, "commondir")) ? dirname(dirname(own)) : own, "info");
    if (!visible(info) || !statsOf(join(dirname(info), "HEAD")) || disk.realPath(info) !== info) continue;
    const files = disk.list(info).filter(({ kind }) => kind === "file");
    const texts = Object.fromEntries(files.map(({ name }) => [name, textOf(join(info, name))]));
    // These attributes outrank the project's own, such as a filter that would encrypt the stand-in.
    const lines = patterns.map((pattern) => `${pattern} filter=hearth-hidden -text -ident\n`).join("");
    const earlier = infos.findLast(([folder]) => folder === info)?.[1];
    const attributes = `${earlier ? textOf(join(earlier, "attributes")) : (texts.attributes ?? "")}\n${lines}`;
    infos.push([info, shelf.files({ ...texts, attributes })]);
  }
  return { ignored, infos };
}
