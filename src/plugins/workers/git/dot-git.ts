import { constants, mkdirSync, readdirSync, readFileSync, rmSync, statSync, utimesSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { writeAtomic } from "../../../store/atomic.ts";
import { attempt, statsOf, textOf } from "../../../workspace/look.ts";
import { type GitSettings, initGitFolder, removeFolder } from "./git-folder.ts";
import { isId, shallowIn } from "./packs.ts";

const BRANCH = "refs/heads/work";
const ATTRIBUTES = "info/attributes";
/** What a commit ends, and what a killed git leaves. */
const UNFINISHED = [
  "MERGE_HEAD",
  "MERGE_MSG",
  "MERGE_MODE",
  "SQUASH_MSG",
  "CHERRY_PICK_HEAD",
  "REVERT_HEAD",
  "index.lock",
];

/** Nothing but files and folders: a link could lead out of the checkout, and a pipe never ends. */
function isPlain(folder: string): boolean {
  const entries = attempt(() => readdirSync(folder, { withFileTypes: true }));
  return !!entries?.every((entry) => entry.isFile() || (entry.isDirectory() && isPlain(join(folder, entry.name))));
}

/** The checkout's `.git`, which is the model's. Git is never run on it, so its settings count for nothing. */
export class DotGit {
  readonly path: string;

  constructor(folder: string) {
    this.path = join(folder, ".git");
  }

  /** With a copy of these packs of the git folder `from`, and of its attributes. */
  async create(from: string, packs: string[], base: string, identity: GitSettings): Promise<void> {
    const copied = [...packs, ...(statsOf(join(from, ATTRIBUTES)) ? [ATTRIBUTES] : [])];
    await removeFolder(this.path);
    initGitFolder(this.path, base, { ...identity, "commit.gpgsign": "false", "tag.gpgsign": "false" }, shallowIn(from));
    writeAtomic(join(this.path, "HEAD"), `ref: ${BRANCH}\n`);
    await Promise.all(
      copied.map((name) => copyFile(join(from, name), join(this.path, name), constants.COPYFILE_FICLONE)),
    );
  }

  /** Whether its objects and refs can be read and written without leaving it. */
  isSound(): boolean {
    const isOwn = (name: string): boolean => !!statsOf(join(this.path, name))?.isDirectory();
    return (
      ["", "objects", "objects/pack", "refs"].every(isOwn) &&
      ["objects", "refs"].every((name) => isPlain(join(this.path, name))) &&
      !statsOf(join(this.path, "objects", "info", "alternates"))
    );
  }

  /** Whether it can take more of the history in the git folder `from`, on top of its HEAD, which is `head`. */
  continues(from: string, head: string): boolean {
    const isShallow = (gitDir: string): boolean => !!statsOf(join(gitDir, "shallow"));
    return this.head() === head && this.isSound() && (isShallow(this.path) || !isShallow(from));
  }

  /** Undefined if it cannot be read, or its branch has no commit. */
  head(): string | undefined {
    const ref = this.branch() ?? "HEAD";
    const packed = (): string | undefined =>
      textOf(join(this.path, "packed-refs"))
        .split("\n")
        .find((line) => line.endsWith(` ${ref}`))
        ?.split(" ")[0];
    const id = textOf(join(this.path, ref)).trim() || packed() || "";
    return isId(id) ? id : undefined;
  }

  /** Its index, if that is a file of its own. */
  index(): string | undefined {
    const index = join(this.path, "index");
    return statsOf(this.path)?.isDirectory() && statsOf(index)?.isFile() ? index : undefined;
  }

  excludes(): string {
    return textOf(join(this.path, "info", "exclude"));
  }

  /** Puts its branch at `commit`, with a copy of `index`. It must be sound. */
  moveTo(commit: string, index: string): void {
    for (const name of [...UNFINISHED, "index"]) rmSync(join(this.path, name), { recursive: true, force: true });
    const ref = join(this.path, this.branch() ?? "HEAD");
    mkdirSync(dirname(ref), { recursive: true });
    writeAtomic(ref, `${commit}\n`);
    const { atime, mtime } = statSync(index);
    writeAtomic(join(this.path, "index"), readFileSync(index));
    // By this time git knows which files may have changed in the moment that it looked at them.
    utimesSync(join(this.path, "index"), atime, mtime);
  }

  private branch(): string | undefined {
    const ref = /^ref: (refs\/heads\/\S+)\s*$/.exec(textOf(join(this.path, "HEAD")))?.[1];
    return ref?.includes("..") ? undefined : ref;
  }
}
