import { dirname, join, resolve } from "node:path";
import { disk } from "./disk.ts";
import { gitTop, statsOf, textOf } from "./look.ts";
import { isWithin } from "./within.ts";

export interface Repository {
  /** The top of the work tree, which may lie above the workspace. */
  top: string;
  /** The git folder that all its work trees share. */
  common: string;
}

/** Where a `.git` file points. */
export function pointerIn(file: string): string | undefined {
  const target = /^gitdir: (.+)\r?\n?$/.exec(textOf(file))?.[1];
  return target && disk.realPath(target.startsWith("/") ? target : `${dirname(file)}/${target}`);
}

/** A `.git` file can name any folder, so that folder must name it back. A repository of the home folder is left out. */
export function repositoryOf(workspace: string, home: string): Repository | undefined {
  const top = gitTop(workspace);
  if (!top || isWithin(home, top)) return undefined;
  const dotGit = join(top, ".git");
  if (statsOf(dotGit)?.isDirectory()) return { top, common: dotGit };
  const own = pointerIn(dotGit);
  if (!own) return undefined;
  const leadsTo = (text = ""): string => disk.realPath(resolve(own, text.trim()));
  if (leadsTo(/^\s*worktree = (.+)/m.exec(textOf(join(own, "config")))?.[1]) === top) return { top, common: own };
  const common = dirname(dirname(own));
  const linked = leadsTo(textOf(join(own, "gitdir"))) === dotGit && leadsTo(textOf(join(own, "commondir"))) === common;
  return linked && own.startsWith(`${common}/worktrees/`) && statsOf(join(common, "HEAD"))
    ? { top, common }
    : undefined;
}
