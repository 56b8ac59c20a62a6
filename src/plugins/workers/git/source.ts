import { join, relative } from "node:path";
import { badUsage, HearthError } from "../../../protocol/errors.ts";
import { lane } from "../../../protocol/lane.ts";
import type { Env } from "../../../store/paths.ts";
import { disk } from "../../../workspace/disk.ts";
import { statsOf } from "../../../workspace/look.ts";
import { realFolder } from "../../../workspace/real-folder.ts";
import { repositoryOf } from "../../../workspace/repository.ts";
import { type Git, gitIn } from "../../../workspace/worktree-git.ts";
import { type Delivered, putOnBranch } from "./branch.ts";
import { HEARTH } from "./git-folder.ts";
import { admit } from "./intake.ts";
import { BOUNDS, checkId, headerOf, isId, lines, linesOf, reaches, shallowIn, writePack } from "./packs.ts";

/** Where a run's code comes from, on the server. It is stored as JSON. */
export interface Source {
  /** The repository's git folder, shared by its worktrees. */
  repository: string;
  /** The run's folder, relative to the top of the checkout. */
  within: string;
  /** The commit that the run starts from. */
  base: string;
}

const SETTINGS = {
  "core.useReplaceRefs": "false",
  "core.fsync": "committed,pack-metadata",
  ...HEARTH,
};
const MOST_HAD = 1000;

/** `uncommitted`: the folder has changes that the run will not have. It throws if the folder cannot be cloned. */
export async function sourceOf(cwd: string, home: string, env: Env): Promise<Source & { uncommitted: boolean }> {
  const folder = realFolder(cwd);
  const found = repositoryOf(folder, disk.realPath(home));
  if (!found) throw badUsage(`A worker needs a git repository to clone, and ${cwd} is in none.`);
  const { top, common: repository } = found;
  const git = await gitIn(top, env, undefined, BOUNDS, SETTINGS);
  const flags = [
    "--branch",
    "--no-ahead-behind",
    "--no-renames",
    "--untracked-files=normal",
    "--ignore-submodules=dirty",
  ];
  const status = await git.list(["status", "--porcelain=v2", "-z", ...flags], { env: { GIT_OPTIONAL_LOCKS: "0" } });
  const base = status.find((row) => row.startsWith("# branch.oid "))?.split(" ")[2] ?? "";
  if (!isId(base)) throw badUsage(`A worker starts from a commit, and ${top} has none yet.`);
  const within = relative(top, folder);
  const [missing, kind] = await Promise.all([
    git.text(["rev-list", "--objects", "--no-walk", "--quiet", "--missing=print", base, "--"]),
    within ? git.text(["cat-file", "-t", `${base}:${within}`]).catch(() => "") : "tree",
  ]);
  if (missing)
    throw new HearthError(
      "git",
      `${top} is missing objects of its newest commit, as a sparse or damaged clone is. Hearth fetches none: use a full clone.`,
    );
  if (kind !== "tree")
    throw badUsage(`${cwd} is not in the newest commit, so a worker would not have it. Commit it first.`);
  return { repository, within, base, uncommitted: status.some((row) => !row.startsWith("#")) };
}

/** Runs of one name would otherwise race for each free branch. */
const deliveries = lane();

/** A run's side of the user's repository. It never touches a working tree or an index. */
export class Origin {
  private readonly refs: string;
  /** Its history holds every checkpoint that was taken, since the worker may build on any of them. */
  private readonly kept: string;
  private readonly inTurn = lane();
  private git?: Git;

  constructor(
    private readonly source: Source,
    thread: string,
    private readonly env: Env,
  ) {
    this.refs = `refs/hearth/runs/${Bun.SHA256.hash(thread, "hex").slice(0, 32)}/`;
    this.kept = `${this.refs}kept`;
  }

