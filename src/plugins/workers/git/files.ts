import { accessSync, appendFileSync, constants, linkSync, lstatSync, readdirSync, rmSync, type Stats } from "node:fs";
import { join } from "node:path";
import { attempt, isFresh, statsOf, textOf } from "../../../workspace/look.ts";
import type { Git } from "../../../workspace/worktree-git.ts";

const STATUS = ["status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all"];
/** A tracked file's row: its mode on disk, and its name. */
const TRACKED = /^1 \S+ \S+ \d+ \d+ (\d+) \w+ \w+ (.*)$/s;
const STAGED = [
  "diff-index",
  "--cached",
  "-z",
  "--name-status",
  "--no-renames",
  "--diff-filter=AD",
  "--ignore-submodules",
];
/** The files whose line ends git converts whatever the commit has. */
const FORCED_TEXT = [":(attr:text)", ":(attr:!text eol=lf)", ":(attr:!text eol=crlf)"];
/** Git looks into a nested repository only where the index has an entry. */
const PLACEHOLDER = ".hearth-placeholder";

/** Names are kept as one character for each byte, since they need not be UTF-8. */
const namesIn = (output: Uint8Array): string[] => Buffer.from(output).toString("latin1").split("\0").filter(Boolean);
const listOf = (names: string[]): Buffer => Buffer.from(names.map((name) => `${name}\0`).join(""), "latin1");
const nameIn = (row: string): string => row.slice(row.indexOf("\t") + 1);
const stamp = (stats?: Stats): string => `${stats?.ino} ${stats?.mode} ${stats?.size} ${stats?.ctimeMs}`;

/** Gives the last value again while the key is the same. */
function remembered<Value>(): (key: string, find: () => Promise<Value>) => Promise<Value> {
  let last: { key: string; value: Value } | undefined;
  return async (key, find) => {
    if (last?.key !== key) last = { key, value: await find() };
    return last.value;
  };
}

/** Reads a checkout's files into trees. The index of `gitDir` must be that of its HEAD, and stays so. */
export class WorkingFiles {
  private readonly lastTree = remembered<string>();
  private readonly lastStaged = remembered<string[]>();
  private readonly lastFolders = remembered<string[]>();

  constructor(
    private readonly git: Git,
    private readonly gitDir: string,
    private readonly folder: string,
  ) {}

  /** Writes a commit's files. Those whose line ends go against their attributes stay as they are, or git would call them changed. */
  async checkOut(commit: string): Promise<void> {
    const { git } = this;
    await git.text(["read-tree", "--reset", "-u", commit]);
    const rows = namesIn(await git.bytes(["ls-files", "-z", "--eol", "--", ...FORCED_TEXT]));
    const odd = rows.filter((row) => /^i\/(?:crlf|mixed|-text) +\S+ +attr\/(?!text=auto)/.test(row)).map(nameIn);
    if (odd.length === 0) return;
    this.override(odd, "-text");
    for (const name of odd) rmSync(this.pathOf(name));
    await git.text(["checkout-index", "-u", "-z", "--stdin"], { input: listOf(odd) });
  }

  /** `theirs` is the model's index. */
  async tree(head: string, theirs?: string): Promise<string> {
    const now = Date.now();
    const [status, { added, untracked }, links] = await Promise.all([
      this.git.bytes(STATUS),
      this.ignoredChanges(head, theirs),
      this.strayLinks(head),
    ]);
    const removed = new Set(untracked);
    const found = [...added, ...links].filter((name) => !this.isBehindLink(name));
    for (const row of namesIn(status)) {
      const [, mode, name = row.slice(2)] = TRACKED.exec(row) ?? [];
      // What is behind a folder that has become a symlink is gone, although it can be read.
      if (mode === "000000" && !this.statsOf(name)?.isDirectory()) removed.add(name);
      if (!removed.has(name)) found.push(name.replace(/\/$/, ""));
    }
    const written: string[] = [];
    const stamps: string[] = [];
    for (const name of await this.withNested(head, found)) {
      const stats = this.statsOf(name);
      if (!stats?.isFile() && !stats?.isSymbolicLink()) removed.add(name);
      else if (stats.isSymbolicLink() || this.isReadable(name)) written.push(name);
      stamps.push(stats && isFresh(stats, now) ? crypto.randomUUID() : stamp(stats));
    }
    return this.lastTree(JSON.stringify([head, written, [...removed], stamps]), () =>
      this.write(written, [...removed]),
    );
  }

  /** The files in the index of `gitDir`, or in `index`, that are tracked although they are ignored. */
  ignored(index?: string): Promise<Uint8Array> {
    return this.git.bytes(["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"], { index });
  }

  private pathOf(name: string): Buffer {
    return Buffer.concat([Buffer.from(`${this.folder}/`), Buffer.from(name, "latin1")]);
  }

