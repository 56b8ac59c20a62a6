import { lstatSync, readFileSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import type { Env } from "../store/paths.ts";
import { isWithin } from "./within.ts";

/** A program that Hearth runs unconfined, and so never one that a command could have put in the workspace. */
export function trustedProgram(name: string, env: Env, workspace?: string): string | undefined {
  const folders = (env.PATH ?? "").split(delimiter).filter(isAbsolute);
  const safe = folders.filter((folder) => !workspace || workspace === "/" || !isWithin(folder, workspace));
  return Bun.which(name, { PATH: safe.join(delimiter) || "/usr/bin" }) ?? undefined;
}

export interface GitSetting {
  /** Lower case, as in `filter.lfs.clean`. */
  name: string;
  value: string;
}

const TOKEN =
  /[#;][^\n]*|\[((?:[^[\]"\n]|"(?:[^"\\\n]|\\.)*")*)\]|([\w-]+)[ \t]*(?:=((?:"(?:[^"\\]|\\.)*"|\\.|[^\n#;"\\])*))?/gs;
const NAMES_PROGRAM =
  /^pager\.|^protocol\..*allow$|\.(?:fsmonitor|pager|external|textconv|\w*command|cmd|driver|program|editor|askpass|gitproxy|helper|uploadpack|receivepack|vcs|clean|smudge|process|difffilter|path|hookspath)$/s;
/** Switches, and what `git lfs install` and git's own credential helpers put there. */
const STANDARD =
  /^(?:|true|false|cat|store|cache|osxkeychain|git-lfs (?:(?:clean|smudge)(?: --skip)? -- %f|filter-process(?: --skip)?))$/;

/** The settings in a git config file that name a program, or another file that could. */
export function programSettings(text: string): GitSetting[] {
  let section = "";
  return [...text.replaceAll("\r\n", "\n").matchAll(TOKEN)].flatMap(([, header, key, written = ""]) => {
    section = header?.replace(/\s+"(.*)"/s, ".$1") ?? section;
    const name = `${section}.${key}`.toLowerCase();
    const value = written.replace(/\\\n|(\\.)|"/gs, "$1").trim();
    const isPath = name.endsWith("path") && value !== "";
    return key && (value.startsWith("!") || (NAMES_PROGRAM.test(name) && (isPath || !STANDARD.test(value))))
      ? { name, value }
      : [];
  });
}

/** Which tracked files a git command would write or stage. */
export interface GitReach {
  /** Those that differ between HEAD and these revisions, that merging these brings, and that these commits changed. */
  to?: string[];
  merged?: string[];
  picked?: string[];
  /** Those with uncommitted changes. */
  uncommitted?: boolean;
  /** Pathspecs that narrow it. */
  paths?: string[];
}

/** Hashed here, since git would run the repository's filters to compare them. */
function differs(path: string, id: string): boolean {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isFile()) return true;
  const bytes = readFileSync(path);
  const hasher = new Bun.CryptoHasher(id.length === 40 ? "sha1" : "sha256");
  return hasher.update(`blob ${bytes.length}\0`).update(bytes).digest("hex") !== id;
}

/** The `wanted` files among them. Git only reads its objects and index here, and can neither run nor fetch anything. */
export function gitReaches(
  folder: string,
  workspace: string,
  { to = [], merged = [], picked = [], uncommitted, paths = [] }: GitReach,
  wanted: (path: string) => boolean,
): string[] {
  const program = trustedProgram("git", process.env, workspace);
  if (!program) return [];
  const options = { cwd: folder, env: { GIT_ALLOW_PROTOCOL: "none" }, timeout: 5000 };
  const git = (...args: string[]): string =>
    Bun.spawnSync(
      [program, "-c", "core.fsmonitor=false", "-c", "safe.directory=*", ...args],
      options,
    ).stdout.toString();
  const top = git("rev-parse", "--show-toplevel").slice(0, -1);
  if (!top) return [];
  const list = (...args: string[]): string[] => git(...args, "--", ...(paths.length ? paths : [":/"])).split("\0");
  const diff = (command: string, ...args: string[]): string[] =>
    list(command, "-r", "-z", "--name-only", "--no-commit-id", "--ignore-submodules", ...args);
  // A name that is no revision may be a remote's branch.
  const revision = (name: string): string =>
    git("rev-parse", "-q", "--verify", name).trim() ||
    git("for-each-ref", "--count=1", "--format=%(objectname)", `refs/remotes/*/${name}`).trim() ||
    "HEAD";
  const edited = (): string[] =>
    list("ls-files", "-z", "-t", "--stage", "--full-name").flatMap((line) => {
      const [, id = "", name] = /^H 100\d+ (\w+) \d\t(.*)/s.exec(line) ?? [];
      return name && wanted(join(top, name)) && differs(join(top, name), id) ? name : [];
    });
  const ends = (name: string): string[] => (name.includes("..") ? name.split(/\.{2,3}/) : [`${name}^`, name]);
  const names = [
    ...to.flatMap((name) => diff("diff-tree", "HEAD", revision(name))),
    ...merged.flatMap((name) => diff("diff-tree", "--merge-base", "HEAD", revision(name))),
    ...picked.flatMap((name) => diff("diff-tree", "--end-of-options", ...ends(name).map((end) => end || "HEAD"))),
    ...(uncommitted ? [...diff("diff-index", "--cached", "HEAD"), ...edited()] : []),
  ];
  return [...new Set(names)].flatMap((name) => (name && wanted(join(top, name)) ? join(top, name) : []));
}

/** Variables that add settings above all of git's files. */
export function gitOverrides(settings: Record<string, string>, env: Env): Env {
  const earlier = Number(env.GIT_CONFIG_COUNT) || 0;
  const pairs = Object.entries(settings).flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${earlier + index}`, key],
    [`GIT_CONFIG_VALUE_${earlier + index}`, value],
  ]);
  return { ...Object.fromEntries(pairs), GIT_CONFIG_COUNT: String(earlier + pairs.length / 2) };
}

/** One setting, as a config file has it. */
export function configLine(key: string, value = "true"): string {
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  const [, section, subsection, name] = /^([^.]*)\.(?:(.*)\.)?([^.]*)$/s.exec(key) ?? [];
  return `[${section}${subsection === undefined ? "" : ` ${quoted(subsection)}`}]\n\t${name} = ${quoted(value)}\n`;
}
