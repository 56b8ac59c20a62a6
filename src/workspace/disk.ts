import * as fs from "node:fs";
import { dirname, join, resolve } from "node:path";
import { expandHome, findPaths } from "../store/paths.ts";
import { ignored } from "./checkpoint-ignore.ts";
import { holds, isHoldable } from "./checkpoint-scope.ts";
import { type GitSetting, gitReaches, programSettings } from "./disk-git.ts";
import { above, attempt, statsOf } from "./look.ts";

type Entry = { name: string; kind: "file" | "folder" | "link" };

/** Linux gives up after this many links too. */
const MAX_LINKS = 40;

const readText = (path: string): string =>
  attempt(() => (fs.statSync(path).isFile() ? fs.readFileSync(path, "utf8") : "")) ?? "";

/** Goes name by name, as the kernel does: the system's realpath fails on what does not exist yet. */
function realPath(path: string): string {
  const ahead = path.split("/").reverse();
  const missing: string[] = [];
  let found = "/";
  let links = 0;
  for (let name = ahead.pop(); name !== undefined; name = ahead.pop()) {
    if (name === "" || name === ".") continue;
    if (name === "..") {
      if (missing.pop() === undefined) found = dirname(found);
      continue;
    }
    const next = join(found, name);
    const stats = missing.length ? undefined : attempt(() => fs.lstatSync(next, { throwIfNoEntry: false }));
    const target = stats?.isSymbolicLink() && links++ < MAX_LINKS ? attempt(() => fs.readlinkSync(next)) : undefined;
    if (target !== undefined) {
      if (target.startsWith("/")) found = "/";
      ahead.push(...target.split("/").reverse());
    } else if (stats && !stats.isSymbolicLink()) found = next;
    else missing.push(name);
  }
  const spelled = process.platform === "darwin" ? attempt(() => fs.realpathSync.native(found)) : found;
  return join(spelled ?? found, missing.join("/"));
}

function kind(path: string): "file" | "folder" | undefined {
  const real = realPath(path);
  const stats = attempt(() => fs.statSync(real, { throwIfNoEntry: false }));
  if (!stats?.isDirectory()) return stats && "file";
  return attempt(() => fs.accessSync(real, fs.constants.X_OK) ?? ("folder" as const)) ?? "file";
}

function list(folder: string): Entry[] {
  return (attempt(() => fs.readdirSync(realPath(folder), { withFileTypes: true })) ?? []).map((entry) => ({
    name: entry.name,
    kind: entry.isSymbolicLink() ? "link" : entry.isDirectory() ? "folder" : "file",
  }));
}

/** The folders with a work tree's git settings: its own, and those that a linked work tree shares. */
function gitFolders(folder: string): string[] {
  const dotGit = join(folder, ".git");
  const pointer = /^gitdir: (.+)/.exec(readText(dotGit))?.[1];
  // A folder with a HEAD may be a bare repository, and one of those can arrive inside a clone.
  return [pointer ? resolve(folder, pointer) : dotGit, folder]
    .filter((candidate) => kind(join(candidate, "HEAD")) === "file")
    .flatMap((own) => [...new Set([own, resolve(own, readText(join(own, "commondir")).trim())])]);
}

function programsIn(gitFolder: string): GitSetting[] {
  const own = ["config", "config.worktree"].flatMap((name) => programSettings(readText(join(gitFolder, name))));
  const completed = own.map(({ name, value }) => {
    const from = (folder: string): string => resolve(folder, expandHome(value, findPaths(process.env).home));
    if (name.startsWith("include")) return { name, value: `${value}\n${readText(from(gitFolder))}` };
    // Even `git status` runs this hook.
    const always = name === "core.hookspath" && kind(join(from(dirname(gitFolder)), "post-index-change"));
    return { name: always ? `${name}/post-index-change` : name, value };
  });
  return [...completed, ...inSubmodules(join(gitFolder, "modules"))];
}

/** `git status` and `git diff` descend into submodules, whose names may hold slashes. */
function inSubmodules(folder: string): GitSetting[] {
  return list(folder).flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.kind !== "folder" ? [] : kind(join(path, "HEAD")) ? programsIn(path) : inSubmodules(path);
  });
}

function gitPrograms(folder: string): GitSetting[] {
  const real = realPath(folder);
  return [real, ...above(real)].flatMap(gitFolders).flatMap(programsIn);
}

function holdableBytes(path: string): number | undefined {
  const stats = statsOf(path);
  return stats && !stats.isDirectory() && isHoldable(path, stats) ? stats.size : undefined;
}

function checkpointed(paths: readonly string[], workspace: string, disposable?: RegExp): boolean {
  const scope = { root: workspace, paths: findPaths(process.env) };
  const normalised = paths.map((path) => resolve(path));
  return attempt(() => holds(scope, normalised, disposable)) ?? false;
}

/** The real disk, as the policy's `Disk` port. */
export const disk = {
  realPath,
  kind,
  list,
  gitPrograms,
  gitReaches: (...args: Parameters<typeof gitReaches>): string[] => attempt(() => gitReaches(...args)) ?? [],
  holdableBytes,
  checkpointed,
  ignored,
};
