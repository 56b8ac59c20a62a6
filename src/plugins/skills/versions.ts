import { existsSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { dirname } from "node:path";
import type { Storage } from "../../sdk/plugin.ts";
import { writeAtomic } from "../../store/atomic.ts";
import { disk } from "../../workspace/disk.ts";
import type { Version } from "./contract.ts";

const keyOf = (file: string): string => `versions:${disk.realPath(file)}`;

export const textOf = (file: string): string => (existsSync(file) ? readFileSync(file, "utf8") : "");

/** Oldest first; a version's number is its place from 1. */
export async function versionsOf(storage: Storage, file: string): Promise<Version[]> {
  return (await storage.get<Version[]>(keyOf(file))) ?? [];
}

/** Writes a skill and gives the number of the new version. What the file held is stored first. */
export async function saveVersion(
  storage: Storage,
  file: string,
  text: string,
  origin: Version["origin"],
): Promise<number> {
  const add = (version: Version): Promise<Version[]> =>
    storage.update<Version[]>(keyOf(file), (all = []) => (all.at(-1)?.text === version.text ? all : [...all, version]));
  const real = disk.realPath(file);
  if (existsSync(real)) await add({ time: statSync(real).mtimeMs, text: textOf(real), origin: "written by hand" });
  mkdirSync(dirname(real), { recursive: true });
  writeAtomic(real, text);
  return (await add({ time: Date.now(), text, origin })).length;
}
