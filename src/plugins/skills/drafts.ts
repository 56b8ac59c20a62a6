import { join } from "node:path";
import { notify, type Thread } from "../../agent/thread.ts";
import type { ToolOutput } from "../../agent/tool.ts";
import { isSecret } from "../../policy/paths.ts";
import { badUsage, HearthError } from "../../protocol/errors.ts";
import { cleanText, oneLine, printable } from "../../protocol/text.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { commandName } from "../../sdk/template.ts";
import type { VerbContext, VerbOutcome } from "../../sdk/verbs.ts";
import { unifiedDiff } from "../../workspace/diff.ts";
import { disk } from "../../workspace/disk.ts";
import { frontMatter } from "../../workspace/documents.ts";
import { isWithin } from "../../workspace/within.ts";
import type { Review } from "./contract.ts";
import { Library, SKILL_FILE } from "./library.ts";
import { saveVersion, textOf } from "./versions.ts";

/** A whole SKILL.md that waits for the user. It belongs to the workspace in which it was written. */
export interface SkillDraft {
  name: string;
  description: string;
  text: string;
  /** The text that the user was last shown under this name. */
  shown?: string;
}

/** The limits of the Agent Skills specification, and one for the body that keeps a diff whole. */
const NAME = /^(?=.{1,64}$)[a-z0-9]+(?:-[a-z0-9]+)*$/;
const MOST = { description: 1024, body: 64_000 };
const ANSWERS = { later: "Decide later", approve: "Yes, approve it", reject: "No, reject it" };

export async function draftsIn({ storage }: PluginContext, cwd: string): Promise<SkillDraft[]> {
  return (await storage.get<SkillDraft[]>(`drafts:${cwd}`)) ?? [];
}

async function change(
  { storage }: PluginContext,
  cwd: string,
  edit: (all: SkillDraft[]) => SkillDraft[],
): Promise<void> {
  await storage.update<SkillDraft[]>(`drafts:${cwd}`, (all = []) => edit(all));
}

export async function propose(
  plugin: PluginContext,
  input: { name: string; description: string; body: string },
  thread: Thread,
): Promise<ToolOutput> {
  const name = commandName(input.name.trim()).replaceAll("_", "-");
  const description = oneLine(cleanText(input.description), Number.POSITIVE_INFINITY);
  const { body } = frontMatter(cleanText(input.body).trim());
  const refusals: [boolean, string][] = [
    [thread.mode === "plan", "Plan mode changes nothing. Put the skill in your plan."],
    [!NAME.test(name), "A name has at most 64 small letters, digits and hyphens, as in release-notes."],
    [
      !description || description.length > MOST.description,
      `Give a description of 1 to ${MOST.description} characters.`,
    ],
    [!body || body.length > MOST.body, `Give a body of 1 to ${MOST.body} characters.`],
  ];
  for (const [refused, why] of refusals) if (refused) throw new HearthError("bad_draft", why);
  const earlier = (await Library.open(plugin, thread.cwd)).find(name);
  const fields = Object.entries({ ...(earlier?.name === name && earlier.fields), name, description });
  const head = fields.map(([key, value]) => `${key}: ${Bun.YAML.stringify(value)}`).join("\n");
  const text = `---\n${head}\n---\n\n${body}\n`;
  await change(plugin, thread.cwd, (all) => [
    ...all.filter((other) => other.name !== name),
    { name, description, text, shown: all.find((other) => other.name === name)?.shown },
  ]);
  const notice = `The draft of the skill ${name} waits for you: /skills review, or hearth skills review`;
  await notify(thread, "info", notice);
  return {
    text: `Saved ${name} as a draft. It cannot be used until the user approves it.`,
    data: { summary: "draft" },
  };
}

/** The file of the skill with that name, or where a new one goes. */
export async function fileFor(plugin: PluginContext, name: string, { cwd, project }: VerbContext): Promise<string> {
  const skill = (await Library.open(plugin, cwd)).find(name);
  const existing = skill?.name === name && !skill.bundle ? skill : undefined;
  const file = existing?.file ?? join(project ? join(cwd, ".hearth") : plugin.paths.config, "skills", name, SKILL_FILE);
  const real = disk.realPath(file);
  if ((existing ? existing.source === "project" : project) && (!isWithin(real, cwd) || isSecret(real)))
    throw new HearthError("bad_skill", `${file} links to a secret or out of the workspace, so it is left alone.`);
  return file;
}

