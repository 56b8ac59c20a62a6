// An agent's tool calls in the shape of Hearth's own, so that rules, hooks, cards and later models understand them.
import { resolve } from "node:path";
import type { Diff, ToolCallUpdate } from "@agentclientprotocol/sdk/unstable";
import type { Effect } from "../../policy/effects.ts";
import { parseDestination } from "../../policy/network.ts";
import { spell } from "../../policy/shell/patterns.ts";
import type { Args } from "../../protocol/entries.ts";
import { isRecord } from "../../store/settings-file.ts";
import { sharedEnds } from "../../workspace/spans.ts";
import { isWithin } from "../../workspace/within.ts";

/** The MCP server through which an agent borrows Hearth's tools, and those tools. */
export const SERVER = "hearth";
export const LENT = ["task", "use"];

/** One thing that a call does. A call that changes several files is one deed for each. */
export interface Deed {
  name: string;
  args: Args;
  title: string;
  effects(args: Args): Effect[];
  /** As the agent states them: each of a whole file, or of a part of one. */
  changes?: Diff[];
}

const textIn = (args: Args, ...keys: string[]): string | undefined =>
  keys.map((key) => args[key]).find((value): value is string => typeof value === "string" && value !== "");

const inputOf = ({ rawInput }: ToolCallUpdate): Args => (isRecord(rawInput) ? rawInput : {});

/** The agent's own name for the tool. That of an MCP server's tool is spelled as rules spell it. */
export function nameOf(call: ToolCallUpdate): string {
  const { server, tool } = inputOf(call);
  const fromServer = typeof server === "string" && typeof tool === "string" && `mcp__${server}__${tool}`;
  const name = call.name || fromServer || call.title || call.kind || "tool";
  return name.replace(/[^\w-]+/g, "_").slice(0, 64);
}

export const isLent = (name: string): boolean =>
  LENT.some((tool) => name === `mcp__${SERVER}__${tool}` || name === `${SERVER}_${tool}`);

function commandIn(input: Args, cwd: string): string | undefined {
  const words = Array.isArray(input.command) ? spell(input.command.map(String)) : undefined;
  const command = words || textIn(input, "command", "cmd");
  const folder = resolve(cwd, textIn(input, "cwd", "workdir", "directory", "dir_path") ?? "");
  return command && folder !== cwd ? `cd ${spell([folder])} && ${command}` : command;
}

/** The lines that differ, so that a small edit of a large file is small in the history. */
function replacement(before: string, after: string): Args {
  const { head, tail } = sharedEnds(before, after);
  const start = before.slice(0, head).lastIndexOf("\n") + 1;
  const end = before.indexOf("\n", before.length - tail);
  const cut = end < 0 ? 0 : before.length - end;
  return { old: before.slice(start, before.length - cut), new: after.slice(start, after.length - cut) };
}

const relativeTo = (cwd: string, path: string): string =>
  isWithin(path, cwd) ? path.slice(cwd.replace(/\/$/, "").length + 1) || "." : path;

function onFiles(call: ToolCallUpdate, cwd: string): Deed[] {
  const input = inputOf(call);
  const diffs = call.content?.filter((part) => part.type === "diff") ?? [];
  const named = textIn(input, "file_path", "filePath", "filepath", "notebook_path", "path") ?? [];
  const given = [named, ...[...diffs, ...(call.locations ?? [])].map(({ path }) => path)].flat();
  const reads = call.kind === "read" || call.kind === "search";
  const paths = new Set(
    (given.length === 0 && call.kind === "search" ? ["."] : given).map((path) => resolve(cwd, path)),
  );
  const effects = ({ path }: Args): Effect[] => [{ kind: reads ? "read" : "write", path: resolve(cwd, String(path)) }];
  return [...paths].map((file): Deed => {
    const path = relativeTo(cwd, file);
    const deed = { title: path, effects };
    if (call.kind === "read") return { ...deed, name: "read", args: { path } };
    const pattern = textIn(input, "pattern", "query");
    if (reads) return { ...deed, name: "search", args: { path, ...(pattern && { pattern }) }, title: pattern ?? path };
    const changes = diffs.filter((diff) => resolve(cwd, diff.path) === file);
    const [before, after] = [changes.map((diff) => diff.oldText ?? ""), changes.map((diff) => diff.newText)];
    if (changes.length === 0) return { ...deed, name: "edit", args: { path } };
    if (!before.join("")) return { ...deed, changes, name: "write", args: { path, content: after.join("\n") } };
    const all = (input.replace_all || input.replaceAll) && { all: true };
    const args = { path, ...replacement(before.join("\n"), after.join("\n")), ...(all || {}) };
    return { ...deed, changes, name: "edit", args };
  });
}

function onNetwork({ url }: Args): Effect[] {
  const destination = parseDestination(String(url));
  return [destination ? { kind: "network", ...destination, request: true } : { kind: "unconfined" }];
}

const ON_FILES = ["read", "search", "edit", "delete", "move"];

export function deedsOf(call: ToolCallUpdate, cwd: string): Deed[] {
  const input = inputOf(call);
  const name = nameOf(call);
  const kind = name.startsWith("mcp__") ? "other" : (call.kind ?? "other");
  const onFile = ON_FILES.includes(kind);
  const command = (kind === "execute" || onFile) && commandIn(input, cwd);
  if (command) {
    const effects = (args: Args): Effect[] => [{ kind: "command", command: String(args.command) }];
    return [{ name: "bash", args: { command }, title: command, effects }];
  }
  const files = onFile ? onFiles(call, cwd) : [];
  if (files.length > 0) return files;
  const url = kind === "fetch" && textIn(input, "url");
  if (url) return [{ name: "fetch", args: { url }, title: url, effects: onNetwork }];
  // No rule can judge a command or a file that is not named, so only a person may approve it.
  const blind: Effect[] = kind === "execute" || onFile ? [{ kind: "unconfined" }] : [];
  const places = (call.locations ?? []).map(({ path }): Effect => ({ kind: "read", path: resolve(cwd, path) }));
  const effects = (): Effect[] => (kind === "think" ? places : [...blind, ...places, { kind: "other" }]);
  return [{ name, args: input, title: call.title === name ? "" : (call.title ?? ""), effects }];
}
