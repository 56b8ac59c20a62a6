import { readdir } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import { isOwnPath, type Place } from "../../policy/files.ts";
import { isSecret } from "../../policy/paths.ts";
import { badUsage, HearthError } from "../../protocol/errors.ts";
import { printable } from "../../protocol/text.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import type { Env } from "../../store/paths.ts";
import { disk } from "../../workspace/disk.ts";
import { findFoldersApart } from "../../workspace/find-apart.ts";
import { pointerIn } from "../../workspace/repository.ts";
import { isWithin } from "../../workspace/within.ts";
import type { Bar } from "./contract.ts";

const PATIENCE_MS = 5000;
const GIT = /\/\.git(?:\/|$)/i;
const WHY: Record<Bar, string> = {
  protected: "is protected: it may hold credentials, or belongs to git or to Hearth",
  outside: "leads out of the workspace",
};

/** Has another process touch the paths first, so that a dead mount does not take the server. Gives the folders among them. */
export async function lookAhead(paths: string[], env: Env): Promise<string[]> {
  if (paths.some((path) => path.includes("\0"))) throw badUsage("A path cannot hold a NUL character.");
  const bounds = { env, most: paths.length, patienceMs: PATIENCE_MS };
  const { found, late } = await findFoldersApart([...paths, "-maxdepth", "0"], bounds);
  if (late) throw new HearthError("no_answer", `The disk of ${paths[0]} does not answer.`);
  return found;
}

/** What the links with a secret's name at a workspace's top lead to, such as the file behind `.env`. */
export async function linkedSecrets(top: string, env: Env): Promise<string[]> {
  const links = (await readdir(top, { withFileTypes: true }))
    .filter((entry) => entry.isSymbolicLink() && isSecret(entry.name))
    .map(({ name }) => join(top, name));
  if (links.length === 0) return [];
  const folders = await lookAhead(links, env);
  const secrets = links.filter((link) => !folders.includes(link) || isSecret(`${link}/-`));
  return secrets.map(disk.realPath).filter((real) => !isWithin(top, real));
}

export interface Located extends Place {
  /** For messages. */
  name: string;
  /** The entry in its real folder: where it is a link, the link itself. */
  itself: string;
  isFolder: boolean;
}

/** A workspace by its real path, and what may be reached in it. */
export class Root {
  readonly env: Env;
  readonly home: string;
  private readonly ownFolders: string[];
  /** What goes by another name too, in lower case. `.git` may be a link, or a file that points, to any folder. */
  private readonly aliased: string[];

  constructor(
    readonly path: string,
    { env, paths }: PluginContext,
    readonly ending: AbortSignal,
    secrets: string[] = [],
  ) {
    this.env = env;
    this.home = paths.home;
    this.ownFolders = [paths.config, paths.data].map(disk.realPath);
    const gitFolder = pointerIn(join(path, ".git")) ?? disk.realPath(join(path, ".git"));
    this.aliased = [gitFolder, ...secrets].map((each) => each.toLowerCase());
  }

  /** By its name alone. A folder is judged by what it would hold: `.ssh` is secret, and a virtual environment `.env` is not. */
  protects(path: string, isFolder = false): boolean {
    return (
      GIT.test(path) ||
      isSecret(isFolder ? `${path}/-` : path) ||
      this.aliased.some((other) => isWithin(path.toLowerCase(), other)) ||
      isOwnPath(path, { workspace: this.path, ownFolders: this.ownFolders })
    );
  }

  /** Why what the paths name, by any of them, is not served. */
  bar(paths: string[], isFolder: boolean): Bar | undefined {
    if (!paths.every((path) => isWithin(path, this.path))) return "outside";
    return paths.some((path) => this.protects(path, isFolder)) ? "protected" : undefined;
  }

  /** Finds an entry that may be named and removed. Where it is a link, what it leads to has not been judged. */
  async locate(given: string): Promise<Located> {
    const named = resolve(this.path, given);
    if (!isWithin(named, this.path)) throw refusal(printable(given), "outside");
    const name = printable(relative(this.path, named)) || ".";
    const isFolder = (await lookAhead([named], this.env)).length > 0;
    const folder = disk.realPath(dirname(named));
    const itself = join(folder, basename(named));
    const real = disk.realPath(itself);
    // A very long chain of links is not followed to its end, but the kernel would go on from there.
    if ([folder, real].some((path) => disk.realPath(path) !== path)) throw refusal(name, "outside");
    const bar = this.bar([named, itself], isFolder);
    if (bar) throw refusal(name, bar);
    return { name, named, itself, real, isFolder };
  }

  /** Finds an entry that may be opened. */
  async reach(given: string): Promise<Located> {
    const place = await this.locate(given);
    const bar = this.bar([place.real], place.isFolder);
    if (bar) throw refusal(place.name, bar);
    return place;
  }
}

const refusal = (name: string, bar: Bar): HearthError => new HearthError("forbidden", `${name} ${WHY[bar]}.`);
