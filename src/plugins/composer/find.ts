import { bestFirst, rank } from "../../workspace/path-rank.ts";
import { listUnordered } from "../../workspace/ripgrep.ts";

const MOST_PATHS = 200_000;
const LISTING_MS = 2000;
const FRESH_MS = 5000;
const MOST_MATCHES = 30;

let listing: { cwd: string; paths: Promise<string[]> } | undefined;

async function listPaths(cwd: string): Promise<string[]> {
  const paths: string[] = [];
  const folders = new Set([""]);
  const folderOf = (path: string): string => path.slice(0, path.lastIndexOf("/", path.length - 2) + 1);
  const signal = AbortSignal.timeout(LISTING_MS);
  try {
    for await (const files of listUnordered(cwd, signal)) {
      for (const file of files) {
        const path = file.slice(cwd === "/" ? 1 : cwd.length + 1);
        for (let folder = folderOf(path); !folders.has(folder); folder = folderOf(folder)) {
          folders.add(folder);
          paths.push(folder);
        }
        paths.push(path);
      }
      if (paths.length >= MOST_PATHS) break;
    }
  } catch (error) {
    // In a huge folder, what was found in time is more use than a wait.
    if (!signal.aborted) throw error;
  }
  return paths;
}

export async function findPaths(cwd: string, text: string): Promise<string[]> {
  if (listing?.cwd !== cwd) {
    const current = { cwd, paths: listPaths(cwd) };
    listing = current;
    const forget = (): void => {
      if (listing === current) listing = undefined;
    };
    current.paths.then(() => setTimeout(forget, FRESH_MS).unref(), forget);
  }
  const typed = text.toLowerCase().replace(/^\.\//, "");
  let best: { path: string; score: number }[] = [];
  let worst = Number.POSITIVE_INFINITY;
  for (const path of await listing.paths) {
    const score = rank(path, typed);
    if (score === undefined || score > worst || best.push({ path, score }) < 4 * MOST_MATCHES) continue;
    best = best.sort(bestFirst).slice(0, MOST_MATCHES);
    worst = best.at(-1)?.score ?? worst;
  }
  return best
    .sort(bestFirst)
    .slice(0, MOST_MATCHES)
    .map(({ path }) => path);
}
