import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { ToolContext, ToolOutput } from "../../agent/tool.ts";
import { badUsage, HearthError } from "../../protocol/errors.ts";
import { count, oneLine, someOf } from "../../protocol/text.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { Library, type Skill } from "./library.ts";
import { instructionsOf } from "./notes.ts";

const MOST_HITS = 12;
const MOST_FILES = 15;

/** Rare words count most, and a word in the name counts double. With no words, all match. */
function search(skills: Skill[], query: string): Skill[] {
  const words = query.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  if (words.length === 0) return skills;
  const rows = skills.map((skill) => ({ skill, text: `${skill.name} ${skill.description}`.toLowerCase(), score: 0 }));
  for (const stem of words.slice(0, 30).map((word) => word.replace(/(?<=.{3})(?:ing|e?s|ed)$/, ""))) {
    const holders = rows.filter(({ text }) => text.includes(stem));
    for (const row of holders) row.score += (row.skill.name.includes(stem) ? 2 : 1) / holders.length;
  }
  return rows
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .map(({ skill }) => skill);
}

function hits(library: Library, query: string): ToolOutput {
  const found = search(
    library.skills().filter(({ forModel }) => forModel),
    query,
  );
  const lines = found.slice(0, MOST_HITS).map(({ name, description }) => `- ${name}: ${oneLine(description, 200)}`);
  if (found.length > MOST_HITS) lines.push(`[${found.length - MOST_HITS} more; narrow the query]`);
  return { text: lines.join("\n") || "No skill matches.", data: { summary: count(found.length, "skill") } };
}

function otherFiles({ folder }: Skill): string {
  const files = [...new Bun.Glob("**/*").scanSync({ cwd: folder })];
  const others = files.filter((path) => path.toLowerCase() !== "skill.md" && !path.includes("node_modules/")).sort();
  return others.length > 0 ? `\n\nIts other files, to load with file: ${someOf(others, MOST_FILES)}` : "";
}

export async function load(
  plugin: PluginContext,
  { name, file, args, query }: { name?: string; file?: string; args?: string; query?: string },
  context: ToolContext,
): Promise<ToolOutput> {
  const library = await Library.open(plugin, context.thread.cwd);
  if (!name && file) throw badUsage("Give the skill's name too.");
  if (!name) return hits(library, query ?? "");
  const skill = library.get(name, ({ forModel }) => forModel);
  if (file) {
    // A plugin's skills also name files from the plugin's root.
    const usual = resolve(skill.folder, file);
    const path = [usual, resolve(skill.bundle?.root ?? skill.folder, file)].find(existsSync) ?? usual;
    // Through `read`, for its paging and so that rules, secrets and links are judged as for any file.
    const { status, text, images, artifact } = await context.call("read", { path });
    return { text, images, artifact, failed: status !== "ok" };
  }
  if (!skill.forModel) throw new HearthError("user_only", `Only the user can start this skill, with /${skill.name}.`);
  const text = instructionsOf(skill, context.thread, args) + otherFiles(skill);
  return { text, data: { summary: count(skill.body.split("\n").length, "line") } };
}
