import { HearthError } from "../protocol/errors.ts";
import { oneLine } from "../protocol/text.ts";
import type { Env } from "../store/paths.ts";
import { gitOverrides, trustedProgram } from "./disk-git.ts";

interface RunOptions {
  input?: string | Uint8Array;
  /** A file to use in place of the folder's own index. */
  index?: string;
}

/** When git is ended: by the signal, or once it has written so many bytes. */
interface Bounds {
  signal?: AbortSignal;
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
  const bytes: Git["bytes"] = async (args, { input, index } = {}) => {
    const stdin = input === undefined ? "ignore" : Buffer.from(input);
    const options = { ...bounds, cwd, env: { ...env, GIT_INDEX_FILE: index } };
    const git = Bun.spawn([program, ...args], { ...options, stdin, stderr: "pipe" });
    const [output, complaint, code] = await Promise.all([
      new Response(git.stdout).arrayBuffer(),
      git.stderr.text(),
      git.exited,
    ]);
    bounds?.signal?.throwIfAborted();
    if (output.byteLength > (bounds?.maxBuffer ?? Number.POSITIVE_INFINITY))
      throw new HearthError("too_large", "Git has more to say than can be shown.");
    if (code !== 0) throw new HearthError("git", `git ${args[0]} failed: ${oneLine(complaint, 400)}`);
    return new Uint8Array(output);
  };
  const text: Git["text"] = async (...given) => new TextDecoder().decode(await bytes(...given)).replace(/\n$/, "");
  return { bytes, text, list: async (...given) => (await text(...given)).split("\0").filter(Boolean) };
}

/**
 * Git for one folder, with no hook, filter, merge driver or network, so that it runs nothing that a repository names.
 * `gitDir` is used whatever the folder's `.git` says by now.
 */
export async function gitIn(folder: string, given: Env, gitDir?: string, bounds?: Bounds): Promise<Git> {
  const program = trustedProgram("git", given, folder);
  if (!program) throw new HearthError("usage", "This needs git, which is not on the PATH.");
  const kept = Object.entries(given).filter(([name]) => !/^GIT_(?!CONFIG_(?:GLOBAL|SYSTEM|NOSYSTEM)$)/.test(name));
  const env = { ...Object.fromEntries(kept), GIT_DIR: gitDir, GIT_WORK_TREE: folder, GIT_ALLOW_PROTOCOL: "none" };
  const keys = await gitWith(program, folder, env, bounds).list(["config", "--list", "-z", "--name-only"]);
  const settings = { ...ALWAYS, ...Object.fromEntries(keys.flatMap(turnedOff)) };
  return gitWith(program, folder, { ...env, ...gitOverrides(settings, env) }, bounds);
}
