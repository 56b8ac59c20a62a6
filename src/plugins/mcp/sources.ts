import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Thread } from "../../agent/thread.ts";
import { badUsage, HearthError, toFailure } from "../../protocol/errors.ts";
import type { Bundle } from "../../sdk/bundle.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { hashOf } from "../../store/project-files.ts";
import { foldKey, isRecord, parseSettings, readSettingsText, type Values } from "../../store/settings-file.ts";
import { HOLDS_SERVERS, PROJECT_FILES, SELECTION } from "./settings.ts";

/** Where servers are configured and run: a thread, or the context of a subcommand. */
export type Scope = Pick<Thread, "cwd" | "settings" | "trusted" | "env">;

/** A server as it was written down. */
export interface Declared {
  /** As it stands in tool names. */
  name: string;
  source: string;
  written: unknown;
  bundle?: Bundle;
  inProject?: boolean;
}

export const userFile = ({ paths }: PluginContext): string => join(paths.config, "mcp.json");

/** Two underscores part a server's name from its tool's, so it has none. */
export function serverName(written: string): string {
  const whole = written.normalize();
  const name = whole.replace(/[^a-z\d-]+/gi, "_").replace(/^_|_$/g, "") || "server";
  // Names in another script would all come out alike, and replace one another.
  return /(?![a-z])\p{L}/iu.test(whole) ? `${name}_${hashOf(whole).slice(0, 4)}` : name;
}

/** Names that differ only in case or separators are the same, as they are to a model. */
export const plainName = (name: string): string => name.toLowerCase().replace(/[^a-z\d]/g, "_");

/** The key under which a file holds its servers. */
export const serversKey = (values: Values): string =>
  ["mcpservers", "servers"].flatMap((key) => Object.keys(values).filter((own) => foldKey(own) === key))[0] ??
  "mcpServers";

function declare(source: string, servers: Values, bundle?: Bundle): Declared[] {
  return Object.entries(servers).map(([name, written]) => ({ name: serverName(name), source, written, bundle }));
}

async function declaredIn(path: string, text: string): Promise<Declared[]> {
  const { values } = await parseSettings(path, text);
  const servers = Object.keys(values).length > 0 ? values[serversKey(values)] : {};
  if (isRecord(servers)) return declare(path, servers);
  throw new HearthError("bad_settings", `${path} must hold servers by name, as in {"mcpServers": {"NAME": {…}}}.`);
}

export function untrustedFiles({ cwd, trusted }: Scope): string[] {
  return PROJECT_FILES.filter(
    (path) => !trusted.has(path) && HOLDS_SERVERS.test(readSettingsText(join(cwd, path))),
  ).map((path) => `${path} is not trusted, so its servers are not used. Read it, then run: hearth config trust`);
}

/** The servers of `--mcp-config`. */
export async function namedByFlag(path: string): Promise<Declared[]> {
  if (!existsSync(path)) throw badUsage(`--mcp-config: there is no file ${path}.`);
  return declaredIn(path, readSettingsText(path));
}

/** The selected servers of all sources, where a later one replaces an earlier. A broken file costs only its own. */
export async function findDeclared(
  context: PluginContext,
  { cwd, settings, trusted }: Scope,
): Promise<{ declared: Declared[]; problems: string[] }> {
  const { [SELECTION]: selection, ...inSettings } = settings.mcpServers ?? {};
  const only = selection?.only as string[] | undefined;
  const problems: string[] = [];
  if (only?.length === 0) return { declared: [], problems };
  const fromProject = async (path: string): Promise<Declared[]> => {
    const text = trusted.get(path) ?? "";
    if (text instanceof Error) throw text;
    return (await declaredIn(join(cwd, path), text)).map((server) => ({ ...server, inProject: true }));
  };
  const readers = [
    () => declaredIn(userFile(context), readSettingsText(userFile(context))),
    () => declare("the mcpServers setting", inSettings),
    ...PROJECT_FILES.map((path) => () => fromProject(path)),
    ...(settings.mcpConfig ?? []).map((path) => () => namedByFlag(path)),
  ];
  const byName = new Map<string, Declared>();
  for (const read of readers) {
    try {
      for (const server of await read()) byName.set(plainName(server.name), server);
    } catch (error) {
      problems.push(toFailure(error).message);
    }
  }
  for (const bundle of await context.bundles()) {
    for (const server of declare(`the plugin ${bundle.name}`, bundle.mcpServers, bundle)) {
      const name = byName.has(plainName(server.name)) ? serverName(`${bundle.name}-${server.name}`) : server.name;
      if (!byName.has(plainName(name))) byName.set(plainName(name), { ...server, name });
    }
  }
  if (!only) return { declared: [...byName.values()], problems };
  const found = (name: string): Declared | undefined => byName.get(plainName(serverName(name)));
  const known = [...byName.values()].map(({ name }) => name).join(", ") || "none";
  for (const name of only.filter((one) => !found(one)))
    problems.push(`--mcp-servers names "${name}", which is not configured. The servers are: ${known}.`);
  return { declared: [...new Set(only.flatMap((name) => found(name) ?? []))], problems };
}