async function named(plugin: PluginContext, cwd: string, typed: string): Promise<SkillDraft> {
  const all = await draftsIn(plugin, cwd);
  const draft = all.find(({ name }) => name === commandName(typed));
  if (draft) return draft;
  const waiting = all.length > 0 ? ` These do: ${all.map(({ name }) => name).join(", ")}.` : "";
  throw badUsage(`No draft "${oneLine(typed)}" waits in this folder.${waiting}`);
}

async function diffOf(file: string, { text }: SkillDraft): Promise<string> {
  const before = textOf(file);
  return (await unifiedDiff([before ? file : undefined, file], before, text)).text;
}

const digestOf = (file: string, { text }: SkillDraft): string =>
  Bun.SHA256.hash(JSON.stringify([textOf(file), text]), "hex").slice(0, 32);

const changed = ({ name }: SkillDraft): HearthError =>
  badUsage(`The draft of ${name} has changed since you saw it. Review it again.`);

/** Leaves a newer draft of the same name waiting. */
const discard = (plugin: PluginContext, cwd: string, { text }: SkillDraft): Promise<void> =>
  change(plugin, cwd, (all) => all.filter((other) => other.text !== text));

async function adopt(plugin: PluginContext, cwd: string, draft: SkillDraft, file: string): Promise<string> {
  const version = await saveVersion(plugin.storage, file, draft.text, "approved draft");
  await discard(plugin, cwd, draft);
  return `Approved ${draft.name} as version ${version}, in ${file}`;
}

export async function approve(
  plugin: PluginContext,
  [name = "", digest]: string[],
  context: VerbContext,
): Promise<VerbOutcome> {
  const draft = await named(plugin, context.cwd, name);
  const file = await fileFor(plugin, draft.name, context);
  // Another client may have been shown a later draft, so `shown` alone does not say what this one saw.
  if (digest ? digest !== digestOf(file, draft) : draft.shown && draft.shown !== draft.text) throw changed(draft);
  const diff = draft.shown ? undefined : await diffOf(file, draft);
  return { data: { name: draft.name, file }, diff, text: await adopt(plugin, context.cwd, draft, file) };
}

export async function reject(
  plugin: PluginContext,
  [name = "", digest]: string[],
  context: VerbContext,
): Promise<VerbOutcome> {
  const { cwd } = context;
  const draft = await named(plugin, cwd, name);
  if (digest && digest !== digestOf(await fileFor(plugin, draft.name, context), draft)) throw changed(draft);
  await discard(plugin, cwd, draft);
  return { data: { name: draft.name }, text: `Rejected the draft of ${draft.name}.` };
}

/** Asks about each draft where a person is there, and otherwise only shows them. */
export async function review(plugin: PluginContext, [only]: string[], context: VerbContext): Promise<VerbOutcome> {
  const { cwd, dialog } = context;
  const data: Review[] = [];
  const lines: string[] = [];
  for (const draft of only ? [await named(plugin, cwd, only)] : await draftsIn(plugin, cwd)) {
    const { name, text } = draft;
    const file = await fileFor(plugin, name, context);
    const about = { name, file, isNew: !textOf(file), digest: digestOf(file, draft) };
    const diff = await diffOf(file, draft);
    data.push({ ...about, diff });
    await change(plugin, cwd, (all) => all.map((each) => (each.name === name ? { ...each, shown: text } : each)));
    // Indented, or a removed line would be drawn as an item of a list.
    const shown = printable(diff.trimEnd()).replace(/^/gm, " ");
    const answer = await dialog.choose?.({ title: `Approve ${name}?`, text: shown, options: Object.values(ANSWERS) });
    if (answer === ANSWERS.reject) await discard(plugin, cwd, draft);
    if (answer === ANSWERS.approve) lines.push(await adopt(plugin, cwd, draft, file));
    else if (answer === ANSWERS.reject) lines.push(`Rejected the draft of ${name}.`);
    else lines.push(`${name} waits: hearth skills approve ${name}, or hearth skills reject ${name}`);
  }
  const diff = dialog.choose ? undefined : data.map((each) => each.diff).join("");
  return { data, diff, text: lines.join("\n") || "No draft waits in this folder." };
}
