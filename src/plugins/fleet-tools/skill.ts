import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { badUsage } from "../../protocol/errors.ts";
import type { SubcommandOutcome } from "../../protocol/methods.ts";
import { oneLine } from "../../protocol/text.ts";
import type { PluginContext, SubcommandContext } from "../../sdk/plugin.ts";
import { writeAtomic } from "../../store/atomic.ts";
import { MARK, SKILL } from "./skill-text.ts";

interface Row {
  name: string;
  /** The folder that holds `skills`: in the user's home, and in a project. */
  user: string;
  project: string;
  /** When an install that names no folder writes there. The agents of the others read `.agents` too. */
  usual?: "always" | "if present";
}

const FOLDERS: Row[] = [
  { name: "agents", user: ".agents", project: ".agents", usual: "always" },
  { name: "claude", user: ".claude", project: ".claude", usual: "if present" },
  { name: "qwen", user: ".qwen", project: ".qwen", usual: "if present" },
  { name: "gemini", user: ".gemini", project: ".gemini" },
  { name: "copilot", user: ".copilot", project: ".github" },
];

const FILES = { "SKILL.md": SKILL, ".gitignore": `# ${MARK}\n*\n` };

const isMarked = (file: string): boolean => lstatSync(file).isFile() && readFileSync(file, "utf8").includes(MARK);

/** Why the skill's folder must be left alone, if it must. A link could lead a write to anywhere. */
function obstacle(base: string, folder: string): string | undefined {
  const files = Object.keys(FILES).map((name) => join(folder, name));
  const paths = [...files];
  for (let path = folder; path !== base; path = dirname(path)) paths.unshift(path);
  for (const path of paths) {
    const found = lstatSync(path, { throwIfNoEntry: false });
    if (found?.isSymbolicLink()) return `${path} is a symbolic link`;
    if (found && !files.includes(path) && !found.isDirectory()) return `${path} is not a folder`;
    if (found && files.includes(path) && !isMarked(path)) return `${path} was not written by Hearth`;
  }
  return undefined;
}

function install(folder: string, inProject: boolean): string {
  mkdirSync(folder, { recursive: true });
  if (inProject) writeAtomic(join(folder, ".gitignore"), FILES[".gitignore"]);
  writeAtomic(join(folder, "SKILL.md"), SKILL);
  return "installed";
}

function remove(folder: string): string {
  const files = Object.keys(FILES).map((name) => join(folder, name));
  if (!files.some(existsSync)) return "not installed";
  for (const file of files) rmSync(file, { force: true });
  if (readdirSync(folder).length === 0) rmdirSync(folder);
  return "removed";
}

export function skill(
  [verb = "", ...typed]: string[],
  { cwd, project, paths }: Pick<SubcommandContext, "cwd" | "project"> & Pick<PluginContext, "paths">,
): SubcommandOutcome {
  if (verb === "print") return { data: { text: SKILL }, text: SKILL.trimEnd() };
  if (verb !== "install" && verb !== "remove")
    throw badUsage("Usage: hearth fleet skill install|remove|print [FOLDER]...");
  const names = typed.map((name) => name.toLowerCase());
  const unknown = names.find((name) => !FOLDERS.some((row) => row.name === name));
  if (unknown !== undefined) {
    const known = FOLDERS.map(({ name }) => name).join(", ");
    throw badUsage(`"${oneLine(unknown)}" is not a skill folder. There are: ${known}.`);
  }
  const base = project ? cwd : paths.home;
  const folderOf = (row: Row): string => join(base, project ? row.project : row.user, "skills", "hearth-fleet");
  const isMeant = (row: Row): boolean => {
    if (names.length > 0) return names.includes(row.name);
    if (row.usual === "always" || existsSync(folderOf(row))) return true;
    return verb === "install" && !!row.usual && existsSync(join(paths.home, row.user));
  };
  const data = FOLDERS.filter(isMeant).map((row) => {
    const folder = folderOf(row);
    const problem = obstacle(base, folder);
    const result = problem ? "left alone" : verb === "install" ? install(folder, !!project) : remove(folder);
    return { name: row.name, folder, result, problem };
  });
  return {
    data,
    rows: data.map(({ name, folder, result, problem }) => [name, result, problem ?? folder]),
    failed: data.some(({ problem }) => problem),
  };
}
