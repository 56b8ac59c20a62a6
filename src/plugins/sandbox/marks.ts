import type { Dirent } from "node:fs";
import { basename } from "node:path";
import type { Situation } from "../../policy/effects.ts";
import { isProtectedIn, pathLimits } from "../../policy/files.ts";
import { hearingFor } from "../../policy/judge.ts";
import { isSecret, PROTECTED_GLOBS } from "../../policy/paths.ts";
import { isWithin } from "../../workspace/within.ts";
import type { Listing } from "./survey.ts";

/** Installed packages: most of a project's folders, and their certificates are no secrets. */
export const PACKAGES = ["node_modules", "site-packages", "__pycache__"];
/** What in a git folder can make git run a program, or send it to another git folder. */
export const GIT_CONTROLS = ["config", "config.worktree", "hooks", "commondir", "gitdir"];
/** A link with such a name would make an innocent folder hold a protected file. */
const PARENTS = new Set(PROTECTED_GLOBS.flatMap((glob) => /^\*\*\/([^/]+)\/[^*]/.exec(glob)?.[1]?.toLowerCase() ?? []));

export const isDotGit = (path: string): boolean => basename(path).toLowerCase() === ".git";

/** Sorts a folder's entries for the survey. `alsoProtected` are paths that git or a plugin runs or reads outside. */
export function sorter(
  situation: Situation,
  alsoProtected: readonly string[],
): (folder: string, entries: Dirent[]) => Listing {
  const { workspace, home, ownFolders } = situation;
  const unreadable = pathLimits("read", hearingFor("read", situation));
  const unwritable = pathLimits("write", hearingFor("edit", situation));
  const protects = (path: string): boolean =>
    isProtectedIn(workspace, path) ||
    alsoProtected.some((other) => isWithin(path, other)) ||
    unwritable.some(({ test }) => test(path));

  return (folder, entries) => {
    const has = (name: string): boolean => entries.some((entry) => entry.name === name);
    // Git takes any folder with these for a repository, whatever its name.
    const repository = isDotGit(folder) || (has("HEAD") && (has("objects") || has("commondir")));
    const inGit = /\/\.git(?:\/|$)/i.test(folder);
    const covered = inGit ? basename(folder) === "hooks" : folder !== workspace && protects(folder);
    const { marks, folders }: Listing = { marks: repository ? [[folder, "repository"]] : [], folders: [] };
    for (const entry of entries) {
      const { name } = entry;
      const path = `${folder}/${name}`;
      const link = entry.isSymbolicLink();
      if (ownFolders.includes(path) || (folder === home && name.startsWith("."))) {
        marks.push([path, "hidden"]);
        if (protects(path)) marks.push([path, "protected"]);
        continue;
      }
      const control = repository && GIT_CONTROLS.includes(name);
      const bulk =
        repository && (inGit ? !/^(?:hooks|modules|worktrees)$/.test(name) : /^(?:objects|refs)$/.test(name));
      if (entry.isDirectory() && !bulk && !PACKAGES.includes(name)) folders.push(path);
      const named = !inGit && (isDotGit(path) ? !entry.isDirectory() : !covered && protects(path));
      const diverts =
        link && (covered || PARENTS.has(name.toLowerCase()) || (inGit && /^(?:modules|worktrees)$/.test(name)));
      if (control || named || diverts) marks.push([path, "protected"]);
      const secret = !inGit && !entry.isDirectory() && (isSecret(path) || unreadable.some(({ test }) => test(path)));
      if (secret) marks.push([path, "secret"]);
    }
    return { marks, folders };
  };
}
