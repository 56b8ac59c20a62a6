import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";

export type Env = Readonly<Record<string, string | undefined>>;

export interface Paths {
  /** The user's home. */
  home: string;
  /** Settings. */
  config: string;
  /** Threads and their artifacts. */
  data: string;
}

export const expandHome = (path: string, home: string): string => path.replace(/^~(?=\/|$)/, () => home);

export function findPaths(env: Env): Paths {
  const home = env.HOME || homedir();
  if (env.HEARTH_HOME) return { home, config: resolve(env.HEARTH_HOME), data: resolve(env.HEARTH_HOME) };
  // The XDG specification says to ignore a relative path.
  const under = (base: string | undefined, usual: string): string =>
    join(base && isAbsolute(base) ? base : join(home, usual), "hearth");
  return { home, config: under(env.XDG_CONFIG_HOME, ".config"), data: under(env.XDG_DATA_HOME, ".local/share") };
}

/** The settings files in `config`, of which backups are kept. */
export const USER_FILES = ["settings.json", "mcp.json"];
