import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { badUsage } from "../../protocol/errors.ts";
import type { SubcommandOutcome } from "../../protocol/methods.ts";
import { oneLine, printable } from "../../protocol/text.ts";
import type { PluginContext, SubcommandContext } from "../../sdk/plugin.ts";
import { shortId } from "../../store/ids.ts";
import { disk } from "../../workspace/disk.ts";
import type { ListedAgent, ShownAgent } from "./contract.ts";
import { SETTING_FIELDS } from "./definition.ts";
import { homeOf } from "./home.ts";
import { fileIn } from "./memory.ts";
import { savedChoice } from "./model-choice.ts";
import {
  allSources,
  findAgent,
  homes,
  homesFolder,
  isNamed,
  NO_AGENT,
  plainName,
  sourceNamed,
  summaryOf,
  unknownAgent,
} from "./roster.ts";

type Verb = (context: PluginContext, words: string[], command: SubcommandContext) => Promise<SubcommandOutcome>;

const EXAMPLES = {
  model: "qwen3:8b",
  think: "low",
  tools: "[read, search, bash]",
  deny: '["bash(git push *)"]',
  maxSteps: "50",
  styles: "\n#   terse: Answer in three sentences at most.",
  starters: "\n#   - Review my uncommitted changes.",
};

const list: Verb = async (context, _, { cwd, settings }) => {
  const data = (await allSources(context, cwd)).map((source): ListedAgent => {
    const { name, origin, file, home } = source;
    return { name, origin, file, home, ...summaryOf(source, settings) };
  });
  if (data.length === 0) return { data, text: "There are no agents yet. Make one with: hearth agents new NAME" };
  return {
    data,
    rows: data.map(({ name, origin, description = "", problem }) => [
      name,
      origin,
      problem ?? oneLine(description, 80),
    ]),
  };
};

const show: Verb = async (context, [name = ""], { cwd, settings }) => {
  const agent = await findAgent(context, cwd, name, settings);
  const { read: _, ...defined } = agent;
  const chosen = savedChoice(agent);
  const memory = Object.fromEntries(
    homeOf(context, agent, { id: "", cwd }).parts.map((part) => [part.name, part.read()]),
  );
  const { description, file, home, tools, disallowedTools, styles, style, starters, ignored, instructions } = agent;
  const facts = {
    ...{ name: agent.name, description, file, home, ...agent.settings },
    "chosen model": chosen && `${chosen.id} at ${chosen.baseUrl}`,
    ...{ tools: tools?.length === 0 ? "none" : tools, disallowedTools, styles: Object.keys(styles), style, ignored },
    ...Object.fromEntries(starters.map((starter, at) => [`/start ${at + 1}`, starter])),
  };
  const rows = Object.entries(facts).map(([key, value]) => [key, oneLine([value].flat().join(", "), 400)]);
  const texts = Object.entries({ instructions, ...memory }).flatMap(([heading, text]) =>
    text ? `${heading}:\n${text}` : [],
  );
  return {
    data: { ...defined, chosen, memory } satisfies ShownAgent,
    rows: rows.filter(([, value]) => value),
    text: printable(texts.join("\n\n")),
  };
};

const create: Verb = async ({ paths }, [name = "", ...description], { settings, options, project }) => {
  if (project) throw badUsage("A project's agent is one file. Write it as .hearth/agents/NAME.md.");
  if (plainName(name) !== name.normalize().toLowerCase() || name.toLowerCase() === NO_AGENT)
    throw badUsage(
      `"${oneLine(name)}" cannot be an agent's name. Use up to 60 letters, digits and hyphens, and not "${NO_AGENT}".`,
    );
  const existing = homes(paths).find((source) => isNamed(source, name) && !source.name.includes(":"));
  if (existing && disk.kind(existing.file)) throw badUsage(`${existing.name} exists already: ${existing.file}`);
  const home = existing?.home ?? join(homesFolder(paths), name);
  const given = {
    description: description.join(" "),
    ...Object.fromEntries(SETTING_FIELDS.filter((key) => key in options).map((key) => [key, options[key]])),
  };
  const lines = [
    ...Object.entries(given).map(([key, value]) => `${key}: ${JSON.stringify(value)}`),
    ...Object.entries(EXAMPLES).flatMap(([key, example]) =>
      key in given ? [] : `# ${key}: ${example}`.replace(" \n", "\n"),
    ),
  ];
  const file = join(home, "agent.md");
  mkdirSync(home, { recursive: true, mode: 0o700 });
  mkdirSync(join(home, "memories"), { recursive: true });
  writeFileSync(file, `---\n${lines.join("\n")}\n---\n${options.systemPrompt ? `${settings.systemPrompt}\n` : ""}`, {
    flag: "wx",
  });
  for (const part of ["soul.md", "memory.md", "handoff.md"]) writeFileSync(fileIn(home, part), "", { flag: "a" });
  return {
    data: { name, file, home },
    text: printable(
      `Made ${file}. Write its instructions below the front matter.\nStart it with: hearth --agent ${name}`,
    ),
  };
};

/** Its memory cannot be made again, so the home is moved and not deleted. */
const remove: Verb = async (context, [name = ""], { cwd }) => {
  const source = await sourceNamed(context, cwd, name);
  const home = source?.home ?? homes(context.paths).find((each) => isNamed(each, name))?.home;
  if (!home) throw await unknownAgent(context, cwd, name);
  const elsewhere =
    source && source.origin !== "home" ? ` It is defined by ${source.file}, which Hearth leaves alone.` : "";
  if (!disk.kind(home)) throw badUsage(`${source?.name} has no home to remove.${elsewhere}`);
  const folder = join(homesFolder(context.paths), ".removed");
  const movedTo = join(folder, `${basename(home)}-${shortId(6)}`);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  renameSync(home, movedTo);
  return {
    data: { name: basename(home), movedTo },
    text: printable(`Moved its home to ${movedTo}. Delete that to be rid of its memory.${elsewhere}`),
  };
};

export const MANAGE = { list, show, new: create, remove };
