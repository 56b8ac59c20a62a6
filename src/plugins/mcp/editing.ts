import { join } from "node:path";
import { badUsage } from "../../protocol/errors.ts";
import type { SubcommandOutcome } from "../../protocol/methods.ts";
import type { PluginContext, SubcommandContext } from "../../sdk/plugin.ts";
import { editSettings, isRecord, type Values } from "../../store/settings-file.ts";
import { findDeclared, plainName, serverName, serversKey, userFile } from "./sources.ts";

const USAGE =
  "Give a URL or a command: hearth mcp add NAME URL ['Header: value'], or hearth mcp add NAME [VAR=value] -- COMMAND ARGS";

function pairs(words: string[], form: RegExp): Values | undefined {
  const entries = words.map((word) => form.exec(word)?.slice(1));
  if (entries.includes(undefined)) throw badUsage(USAGE);
  return entries.length > 0 ? Object.fromEntries(entries as string[][]) : undefined;
}

function entryFrom(words: string[]): Values {
  const [url = "", ...headers] = words;
  if (/^https?:\/\//i.test(url))
    return { type: /\/sse\/?$/.test(url) ? "sse" : "http", url, headers: pairs(headers, /^([\w-]+):\s*(.*)$/) };
  const at = words.findIndex((word) => !/^\w+=/.test(word));
  if (at < 0) throw badUsage(USAGE);
  return { command: words[at], args: words.slice(at + 1), env: pairs(words.slice(0, at), /^(\w+)=(.*)$/s) };
}

/** `change` is told whether the file has a server of that name, and gives its new entry. */
function edit(context: PluginContext, file: string, name: string, change: (exists: boolean) => unknown): Promise<void> {
  return editSettings(file, context.paths, (values) => {
    const key = serversKey(values);
    const written = Object.keys(isRecord(values[key]) ? values[key] : {}).find(
      (other) => plainName(serverName(other)) === plainName(serverName(name)),
    );
    return { at: [key, written ?? name], value: change(written !== undefined) };
  });
}

export async function add(
  context: PluginContext,
  [name = "", ...words]: string[],
  { cwd, project }: SubcommandContext,
): Promise<SubcommandOutcome> {
  if (name !== serverName(name)) throw badUsage(`A name has letters, digits, - and _. ${USAGE}`);
  const file = project ? join(cwd, ".mcp.json") : userFile(context);
  const entry = entryFrom(words);
  await edit(context, file, name, (exists) => {
    if (exists) throw badUsage(`${file} has a server ${name} already. Remove it first.`);
    return entry;
  });
  const next = `${project ? "Trust the file with: hearth config trust\n" : ""}Try it with: hearth mcp tools ${name}`;
  return { data: { name, file }, text: `Added ${name} to ${file}.\n${next}` };
}

export async function remove(
  context: PluginContext,
  name: string,
  scope: SubcommandContext,
): Promise<SubcommandOutcome> {
  const file = scope.project ? join(scope.cwd, ".mcp.json") : userFile(context);
  const other = (await findDeclared(context, scope)).declared.find((one) => one.name === name);
  await edit(context, file, name, (exists) => {
    if (!exists) throw badUsage(`${file} has no server ${name}.${other ? ` It comes from ${other.source}.` : ""}`);
  });
  const again = scope.project ? "\nTrust the changed file with: hearth config trust" : "";
  return { data: { name, file }, text: `Removed ${name} from ${file}.${again}` };
}
