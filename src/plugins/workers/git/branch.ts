import { join } from "node:path";
import { HearthError } from "../../../protocol/errors.ts";
import { disk } from "../../../workspace/disk.ts";
import { textOf } from "../../../workspace/look.ts";
import type { Git } from "../../../workspace/worktree-git.ts";
import { lines, linesOf } from "./packs.ts";

const HEADS = "refs/heads/";
/** In UTF-16 units, of three bytes at most, since it becomes a file's name. */
const LONGEST_NAME = 72;
const MOST_TRIES = 5;

/** The branch that holds a run's result. */
export interface Delivered {
  branch: string;
  commit: string;
}

export interface Delivery {
  repository: string;
  /** Under this prefix a ref for each branch of the run says where the run left it. */
  marks: string;
  name: string;
  commit: string;
  base: string;
  earlier?: Delivered;
}

function validName(text: string): string {
  const words = text
    .normalize()
    .slice(0, LONGEST_NAME)
    .replace(/(?:[^\p{L}\p{M}\p{N}_.]|\.{2,}|\.(?=lock))+/giu, "-");
  return words.replace(/^[.-]+|[.-]+$/g, "") || "run";
}

/** Branches that a rebase or a bisection has left for the moment, and will write or return to. */
function branchesUnderWay(repository: string): string[] {
  const linked = disk.list(join(repository, "worktrees")).map(({ name }) => join(repository, "worktrees", name));
  const files = ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"];
  return [repository, ...linked].flatMap((folder) =>
    files.map((file) => textOf(join(folder, file)).trim().replace(HEADS, "")),
  );
}

/** The branch to use, and its commit if it exists. `path` is the commits that the run's own branch may stand at. */
async function choose(git: Git, delivery: Delivery, path: string[]): Promise<{ branch: string; at?: string }> {
  const { repository, marks, name, commit, earlier } = delivery;
  const format = "--format=%(refname) %(objectname) %(if)%(worktreepath)%(then)busy%(end)%(symref)";
  const rows = linesOf(await git.text(["for-each-ref", format, HEADS, marks])).map((row) => row.split(" "));
  const under = (prefix: string): { branch: string; at?: string; busy?: string }[] =>
    rows.flatMap(([ref = "", at, busy]) =>
      ref.startsWith(prefix) ? { branch: ref.slice(prefix.length), at, busy } : [],
    );
  const branches = under(HEADS);
  const left = new Map(under(marks).map(({ branch, at }) => [branch, at]));
  const own = branches.filter(
    ({ branch, at }) => left.get(branch) === at || (branch === earlier?.branch && at === earlier.commit),
  );
  const underWay = branchesUnderWay(repository);
  const reused =
    own.find(({ at }) => at === commit) ??
    own.find(({ branch, at = "", busy }) => path.includes(at) && !busy && !underWay.includes(branch));
  if (reused) return reused;
  // Some file systems take two spellings for one name.
  const taken = [...branches.map(({ branch }) => branch), ...left.keys(), earlier?.branch ?? ""].map(
    (branch) => `${branch.toLowerCase()}/`,
  );
  const stem = `hearth${taken.includes("hearth/") ? "-" : "/"}${validName(name)}`;
  for (let number = 1; ; number++) {
    const branch = number === 1 ? stem : `${stem}-${number}`;
    if (!taken.some((other) => other.startsWith(`${branch.toLowerCase()}/`))) return { branch };
  }
}

export async function putOnBranch(git: Git, delivery: Delivery): Promise<Delivered> {
  const { marks, commit, base, earlier } = delivery;
  const from = earlier?.commit ?? base;
  const path = [from, ...linesOf(await git.text(["rev-list", "--ancestry-path", commit, `^${from}`, "--"]))];
  if (!path.includes(commit))
    throw new HearthError("refused", `The result ${commit} does not descend from ${from}, so it was put on no branch.`);
  for (let tries = 1; ; tries++) {
    const { branch, at } = await choose(git, delivery, path);
    if (at === commit) return { branch, commit };
    const move = at ? `update ${HEADS}${branch} ${commit} ${at}` : `create ${HEADS}${branch} ${commit}`;
    try {
      const input = lines([`update ${marks}${branch} ${commit}`, move]);
      await git.text(["update-ref", "--no-deref", "-m", "hearth: the result of a run", "--stdin"], { input });
      return { branch, commit };
    } catch (error) {
      if (tries === MOST_TRIES) throw error;
    }
  }
}
