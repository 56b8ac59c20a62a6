import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { HearthError } from "../../protocol/errors.ts";
import { oneLine } from "../../protocol/text.ts";
import { markdownIn } from "../../sdk/documents.ts";
import { isRecord, parseSettings, readSettingsText, type Values } from "../../store/settings-file.ts";
import { disk } from "../../workspace/disk.ts";
import { inside } from "./copy.ts";
import type { Installed, Parts } from "./state.ts";

export const PLUGIN_FILE = ".claude-plugin/plugin.json";
export const MARKETPLACE_FILE = ".claude-plugin/marketplace.json";

/** A plugin as a marketplace lists it. */
export type Listing = Values & { name: string };

export interface Catalogue {
  name: string;
  /** Where a source that is a bare name lies. */
  pluginRoot: string;
  plugins: Listing[];
}

const PART_KEYS = ["skills", "commands", "agents", "hooks", "mcpServers"] as const;
/** What Claude Code would use, by its key in the manifest and its usual place. */
const UNUSED: [label: string, key: string, path?: string][] = [
  ["language servers", "lspServers", ".lsp.json"],
  ["output styles", "outputStyles", "output-styles"],
  ["workflows", "workflows", "workflows"],
  ["monitors", "monitors", "monitors/monitors.json"],
  ["programs for the PATH", "bin", "bin"],
  ["options for the user to set", "userConfig"],
];

const bad = (message: string): HearthError => new HearthError("bad_plugin", message);

/** It becomes part of paths and of commands. */
export function validName(name: unknown, file: string): string {
  if (typeof name === "string" && /^[a-z0-9][\w.-]{0,99}$/i.test(name)) return name.toLowerCase();
  throw bad(`${file} needs a name of letters, digits and hyphens, not ${oneLine(JSON.stringify(name ?? ""))}.`);
}

/** Empty when there is no such file. */
const readJson = async (root: string, path: string): Promise<Values> =>
  (await parseSettings(path, readSettingsText(inside(root, path)))).values;

export async function readCatalogue(root: string): Promise<Catalogue> {
  const { name, plugins, metadata } = await readJson(root, MARKETPLACE_FILE);
  if (!Array.isArray(plugins)) throw bad(`${MARKETPLACE_FILE} has no list of plugins.`);
  const nameless = plugins.findIndex((entry) => !isRecord(entry) || typeof entry.name !== "string");
  if (nameless >= 0) throw bad(`Plugin ${nameless + 1} in ${MARKETPLACE_FILE} has no name.`);
  return {
    name: validName(name, MARKETPLACE_FILE),
    pluginRoot: String((isRecord(metadata) && metadata.pluginRoot) || "."),
    plugins: plugins.map((entry: Listing) => ({ ...entry, name: entry.name.toLowerCase() })),
  };
}

/** A path that a manifest names, from the root. */
function declaredPath(root: string, path: unknown, key: string): string {
  if (typeof path !== "string") throw bad(`"${key}" must be a path or a list of paths.`);
  const real = inside(root, path.replace(/^\$\{CLAUDE_PLUGIN_ROOT\}/, "."));
  if (!existsSync(real)) throw bad(`"${key}" names ${path}, which the plugin does not have.`);
  return relative(root, real) || ".";
}

function markdownAt(root: string, path: string): string[] {
  const full = join(root, path);
  return disk.kind(full) === "file" ? [path] : markdownIn(full).map((file) => join(path, file));
}

/** The folder itself if it is a skill, or else the skills in it. */
function skillsAt(root: string, path: string): string[] {
  const names = (folder: string): string[] => disk.list(join(root, folder)).map(({ name }) => name);
  const isSkill = (folder: string): boolean => names(folder).some((name) => name.toLowerCase() === "skill.md");
  return isSkill(path)
    ? [path]
    : names(path)
        .sort()
        .map((name) => join(path, name))
        .filter(isSkill);
}

