import { basename } from "node:path";
import { shortPath } from "./files.ts";

/** Commas outside braces separate globs. */
const split = (globs: string): string[] =>
  (globs.match(/(?:\{[^{}]*\}|[^,])+/g) ?? []).map((glob) => glob.trim().replace(/^\.\//, "").replace(/\/$/, "/**"));

/** A glob without a slash matches a file's own name; one with a slash, its path from any of the folders. */
export function globFilter(globs: string, folders: readonly string[]): (file: string) => boolean {
  const matcher = (text: string): ((file: string) => boolean) => {
    const glob = new Bun.Glob(text);
    if (!text.includes("/")) return (file) => glob.match(basename(file));
    if (text.startsWith("/")) return (file) => glob.match(file);
    return (file) => folders.some((folder) => glob.match(shortPath(folder, file)));
  };
  const all = split(globs);
  const wanted = all.filter((glob) => !glob.startsWith("!")).map(matcher);
  const unwanted = all.filter((glob) => glob.startsWith("!")).map((glob) => matcher(glob.slice(1)));
  return (file) =>
    (wanted.length === 0 || wanted.some((matches) => matches(file))) && !unwanted.some((matches) => matches(file));
}

/** What a matching file's own name must match, where the glob is plain enough to say. It spares opening the others. */
export function nameGlob(globs: string): string | undefined {
  const name = basename(globs);
  return /^[\w.*/-]+(\{[\w,]+\})?$/.test(globs) && !globs.endsWith("/") && !name.includes("**") ? name : undefined;
}

/** Models that know a separate glob tool put the glob in `pattern`. */
export function globLikeness(pattern: string): "likely" | "possible" | "none" {
  if (/[\s\\^$()|+]|^!|^\/\*/.test(pattern)) return "none";
  return /^\*|\*\*\/|[^.]\*\.|[\w/-]\*+$/.test(pattern) ? "likely" : "possible";
}
