import { readlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { HearthError } from "../../protocol/errors.ts";
import { unifiedDiff } from "../../workspace/diff.ts";
import { WHOLE_FILE_BYTES } from "../../workspace/files.ts";
import { statsOf } from "../../workspace/look.ts";
import { repositoryOf } from "../../workspace/repository.ts";
import { type Git, gitIn } from "../../workspace/worktree-git.ts";
import type { Root } from "./confinement.ts";
import type { Change, Changes, Mark } from "./contract.ts";
import { readPreview } from "./preview.ts";

const MOST_CHANGES = 2000;
const PATIENCE_MS = 15_000;
const IGNORED_PATIENCE_MS = 2000;
const MOST_BYTES = { status: 32 * 2 ** 20, diff: 2 * 2 ** 20 };
/** Git would look into a submodule with that one's own settings, and so run its filters. */
const SHALLOW = ["--no-renames", "--ignore-submodules=dirty"];

/** Works with the repository that a folder is in, if any. Git may wait for ever, as on a pipe named `.gitignore`. */
async function withGit<Value>(
  root: Root,
  folder: string,
  { ms = PATIENCE_MS, maxBuffer = MOST_BYTES.status },
  work: (git: Git, top: string) => Promise<Value>,
): Promise<Value | undefined> {
  const top = repositoryOf(folder, root.home)?.top;
  if (!top) return undefined;
  const late = AbortSignal.timeout(ms);
  try {
    const signal = AbortSignal.any([late, root.ending]);
    return await work(await gitIn(top, root.env, undefined, { signal, maxBuffer }), top);
  } catch (error) {
    throw late.aborted ? new HearthError("no_answer", `Git has not answered in ${ms / 1000} s.`) : error;
  }
}

/** The names in a folder that its ignore rules match. */
export async function ignoredIn(root: Root, folder: string, names: string[]): Promise<Set<string>> {
  const ask = async (git: Git, top: string): Promise<string[]> => {
    // Behind "./", a name that starts with a colon is no pathspec magic.
    const prefix = `./${join(relative(top, folder), "/").replace(/^\//, "")}`;
    const input = names.map((name) => `${prefix}${name}\0`).join("");
    const found = await git.list(["check-ignore", "--no-index", "-z", "--stdin"], { input });
    return found.map((path) => path.slice(prefix.length));
  };
  // It also fails when none is ignored.
  return new Set(await withGit(root, folder, { ms: IGNORED_PATIENCE_MS }, ask).catch(() => []));
}

function markOf(code: string): Mark {
  if (code === "??") return "untracked";
  if (/U|AA|DD/.test(code)) return "conflicted";
  return code.includes("D") ? "deleted" : code.includes("A") ? "added" : "modified";
}

/** Lines of `XY PATH`, with the tracked files first. The index is not written. */
function status(git: Git, path: string): Promise<string[]> {
  const options = ["--porcelain", "-z", "--untracked-files=all", ...SHALLOW];
  return git.list(["--no-optional-locks", "--literal-pathspecs", "status", ...options, "--", path || "."]);
}

async function branchOf(git: Git): Promise<string> {
  return (
    (await git.text(["branch", "--show-current"])) || `detached at ${await git.text(["rev-parse", "--short", "HEAD"])}`
  );
}

export async function changesIn(root: Root): Promise<Changes> {
  const found = await withGit(root, root.path, {}, async (git, top) => {
    const inside = relative(top, root.path);
    const [branch, lines] = await Promise.all([branchOf(git), status(git, inside)]);
    const changes = new Map<string, Change>();
    for (const line of lines.slice(0, MOST_CHANGES)) {
      const path = line.slice("XY ".length + (inside ? inside.length + 1 : 0));
      const barred = root.protects(join(root.path, path)) || undefined;
      // A file that was taken out of the index is listed twice.
      if (path && !changes.has(path)) changes.set(path, { path, mark: markOf(line.slice(0, 2)), protected: barred });
    }
    return { branch, changes: [...changes.values()], total: changes.size + Math.max(0, lines.length - MOST_CHANGES) };
  });
  return found ?? { changes: [], total: 0 };
}

async function asNew(path: string): Promise<string> {
  const added = async (text: string): Promise<string> => (await unifiedDiff([undefined, "file"], "", text)).text;
  if (statsOf(path)?.isSymbolicLink()) return added(`${readlinkSync(path)}\n`);
  const file = await readPreview(path);
  if (file.kind !== "text") return "A new file that is not text.";
  return file.part ? "A new file of over 1 MiB." : file.text ? added(file.text) : "A new, empty file.";
}

/** Of a link, it is the diff of where it points: the target is never read. */
export async function diffOf(root: Root, given: string): Promise<string> {
  const { name, itself } = await root.locate(given);
  const stats = statsOf(itself);
  // It may be a folder now, and a secret file in the last commit.
  if (root.protects(itself)) throw new HearthError("forbidden", `${name} is protected.`);
  if (stats && !stats.isFile() && !stats.isSymbolicLink() && !stats.isDirectory()) return "A pipe, socket or device.";
  if (stats && stats.size > WHOLE_FILE_BYTES) return "The file is over 16 MiB, which is too large to compare.";
  const diff = await withGit(root, root.path, { maxBuffer: MOST_BYTES.diff }, async (git, top) => {
    const path = relative(top, itself);
    const code = (await status(git, path)).find((line) => line.slice(3) === path)?.slice(0, 2);
    if (!code) return "";
    if (["untracked", "added"].includes(markOf(code))) return asNew(itself);
    const plain = ["--no-ext-diff", "--no-textconv", "--no-color", "--submodule=short", ...SHALLOW];
    // A pathspec would also take in what a folder of that name holds, or held.
    const only = [`:(literal)${path}`, `:(exclude,glob)${path.replace(/[\\*?[]/g, "\\$&")}/**`];
    return git.text(["diff-index", "--patch", ...plain, "HEAD", "--", ...only]);
  });
  return diff ?? "";
}
