import { HearthError, Stop } from "../../protocol/errors.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import type { VerbContext, VerbOutcome } from "../../sdk/verbs.ts";
import type { Worktrees } from "../../workspace/worktree.ts";
import type { Worktree } from "../../workspace/worktree-work.ts";
import type { WorktreeInput } from "./tools.ts";
import { describe, listAll, mergeIn, worktreesAround } from "./worktrees.ts";

const DISCARD = "Yes, discard it";

async function list(worktrees: Worktrees): Promise<VerbOutcome> {
  const all = await listAll(worktrees);
  if (all.length === 0) return { data: [], text: "This repository has no worktrees of Hearth's." };
  return {
    data: all.map(({ name, title, branch, path, state }) => ({ name, title, branch, path, state })),
    rows: all.map(({ name, state, path }) => [name, state, path]),
    choices: all.flatMap(({ name, state }) =>
      ["diff", "merge", "remove"].map((verb, index) => ({
        label: `${verb} ${name}`,
        detail: index === 0 ? state : undefined,
        command: `/worktrees ${verb} ${name}`,
      })),
    ),
  };
}

async function remove(worktrees: Worktrees, worktree: Worktree, { yes, dialog }: VerbContext): Promise<void> {
  if (!yes) {
    const held = await worktrees.removeIfEmpty(worktree).then(
      (work) => work && describe(work),
      (error: unknown) => {
        if (error instanceof HearthError && error.code === "git") return "what git cannot read";
        throw error;
      },
    );
    if (!held) return;
    const text = `${worktree.name} holds work that is not merged: ${held}.`;
    if (!dialog.choose) throw new Stop("refused", `${text} Merge it, or discard it with --yes.`);
    const answer = await dialog.choose({ title: "Discard unmerged work?", text, options: ["No, keep it", DISCARD] });
    if (answer !== DISCARD) throw new Stop("refused", `${worktree.name} is kept.`);
  }
  await worktrees.remove(worktree);
}

/** `hearth worktrees` and `/worktrees`. */
export async function manage(
  context: PluginContext,
  verb: WorktreeInput["action"],
  wanted: string,
  place: VerbContext,
): Promise<VerbOutcome> {
  const worktrees = await worktreesAround(context, place.cwd);
  if (verb === "list") return list(worktrees);
  const worktree = worktrees.find(wanted);
  const { name } = worktree;
  if (verb === "remove") {
    await remove(worktrees, worktree, place);
    return { data: { name }, text: `Removed ${name}.` };
  }
  if (verb === "merge") {
    const merge = await worktrees.planMerge(worktree);
    return { data: { name, files: merge.files }, text: await mergeIn(worktrees, worktree, merge) };
  }
  const work = await worktrees.work(worktree);
  const diff = await worktrees.diff(work.base, work.tree);
  return {
    data: { name, files: work.files, leftovers: work.leftovers, diff },
    diff,
    text: `${name} holds ${describe(work)}.`,
  };
}
