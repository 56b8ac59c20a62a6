import { statSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { type Env, expandHome } from "../../../store/paths.ts";
import type { Patterns } from "./patterns.ts";
import type { Row } from "./row.ts";

const PROBE_MS = 20_000;
const PROBE_BYTES = 256 * 1024;

/** Finds the rows' programs on this machine. */
export class Finder {
  constructor(
    readonly env: Env,
    private readonly home: string,
    private readonly patterns: Patterns,
    private readonly passed = new Set<string>(),
  ) {}

  /** One with a caller's variables over these. The caller's PATH is searched first. */
  with(callers: Env = {}): Finder {
    const folders = [callers.PATH, this.env.PATH].flatMap((path) => (path ? path.split(delimiter) : []));
    const PATH = [...new Set(folders)].join(delimiter);
    return new Finder({ ...this.env, ...callers, PATH }, this.home, this.patterns, this.passed);
  }

  /** All that have one of the row's names. A relative folder on the PATH could be a project's. */
  candidates({ programs }: Row): string[] {
    const folders = (this.env.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
    const paths = programs
      .map((name) => expandHome(name, this.home))
      .flatMap((name) => (isAbsolute(name) ? name : folders.map((folder) => join(folder, name))));
    return [...new Set(paths)].filter((path) => Bun.which(path));
  }

  async find(row: Row): Promise<string | undefined> {
    for (const path of this.candidates(row)) if (await this.passes(path, row)) return path;
    return undefined;
  }

  isIt({ probe }: Row, printed: string): Promise<boolean> {
    return this.patterns.fits(probe?.prints, printed);
  }

  private async passes(path: string, row: Row): Promise<boolean> {
    const { probe } = row;
    if (!probe) return true;
    const key = JSON.stringify([path, statSync(path).mtimeMs, probe]);
    if (this.passed.has(key)) return true;
    const limits = { timeout: PROBE_MS, killSignal: "SIGKILL", maxBuffer: PROBE_BYTES };
    const printed = await Promise.try(async () => {
      const child = Bun.spawn([path, ...probe.args], { env: this.env, cwd: "/", stderr: "pipe", ...limits });
      // What it has started may hold the pipes open after it has been killed.
      const gone = child.exited.then(() => Bun.sleep(1000)).then(() => []);
      return (await Promise.race([Promise.all([child.stdout.text(), child.stderr.text()]), gone])).join("\n");
    }).catch(() => "");
    if (await this.isIt(row, printed)) this.passed.add(key);
    return this.passed.has(key);
  }
}
