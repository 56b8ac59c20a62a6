import { existsSync, realpathSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import { badUsage } from "../../protocol/errors.ts";
import type { Env, Paths } from "../../store/paths.ts";
import { attempt } from "../../workspace/look.ts";
import type { Unit } from "./managers.ts";

/** None holds a secret, and a manager's own environment has too little to find the user's programs and files. */
const PASSED_ON = ["PATH", "LANG", "XDG_CONFIG_HOME", "XDG_DATA_HOME"];
/** Keys come from a file as the server starts, since anyone who can ask the manager can read a unit. */
const LAUNCHER = `set -a; [ ! -f "$1" ] || eval "$(tr -d '\\r' <"$1")"; exec "$2" serve`;

export const keysFile = ({ config }: Paths): string => join(config, "service.env");

/**
 * The path by which Hearth is still found after an upgrade, which removes the compiled program: the link on the PATH,
 * or else the package's launcher.
 */
export function lastingPath(env: Env, running = Bun.isStandaloneExecutable ? process.execPath : Bun.main): string {
  const launcher = join(dirname(dirname(running)), "bin/hearth");
  const packaged = existsSync(join(launcher, "../../package.json")) && existsSync(launcher);
  const own = [running, ...(packaged ? [launcher] : [])].map((path) => realpathSync(path));
  // Version managers such as fnm give each shell a folder of links that goes with it.
  const folders = (env.PATH ?? "").split(delimiter).filter(isAbsolute);
  const links = folders.map((folder) => join(attempt(() => realpathSync(folder)) ?? folder, "hearth"));
  const link = links.find((path) => own.includes(attempt(() => realpathSync(path)) ?? ""));
  return link ?? (packaged ? launcher : running);
}

export function unitOf(paths: Paths, env: Env): Unit {
  const variables = Object.fromEntries(PASSED_ON.flatMap((name) => (env[name] ? [[name, env[name]]] : [])));
  if (env.HEARTH_HOME) variables.HEARTH_HOME = paths.data;
  // Each home has a server, and so a service, of its own.
  const hash = Bun.SHA256.hash(paths.data, "hex").slice(0, 8);
  const argv = ["/bin/sh", "-c", LAUNCHER, "hearth", keysFile(paths), lastingPath(env)];
  return { name: env.HEARTH_HOME ? `hearth-${hash}` : "hearth", argv, variables, paths };
}

export function requireInstallable({ argv, variables, paths }: Unit): void {
  const odd = [...argv, ...Object.values(variables), paths.home, paths.data].find((text) => /\p{Cc}/u.test(text));
  if (odd) throw badUsage(`A service cannot be given ${JSON.stringify(odd)}: it has a control character.`);
  if (argv.at(-1)?.includes("/_npx/"))
    throw badUsage("npx may delete this copy of Hearth. Install it first: npm install -g hearth-agent");
}
