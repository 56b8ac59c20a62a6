import { badUsage, HearthError } from "../protocol/errors.ts";
import { oneLine } from "../protocol/text.ts";
import type { Env } from "../store/paths.ts";
import { gitOverrides, trustedProgram } from "./disk-git.ts";

interface RunOptions {
  /** A number is an open file, read from where it stands. */
  input?: string | Uint8Array | number;
  /** An open file that takes the output. */
  output?: number;
  env?: Env;
  /** A file to use in place of the folder's own index. */
  index?: string;
}

/** When git is ended: by the signal, after so many milliseconds, or once it has written so many bytes. */
interface Bounds {
  signal?: AbortSignal;
  timeout?: number;
  maxBuffer?: number;
}

/** Throws git's own words when it fails. */
export interface Git {
  bytes(args: string[], options?: RunOptions): Promise<Uint8Array>;
  /** Without the last line end. */
  text(args: string[], options?: RunOptions): Promise<string>;
  /** For output with `-z`. */
  list(args: string[], options?: RunOptions): Promise<string[]>;
}

const ALWAYS = {
  "core.hooksPath": "/dev/null",
  "core.fsmonitor": "false",
  "core.sparseCheckout": "false",
  "core.splitIndex": "false",
  "core.quotePath": "false",
  "submodule.recurse": "false",
};

/** Settings that name a program under a name of the repository's choosing, and what turns each off. */
const NAMED: [RegExp, Record<string, string>][] = [
  [/^(filter\..*)\.\w+$/s, { clean: "", smudge: "", process: "", required: "false" }],
  [/^(merge\..*)\.driver$/s, { driver: "false" }],
  [/^(hook\..*)\.\w+$/s, { enabled: "false" }],
];

function turnedOff(key: string): [string, string][] {
  return NAMED.flatMap(([pattern, values]) => {
    const section = pattern.exec(key)?.[1];
    return section
      ? Object.entries(values).map(([name, value]): [string, string] => [`${section}.${name}`, value])
      : [];
  });
}

function gitWith(program: string, cwd: string, env: Env, bounds?: Bounds): Git {
  const bytes: Git["bytes"] = async (args, { input, output: file, index, env: more } = {}) => {
    const stdin = input === undefined ? "ignore" : typeof input === "number" ? input : Buffer.from(input);
    const options = { ...bounds, cwd, env: { ...env, ...more, GIT_INDEX_FILE: index } };
    const git = Bun.spawn([program, ...args], { ...options, stdin, stdout: file ?? "pipe", stderr: "pipe" });
    const [output, complaint, code] = await Promise.all([
      new Response(typeof git.stdout === "object" ? git.stdout : "").arrayBuffer(),
      git.stderr.text(),
      git.exited,
    ]);
    bounds?.signal?.throwIfAborted();
    if (output.byteLength > (bounds?.maxBuffer ?? Number.POSITIVE_INFINITY))
      throw new HearthError("too_large", "Git has more to say than can be shown.");
    const cause = git.signalCode ? `it was ended by ${git.signalCode}` : oneLine(complaint, 400);
    if (code !== 0) throw new HearthError("git", `git ${args[0]} failed: ${cause}`);
    return new Uint8Array(output);
  };
  const text: Git["text"] = async (...given) => new TextDecoder().decode(await bytes(...given)).replace(/\n$/, "");
  return { bytes, text, list: async (...given) => (await text(...given)).split("\0").filter(Boolean) };
}

/** For commands that could run no filter and no hook, since those that have names stay on. */
export function gitUnder(
  settings: Record<string, string>,
  folder: string,
  given: Env,
  gitDir?: string,
  bounds?: Bounds,
): Git {
  const program = trustedProgram("git", given, folder);
  if (!program) throw badUsage("This needs git, which is not on the PATH.");
  const kept = Object.entries(given).filter(([name]) => !/^GIT_(?!CONFIG_(?:GLOBAL|SYSTEM|NOSYSTEM)$)/.test(name));
  const env = { ...Object.fromEntries(kept), GIT_DIR: gitDir, GIT_WORK_TREE: folder, GIT_ALLOW_PROTOCOL: "none" };
  return gitWith(program, folder, { ...env, ...gitOverrides({ ...ALWAYS, ...settings }, env) }, bounds);
}

/**
 * Git for one folder, with no hook, filter, merge driver or network, so that it runs nothing that a repository names.
 * `gitDir` is used whatever the folder's `.git` says by now. `settings` outrank the repository's.
 */
export async function gitIn(
  folder: string,
  given: Env,
  gitDir?: string,
  bounds?: Bounds,
  settings: Record<string, string> = {},
): Promise<Git> {
  const keys = await gitUnder({}, folder, given, gitDir, bounds).list(["config", "--list", "-z", "--name-only"]);
  return gitUnder({ ...settings, ...Object.fromEntries(keys.flatMap(turnedOff)) }, folder, given, gitDir, bounds);
}

/** The same for a git folder that only Hearth writes. No other settings are read, so none need be looked up. */
export function ownGit(folder: string, given: Env, gitDir: string, bounds?: Bounds): Git {
  return gitUnder({}, folder, { ...given, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" }, gitDir, bounds);
}