  private statsOf(name: string): Stats | undefined {
    return attempt(() => lstatSync(this.pathOf(name), { throwIfNoEntry: false }));
  }

  private isBehindLink(name: string): boolean {
    return [...name.matchAll(/\//g)].some(({ index }) => this.statsOf(name.slice(0, index))?.isSymbolicLink());
  }

  private isReadable(name: string): boolean {
    return attempt(() => accessSync(this.pathOf(name), constants.R_OK) ?? true) ?? false;
  }

  private override(names: string[], attribute: string): void {
    const rows = names.map((name) => `/${name.replace(/[\0- "*?[\\]/g, "?")} ${attribute}\n`);
    appendFileSync(join(this.gitDir, "info", "attributes"), rows.join(""), "latin1");
  }

  /** Ignored files that the model has begun or ceased to track, and not committed yet. */
  private async ignoredChanges(head: string, index?: string): Promise<{ added: string[]; untracked: string[] }> {
    if (!index) return { added: [], untracked: [] };
    const rows = await this.lastStaged(`${head} ${stamp(statsOf(index))}`, () =>
      this.git.bytes([...STAGED, head, "--"], { index }).then(namesIn, () => []),
    );
    const ignoredOf = async (change: string, where?: string): Promise<string[]> => {
      const names = new Set(rows.filter((_, at) => at % 2 === 1 && rows[at - 1] === change));
      return names.size > 0 ? namesIn(await this.ignored(where)).filter((name) => names.has(name)) : [];
    };
    const [added, untracked] = await Promise.all([ignoredOf("A", index), ignoredOf("D")]);
    return { added, untracked };
  }

  /** Gitlinks that are no submodule, as `git add` makes of a nested repository, unless their folder is still empty. */
  private async strayLinks(head: string): Promise<string[]> {
    const rows = await this.lastFolders(head, async () =>
      namesIn(await this.git.bytes(["ls-tree", "-r", "-d", "-z", head])).filter((row) => row.startsWith("160000")),
    );
    const modules = Buffer.from(textOf(join(this.folder, ".gitmodules"))).toString("latin1");
    const declared = [...modules.matchAll(/^\s*path\s*=[ \t]*"?(.*?)\/?"?[ \t\r]*$/gim)].map(([, path]) => path);
    const isEmpty = (name: string): boolean => attempt(() => readdirSync(this.pathOf(name)))?.length === 0;
    return rows.map(nameIn).filter((name) => !declared.includes(name) && !isEmpty(name));
  }

  /** Adds the files in those of the names that are folders, which git does not list if they hold a repository. */
  private async withNested(head: string, names: string[]): Promise<Set<string>> {
    const all = new Set(names);
    let nested = names.filter((name) => this.statsOf(name)?.isDirectory());
    const index = nested.length > 0 ? this.freshIndex() : undefined;
    while (nested.length > 0) {
      const input = listOf(nested.map((folder) => `100644 ${head}\t${folder}/${PLACEHOLDER}`));
      await this.git.text(["update-index", "-z", "--index-info"], { index, input });
      const others = namesIn(await this.git.bytes(["ls-files", "-z", "--others", "--exclude-standard"], { index }));
      nested = others.flatMap((name) => (name.endsWith("/") && !all.has(name.slice(0, -1)) ? name.slice(0, -1) : []));
      for (const name of others) all.add(name.replace(/\/$/, ""));
    }
    return all;
  }

  private async write(written: string[], removed: string[]): Promise<string> {
    const index = this.freshIndex();
    if (removed.length > 0)
      await this.git.text(["update-index", "--force-remove", "-z", "--stdin"], { index, input: listOf(removed) });
    if (written.length > 0) await this.add(index, written);
    return this.git.text(["write-tree"], { index });
  }

  /** `git add` would run git inside submodules, with their settings. */
  private async add(index: string, names: string[]): Promise<void> {
    const update = (): Promise<string> =>
      this.git.text(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], {
        index,
        input: listOf(names),
      });
    await update().catch(async (error: Error) => {
      if (!/BOM|UTF-/.test(error.message)) throw error;
      // A file that is not in the encoding that its attributes name is saved as it is.
      if (names.length === 1) {
        this.override(names, "-working-tree-encoding");
        return update();
      }
      await this.add(index, names.slice(0, names.length / 2));
      return this.add(index, names.slice(names.length / 2));
    });
  }

  /** A link keeps the index's time, by which git knows what to look at again. Git replaces it rather than write to it. */
  private freshIndex(): string {
    const scratch = join(this.gitDir, "scratch-index");
    for (const file of [scratch, `${scratch}.lock`]) rmSync(file, { force: true });
    linkSync(join(this.gitDir, "index"), scratch);
    return scratch;
  }
}
