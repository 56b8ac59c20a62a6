import { REGENERABLE } from "../../policy/paths.ts";
import { toFailure } from "../../protocol/errors.ts";
import { count, someOf } from "../../protocol/text.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { Worktrees } from "../../workspace/worktree.ts";
import type { Merge, Work, Worktree } from "../../workspace/worktree-work.ts";
import { MOST_LISTED } from "./report.ts";

export interface Listed extends Worktree {
  /** What it holds, in words. */
  state: string;
}

export function worktreesAround({ paths, env }: PluginContext, cwd: string): Promise<Worktrees> {
  return Worktrees.around(cwd, paths, env, REGENERABLE);
}

export function describe({ files, commits, leftovers }: Work): string {
  const parts = [
    files.length > 0 && `changes to ${someOf(files, MOST_LISTED)}`,
    commits > 0 && count(commits, "commit"),
    leftovers.length > 0 && `files that no merge carries: ${someOf(leftovers, MOST_LISTED)}`,
  ];
  return parts.filter(Boolean).join("; ") || "no changes";
}

/** Those with no changes, as a crash leaves them, go on the way. */
export async function listAll(worktrees: Worktrees): Promise<Listed[]> {
  const listed: Listed[] = [];
  for (const worktree of worktrees.list()) {
    const state = worktrees.isInUse(worktree)
      ? "being worked in"
      : await worktrees.removeIfEmpty(worktree).then(
          (work) => work && describe(work),
          (error: unknown) => toFailure(error).message,
        );
    if (state) listed.push({ ...worktree, state });
  }
  return listed;
}

export async function mergeIn(worktrees: Worktrees, worktree: Worktree, merge: Merge): Promise<string> {
  const left = await worktrees.merge(worktree, merge);
  const merged =
    merge.files.length > 0
      ? `Merged, and not committed: ${someOf(merge.files, MOST_LISTED)}.`
      : "There was nothing to merge.";
  return `${merged} ${left ? `${worktree.path} is kept for its ${describe(left)}.` : "The worktree is removed."}`;
}

/** What the parent's model is told of a worktree whose task has ended. One that cannot be read is kept. */
export async function handOver(worktrees: Worktrees, worktree: Worktree): Promise<{ text: string; kept: boolean }> {
  const { name } = worktree;
  try {
    const work = await worktrees.removeIfEmpty(worktree);
    if (!work) return { text: "Its worktree had no changes, and is removed.", kept: false };
    const how = `To see them: use {"tool":"worktree","args":{"action":"diff","name":"${name}"}}. "merge" brings them in.`;
    return { text: `Not in the project yet: the worktree ${name} holds ${describe(work)}. ${how}`, kept: true };
  } catch (error) {
    return { text: `Its worktree ${name} is kept, but cannot be read: ${toFailure(error).message}`, kept: true };
  }
}
