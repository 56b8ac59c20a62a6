import type { Thread } from "../../agent/thread.ts";
import { badUsage } from "../../protocol/errors.ts";
import type { Check, CommandOutcome } from "../../protocol/methods.ts";
import { localTime, oneLine } from "../../protocol/text.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { commandName } from "../../sdk/template.ts";
import type { VerbContext, VerbOutcome } from "../../sdk/verbs.ts";
import { disk } from "../../workspace/disk.ts";
import type { ListedSkill, ListedVersion, Version } from "./contract.ts";
import { draftsIn, fileFor } from "./drafts.ts";
import { Library, readSkill, type Skill } from "./library.ts";
import { pinnedIn } from "./notes.ts";
import { saveVersion, textOf, versionsOf } from "./versions.ts";

export { approve, reject, review } from "./drafts.ts";

function rowOf({ name, source, description, file, error, forModel, forUser }: Skill): ListedSkill {
  const state = error ? "unreadable" : !forModel ? "user only" : !forUser ? "model only" : "ready";
  return { name, source, state, description, file, error };
}

/** Drafts, then the skills in use, then those that another of the same name hides. */
async function allRows(plugin: PluginContext, cwd: string): Promise<ListedSkill[]> {
  const library = await Library.open(plugin, cwd);
  const used = library.skills();
  const folders = new Set(used.map(({ folder }) => folder));
  const hidden = library.candidates.flatMap((candidate): ListedSkill[] => {
    const skill = folders.has(candidate.folder) ? undefined : readSkill(candidate, cwd);
    const winner = skill && used.find(({ name }) => name === skill.name);
    if (!skill || !winner || disk.realPath(winner.file) === disk.realPath(skill.file)) return [];
    return [{ ...rowOf(skill), state: "hidden", error: `${winner.file} has the same name and is used instead.` }];
  });
  const drafts = (await draftsIn(plugin, cwd)).map(
    ({ name, description }): ListedSkill => ({ name, source: "agent", state: "draft", description }),
  );
  return [...drafts, ...used.map(rowOf), ...hidden];
}

const nothingIn = ({ paths }: PluginContext): string =>
  `There are no skills. A skill is a folder with a SKILL.md, in ${paths.config}/skills, .agents/skills or .claude/skills.`;

function choiceOf(
  { name, state, description, error }: ListedSkill,
  command: string,
): NonNullable<CommandOutcome["choices"]>[0] {
  const detail = `${state === "ready" ? "" : `(${state}) `}${error?.replace(/^.* cannot be used: /, "") ?? description}`;
  return { label: name, detail, command: state === "draft" ? `/skills review ${name}` : command };
}

export async function list(plugin: PluginContext, _: string[], { cwd }: VerbContext): Promise<VerbOutcome> {
  const data = await allRows(plugin, cwd);
  if (data.length === 0) return { data, text: nothingIn(plugin) };
  const rows = data.map((row) => [row.name, row.source, row.state, row.error ?? oneLine(row.description, 70)]);
  return { data, rows, choices: data.map((row) => choiceOf(row, `/skills show ${row.name}`)) };
}

async function versionIn(plugin: PluginContext, file: string, number: string): Promise<Version> {
  const all = await versionsOf(plugin.storage, file);
  const version = all[Number(number.replace(/^v/i, "")) - 1];
  if (version) return version;
  const kept = all.length > 0 ? `It has 1 to ${all.length}.` : "None has been kept.";
  throw badUsage(`${file} has no version ${oneLine(number)}. ${kept}`);
}

export async function show(
  plugin: PluginContext,
  [name = "", number]: string[],
  context: VerbContext,
): Promise<VerbOutcome> {
  if (number) {
    const version = await versionIn(plugin, await fileFor(plugin, commandName(name), context), number);
    return { data: version, text: version.text.trimEnd() };
  }
  const skill = (await Library.open(plugin, context.cwd)).get(name);
  return {
    data: { ...rowOf(skill), body: skill.body },
    text: [skill.file, skill.description, skill.body].join("\n\n"),
  };
}

export async function versions(
  plugin: PluginContext,
  [name = ""]: string[],
  context: VerbContext,
): Promise<VerbOutcome> {
  const file = await fileFor(plugin, commandName(name), context);
  const all = await versionsOf(plugin.storage, file);
  if (all.length === 0) {
    const skill = (await Library.open(plugin, context.cwd)).get(name);
    return { data: [], text: `No draft has changed ${skill.name}, so it has no earlier versions.` };
  }
  const now = textOf(file);
  const current = all.findLastIndex(({ text }) => text === now);
  const data = all.map((version, at): ListedVersion => ({ version: at + 1, ...version, current: at === current }));
  const rows = data.map((row) => [`${row.version}`, localTime(row.time), row.origin, row.current ? "in use" : ""]);
  return { data, rows };
}

export async function restore(
  plugin: PluginContext,
  [name = "", number = ""]: string[],
  context: VerbContext,
): Promise<VerbOutcome> {
  const file = await fileFor(plugin, commandName(name), context);
  const version = await saveVersion(plugin.storage, file, (await versionIn(plugin, file, number)).text, "restored");
  return { data: { file, version }, text: `Restored version ${number} of ${name}, as version ${version}.` };
}

/** `/skill` lists, `/skill NAME` pins and `/skill NAME off` unpins. */
export async function pin(plugin: PluginContext, thread: Thread, typed: string): Promise<CommandOutcome> {
  const pinned = pinnedIn(thread);
  const [word, state, ...extra] = typed.toLowerCase().match(/\S+/g) ?? [];
  if (!word) {
    const choices = (await allRows(plugin, thread.cwd)).map((row) =>
      pinned.includes(row.name) && row.state !== "draft"
        ? { label: row.name, detail: "(pinned) Choose it to unpin it.", command: `/skill ${row.name} off` }
        : choiceOf(row, `/skill ${row.name}`),
    );
    return choices.length > 0 ? { text: "Pin a skill", choices } : { text: nothingIn(plugin) };
  }
  if (extra.length > 0 || (state && state !== "off"))
    throw badUsage(`Usage: /skill NAME [off]. To run it once with arguments: /${word} ARGUMENTS`);
  const library = await Library.open(plugin, thread.cwd);
  const { name } = state && pinned.includes(word) ? { name: word } : library.get(word);
  const others = pinned.filter((other) => other !== name);
  await thread.append({ kind: "skills", data: { pinned: state ? others : [...others, name] } });
  return { text: state ? `Unpinned ${name}.` : `Pinned ${name} for this thread. To unpin it: /skill ${name} off` };
}

export async function checks(plugin: PluginContext, cwd: string): Promise<Check[]> {
  const skills = (await Library.open(plugin, cwd)).skills();
  return skills.flatMap(({ name, error }) =>
    error ? { name: `skill ${name}`, status: "warning" as const, detail: error, fix: "Mend or remove it." } : [],
  );
}
