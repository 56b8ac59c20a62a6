import { dirname, join, resolve } from "node:path";
import { isSecret } from "../../policy/paths.ts";
import { type Env, expandHome } from "../../store/paths.ts";
import { disk } from "../../workspace/disk.ts";
import { configLine, trustedProgram } from "../../workspace/disk-git.ts";
import { textOf } from "../../workspace/look.ts";
import { isWithin } from "../../workspace/within.ts";

const HARMLESS_KEY = new RegExp(
  `^(?:core\\.(?:repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|eol|sparsecheckout\\w*)
  |extensions\\.(?:objectformat|refstorage|worktreeconfig|relativeworktrees)|remote\\.(?:url|fetch|tagopt|mirror|promisor|partialclonefilter)
  |branch\\.(?:remote|merge|rebase)|submodule\\.(?:url|active)|user\\.(?:name|email)|(?:commit|tag)\\.gpgsign
  |init\\.defaultbranch|pull\\.(?:rebase|ff)|push\\.(?:default|autosetupremote)|gc\\.auto|lfs\\.repositoryformatversion)$`.replace(
    /\s/g,
    "",
  ),
  "i",
);

/** The lines of a git folder's settings that are plainly written and known to run nothing. */
export function harmlessConfig(text: string, folder: string): string {
  let section = "";
  const keeps = (line: string): boolean => {
    const header = /^\[(\w+)(?: "[^"\\\n]*")?\]\n?$/.exec(line);
    if (header || line.includes("[")) section = header?.[1] ?? "";
    const [, key, value = ""] = /^[ \t]*(\w+) ?= ?([^\\\r\n]*)\n?$/.exec(line) ?? [];
    if (`${section}.${key}` !== "core.worktree")
      return !!header || line === "\n" || HARMLESS_KEY.test(`${section}.${key}`);
    const [outer, inner] = folder.split("/.git/");
    return !!inner && /^[./\w-]+$/.test(value) && isWithin(resolve(folder, value), outer ?? folder);
  };
  return text
    .split(/(?<=\n)/)
    .filter(keeps)
    .join("");
}

export interface GitSettings {
  /** The user's global settings as one file, less what may hold credentials. */
  global: string;
  /** The patterns that the user has git ignore everywhere. */
  ignored: string;
  /** Folders of hooks and files of settings that git is told to use. */
  trusted: string[];
  /** Other files that git reads, and hooks. */
  needed: string[];
}

const PRIVATE_KEY =
  /^(?:credential|https?|include|includeif|sendemail|imap)\.|token|passw|secret|key$|^init\.templatedir$/i;
const LOGIN = /\/\/(?!git@)[^/\s]*@/;

/** Asks git, which knows the includes and their conditions. Listing settings runs none of them. */
export function gitSettings(workspace: string, top: string, home: string, env: Env): GitSettings {
  const git = trustedProgram("git", env, workspace);
  const argv = ["config", "--list", "-z", "--show-scope", "--show-origin"];
  const listed = git ? Bun.spawnSync([git, ...argv], { cwd: workspace, env, timeout: 5000 }).stdout.toString() : "";
  const rows = [...listed.matchAll(/([^\0]*)\0(?:file:)?([^\0]*)\0([^\n\0]*)(?:\n([^\0]*))?\0/g)].map(
    ([, scope, origin = "", key = "", value]) => ({ scope, origin, key, value }),
  );
  const place = (from: string, path: string): string => resolve(from, expandHome(path, home));
  const paths = (from: typeof rows, ...keys: string[]): string[] =>
    from.flatMap(({ key, value }) => (keys.includes(key) && value ? place(top, value) : []));
  // A repository's own settings may have come with it, so they cannot have a file outside it shown.
  const users = rows.filter(({ scope }) => scope === "global");
  const included = rows.flatMap(({ origin, key, value }) =>
    /^include(?:if\..*)?\.path$/.test(key) && value ? place(dirname(resolve(top, origin)), value) : [],
  );
  const shared = users.filter(({ key, value }) => !PRIVATE_KEY.test(key) && !LOGIN.test(`${key} ${value}`));
  const usual = (name: string): string => join(env.XDG_CONFIG_HOME || join(home, ".config"), "git", name);
  const inside = (path: string): boolean => isWithin(path, top) && !isSecret(path);
  const ignoring = [
    ...paths(users, "core.excludesfile").filter((path) => !isWithin(path, top) || isWithin(home, top)),
    ...paths(rows, "core.excludesfile").map(disk.realPath).filter(inside),
  ];
  return {
    global: shared.map(({ key, value }) => configLine(key, value)).join(""),
    ignored: textOf(ignoring.at(-1) ?? usual("ignore")),
    trusted: [...paths(rows, "core.hookspath"), ...included].map(disk.realPath).filter((path) => !isWithin(top, path)),
    needed: [usual("attributes"), ...paths(users, "core.hookspath", "core.attributesfile", "commit.template")],
  };
}
