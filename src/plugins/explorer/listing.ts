import type { Dirent } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { HearthError } from "../../protocol/errors.ts";
import { disk } from "../../workspace/disk.ts";
import { ignoredIn } from "./changes.ts";
import { lookAhead, type Root } from "./confinement.ts";
import type { Listing, TreeEntry } from "./contract.ts";

const MOST_ENTRIES = 2000;
const SLICE = 5000;
/** So many paths fit on one command line. */
const LINKS_AT_ONCE = 200;
const { compare } = new Intl.Collator("en", { numeric: true });

/** The entries that sort first, found a slice at a time so that other requests are answered meanwhile. */
async function firstOf(all: Dirent[]): Promise<Dirent[]> {
  const order = (a: Dirent, b: Dirent): number =>
    Number(b.isDirectory()) - Number(a.isDirectory()) || compare(a.name, b.name);
  let first: Dirent[] = [];
  for (let at = 0; at < all.length; at += SLICE) {
    if (at > 0) await setImmediate();
    const last = first[MOST_ENTRIES - 1];
    const earlier = all.slice(at, at + SLICE).filter((entry) => !last || order(entry, last) < 0);
    first = [...first, ...earlier].sort(order).slice(0, MOST_ENTRIES);
  }
  return first;
}

/** Which links lead to folders. Undefined if one leads to a disk that does not answer. */
async function linkedFolders(links: string[], { env }: Root): Promise<Set<string> | undefined> {
  const folders: string[] = [];
  for (let at = 0; at < links.length; at += LINKS_AT_ONCE) {
    const found = await lookAhead(links.slice(at, at + LINKS_AT_ONCE), env).catch(() => undefined);
    if (!found) return undefined;
    folders.push(...found);
  }
  return new Set(folders);
}

export async function listFolder(root: Root, path: string): Promise<Listing> {
  const { name, real, isFolder } = await root.reach(path);
  if (!isFolder) throw new HearthError("not_found", `There is no folder ${name}.`);
  const all = (await readdir(real, { withFileTypes: true })).filter((entry) => entry.name !== ".git");
  const first = await firstOf(all);
  const links = first.filter((entry) => entry.isSymbolicLink()).map((entry) => join(real, entry.name));
  const names = first.map((entry) => entry.name);
  const [folders, ignored] = await Promise.all([linkedFolders(links, root), ignoredIn(root, real, names)]);
  const entries = first.map((entry): TreeEntry => {
    const itself = join(real, entry.name);
    const link = entry.isSymbolicLink() || undefined;
    const folder = entry.isDirectory() || !!folders?.has(itself);
    const barred = root.bar(link && folders ? [itself, disk.realPath(itself)] : [itself], folder);
    return { name: entry.name, folder: folder && !(link && barred), link, barred, ignored: ignored.has(entry.name) };
  });
  return {
    entries: entries.sort((a, b) => Number(b.folder) - Number(a.folder) || compare(a.name, b.name)),
    total: all.length,
  };
}
