import { copyFileSync, existsSync, linkSync, mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { writeAtomic } from "../../../store/atomic.ts";
import { awaitLock } from "../../../store/lock.ts";
import type { Env } from "../../../store/paths.ts";
import { type Git, ownGit } from "../../../workspace/worktree-git.ts";
import { initGitFolder, removeFolder } from "./git-folder.ts";
import { BOUNDS, isId, lines, readDownload, shallowIn } from "./packs.ts";

/** Writes to `file` what `Origin.pack` gives. */
export type Download = (commit: string, has: readonly string[], file: string) => Promise<void>;

const MOST_OFFERED = 32;
const MOST_PACKS = 20;

/** The folder of a repository may come to hold one with the other kind of ids. */
const gitDirOf = (cache: string, base: string): string => join(cache, base.length === 40 ? "sha1" : "sha256");

export const packsIn = (gitDir: string): string[] =>
  readdirSync(join(gitDir, "objects", "pack"))
    .filter((name) => /^pack-\w+\.(?:pack|idx)$/.test(name))
    .map((name) => join("objects", "pack", name));

/** Downloads `commit` into a git folder, and gives the commits that come without their parents. */
export async function fetchInto(
  git: Git,
  gitDir: string,
  download: Download,
  commit: string,
  has: string[],
): Promise<string[]> {
  const file = join(gitDir, "download");
  try {
    await download(commit, has, file);
    return await readDownload(git, file);
  } finally {
    rmSync(file, { force: true });
  }
}

async function addBase(gitDir: string, base: string, download: Download, env: Env): Promise<void> {
  const bases = join(gitDir, "refs", "bases");
  if (!existsSync(bases)) initGitFolder(gitDir, base, { "core.bare": "true" });
  mkdirSync(bases, { recursive: true });
  const git = ownGit(gitDir, env, gitDir, BOUNDS);
  const added = (id: string): number => statSync(join(bases, id)).mtimeMs;
  const has = readdirSync(bases)
    .filter(isId)
    .sort((a, b) => added(b) - added(a))
    .slice(0, MOST_OFFERED);
  const fetch = async (had: string[]): Promise<void> => {
    const cut = new Set([...shallowIn(gitDir), ...(await fetchInto(git, gitDir, download, base, had))]);
    if (cut.size > 0) writeAtomic(join(gitDir, "shallow"), lines([...cut]));
  };
  if (shallowIn(gitDir).length === 0) await fetch(has);
  else {
    // If the server's history has been deepened since, it takes the cache to hold more than it does.
    await fetch(has)
      .then(() => git.text(["rev-list", "--objects", "--quiet", base, "--not", ...has, "--"]))
      .catch(() => fetch([]));
  }
  writeAtomic(join(bases, base), `${base}\n`);
  if (packsIn(gitDir).length > 2 * MOST_PACKS) await git.text(["repack", "-adkqn", "--no-write-bitmap-index"]);
}

/**
 * Gives the git folder `target` the history of `base`, through the cache, which it does not need afterwards.
 * It shares the cache's files, so `target` must be out of the model's reach.
 */
export async function lendHistory(
  cache: string,
  base: string,
  target: string,
  download: Download,
  env: Env,
): Promise<void> {
  using _ = await awaitLock(join(cache, "lock"));
  const gitDir = gitDirOf(cache, base);
  if (!existsSync(join(gitDir, "refs", "bases", base))) await addBase(gitDir, base, download, env);
  for (const name of [...packsIn(gitDir), ...(existsSync(join(gitDir, "shallow")) ? ["shallow"] : [])]) {
    try {
      linkSync(join(gitDir, name), join(target, name));
    } catch {
      copyFileSync(join(gitDir, name), join(target, name));
    }
  }
}

export async function emptyCache(cache: string, base: string): Promise<void> {
  using _ = await awaitLock(join(cache, "lock"));
  await removeFolder(gitDirOf(cache, base));
}
