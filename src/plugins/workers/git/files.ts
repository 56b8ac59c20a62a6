import { accessSync, constants, linkSync, lstatSync, rmSync, type Stats } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { attempt } from "../../../workspace/disk.ts";
import { isFresh, statsOf } from "../../../workspace/look.ts";
import type { Git } from "../../../workspace/worktree-git.ts";

const STATUS = ["status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all"];
/** A tracked file's row: what became of it, its mode in the index and on disk, its blob, and its name. */
const TRACKED = /^1 .(.) \S+ \d+ (\d+) (\d+) \w+ (\w+) (.*)$/s;
const IGNORED = ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"];
/** Git looks into a nested repository only where the index has an entry. */
const PLACEHOLDER = ".hearth-placeholder";

/** Names are kept as one character for each byte, since they need not be UTF-8. */
const namesIn = (output: Uint8Array): string[] => Buffer.from(output).toString("latin1").split("\0").filter(Boolean);
const listOf = (names: string[]): Buffer => Buffer.from(names.map((name) => `${name}\0`).join(""), "latin1");
const stamp = (stats?: Stats): string => `${stats?.ino} ${stats?.mode} ${stats?.size} ${stats?.ctimeMs}`;

/** How the files differ from a commit. */
interface Changes {
  written: string[];
  removed: string[];
  /** The blobs of the written files whose mode is the commit's. */
  blobs: Map<string, string>;
}

/** Reads a checkout's files into trees. The index of `gitDir` must be that of its HEAD, and stays so. */
export class WorkingFiles {
  private readonly scratch: string;
  private last?: { key: string; tree: string };
  private staged?: { key: string; added: string[]; untracked: string[] };

  constructor(
    private readonly git: Git,
    private readonly gitDir: string,
    private readonly folder: string,
  ) {
    this.scratch = join(gitDir, "scratch-index");
  }

  /** `theirs` is the model's index. */
  async tree(head: string, theirs?: string): Promise<string> {
    const now = Date.now();
    const [status, { added, untracked }] = await Promise.all([this.git.bytes(STATUS), this.stagedIn(head, theirs)]);
    const changes: Changes = { written: [], removed: [...untracked], blobs: new Map() };
    const found = [...added];
    for (const row of namesIn(status)) {
      const [, change, was, mode, blob = "", name = row.slice(2)] = TRACKED.exec(row) ?? [];
      if (change === "D") changes.removed.push(name);
      else if (!untracked.includes(name)) found.push(name);
      if (change && was === mode) changes.blobs.set(name, blob);
    }
    const stamps: string[] = [];
    let settled = true;
    for (const name of new Set(await this.withNested(head, found))) {
      const stats = attempt(() => lstatSync(this.pathOf(name)));
      if (!stats?.isFile() && !stats?.isSymbolicLink()) changes.removed.push(name);
      else if (stats.isSymbolicLink() || this.isReadable(name)) changes.written.push(name);
      if (stats && isFresh(stats, now)) settled = false;
      stamps.push(stamp(stats));
    }
    const key = JSON.stringify([head, changes.written, changes.removed, stamps]);
    if (this.last?.key === key) return this.last.tree;
    const tree = await this.write(changes);
    this.last = { key: settled ? key : "", tree };
    return tree;
  }

  /** The files in the index of `gitDir`, or in `index`, that are tracked although they are ignored. */
  async ignored(index?: string): Promise<Uint8Array> {
    return this.git.bytes(IGNORED, { index });
  }

  private pathOf(name: string): Buffer {
    return Buffer.concat([Buffer.from(`${this.folder}/`), Buffer.from(name, "latin1")]);
  }

  private isReadable(name: string): boolean {
    return attempt(() => accessSync(this.pathOf(name), constants.R_OK) ?? true) ?? false;
  }

  /** Ignored files that the model has begun or ceased to track, and not committed yet. */
  private async stagedIn(head: string, theirs?: string): Promise<{ added: string[]; untracked: string[] }> {
    if (!theirs) return { added: [], untracked: [] };
    const key = `${head} ${stamp(statsOf(theirs))} ${stamp(statsOf(join(this.folder, ".gitignore")))}`;
    if (this.staged?.key === key) return this.staged;
    const diff = [
      "diff-index",
      "--cached",
      "-z",
      "--name-status",
      "--no-renames",
      "--diff-filter=AD",
      "--ignore-submodules",
      head,
      "--",
    ];
    const rows = await this.git.bytes(diff, { index: theirs }).then(namesIn, () => []);
    const ignoredOf = async (change: string, index?: string): Promise<string[]> => {
      const names = new Set(rows.filter((_, at) => at % 2 === 1 && rows[at - 1] === change));
      return names.size > 0 ? namesIn(await this.ignored(index)).filter((name) => names.has(name)) : [];
    };
    const [added, untracked] = await Promise.all([ignoredOf("A", theirs), ignoredOf("D")]);
    this.staged = { key, added, untracked };
    return this.staged;
  }

  /** Puts the files of each nested repository in place of its folder. */
  private async withNested(head: string, names: string[]): Promise<string[]> {
    const isFolder = (name: string): boolean => name.endsWith("/");
    let nested = names.filter(isFolder);
    if (nested.length === 0) return names;
    const index = this.freshIndex();
    const opened = new Set<string>();
    let others: string[] = [];
    while (nested.length > 0) {
      const input = listOf(nested.map((folder) => `100644 ${head}\t${folder}${PLACEHOLDER}`));
      await this.git.text(["update-index", "-z", "--index-info"], { index, input });
      others = namesIn(await this.git.bytes(["ls-files", "-z", "--others", "--exclude-standard"], { index }));
      for (const folder of nested) opened.add(folder);
      nested = others.filter((name) => isFolder(name) && !opened.has(name));
    }
    return [...names, ...others].filter((name) => !isFolder(name));
  }

  private async write({ written, removed, blobs }: Changes): Promise<string> {
    const { git } = this;
    const edited = await this.edited(written, blobs);
    const index = this.freshIndex();
    const update = (names: string[], ...flags: string[]): Promise<string> =>
      git.text(["update-index", ...flags, "-z", "--stdin"], { index, input: listOf(names) });
    if (removed.length > 0) await update(removed, "--force-remove");
    // `git add` would run git inside submodules, with their settings.
    if (edited.length > 0) await update(edited, "--add", "--remove", "--replace");
    return git.text(["write-tree"], { index });
  }

  /** Less those whose bytes are the commit's, which git calls changed if their line ends go against their attributes. */
  private async edited(names: string[], blobs: Map<string, string>): Promise<string[]> {
    const same = new Set<string>();
    for (const name of names) {
      const blob = blobs.get(name);
      if (blob && (await this.hashOf(name, blob.length).catch(() => "")) === blob) same.add(name);
    }
    return names.filter((name) => !same.has(name));
  }

  private async hashOf(name: string, digits: number): Promise<string> {
    await using file = await open(this.pathOf(name), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const hasher = new Bun.CryptoHasher(digits === 40 ? "sha1" : "sha256").update(`blob ${(await file.stat()).size}\0`);
    for await (const chunk of file.createReadStream({ autoClose: false })) hasher.update(chunk);
    return hasher.digest("hex");
  }

  /** A link keeps the index's time, by which git knows what to look at again. Git replaces it rather than write to it. */
  private freshIndex(): string {
    for (const file of [this.scratch, `${this.scratch}.lock`]) rmSync(file, { force: true });
    linkSync(join(this.gitDir, "index"), this.scratch);
    return this.scratch;
  }
}
