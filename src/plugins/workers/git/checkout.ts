import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { HearthError } from "../../../protocol/errors.ts";
import { lane } from "../../../protocol/lane.ts";
import { writeAtomic } from "../../../store/atomic.ts";
import type { Env } from "../../../store/paths.ts";
import { statsOf, textOf } from "../../../workspace/look.ts";
import { type Git, ownGit } from "../../../workspace/worktree-git.ts";
import { type Download, emptyCache, fetchInto, lendHistory, packsIn } from "./cache.ts";
import { DotGit } from "./dot-git.ts";
import { WorkingFiles } from "./files.ts";
import { type GitSettings, initGitFolder, machineSettings, removeFolder } from "./git-folder.ts";
import { BOUNDS, checkId, checkUpload, lines, linesOf, PACK, reaches, readPack, writePack } from "./packs.ts";

/** A state of the checkout as a commit, and the file that `Origin.take` needs for it. */
export interface Snapshot {
  commit: string;
  file: string;
}

export interface CheckoutPlan {
  /** Where the checkout is to be. Whatever is there, or at this path with `.saved` added, is replaced. */
  folder: string;
  /** Where the worker keeps the history of this repository, for all its runs. */
  cache: string;
  base: string;
  /** The commit of the last `checkpoint` that the server has. */
  checkpoint?: string;
}

/** A checkpoint's tree is the files. Its first parent is HEAD, and the one before it is a parent too. */
interface State {
  commit: string;
  tree: string;
  head: string;
}

const OWN_SETTINGS = {
  "core.attributesFile": "/dev/null",
  "core.protectHFS": "true",
  "core.safecrlf": "false",
  "core.logAllRefUpdates": "false",
  "checkout.workers": "0",
  // The quicker walk also packs objects that the server has.
  "pack.useSparse": "false",
};
/** Written last, with the base and the identity. */
const MADE = "made.json";

const savedBeside = (folder: string): string => `${folder}.saved`;

/**
 * A worker's own clone for one run. The model's commands work in it, so nothing in it is trusted: git is only ever run
 * with a second git folder beside it, into which the files and the model's commits are read.
 */
export class Checkout {
  private readonly gitDir: string;
  private readonly git: Git;
  private readonly theirs: DotGit;
  private readonly files: WorkingFiles;
  private readonly inTurn = lane();
  /** The model's HEAD as it was last read, which the second folder's HEAD and index follow. */
  private head: string;
  private unusable?: string;
  private saved: State;
  /** Snapshots that were given out since, any of which the server may have. */
  private offered: State[] = [];

  private constructor(
    private readonly plan: CheckoutPlan,
    private readonly identity: GitSettings,
    env: Env,
  ) {
    const { folder, base } = plan;
    this.gitDir = savedBeside(folder);
    this.git = ownGit(folder, env, this.gitDir, BOUNDS);
    this.theirs = new DotGit(folder);
    this.files = new WorkingFiles(this.git, this.gitDir, folder);
    this.head = base;
    this.saved = { commit: base, tree: "", head: base };
  }

  static async make(plan: CheckoutPlan, download: Download, env: Env): Promise<Checkout> {
    for (const id of [plan.base, plan.checkpoint ?? plan.base]) checkId(id, plan.base);
    let refused = false;
    const watched: Download = (...given) =>
      download(...given).catch((error) => {
        refused = true;
        throw error;
      });
    return Checkout.build(plan, watched, env).catch(async (error) => {
      if (refused || !(error instanceof HearthError) || error.code !== "git") throw error;
      // A damaged cache would otherwise fail every run of the repository.
      await emptyCache(plan.cache, plan.base);
      return Checkout.build(plan, download, env);
    });
  }

  private static async build(plan: CheckoutPlan, download: Download, env: Env): Promise<Checkout> {
    const { folder, cache, base, checkpoint = base } = plan;
    await Checkout.remove(folder);
    mkdirSync(folder, { recursive: true });
    const gitDir = savedBeside(folder);
    const { identity, excludes } = await machineSettings(folder, gitDir, env);
    initGitFolder(gitDir, base, { ...OWN_SETTINGS, ...identity, ...excludes });
    await lendHistory(cache, base, gitDir, download, env);
    const checkout = new Checkout(plan, identity, env);
    await checkout.fill(checkpoint, download);
    writeFileSync(join(gitDir, MADE), JSON.stringify({ base, identity }));
    return checkout;
  }

  /** One that this worker made before, as it is now. Undefined if it is gone or broken. */
  static async reopen(plan: CheckoutPlan, env: Env): Promise<Checkout | undefined> {
    const gitDir = savedBeside(plan.folder);
    try {
      const { base, identity } = JSON.parse(textOf(join(gitDir, MADE))) as { base: string; identity: GitSettings };
      if (base !== plan.base) return undefined;
      const checkout = new Checkout(plan, identity, env);
      checkout.checkFolder();
      rmSync(join(gitDir, "index.lock"), { force: true });
      await checkout.readSaved(plan.checkpoint ?? base);
      await checkout.follow(textOf(join(gitDir, "HEAD")).trim());
      return checkout;
    } catch {
      return undefined;
    }
  }

  /** Removes a checkout, and what is kept beside it. */
  static async remove(folder: string): Promise<void> {
    rmSync(join(savedBeside(folder), MADE), { force: true });
    await Promise.all([folder, savedBeside(folder)].map(removeFolder));
  }

