import { accessSync, constants, lstatSync, readdirSync, realpathSync, type Stats } from "node:fs";
import { relative } from "node:path";
import type { Paths } from "../store/paths.ts";
import { type Ignores, ignoresAbove, ignoresIn, isIgnored } from "./checkpoint-ignore.ts";
import { statsOf } from "./look.ts";
import { isWithin } from "./within.ts";

const MIB = 1024 * 1024;

/** The most that a checkpoint holds. `fileBytes` is no less than what the file tools change. */
export const LIMITS = { fileBytes: 16 * MIB, entries: 150_000, bytes: 1024 * MIB };

/** The stores of version control are never touched, and what an install makes is too large to be worth holding. */
const NEVER = new Set([".git", ".hg", ".svn", ".jj", "node_modules", ".venv", "__pycache__"]);

export interface Scope {
  /** The workspace's real path. */
  root: string;
  paths: Paths;
}

/** A folder's entries. One without stats is left out of checkpoints by its name, and is not looked into. */
export interface Listing {
  folder: string;
  stats: Stats;
  entries: { name: string; stats?: Stats }[];
}

/** The workspace cannot be held whole. The message completes "because ...". */
export class TooWide extends Error {}

export function realOrGiven(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return path;
  }
}

/** Whether it is of a kind and size that checkpoints hold, and can be read. */
export function isHoldable(path: string, stats: Stats): boolean {
  const isFolder = stats.isDirectory();
  if (!isFolder && !(stats.isFile() && stats.size <= LIMITS.fileBytes)) return stats.isSymbolicLink();
  const open = isFolder ? 0o555 : 0o444;
  try {
    if ((stats.mode & open) !== open) accessSync(path, constants.R_OK | (isFolder ? constants.X_OK : 0));
    return true;
  } catch {
    return false;
  }
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    if (statsOf(folder)?.isDirectory()) throw error;
    return [];
  }
}

/**
 * Every folder that checkpoints look into, parents first. It follows no link, and throws `TooWide` at a limit.
 * `recall` may supply a folder's names, which saves reading it.
 */
export function* walk(
  { root, paths }: Scope,
  recall?: (folder: string, stats: Stats) => string[] | undefined,
): Generator<Listing> {
  const own = [paths.config, paths.data].map(realOrGiven);
  if (isWithin(realOrGiven(paths.home), root)) throw new TooWide("a home folder is never copied whole");
  if (own.includes(root)) throw new TooWide("this is Hearth's own folder");
  const ahead: [string, Stats, Ignores][] = [[root, lstatSync(root), ignoresAbove(root)]];
  let [seen, bytes] = [0, 0];
  for (let next = ahead.pop(); next; next = ahead.pop()) {
    const [folder, folderStats, above] = next;
    const names = recall?.(folder, folderStats) ?? namesIn(folder);
    seen += names.length;
    if (seen > LIMITS.entries) throw new TooWide(`the workspace has over ${LIMITS.entries} files that are not ignored`);
    const ignores = ignoresIn(folder, above, (name) => names.includes(name));
    const entries = names.map((name) => {
      const path = `${folder}/${name}`;
      const stats = NEVER.has(name) ? undefined : statsOf(path);
      const isFolder = stats?.isDirectory() ?? false;
      if (!stats || isIgnored(ignores, path, name, isFolder) || (isFolder && own.includes(path))) return { name };
      if (isFolder && isHoldable(path, stats)) ahead.push([path, stats, ignores]);
      else if (stats.size <= LIMITS.fileBytes) bytes += stats.size;
      return { name, stats };
    });
    if (bytes > LIMITS.bytes) throw new TooWide(`the workspace has over ${LIMITS.bytes / MIB} MiB that is not ignored`);
    yield { folder, stats: folderStats, entries };
  }
}

/** Whether a checkpoint taken now would hold all at or under the paths, but for what matches `disposable`. */
export function holds(scope: Scope, paths: readonly string[], disposable?: RegExp): boolean {
  if (!paths.every((path) => isWithin(path, scope.root))) return false;
  for (const { folder, entries } of walk(scope)) {
    for (const { name, stats } of entries) {
      const path = `${folder}/${name}`;
      if (stats && isHoldable(path, stats)) continue;
      const reached = paths.some((each) => isWithin(path, each) || isWithin(each, path));
      if (reached && !disposable?.test(relative(scope.root, path))) return false;
    }
  }
  return true;
}
