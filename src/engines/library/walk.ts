import { type Dirent, readdirSync, type Stats, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { attempt } from "../../workspace/look.ts";

export interface ModelFile {
  path: string;
  bytes: number;
  modified: number;
  /** The same through every link to the file, and different once it has been written to. */
  identity: string;
}

/** The files of one model, or of one projector. */
export interface FileSet {
  folder: string;
  /** The file name without the part's number and `.gguf`. */
  name: string;
  /** In order. */
  files: [ModelFile, ...ModelFile[]];
  /** How many the names say that there are. */
  parts: number;
}

/** For one place, so that naming a whole disk cannot stall the start. */
const MOST = { depth: 8, folders: 4000, entries: 100_000 };
const SKIPPED = /^(\.|node_modules$|blobs$|(datasets|spaces)--)/;
const GGUF = /\.gguf$/i;
const NAME = /^(.+?)(?:-(\d{5})-of-(\d{5}))?(?:\.gguf)?$/is;

export const statOf = (path: string): Stats | undefined => attempt(() => statSync(path, { throwIfNoEntry: false }));
const entriesOf = (folder: string): Dirent[] => attempt(() => readdirSync(folder, { withFileTypes: true })) ?? [];

function setsOf(folder: string, names: readonly string[]): FileSet[] {
  const sets = new Map<string, FileSet>();
  for (const fileName of names.toSorted()) {
    const path = join(folder, fileName);
    const stat = statOf(path);
    if (!stat?.isFile()) continue;
    const { dev, ino, size, mtimeMs, ctimeMs } = stat;
    const file = { path, bytes: size, modified: mtimeMs, identity: `${dev}:${ino}:${size}:${mtimeMs}:${ctimeMs}` };
    const [, name = fileName, , parts] = NAME.exec(fileName) ?? [];
    const key = parts ? `${name}/${parts}` : fileName;
    const set = sets.get(key);
    if (set) set.files.push(file);
    else sets.set(key, { folder, name, files: [file], parts: Number(parts ?? 1) });
  }
  return [...sets.values()];
}

/** macOS leaves a `._NAME.gguf` beside each file on a foreign disk. */
const modelNames = (entries: Dirent[]): string[] =>
  entries.map(({ name }) => name).filter((name) => GGUF.test(name) && !name.startsWith("._"));

/** Publishers put a split model in a folder named for its quantization, and its projector in the one above. */
export const foldersOfProjectors = (folder: string): string[] =>
  /^(ud-)?([it]?q\d|b?f16|mxfp4)\w*$/i.test(basename(folder)) ? [folder, dirname(folder)] : [folder];

/** A file's own set, whatever its name, and those that bear on its projector. */
export function setsBeside(path: string): FileSet[] {
  return foldersOfProjectors(dirname(path)).flatMap((folder) => {
    const own = folder === dirname(path) ? [basename(path)] : [];
    return setsOf(folder, [...new Set([...own, ...modelNames(entriesOf(folder))])]);
  });
}

/** The sets under a folder, the shallowest first. Links are followed, and each folder is entered once. */
export function setsUnder(root: string): FileSet[] {
  const sets: FileSet[] = [];
  const entered = new Set<string>();
  const queue = [{ folder: root, depth: 0 }];
  let seen = 0;
  for (const { folder, depth } of queue) {
    if (entered.size >= MOST.folders || seen >= MOST.entries) break;
    const stat = statOf(folder);
    if (!stat?.isDirectory() || entered.has(`${stat.dev}:${stat.ino}`)) continue;
    entered.add(`${stat.dev}:${stat.ino}`);
    const entries = entriesOf(folder);
    seen += entries.length;
    sets.push(...setsOf(folder, modelNames(entries)));
    if (depth === MOST.depth) continue;
    const inner = entries.filter((entry) => !entry.isFile() && !SKIPPED.test(entry.name)).map(({ name }) => name);
    for (const name of inner.sort()) queue.push({ folder: join(folder, name), depth: depth + 1 });
  }
  return sets;
}
