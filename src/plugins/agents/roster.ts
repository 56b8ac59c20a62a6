import { basename, join } from "node:path";
import { badUsage, HearthError, toFailure } from "../../protocol/errors.ts";
import { isLike, nearest, oneLine } from "../../protocol/text.ts";
import { markdownIn, readProjectDocument } from "../../sdk/documents.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import type { Paths } from "../../store/paths.ts";
import type { Settings } from "../../store/settings-table.ts";
import { disk } from "../../workspace/disk.ts";
import { frontMatter, readDocument } from "../../workspace/documents.ts";
import { attempt } from "../../workspace/look.ts";
import { isWithin } from "../../workspace/within.ts";
import { type Definition, type Origin, parseDefinition } from "./definition.ts";
import { fileIn } from "./memory.ts";

/** Where an agent is defined, and where it remembers. */
export interface Source {
  name: string;
  origin: Origin;
  file: string;
  home: string;
  read(): string;
}

export type Agent = Source & Definition;

/** `--agent none`, for whoever has a usual agent in their settings. */
export const NO_AGENT = "none";

export const homesFolder = ({ config }: Paths): string => join(config, "agents");

/** A name that is safe as a folder's. */
export function plainName(text: string): string {
  const words =
    text
      .normalize()
      .toLowerCase()
      .match(/[\p{L}\p{M}\p{N}_]+(?:\.[\p{L}\p{N}]+)*/gu) ?? [];
  return words.join("-").slice(0, 60).toWellFormed();
}

/** Every home, also one that holds only the memory of an agent that is defined elsewhere. */
export function homes(paths: Paths): Source[] {
  const folder = homesFolder(paths);
  return disk
    .list(folder)
    .filter(({ name }) => !name.startsWith(".") && disk.kind(join(folder, name)) === "folder")
    .map(({ name }): Source => {
      const home = join(folder, name);
      const file = fileIn(home, "agent.md");
      return { name, origin: "home", file, home, read: () => readDocument(file) };
    })
    .sort((a, b) => a.name.localeCompare(b.name));
}

function definitionsIn(folder: string, within?: string): string[] {
  const found = attempt(() => markdownIn(folder, within)) ?? [];
  return found.filter((file) => !/(?:^|\/)readme\.md$/i.test(file)).map((file) => join(folder, file));
}

/** In order of precedence. The user's own come first, so that a cloned repository cannot take the place of one. */
async function* sources({ paths, bundles }: PluginContext, cwd: string): AsyncGenerator<Source> {
  const single = (origin: Origin, file: string, read: () => string, prefix = ""): Source => {
    const written = attempt(() => frontMatter(read()).fields.name);
    const name = prefix + (plainName(String(written ?? "")) || plainName(basename(file).slice(0, -3)) || "agent");
    return { name, origin, file, read, home: join(homesFolder(paths), name) };
  };
  yield* homes(paths).filter(({ file }) => disk.kind(file));
  for (const file of definitionsIn(join(paths.home, ".claude/agents")))
    yield single("user", file, () => readDocument(file));
  for (const file of [".hearth", ".claude"].flatMap((folder) => definitionsIn(join(cwd, folder, "agents"), cwd)))
    if (!isWithin(file, homesFolder(paths))) yield single("project", file, () => readProjectDocument(cwd, file));
  for (const { name, root, data, agents } of await bundles()) {
    const read = (file: string): string =>
      readProjectDocument(disk.realPath(root), file).replace(/\$\{CLAUDE_PLUGIN_(ROOT|DATA)\}/g, (_, which) =>
        which === "ROOT" ? root : data,
      );
    for (const file of agents) yield single("plugin", file, () => read(file), `${plainName(name)}:`);
  }
}

/** A plugin's agent also goes by its name without the plugin's. */
export function isNamed({ name }: Source, wanted: string): boolean {
  const fold = (text: string): string => text.split(":").map(plainName).join(":");
  return [name, name.slice(name.indexOf(":") + 1)].some((each) => fold(each) === fold(wanted));
}

export async function allSources(context: PluginContext, cwd: string): Promise<Source[]> {
  const all = await Array.fromAsync(sources(context, cwd));
  return all.filter((source) => all.find(({ name }) => name.toLowerCase() === source.name.toLowerCase()) === source);
}

export async function sourceNamed(context: PluginContext, cwd: string, name: string): Promise<Source | undefined> {
  for await (const source of sources(context, cwd)) if (isNamed(source, name)) return source;
  return undefined;
}

export async function unknownAgent(context: PluginContext, cwd: string, name: string): Promise<HearthError> {
  const names = (await allSources(context, cwd)).map((source) => source.name);
  const likely = nearest(name, names).find((other) => isLike(name, other));
  const advice = likely ? `Did you mean ${likely}?` : "See `hearth agents`, or go without one: --agent none";
  return badUsage(`There is no agent "${oneLine(name)}". ${advice}`);
}

export function loadAgent(source: Source, now: Settings): Agent {
  try {
    return { ...source, ...parseDefinition(source.read(), source.origin, now) };
  } catch (error) {
    const reason = toFailure(error).message.replace(/(?<![.?])$/, ".");
    throw new HearthError("bad_settings", `The agent ${source.name} cannot be used. ${source.file}: ${reason}`);
  }
}

export async function findAgent(context: PluginContext, cwd: string, name: string, now: Settings): Promise<Agent> {
  const source = await sourceNamed(context, cwd, name);
  if (!source) throw await unknownAgent(context, cwd, name);
  return loadAgent(source, now);
}

/** The agent's description, or why it cannot be used. */
export function summaryOf(source: Source, now: Settings): { description?: string; problem?: string } {
  try {
    return { description: loadAgent(source, now).description };
  } catch (error) {
    return { problem: toFailure(error).message };
  }
}
