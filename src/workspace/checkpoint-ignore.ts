import { existsSync, lstatSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { gitTop } from "./look.ts";

interface Rule {
  glob: Bun.Glob;
  negated: boolean;
  foldersOnly: boolean;
  /** It is matched against the path from its file's folder, and not against the name alone. */
  anchored: boolean;
  /** The plain text at each end of the pattern, which rules out most names without the cost of a glob. */
  head: string;
  tail: string;
}

interface IgnoreFile {
  /** How much of an absolute path is its folder. */
  offset: number;
  /** Last line first, since the last match decides. */
  rules: Rule[];
  byLastLetter: Map<string, Rule[]>;
}

/** The ignore files that apply in a folder, nearest first. */
export type Ignores = readonly IgnoreFile[];

const MOST_BYTES = 1024 * 1024;

function parseRule(line: string): Rule | [] {
  const trimmed = line.trimEnd();
  const text = trimmed.endsWith("\\") && trimmed !== line ? `${trimmed} ` : trimmed;
  if (!text || text.startsWith("#")) return [];
  const body = text.replace(/^!|\/$/g, "");
  const pattern = body.replace(/^\//, "");
  const plain = pattern.split(/[*?[\]\\]/);
  return {
    // Braces and a leading ! mean nothing to git here.
    glob: new Bun.Glob(pattern.replace(/\\.|[{}]|^!/g, (token) => (token.length > 1 ? token : `\\${token}`))),
    negated: text.startsWith("!"),
    foldersOnly: text.endsWith("/"),
    anchored: body.includes("/"),
    head: plain[0] ?? "",
    tail: plain.at(-1)?.replace(/^\//, "") ?? "",
  };
}

function load(folder: string, name: string): IgnoreFile[] {
  try {
    const path = join(folder, name);
    const stats = lstatSync(path);
    if (!stats.isFile() || stats.size > MOST_BYTES) return [];
    const rules = new TextDecoder().decode(readFileSync(path)).split(/\r?\n/).flatMap(parseRule).reverse();
    return [{ offset: join(folder, "/").length, rules, byLastLetter: new Map() }];
  } catch {
    return [];
  }
}

/** What applies inside a folder. A repository starts afresh, as a submodule does for git. */
export function ignoresIn(
  folder: string,
  above: Ignores,
  has = (name: string): boolean => existsSync(join(folder, name)),
): Ignores {
  const outer = has(".git") ? load(folder, ".git/info/exclude") : above;
  return has(".gitignore") ? [...load(folder, ".gitignore"), ...outer] : outer;
}

export function isIgnored(ignores: Ignores, path: string, name: string, isFolder: boolean): boolean {
  const letter = name.slice(-1);
  for (const { offset, rules, byLastLetter } of ignores) {
    const likely = byLastLetter.getOrInsertComputed(letter, () =>
      rules.filter(({ tail }) => !tail || tail.endsWith(letter)),
    );
    for (const { glob, negated, foldersOnly, anchored, head, tail } of likely) {
      if (foldersOnly && !isFolder) continue;
      const subject = anchored ? path : name;
      const start = anchored ? offset : 0;
      if (subject.startsWith(head, start) && subject.endsWith(tail) && glob.match(subject.slice(start)))
        return !negated;
    }
  }
  return false;
}

/** Goes down from `top` to a path. Undefined when it, or a folder on the way, is ignored. */
function descend(top: string, ignores: Ignores, path: string, isFolder: boolean): Ignores | undefined {
  if (path === top) return ignores;
  const folder = dirname(path);
  const above = descend(top, ignores, folder, true);
  const here = above && ignoresIn(folder, above);
  return here && !isIgnored(here, path, path.slice(join(folder, "/").length), isFolder) ? here : undefined;
}

/** What a workspace inherits from a repository around it: nothing, if that ignores the workspace itself. */
export function ignoresAbove(workspace: string): Ignores {
  const top = gitTop(workspace);
  return (top && descend(top, [], workspace, true)) || [];
}

/** Whether ignore files exclude a file that lies in the workspace. */
export function ignored(path: string, workspace: string): boolean {
  return !descend(workspace, ignoresAbove(workspace), path, false);
}
