import { basename, dirname } from "node:path";
import type { Env } from "../../store/paths.ts";
import { trustedProgram } from "../../workspace/disk-git.ts";
import { within } from "../../workspace/processes.ts";
import type { FolderListing, ListedProject } from "./contract.ts";

const MOST_FOLDERS = 1000;

/** Looks at folders from another process: a call on a dead mount never returns, and would keep one of our threads. */
export class Looker {
  constructor(
    private readonly env: Env,
    private readonly patienceMs = 2000,
  ) {}

  private async find(path: string, tests: string[]): Promise<{ found: string[]; late: boolean; failed: boolean }> {
    const argv = [trustedProgram("find", this.env) ?? "/usr/bin/find", "-L", path, ...tests, "-type", "d", "-print0"];
    const child = Bun.spawn(argv, { cwd: "/", env: {}, stdio: ["ignore", "pipe", "ignore"] });
    const decoder = new TextDecoder();
    let parts = [""];
    const read = async (): Promise<void> => {
      for await (const chunk of child.stdout) {
        parts = parts.concat((parts.pop() + decoder.decode(chunk, { stream: true })).split("\0"));
        if (parts.length > MOST_FOLDERS + 1) return;
      }
      await child.exited;
    };
    const late = !(await within(read(), this.patienceMs));
    child.kill("SIGKILL");
    child.unref();
    return { found: parts.slice(0, -1), late, failed: child.exitCode !== 0 };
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
