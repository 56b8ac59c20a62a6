import { dirname } from "node:path";
import { rank } from "../../workspace/path-rank.ts";
import { listFiles } from "../../workspace/ripgrep.ts";

const MOST_PATHS = 200_000;
const LISTING_MS = 2000;
const FRESH_MS = 5000;
const MOST_MATCHES = 30;

let listing: { cwd: string; paths: Promise<string[]> } | undefined;

async function listPaths(cwd: string): Promise<string[]> {
  const paths = new Set<string>();
  const signal = AbortSignal.timeout(LISTING_MS);
  try {
    for await (const file of listFiles(cwd, signal)) {
      const path = file.slice(cwd === "/" ? 1 : cwd.length + 1);
      for (let folder = dirname(path); folder !== "." && !paths.has(`${folder}/`); folder = dirname(folder))
        paths.add(`${folder}/`);
      if (paths.add(path).size >= MOST_PATHS) break;
    }
  } catch (error) {
    // In a huge folder, what was found in time is more use than a wait.
    if (!signal.aborted) throw error;
  }
  return [...paths];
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
  const ranked = (await listing.paths).flatMap((path) => {
    const score = rank(path, typed);
    return score === undefined ? [] : { path, score };
  });
  return ranked
    .sort((a, b) => a.score - b.score)
    .slice(0, MOST_MATCHES)
    .map(({ path }) => path);
}
