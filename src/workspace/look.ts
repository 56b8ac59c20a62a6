import { lstatSync, readFileSync, type Stats, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { isWithin } from "./within.ts";

/** A path that is missing, forbidden or malformed is simply not there. */
export function attempt<Value>(look: () => Value): Value | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

export const statsOf = (path: string): Stats | undefined => attempt(() => lstatSync(path, { throwIfNoEntry: false }));

/** Empty unless it is a small regular file: a command may have put a pipe there. */
export function textOf(path: string): string {
  const stats = attempt(() => statSync(path, { throwIfNoEntry: false }));
  return (stats?.isFile() && stats.size < 2 ** 20 && attempt(() => readFileSync(path, "utf8"))) || "";
}

/** The folders above a path, nearest first. */
export function above(path: string): string[] {
  return path === "/" ? [] : [dirname(path), ...above(dirname(path))];
}

/** The nearest folder at or above this one that has a `.git`. */
export const gitTop = (folder: string): string | undefined =>
  [folder, ...above(folder)].find((each) => statsOf(join(each, ".git")));

export const withinAny = (path: string, folders: readonly string[]): boolean =>
  folders.some((folder) => isWithin(path, folder));

/** A file can change again within one tick of the file system's clock, which on some is two seconds. */
export const isFresh = ({ ctimeMs }: Stats, now: number): boolean => now - ctimeMs < (ctimeMs % 1000 ? 50 : 2000);
