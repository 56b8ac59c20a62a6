import { rmSync } from "node:fs";
import { join } from "node:path";
import { HearthError } from "../protocol/errors.ts";
import { shortId } from "../store/ids.ts";
import type { Env } from "../store/paths.ts";
import { disk } from "./disk.ts";
import { type Git, gitIn } from "./worktree-git.ts";

/** A checkout of a repository on a branch of its own. */
export interface Worktree {
  name: string;
  /** What it was made for. */
  title: string;
  path: string;
  branch: string;
  gitDir: string;
  created: number;
  /** Its files, as a tree, and its branch's commit, when it was made or last merged. */
  base: string;
  tip: string;
  /** It is in use also while no process has it locked, as between two servers. */
  reserved?: boolean;
}

/** What a worktree holds that has not been merged. */
export interface Work {
  /** Trees: the files as they were, and as they are, whether committed, uncommitted or untracked. */
  base: string;
  tree: string;
  tip: string;
  /** Those that differ between the two, from the top of the repository. */
  files: string[];
  /** Commits on its branch alone. */
  commits: number;
  /** What no merge carries: ignored files, and repositories inside it. */
  leftovers: string[];
}

/** A merge that is known to have no conflict. It takes the `files` of the target from the tree `from` to `to`. */
export interface Merge {
  work: Work;
  from: string;
  to: string;
  files: string[];
}

const DIFF = ["diff-tree", "-r", "--no-renames", "--no-ext-diff", "--no-textconv"];
const APPLY = ["apply", "--whitespace=nowarn"];

export const holdsWork = ({ files, commits, leftovers }: Work): boolean =>
  files.length + commits + leftovers.length > 0;

/** In a line of an index's listing. */
const nameIn = (line: string): string => line.slice(line.indexOf("\t") + 1);

const changed = (git: Git, from: string, to: string): Promise<string[]> =>
  git.list([...DIFF, "-z", "--name-only", from, to]);

const patch = (git: Git, from: string, to: string): Promise<Uint8Array> => git.bytes([...DIFF, "--binary", from, to]);

export async function diffOf(git: Git, from: string, to: string): Promise<string> {
  return from === to ? "" : `${await git.text([...DIFF, "-p", from, to])}\n`;
}

/** Lends an index that starts as the tree, so that nobody's own is touched. */
async function withIndex<Result>(
  git: Git,
  { path }: Worktree,
  tree: string,
  use: (index: string) => Promise<Result>,
): Promise<Result> {
  const index = `${path}.${shortId(8)}.index`;
  try {
    await git.text(["read-tree", tree], { index });
    return await use(index);
  } finally {
    rmSync(index, { force: true });
  }
}

/** The index's tree once it has these files as they are on disk. `git add` would run git inside submodules. */
async function treeWith(git: Git, index: string, files: string[]): Promise<string> {
  const input = files.map((file) => `${file}\0`).join("");
  await git.text(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], { index, input });
  return git.text(["write-tree"], { index });
}

async function snapshot(worktree: Worktree, env: Env, disposable?: RegExp): Promise<Pick<Work, "tree" | "leftovers">> {
  const git = await gitIn(worktree.path, env, worktree.gitDir);
  return withIndex(git, worktree, "HEAD", async (index) => {
    const list = (...args: string[]): Promise<string[]> => git.list(["ls-files", "-z", ...args], { index });
    const [staged, untracked, ignored] = await Promise.all([
      list("--stage"),
      list("--others", "--exclude-standard"),
      list("--others", "--exclude-standard", "--ignored"),
    ]);
    const submodules = staged.filter((line) => line.startsWith("160000")).map(nameIn);
    const leftovers = [
      ...submodules.filter((folder) => disk.list(join(worktree.path, folder)).length > 0),
      ...untracked.filter((file) => file.endsWith("/")),
      ...ignored.filter((file) => !disposable?.test(file)),
    ];
    const files = [...staged.map(nameIn), ...untracked].filter((file) => !file.endsWith("/"));
    return { tree: await treeWith(git, index, files), leftovers };
  });
}

/** `target` is git in the checkout that the work is meant for. Ignored files that are `disposable` do not count. */
export async function workIn(worktree: Worktree, target: Git, env: Env, disposable?: RegExp): Promise<Work> {
  const treeOf = (commit: string): Promise<string> => target.text(["rev-parse", `${commit}^{tree}`]);
  const tip = await target.text(["rev-parse", "--verify", `refs/heads/${worktree.branch}`]).catch(() => worktree.tip);
  const commits = Number(await target.text(["rev-list", "--count", tip, `^${worktree.tip}`, "^HEAD"]));
  // A branch that was merged with git itself has only its uncommitted changes left.
  const base = tip !== worktree.tip && commits === 0 ? await treeOf(tip) : worktree.base;
  const { tree, leftovers } = disk.kind(worktree.path)
    ? await snapshot(worktree, env, disposable)
    : { tree: commits > 0 ? await treeOf(tip) : base, leftovers: [] };
  return { base, tree, tip, commits, leftovers, files: await changed(target, base, tree) };
}

/** Merges the work with the target's files as they are now, in git's objects alone. Throws if they conflict. */
export function planMerge(worktree: Worktree, work: Work, target: Git): Promise<Merge> {
  return withIndex(target, worktree, work.base, async (index) => {
    const from = await treeWith(target, index, work.files);
    const differing = new Set(await changed(target, from, work.tree));
    if (differing.size === 0) return { work, from, to: from, files: [] };
    // What both sides did alike is left out, as git cannot remove a file twice.
    const alike = work.files.filter((file) => !differing.has(file));
    const base = await withIndex(target, worktree, work.base, (other) => treeWith(target, other, alike));
    const input = await patch(target, base, work.tree);
    await target.text([...APPLY, "--cached", "--3way"], { index, input }).catch(async () => {
      const unmerged = await target.list(["ls-files", "-z", "--unmerged"], { index });
      const both = unmerged.length > 0 ? unmerged.map(nameIn) : await changed(target, base, from);
      const files = [...new Set(both)].slice(0, 20).join(", ");
      throw new HearthError(
        "conflict",
        `Not merged: both sides changed ${files}. Neither was touched; the worktree is ${worktree.path}`,
      );
    });
    const to = await target.text(["write-tree"], { index });
    return { work, from, to, files: await changed(target, from, to) };
  });
}

/** Changes all of the files or none, and neither the index nor a branch. */
export async function applyMerge({ from, to }: Merge, target: Git): Promise<void> {
  if (from !== to) await target.text(APPLY, { input: await patch(target, from, to) });
}