  /** The files and the history as they are. It changes neither. Undefined when they are as the server has them. */
  checkpoint(): Promise<Snapshot | undefined> {
    return this.inTurn(async () => {
      const tree = await this.read();
      const { head, saved } = this;
      const last = this.offered.at(-1) ?? saved;
      if (last.tree === tree && last.head === head) return last === saved ? undefined : this.snapshotOf(last.commit);
      const snapshot = this.snapshotOf(await this.commit(tree, [head, saved.commit], "Checkpoint"));
      try {
        await writePack(this.git, [snapshot.commit, `^${saved.commit}`, `^${this.plan.base}`], snapshot.file);
        checkUpload(Bun.file(snapshot.file).size);
      } catch (error) {
        rmSync(snapshot.file, { force: true });
        throw error;
      }
      this.offered.push({ commit: snapshot.commit, tree, head });
      return snapshot;
    });
  }

  /**
   * Commits what is not committed, and gives the commit for the branch, which descends from `delivered`, or else from
   * the base. Undefined when it would add nothing. The next `checkpoint` holds it.
   */
  result(message: string, delivered?: string): Promise<string | undefined> {
    return this.inTurn(async () => {
      const from = delivered ?? this.plan.base;
      checkId(from, this.plan.base);
      const tree = await this.read();
      // History that was rewritten becomes one commit on top of what the user has.
      const parent = (await reaches(this.git, this.head, from)) ? this.head : from;
      const complete = tree === (await this.git.text(["rev-parse", `${parent}^{tree}`]));
      const commit = complete ? parent : await this.commit(tree, [parent], message);
      const { theirs, gitDir, head, plan } = this;
      const usable = theirs.continues(gitDir, head);
      if (!usable) await theirs.create(gitDir, packsIn(gitDir), plan.base, this.identity);
      await this.hand(commit, usable ? head : plan.base);
      return commit === from ? undefined : commit;
    });
  }

  /** The server has this one, so later ones leave out what it holds. Its file is removed. */
  uploaded(snapshot: Snapshot): Promise<void> {
    return this.inTurn(async () => {
      const done = this.offered.splice(0, this.offered.findLastIndex(({ commit }) => commit === snapshot.commit) + 1);
      this.saved = done.at(-1) ?? this.saved;
      for (const { commit } of done) rmSync(this.snapshotOf(commit).file, { force: true });
    });
  }

  private snapshotOf(commit: string): Snapshot {
    return { commit, file: join(this.gitDir, `${commit}.upload`) };
  }

  private checkFolder(): void {
    const { folder } = this.plan;
    if (!statsOf(folder)?.isDirectory()) throw new HearthError("not_found", `The checkout ${folder} is gone.`);
  }

  private async fill(checkpoint: string, download: Download): Promise<void> {
    const { git, gitDir, theirs } = this;
    const { base } = this.plan;
    const packs = packsIn(gitDir);
    if (checkpoint !== base) await fetchInto(git, gitDir, download, checkpoint, [base]);
    await this.readSaved(checkpoint);
    await this.files.checkOut(checkpoint);
    await theirs.create(gitDir, packs, base, this.identity);
    if (checkpoint === base) return theirs.moveTo(base, join(gitDir, "index"));
    const input = await this.files.ignored();
    await this.hand(this.saved.head, base);
    // They would be left out of the next checkpoint if they were not tracked.
    const track = { input, index: theirs.index(), env: { GIT_OBJECT_DIRECTORY: join(theirs.path, "objects") } };
    if (input.length > 0) await git.text(["update-index", "--add", "--replace", "-z", "--stdin"], track);
  }

  private async readSaved(commit: string): Promise<void> {
    const { base } = this.plan;
    checkId(commit, base);
    const names = [`${commit}^{tree}`, commit === base ? base : `${commit}^1`];
    const [tree = "", head = ""] = linesOf(await this.git.text(["rev-parse", ...names]));
    this.saved = { commit, tree, head };
  }

  private commit(tree: string, parents: string[], message: string): Promise<string> {
    const input = `${message.replaceAll("\0", "").trim() || "Work of a run"}\n`;
    return this.git.text(["commit-tree", ...[...new Set(parents)].flatMap((id) => ["-p", id]), tree], { input });
  }

  private async follow(head: string): Promise<void> {
    await this.git.text(["read-tree", "--reset", head]);
    writeAtomic(join(this.gitDir, "HEAD"), `${head}\n`);
    this.head = head;
  }

  /** Makes `commit` the model's HEAD, and leaves the files. Its `.git` has the history of `has`. */
  private async hand(commit: string, has: string): Promise<void> {
    const { git, gitDir, theirs } = this;
    await this.follow(commit);
    const input = lines([commit, `^${has}`]);
    if (commit !== has) await git.text([...PACK, join(theirs.path, "objects", "pack", "pack")], { input });
    theirs.moveTo(commit, join(gitDir, "index"));
  }

  /** Follows the model's HEAD, and gives the tree of the files. */
  private async read(): Promise<string> {
    this.checkFolder();
    const { theirs } = this;
    const head = theirs.head();
    if (head && head !== this.head && head !== this.unusable && theirs.isSound()) {
      if (await this.adopt(head)) await this.follow(head);
      else this.unusable = head;
    }
    writeFileSync(join(this.gitDir, "info", "exclude"), theirs.excludes());
    return this.files.tree(this.head, theirs.index());
  }

  /** Copies the model's commits, unless they are broken or the server would refuse them. The files are saved anyway. */
  private async adopt(head: string): Promise<boolean> {
    const { git } = this;
    const file = join(this.gitDir, "adopted");
    const env = { GIT_ALTERNATE_OBJECT_DIRECTORIES: ".git/objects" };
    try {
      await writePack(git, [head, `^${this.head}`, `^${this.saved.commit}`], file, { env });
      await readPack(git, file, ["unpack-objects", "-q", "--strict"]);
      return (await git.text(["cat-file", "-t", head])) === "commit";
    } catch {
      return false;
    } finally {
      rmSync(file, { force: true });
    }
  }
}
