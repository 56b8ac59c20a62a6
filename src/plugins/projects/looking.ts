import { basename, dirname } from "node:path";
import type { Env } from "../../store/paths.ts";
import { findFoldersApart } from "../../workspace/find-apart.ts";
import type { FolderListing, ListedProject } from "./contract.ts";

const MOST_FOLDERS = 1000;

/** Looks at folders that may be on a dead mount. */
export class Looker {
  constructor(
    private readonly env: Env,
    private readonly patienceMs = 2000,
  ) {}

  private find(path: string, tests: string[]): ReturnType<typeof findFoldersApart> {
    return findFoldersApart([path, ...tests], { env: this.env, most: MOST_FOLDERS, patienceMs: this.patienceMs });
  }

  async state(path: string): Promise<ListedProject["state"]> {
    const { found, late } = await this.find(path, ["-maxdepth", "0"]);
    return found.length > 0 ? "present" : late ? "unreachable" : "missing";
  }

  async inside(path: string, hidden: boolean): Promise<FolderListing> {
    const tests = ["-mindepth", "1", "-maxdepth", "1", ...(hidden ? [] : ["!", "-name", ".*"])];
    const { found, failed } = await this.find(path, tests);
    const folders = found.slice(0, MOST_FOLDERS).map((folder) => basename(folder));
    return {
      path,
      parent: path === "/" ? undefined : dirname(path),
      folders: folders.sort((a, b) => a.localeCompare(b)),
      incomplete: failed || found.length > MOST_FOLDERS,
    };
  }
}