/** The usual file, the files that are named and the inline objects, each with or without `key` around it. */
async function configurations(root: string, key: string, usual: string[], declared: unknown[]): Promise<Values[]> {
  const paths = declared.filter((item) => !isRecord(item)).map((path) => declaredPath(root, path, key));
  const files = await Promise.all([...new Set([...usual, ...paths])].map((path) => readJson(root, path)));
  return [...files, ...declared.filter(isRecord)].map(({ description, $schema, ...values }) => {
    const inner = values[key] ?? values;
    if (!isRecord(inner)) throw bad(`"${key}" must be an object.`);
    return inner;
  });
}

function mergeHooks(all: Values[]): Values {
  const events = Map.groupBy(all.flatMap(Object.entries), ([event]) => event);
  return Object.fromEntries([...events].map(([event, rows]) => [event, rows.flatMap(([, groups]) => groups)]));
}

async function partsOf(root: string, manifests: Values[], sharesRoot: boolean): Promise<Parts> {
  const declared = (key: keyof Parts): unknown[] => manifests.flatMap((manifest) => manifest[key] ?? []);
  const paths = (key: keyof Parts): string[] => declared(key).map((path) => declaredPath(root, path, key));
  const markdown = (key: keyof Parts): string[] => [
    ...new Set((declared(key).length > 0 ? paths(key) : [key]).flatMap((path) => markdownAt(root, path))),
  ];
  // Plugins that share a marketplace's root each name their own skills.
  const only = sharesRoot && paths("skills").length > 0 && !paths("skills").includes(".");
  const skills = [...(only ? [] : ["skills"]), ...paths("skills")].flatMap((path) => skillsAt(root, path));
  return {
    skills: skills.length > 0 ? [...new Set(skills)] : skillsAt(root, ".").filter((path) => path === "."),
    commands: markdown("commands"),
    agents: markdown("agents"),
    hooks: mergeHooks(await configurations(root, "hooks", ["hooks/hooks.json"], declared("hooks"))),
    mcpServers: Object.assign({}, ...(await configurations(root, "mcpServers", [".mcp.json"], declared("mcpServers")))),
  };
}

async function gapsOf(root: string, manifest: Values): Promise<string[]> {
  const unused = UNUSED.filter(([, key, path]) => manifest[key] || (path && existsSync(join(root, path))));
  const needed = [manifest.dependencies ?? []].flat().map((each) => (isRecord(each) ? each.name : each));
  const { dependencies = {} } = await readJson(root, "package.json").catch((): Values => ({}));
  const packages = Object.keys(Object(dependencies)).length > 0 && !existsSync(join(root, "node_modules"));
  return [
    unused.length > 0 && `Hearth does not use its ${unused.map(([label]) => label).join(", ")}.`,
    needed.length > 0 && `It needs these plugins, which you install yourself: ${needed.join(", ")}.`,
    packages &&
      "It names npm packages, which Hearth does not install. If it needs them, run npm install in its folder.",
  ].filter((gap) => gap !== false);
}

/** What the plugin at a real path is and adds. `fallback` names one that has no manifest. */
export async function readPlugin(
  root: string,
  { listing, sharesRoot, fallback }: { listing?: Listing; sharesRoot: boolean; fallback: string },
): Promise<Pick<Installed, "name" | "version" | "description" | "parts" | "gaps">> {
  const own = await readJson(root, PLUGIN_FILE);
  if (listing?.strict === false && PART_KEYS.some((key) => own[key]))
    throw bad(`The marketplace defines all of ${listing.name} ("strict": false), but its plugin.json names parts too.`);
  const manifest = { ...listing, ...own };
  const parts = await partsOf(root, [own, listing ?? {}], sharesRoot);
  const gaps = await gapsOf(root, manifest);
  if (Object.values(parts).every((part) => Object.keys(part).length === 0))
    throw bad(["It has no skills, commands, agents, hooks or MCP servers.", ...gaps].join(" "));
  const text = (value: unknown, length: number): string | undefined =>
    value ? oneLine(String(value), length) : undefined;
  return {
    name: validName(listing?.name ?? own.name ?? fallback, PLUGIN_FILE),
    version: text(manifest.version, 40),
    description: text(manifest.description, 300),
    parts,
    gaps,
  };
}
