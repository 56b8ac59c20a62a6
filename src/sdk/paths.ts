import { existsSync, readdirSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, isAbsolute, join, normalize, relative } from "node:path";
import type { Thread } from "../agent/thread.ts";
import type { ToolContext } from "../agent/tool.ts";
import type { Effect } from "../policy/effects.ts";
import { pathLimits } from "../policy/files.ts";
import { isSecret } from "../policy/paths.ts";
import { parseRules } from "../policy/rules.ts";
import { HearthError } from "../protocol/errors.ts";
import { isLike, nearest } from "../protocol/text.ts";
import { disk } from "../workspace/disk.ts";
import { absolutePath, closestExisting, shortPath } from "../workspace/files.ts";
import { listUnordered } from "../workspace/ripgrep.ts";
import { isWithin } from "../workspace/within.ts";

export const PATH_ALIASES = ["file_path", "file", "filename", "absolute_path", "relative_path", "target_file"];
export const FOLDER_ALIASES = ["dir", "dir_path", "directory", "folder", "target_directory"];

const SUGGESTIONS = 3;
const MOST_LISTED = 30;
const LOOKING_MS = 1000;

/** A path of which nothing exists below one of these is made up. */
const BARE_ROOTS = ["/", "/home", "/Users"];
const PLACEHOLDER = /^\/path\/to\/(?:(?:your|the)\/)?(?:project(?:\/|$))?/;

/** Models make up where the project is, as in `/path/to/app.js`. Such a path means the project's file that it ends in. */
export function anchorPath<Input extends { path?: string }>(input: Input, { cwd }: Thread): Input {
  const { path = "" } = input;
  if (!isAbsolute(path) || path.length > 1024 || disk.kind(path) || !BARE_ROOTS.includes(closestExisting(path)))
    return input;
  const parts = normalize(path).split("/").filter(Boolean);
  const meant = parts.map((_, at) => parts.slice(at).join("/")).find((ending) => disk.kind(join(cwd, ending)));
  // As a missing file of the project, it gets real names in answer, and nobody is asked about a place that is none.
  return { ...input, path: meant ?? (path.replace(PLACEHOLDER, "") || ".") };
}

/** What a path argument of `read` or `search` names. The thread's own artifacts need nobody's leave. */
export function source(path: string, thread: Thread): { file: string; effects: Effect[] } {
  const artifact = thread.artifacts.locate(path);
  if (artifact) return { file: artifact, effects: [] };
  const file = absolutePath(thread.cwd, path);
  return { file, effects: [{ kind: "read", path: file }] };
}

/** Where a child's file is in its parent's folder, so that what guards a file there guards its copy in a worktree. */
export function inParentsFolder({ cwd, parent }: Thread, path: string): string {
  return parent && isWithin(path, cwd) ? join(parent.cwd, relative(cwd, path)) : path;
}

/**
 * Whether the file may be shown without a question: it is no secret, and no rule of `read` or `tools` guards it,
 * for this thread or one that it works for.
 */
export function readableIn(thread: Thread, tools = ["search"]): (path: string) => boolean {
  const { cwd, mode, settings, parent } = thread;
  const home = disk.realPath(homedir());
  const situation = { workspace: cwd, home, ownFolders: [], mode, yes: false, rules: settings, disk };
  const limits = parseRules([...settings.deny, ...settings.ask]).map((rule) => ({ ...rule, level: "deny" as const }));
  // A rule for the whole of the tool was settled before the call ran.
  const relevant = limits.filter((rule) => rule.pattern || rule.tool === "read");
  const guards = tools.flatMap((tool) => pathLimits("read", { tool, situation, allow: [], limits: relevant }));
  const above = parent && readableIn(parent, tools);
  return (path) =>
    !isSecret(path) && !guards.some(({ test }) => test(path)) && (!above || above(inParentsFolder(thread, path)));
}

/** Files of the workspace with this name in any letter case, as far as a short look finds them. */
async function namesakes(name: string, { thread, signal }: ToolContext): Promise<string[]> {
  const found: string[] = [];
  const readable = readableIn(thread);
  const ending = `/${name.toLowerCase()}`;
  try {
    for await (const files of listUnordered(thread.cwd, AbortSignal.any([signal, AbortSignal.timeout(LOOKING_MS)])))
      found.push(...files.filter((file) => file.toLowerCase().endsWith(ending) && readable(file)));
  } catch {
    // The error that counts is the missing file.
  }
  return found.sort().slice(0, SUGGESTIONS);
}

/** The path with its first missing part replaced by the most similar names beside it. */
function neighbours(file: string): string[] {
  const folder = closestExisting(file);
  if (!statSync(folder).isDirectory()) return [];
  const [missing = "", ...rest] = relative(folder, file).split("/");
  const names = readdirSync(folder).filter((name) => name !== missing && isLike(missing, name));
  return nearest(missing, names)
    .map((name) => join(folder, name, ...rest))
    .slice(0, SUGGESTIONS)
    .filter((path) => existsSync(path));
}

/** What the folder that should hold the file has instead. A small model that guessed a name gives up without this. */
function listing(file: string, thread: Thread): string {
  const folder = closestExisting(file);
  const readable = readableIn(thread);
  if (!statSync(folder).isDirectory() || !readable(disk.realPath(folder))) return "";
  const entries = readdirSync(folder, { withFileTypes: true }).filter(({ name }) => !name.startsWith("."));
  const names = (entries.length > MOST_LISTED ? [] : entries)
    .filter(({ name }) => readable(disk.realPath(join(folder, name))))
    .map((entry) => entry.name + (entry.isDirectory() ? "/" : ""));
  if (names.length === 0) return "";
  return ` ${folder === thread.cwd ? "The project" : shortPath(thread.cwd, folder)} has: ${names.sort().join(", ")}`;
}

/** Names are offered only from the workspace: leave to read one outside file is no leave to list its folder. */
export async function notFound(file: string, context: ToolContext): Promise<HearthError> {
  const { cwd } = context.thread;
  const inside = isWithin(disk.realPath(file), cwd);
  const paths = [...(await namesakes(basename(file), context)), ...(inside ? neighbours(file) : [])];
  const near = [...new Set(paths)].slice(0, SUGGESTIONS).map((path) => shortPath(cwd, path));
  const hint = near.length > 0 ? ` Nearest: ${near.join(", ")}` : inside ? listing(file, context.thread) : "";
  return new HearthError("not_found", `${shortPath(cwd, file)} does not exist.${hint}`);
}