  /** Writes to `file` what a worker that has the commits `has` lacks of `commit`. */
  async pack(commit: string, has: readonly string[], file: string): Promise<void> {
    const { repository, base } = this.source;
    const { git, known, present } = await this.look(commit, has.filter(isId).slice(0, MOST_HAD));
    await this.checkOwn(git, known, commit);
    // A partial clone lacks old files, and nothing is fetched, so its history is left out.
    const partial = disk.list(join(repository, "objects", "pack")).some(({ name }) => name.endsWith(".promisor"));
    const revisions = [...(partial ? [`--shallow ${base}`] : []), commit, ...present.map((id) => `^${id}`)];
    const header = headerOf(partial ? [base] : shallowIn(repository));
    await writePack(git, revisions, file, { thin: true, header }).catch((error: Error) => {
      if (!(error instanceof HearthError)) throw error;
      throw new HearthError("git", `${repository} cannot be cloned; it may be missing objects. ${error.message}`);
    });
  }

  /** Checks and takes in a worker's upload, and keeps `commit` from being collected. It is on disk when this resolves. */
  take(file: string, commit: string): Promise<void> {
    return this.inTurn(async () => {
      const { git, known, tip } = await this.look(commit);
      const builtOn = await admit(git, this.source.repository, file, commit, known);
      if (!builtOn) return;
      const joined = [
        "commit-tree",
        "--no-gpg-sign",
        "-m",
        "Checkpoints",
        "-p",
        commit,
        "-p",
        `${tip}`,
        `${commit}^{tree}`,
      ];
      const next = !tip || builtOn.includes(tip) ? commit : await git.text(joined);
      await git.text(["update-ref", "--no-deref", this.kept, next, tip ?? ""]);
    });
  }

  /** Puts a result that has been taken in on a branch, never by force. Twice is as once, also with a kill between. */
  async deliver(name: string, commit: string, earlier?: Delivered): Promise<Delivered> {
    if (earlier?.commit === commit) return earlier;
    const { git, known } = await this.look(commit);
    await this.checkOwn(git, known, commit);
    return deliveries(() => putOnBranch(git, { ...this.source, marks: `${this.refs}left/`, name, commit, earlier }));
  }

  /** Removes what `take` keeps. Branches stay. */
  forget(): Promise<void> {
    return this.inTurn(async () => {
      if (!this.exists()) return;
      const git = await this.open();
      const input = await git.bytes(["for-each-ref", "--format=delete %(refname)", this.refs]);
      await git.text(["update-ref", "--no-deref", "--stdin"], { input });
    });
  }

  private exists(): boolean {
    return !!statsOf(join(this.source.repository, "HEAD"));
  }

  private async open(): Promise<Git> {
    const { repository } = this.source;
    if (!this.exists())
      throw new HearthError("not_found", `The repository ${repository} was moved or deleted after the run was queued.`);
    this.git ??= await gitIn(repository, this.env, repository, BOUNDS, SETTINGS);
    return this.git;
  }

  /** `known`: the commits whose history the run may see. `present`: those of `others` that the repository has. */
  private async look(
    commit: string,
    others: string[] = [],
  ): Promise<{ git: Git; tip?: string; known: string[]; present: string[] }> {
    const { repository, base } = this.source;
    checkId(commit, base);
    const git = await this.open();
    const input = lines([base, this.kept, ...others]);
    const rows = linesOf(await git.text(["cat-file", "--batch-check=%(objecttype) %(objectname)"], { input }));
    const [found, tip, ...rest] = rows.map((row) => /^commit (\w+)$/.exec(row)?.[1]);
    if (!found)
      throw new HearthError("not_found", `${repository} no longer has the commit ${base}, which the run starts from.`);
    return { git, tip, known: tip ? [base, tip] : [base], present: rest.flatMap((id) => id ?? []) };
  }

  private async checkOwn(git: Git, known: string[], commit: string): Promise<void> {
    if (known.includes(commit)) return;
    const kind = git.text(["cat-file", "-t", commit]).catch(() => "");
    // A tag would pass for the commit that it names.
    if (!(await reaches(git, known.at(-1) ?? "", commit)) || (await kind) !== "commit")
      throw new HearthError("refused", `${commit} is not a commit of this run.`);
  }
}
