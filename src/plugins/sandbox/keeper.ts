import { chmodSync, mkdirSync, readdirSync, readlinkSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { shortId } from "../../store/ids.ts";
import { disk } from "../../workspace/disk.ts";
import { attempt, statsOf, textOf, withinAny } from "../../workspace/look.ts";
import { pointerIn } from "../../workspace/repository.ts";
import { harmlessConfig } from "./git.ts";
import { isDotGit } from "./marks.ts";
import type { Survey } from "./survey.ts";

/** A protected path that appeared while confined commands ran. `to` is absent if it could not be moved. */
export interface Removal {
  path: string;
  to?: string;
}

interface Link {
  target: string;
  /** Where it leads in the end, if anything is there. */
  real?: string;
}

function linkAt(path: string): Link | undefined {
  if (!statsOf(path)?.isSymbolicLink()) return undefined;
  return { target: attempt(() => readlinkSync(path)) ?? "", real: attempt(() => realpathSync(path)) };
}

/** A mount cannot forbid a name that does not exist yet, so such a creation is undone afterwards. */
export class Keeper {
  /** What was there before the running commands started, and where the links among it led. */
  private known = new Map<string, Link | undefined>();
  private suspects = new Set<string>();

  constructor(
    private readonly survey: Survey,
    private readonly writable: readonly string[],
    private readonly quarantine: string,
  ) {}

  knows(path: string): boolean {
    return this.known.has(path);
  }

  /** Takes what is there now for the user's own. */
  accept(except: ReadonlySet<string> = new Set()): void {
    const paths = this.survey.marks().flatMap(([path]) => (except.has(path) ? [] : path));
    this.known = new Map(paths.map((path) => [path, linkAt(path)]));
  }

  /** What has appeared since, harmless or not. */
  strangers(): Set<string> {
    return new Set(this.survey.marks().flatMap(([path]) => (this.knows(path) ? [] : path)));
  }

  /** While a command runs, git may be half-way through a file, so `patient` acts only on what it sees twice. */
  sweep(patient: boolean): Removal[] {
    if (!patient) this.unseal();
    const marks = this.survey.marks().filter(([path]) => withinAny(path, this.writable));
    const repositories = new Set(marks.flatMap(([path, mark]) => (mark === "repository" ? path : [])));
    const offends = (path: string): boolean => {
      if (!this.knows(path)) return !isHarmless(path, repositories);
      // No mount holds a link in place.
      const link = this.known.get(path);
      return !!link && !Bun.deepEquals(link, linkAt(path));
    };
    const found = marks.flatMap(([path, mark]) => (mark === "protected" && offends(path) ? path : []));
    const due = found.filter((path) => !patient || this.suspects.has(path));
    this.suspects = new Set(found);
    return due.flatMap((path) => this.remove(path, repositories) ?? []);
  }

  /** A folder that a command has made unreadable could hide anything. */
  private unseal(): void {
    const opened = this.survey.marks().filter(([path, mark]) => {
      return mark === "sealed" && !this.knows(path) && withinAny(path, this.writable) && open(path);
    });
    if (opened.length > 0) this.unseal();
  }

  private remove(path: string, repositories: ReadonlySet<string>): Removal | undefined {
    const parent = dirname(path);
    if (disk.realPath(parent) !== parent || !statsOf(path)) return undefined;
    const settings = isConfig(path, repositories) ? harmlessConfig(textOf(path), parent) : undefined;
    const to = join(this.quarantine, shortId(6), basename(path));
    open(parent);
    if (statsOf(path)?.isDirectory()) open(path);
    attempt(() => mkdirSync(dirname(to), { recursive: true, mode: 0o700 }));
    // Unlike a rename, mv can cross file systems.
    const mv = Bun.which("mv", { PATH: "/usr/bin:/bin:/run/current-system/sw/bin" }) ?? "mv";
    if (!Bun.spawnSync([mv, "--", path, to]).success) return { path };
    const link = this.known.get(path);
    if (link && link.target !== linkAt(to)?.target) attempt(() => symlinkSync(link.target, path));
    else if (settings) attempt(() => writeFileSync(path, settings, { flag: "wx" }));
    return { path, to };
  }
}

/** Gives the owner full access to a folder. True if that changed it. */
function open(folder: string): boolean {
  const mode = statsOf(folder)?.mode ?? 0o700;
  return (mode & 0o700) !== 0o700 && attempt(() => chmodSync(folder, mode | 0o700) ?? true) === true;
}

const isConfig = (path: string, repositories: ReadonlySet<string>): boolean =>
  repositories.has(dirname(path)) && basename(path).startsWith("config");

/** What `git init`, `clone` and `worktree add` make, as long as it names no program. */
function isHarmless(path: string, repositories: ReadonlySet<string>): boolean {
  const stats = statsOf(path);
  const [folder, name] = [dirname(path), basename(path)];
  if (!stats) return true;
  if (stats.isSymbolicLink()) return false;
  if (isDotGit(path)) return repositories.has(pointerIn(path) ?? "");
  if (!repositories.has(folder)) return false;
  if (name === "hooks") return attempt(() => readdirSync(path))?.every((hook) => hook.endsWith(".sample")) ?? false;
  const text = textOf(path);
  if (!stats.isFile() || Buffer.byteLength(text) !== stats.size) return false;
  if (isConfig(path, repositories)) return harmlessConfig(text, folder) === text;
  if (name === "commondir") return text === "../..\n" && repositories.has(resolve(folder, "../.."));
  return name === "gitdir";
}
