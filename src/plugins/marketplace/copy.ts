import { chmodSync, copyFileSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { HearthError } from "../../protocol/errors.ts";
import { disk } from "../../workspace/disk.ts";
import { attempt } from "../../workspace/look.ts";
import { isWithin } from "../../workspace/within.ts";

const MOST = { files: 100_000, bytes: 2 ** 30 };

type Item = { path: string; from: string; runs: boolean } | { path: string; link: string };

/** The real path of a file that a manifest names. It throws for one that leaves the root. */
export function inside(root: string, path: string): string {
  const real = disk.realPath(path.startsWith("/") ? path : `${root}/${path}`);
  if (isWithin(real, root)) return real;
  throw new HearthError("bad_plugin", `The path ${path} leads out of the folder that names it.`);
}

/** A link within `root` stays a link, one to elsewhere in `outer` becomes its target, and any other is left out. */
function survey(root: string, outer: string): { items: Item[]; leftOut: string[] } {
  const items: Item[] = [];
  const leftOut: string[] = [];
  let bytes = 0;
  let visits = 0;
  const visit = (path: string, named: string, linked: boolean, above: string[]): void => {
    const from = linked ? disk.realPath(named) : named;
    const stats = linked ? attempt(() => statSync(named)) : statSync(from, { throwIfNoEntry: false });
    const allowed = isWithin(from, outer) && !relative(outer, from).split("/").includes(".git");
    if (++visits > MOST.files || bytes > MOST.bytes)
      throw new HearthError("bad_plugin", `It has more than ${MOST.files} files or 1 GiB, too much for a plugin.`);
    if (!stats || !allowed || above.some((folder) => isWithin(folder, from))) leftOut.push(path);
    else if (linked && isWithin(from, root)) items.push({ path, link: relative(dirname(join(root, path)), from) });
    else if (stats.isFile()) {
      bytes += stats.size;
      items.push({ path, from, runs: (stats.mode & 0o100) !== 0 });
    } else if (stats.isDirectory()) {
      for (const entry of readdirSync(from, { withFileTypes: true }))
        if (entry.name !== ".git")
          visit(join(path, entry.name), join(from, entry.name), entry.isSymbolicLink(), [...above, from]);
    }
  };
  visit("", root, false, []);
  return { items, leftOut };
}

/** Copies between real paths, and gives the links that were left out. */
export function copyTree(root: string, outer: string, target: string): string[] {
  const { items, leftOut } = survey(root, outer);
  mkdirSync(target, { recursive: true });
  for (const item of items) {
    const to = join(target, item.path);
    mkdirSync(dirname(to), { recursive: true });
    if ("link" in item) symlinkSync(item.link, to);
    else {
      copyFileSync(item.from, to);
      chmodSync(to, item.runs ? 0o755 : 0o644);
    }
  }
  return leftOut;
}

/** The files that differ between two copies, each after `+`, `-` or `~`. */
export function changedFiles(before: string, after: string): string[] {
  const fingerprint = (item: Item): string =>
    "link" in item ? item.link : `${item.runs} ${Bun.SHA256.hash(readFileSync(item.from), "hex")}`;
  const read = (root: string): Map<string, string> =>
    new Map(survey(root, root).items.map((item) => [item.path, fingerprint(item)]));
  const [old, fresh] = [read(before), read(after)];
  return [...new Set([...old.keys(), ...fresh.keys()])]
    .filter((path) => old.get(path) !== fresh.get(path))
    .sort()
    .map((path) => `${!old.has(path) ? "+" : fresh.has(path) ? "~" : "-"} ${path}`);
}
