import { basename } from "node:path";
import { count, printable, someOf } from "../../protocol/text.ts";
import { isRecord, type Values } from "../../store/settings-file.ts";
import { describeSource } from "./sources.ts";
import type { Copy, Installed, Parts } from "./state.ts";

const MOST_CHANGES = 20;

export const pinOf = ({ commit, source }: Copy): string =>
  commit ? `${source.kind === "folder" ? "copied at " : ""}${commit.slice(0, 12)}` : "copy";

/** Fields that have no place of their own in the line, so that nothing is hidden. */
const remainder = (fields: Values): string => (Object.keys(fields).length > 0 ? `  ${JSON.stringify(fields)}` : "");

const word = (value: unknown): string => (/^[^\s"']+$/.test(String(value)) ? String(value) : JSON.stringify(value));

function hookLines(event: string, group: unknown): string[] {
  if (!isRecord(group) || !Array.isArray(group.hooks)) return [`hook on ${event}: ${JSON.stringify(group)}`];
  const when = `hook on ${event}${group.matcher ? ` (${group.matcher})` : ""}`;
  return group.hooks.map((hook: unknown) => {
    if (!isRecord(hook) || typeof hook.command !== "string") return `${when}: ${JSON.stringify(hook)}`;
    const { type, command, ...rest } = hook;
    return `${when}: ${command}${remainder(rest)}`;
  });
}

function serverLine([name, server]: [string, unknown]): string {
  if (!isRecord(server)) return `MCP server ${name}: ${JSON.stringify(server)}`;
  const { type, command, args = [], url, ...rest } = server;
  return `MCP server ${name}: ${[command ?? [], args, url ?? []].flat().map(word).join(" ")}${remainder(rest)}`;
}

/** All that Hearth would start or connect to for the plugin, never shortened. */
export function runsOf({ hooks, mcpServers }: Parts): string[] {
  const hooked = Object.entries(hooks).flatMap(([event, groups]) =>
    [groups].flat().flatMap((group) => hookLines(event, group)),
  );
  return [...hooked, ...Object.entries(mcpServers).map(serverLine)];
}

function addsOf({ name, parts }: Installed): string[] {
  const kinds = { skill: parts.skills, command: parts.commands, agent: parts.agents };
  const label = (path: string): string => (path === "." ? name : basename(path).replace(/\.md$/i, ""));
  return Object.entries(kinds).flatMap(([kind, paths]) =>
    paths.length > 0 ? `${count(paths.length, kind)}: ${paths.map(label).join(", ")}` : [],
  );
}

/** What a person decides on. For an update, `before` is the installed plugin and `changes` the files that differ. */
export function describePlugin(plugin: Installed, before?: Installed, changes: string[] = []): string {
  const known = before && runsOf(before.parts);
  const runs = runsOf(plugin.parts).map((line) => (known && !known.includes(line) ? `NEW ${line}` : line));
  const section = (heading: string, lines: string[]): string[] =>
    lines.length > 0 ? ["", heading, ...lines.map((line) => `- ${line}`)] : [];
  const origin = (copy: Installed): string => `${describeSource(copy.source)}, ${pinOf(copy)}`;
  const lines = [
    [plugin.name, plugin.version].filter(Boolean).join(" ") + (plugin.description ? `: ${plugin.description}` : ""),
    `From ${origin(plugin)}`,
    ...(before ? [`It replaces ${before.version ?? "the one"} from ${origin(before)}`] : []),
    ...(runs.length > 0
      ? section("It will run, with your rights and outside the sandbox:", runs)
      : ["", "It has no hooks and no MCP servers."]),
    ...section("It adds:", addsOf(plugin)),
    ...section("Files that change:", changes.length > 0 ? [someOf(changes, MOST_CHANGES)] : []),
    ...section("Note:", plugin.gaps),
  ];
  // A line break in a plugin's own text could pass for a line of Hearth's.
  return lines.map((line) => printable(line).replaceAll("\n", "\\n")).join("\n");
}
