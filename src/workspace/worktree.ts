import { mkdirSync, rmSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { badUsage, HearthError } from "../protocol/errors.ts";
import { oneLine } from "../protocol/text.ts";
import { writeAtomic } from "../store/atomic.ts";
import { shortId } from "../store/ids.ts";
import { tryLock } from "../store/lock.ts";
import type { Env, Paths } from "../store/paths.ts";
import { disk } from "./disk.ts";
import { attempt, textOf } from "./look.ts";
import { pointerIn, repositoryOf } from "./repository.ts";
import { type Git, gitIn } from "./worktree-git.ts";
import {
  applyMerge,
  diffOf,
  holdsWork,
  type Merge,
  planMerge,
  type Work,
  type Worktree,
  workIn,
} from "./worktree-work.ts";

function nameFor(title: string): string {
  const words = title.toLowerCase().match(/[a-z0-9]{1,12}/g) ?? [];
  return [...words.slice(0, 2), shortId(4)].join("-");
}

/** The worktrees that Hearth keeps for one repository, in its own data folder, as seen from one checkout of it. */
export class Worktrees {
  private constructor(
    /** The top of that checkout, which merges go into. */
    readonly top: string,
    private readonly cwd: string,
    private readonly folder: string,
    private readonly git: Git,
    private readonly env: Env,
    private readonly disposable?: RegExp,
  ) {}

  /** Ignored files that are `disposable` are no reason to keep a worktree. */
  static async around(cwd: string, paths: Paths, env: Env, disposable?: RegExp): Promise<Worktrees> {
    const repository = repositoryOf(cwd, disk.realPath(paths.home));
    if (!repository) throw badUsage("Worktrees need a git repository, and this folder is in none.");
    const { top, common } = repository;
    const name = `${basename(dirname(common)).replace(/[^\w-]/g, "")}-${Bun.SHA256.hash(common, "hex").slice(0, 12)}`;
    const folder = disk.realPath(join(paths.data, "worktrees", name));
    return new Worktrees(top, cwd, folder, await gitIn(top, env), env, disposable);
  }

  /** Oldest first. */
  list(): Worktree[] {
    const records = disk.list(this.folder).filter(({ name }) => name.endsWith(".json"));
    return records
      .flatMap(({ name }) => attempt(() => JSON.parse(textOf(join(this.folder, name))) as Worktree) ?? [])
      .sort((a, b) => a.created - b.created);
  }

  find(wanted: string): Worktree {
    const all = this.list();
    const found = all.find(({ name, branch }) => [name, branch].includes(wanted.trim().toLowerCase()));
    if (found) return found;
    const others = all.map(({ name }) => name).join(", ") || "none";
    throw new HearthError("not_found", `There is no worktree "${oneLine(wanted)}". There are: ${others}.`);
  }

  /** Checks out the newest commit. Until `inUse` is disposed of, or this process ends, nobody merges or removes it. */
  async create(title: string): Promise<{ worktree: Worktree; cwd: string; inUse: Disposable }> {
    const { git } = this;
    const tip = await git.text(["rev-parse", "--verify", "HEAD"]).catch(() => {
      throw badUsage("A worktree starts from a commit, and this repository has none yet.");
    });
    const base = await git.text(["rev-parse", `${tip}^{tree}`]);
    const name = nameFor(title);
    const [path, branch] = [join(this.folder, name), `hearth/${name}`];
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    // Checked out in a second step, since the settings that hold in there may name other programs.
    await git.text(["worktree", "add", "--quiet", "--no-checkout", "-b", branch, path, tip]);
    const gitDir = pointerIn(join(path, ".git")) ?? "";
    const worktree = { name, title, path, branch, gitDir, created: Date.now(), base, tip };
    try {
      await (await gitIn(path, this.env, gitDir)).text(["read-tree", "--reset", "-u", tip]);
      const cwd = join(path, relative(this.top, this.cwd));
      mkdirSync(cwd, { recursive: true });
      const inUse = this.lock(worktree);
      this.save(worktree);
      return { worktree, cwd, inUse };
    } catch (error) {
      await this.discard(worktree);
      throw error;
    }
  }

  isInUse({ path, reserved }: Worktree): boolean {
    using lock = tryLock(`${path}.lock`);
    return !lock || !!reserved;
  }

  reserve(worktree: Worktree, reserved: boolean): void {
    this.save({ ...worktree, reserved });
  }

  work(worktree: Worktree): Promise<Work> {
    return workIn(worktree, this.git, this.env, this.disposable);
  }

  /** Unified, between two trees. */
  diff(from: string, to: string): Promise<string> {
    return diffOf(this.git, from, to);
  }

  /** Changes no file. Throws if the two sides conflict. */
  async planMerge(worktree: Worktree): Promise<Merge> {
    using _ = this.lock(worktree);
    return await planMerge(worktree, await this.work(worktree), this.git);
  }

  /** Brings the work into this checkout as uncommitted changes. Returns what is left, unless the worktree has gone. */
  async merge(worktree: Worktree, merge: Merge): Promise<Work | undefined> {
    const merged = { ...worktree, base: merge.work.tree, tip: merge.work.tip };
    {
      using _ = this.lock(worktree);
      await applyMerge(merge, this.git);
      this.save(merged);
    }
    return this.removeIfEmpty(merged);
  }

  /** Returns the work that keeps it. */
  async removeIfEmpty(worktree: Worktree): Promise<Work | undefined> {
    using _ = this.lock(worktree);
    const work = await this.work(worktree);
    if (holdsWork(work)) return work;
    await this.discard(worktree);
    return undefined;
  }

  /** With all that it holds, which the caller has the user's word for. */
  async remove(worktree: Worktree): Promise<void> {
    using _ = this.lock(worktree);
    await this.discard(worktree);
  }

  lock({ name, path }: Worktree): Disposable {
    const lock = path === this.top ? undefined : tryLock(`${path}.lock`);
    if (!lock) throw new HearthError("busy", `The worktree ${name} is being worked in.`);
    return lock;
  }

  private save(worktree: Worktree): void {
    writeAtomic(`${worktree.path}.json`, JSON.stringify(worktree), 0o600);
  }

  private async discard({ path, branch }: Worktree): Promise<void> {
    rmSync(path, { recursive: true, force: true });
    // Git may have forgotten it already. It keeps a branch that the user has checked out elsewhere.
    await this.git.text(["worktree", "remove", "--force", path]).catch(() => {});
    await this.git.text(["branch", "-D", branch]).catch(() => {});
    for (const file of [`${path}.json`, `${path}.lock`]) rmSync(file, { force: true });
  }
}
