import type { CallContext } from "../../agent/turn.ts";
import { parseLoose } from "../../models/repair-json.ts";
import { ARGUMENT_KEYS } from "../../models/repair-names.ts";
import type { Effect } from "../../policy/effects.ts";
import { judge } from "../../policy/judge.ts";
import { namesTool, parseRules } from "../../policy/rules.ts";
import type { Args } from "../../protocol/entries.ts";
import { unmarked } from "../../sdk/outside.ts";
import { isRecord } from "../../store/settings-file.ts";
import { disk } from "../../workspace/disk.ts";
import { absolutePath, shortPath } from "../../workspace/files.ts";

interface Row {
  /** Claude Code's name. */
  name: string;
  /** Its fields by Hearth's. Any other keeps its name. */
  fields?: Record<string, string>;
  /** What a rule about its effects is called. */
  rule?: string;
}

const BASH: Row = { name: "Bash", fields: { background: "run_in_background" }, rule: "bash" };
const READ: Row = { name: "Read", fields: { path: "file_path" }, rule: "read" };
const GREP: Row = { name: "Grep", rule: "read" };
const GLOB: Row = { name: "Glob", fields: { glob: "pattern" }, rule: "read" };
const FETCH: Row = { name: "WebFetch", rule: "fetch" };
const WRITE: Row = { name: "Write", fields: { path: "file_path" }, rule: "edit" };
const EDIT: Row = {
  name: "Edit",
  fields: { path: "file_path", old: "old_string", new: "new_string", all: "replace_all" },
  rule: "edit",
};

const ROWS = new Map<string, Row>([
  ["bash", BASH],
  ["unsandboxed", BASH],
  ["edit", EDIT],
  ["write", WRITE],
  ["read", READ],
  ["search", GREP],
  ["fetch", FETCH],
  // So that a hook which guards addresses sees where a redirect leads.
  ["fetch_hop", FETCH],
  ["web_search", { name: "WebSearch" }],
  ["task", { name: "Task", fields: { agent: "subagent_type", title: "description" } }],
  ["skill", { name: "Skill", fields: { name: "skill" } }],
]);

/** A call, or one change of a patch, as a hook written for Claude Code expects it. */
export interface Use extends Pick<Row, "name" | "rule"> {
  input: Args;
  /** The file is not there afterwards. */
  removes?: boolean;
  /** It is the tool that a gateway passes the call on to, by one of the names that it may have. */
  passedOn?: boolean;
  /** The call's arguments with this part replaced by a hook's `updatedInput`. */
  amend(args: Args, updated: Args): Args;
}

function renamed(args: Args, pairs: [from: string, to: string][]): Args {
  const names = new Map(pairs);
  return Object.fromEntries(Object.entries(args).map(([key, value]) => [names.get(key) ?? key, value]));
}

function useOf(row: Row, args: Args, cwd: string): Use {
  const pairs = Object.entries(row.fields ?? {});
  const given = { ...args };
  const isFile = (path: unknown): path is string =>
    !!row.rule && typeof path === "string" && !path.startsWith("artifact:");
  if (isFile(given.path)) given.path = absolutePath(cwd, given.path);
  // Hooks count in milliseconds, and `bash` reads whole thousands as those.
  if (row === BASH && typeof given.timeout === "number" && given.timeout % 1000) given.timeout *= 1000;
  return {
    name: row.name,
    rule: row.rule,
    input: renamed(given, pairs),
    amend(_, updated) {
      const own = renamed(
        updated,
        pairs.map(([ours, theirs]) => [theirs, ours]),
      );
      if (isFile(own.path)) own.path = shortPath(cwd, absolutePath(cwd, own.path)).replace(/^~/, "./~");
      if (row === BASH && typeof own.timeout === "number") own.timeout = Math.ceil(own.timeout / 1000) * 1000;
      return own;
    },
  };
}

/** A move or a delete is a Write with no content, so that a hook which guards a file sees every change to it. */
function usesOfChange(change: Args, index: number, cwd: string): Use[] {
  const { path, old, new: fresh, all, content = "", to } = change;
  const part = (row: Row, args: Args, kept: (own: Args) => Args, removes?: boolean): Use => {
    const use = useOf(row, args, cwd);
    const amend: Use["amend"] = (whole, updated) => {
      const changes = whole.changes as Args[];
      return { changes: changes.with(index, { ...changes[index], ...kept(use.amend(args, updated)) }) };
    };
    return { ...use, removes, amend };
  };
  if (old || fresh) return [part(EDIT, { path, old, new: fresh, all }, (own) => own)];
  if (!to && !change.delete) return [part(WRITE, { path, content }, (own) => own)];
  const removal = part(WRITE, { path, content }, (own) => ({ path: own.path }), true);
  return to ? [removal, part(WRITE, { path: to, content }, (own) => ({ to: own.path }))] : [removal];
}

/** A `collect` is a Read of each file that it names, and a Grep of each folder. */
function usesOfCollect({ paths, query = "", glob }: Args, cwd: string): Use[] {
  const places: string[] = Array.isArray(paths) && paths.length > 0 ? paths : ["."];
  return places.map((path, index) => {
    const isFolder = disk.kind(absolutePath(cwd, path)) === "folder";
    const use = useOf(isFolder ? GREP : READ, isFolder ? { pattern: query, path, glob } : { path }, cwd);
    const amend: Use["amend"] = (whole, updated) => {
      const { path: moved = path, pattern = whole.query, glob = whole.glob } = use.amend(whole, updated);
      return { ...whole, query: pattern, glob, paths: ((whole.paths as unknown[]) ?? []).toSpliced(index, 1, moved) };
    };
    return { ...use, amend };
  });
}

export function usesOf(tool: string, args: Args, cwd: string): Use[] {
  // The call that it makes meets the hooks itself.
  if ((tool === "use" && args.args) || tool === "lent") return [];
  if (tool === "patch" && Array.isArray(args.changes))
    return args.changes.flatMap((change, index) => usesOfChange(change, index, cwd));
  if (tool === "collect") return usesOfCollect(args, cwd);
  if (tool === "search" && !args.pattern) return [useOf(GLOB, { path: args.path, glob: args.glob ?? "**" }, cwd)];
  return [useOf(ROWS.get(tool) ?? { name: tool }, args, cwd)];
}

type Called = Pick<CallContext, "turn" | "tool" | "args">;

/** A merge is a Write with no content of each file that it changes. There is nothing in that to amend. */
function usesOfMerge(effects: Effect[], cwd: string): Use[] {
  return effects.flatMap((effect) => {
    if (effect.kind !== "write") return [];
    const { path } = effect;
    return { ...useOf(WRITE, { path, content: "" }, cwd), removes: !disk.kind(path), amend: (args) => args };
  });
}

/** The uses of a call, followed for a merge by its files, and for a gateway's by those of the real tool. */
export function usesOfCall({ turn: { thread }, tool, args }: Called): Use[] {
  const key = ARGUMENT_KEYS.find((name) => name in args) ?? "arguments";
  const given = args[key];
  const inner = typeof given === "string" ? parseLoose(given) : given;
  const amend: Use["amend"] = (whole, updated) => ({
    ...whole,
    [key]: typeof given === "string" ? JSON.stringify(updated) : updated,
  });
  const effects = tool.effects(args, thread);
  const merged = tool.name === "worktree" ? usesOfMerge(effects, thread.cwd) : [];
  const real = effects
    .flatMap((effect) => (effect.kind === "other" && effect.real ? [effect.real, ...(effect.aliases ?? [])] : []))
    .filter((name) => name.startsWith("mcp__"))
    .map((name) => ({ name, input: isRecord(inner) ? inner : {}, passedOn: true, amend }));
  return [...usesOf(tool.name, args, thread.cwd), ...merged, ...real];
}

/** Whether a hook's `if` covers the use. In doubt it does. */
export async function covers(condition: string, use: Use, { turn, tool, args }: Called): Promise<boolean> {
  const [rule] = parseRules([condition]);
  if (!rule || ![use.name, use.rule ?? "", tool.name].some((name) => namesTool(rule, name))) return false;
  if (!rule.pattern || !use.rule) return true;
  const { file_path: file } = use.input;
  const effects = tool
    .effects(args, turn.thread)
    .filter((effect) => !["patch", "worktree"].includes(tool.name) || ("path" in effect && effect.path === file))
    .filter(({ kind }) => kind !== "unconfined");
  const text = `${use.rule}(${rule.pattern.replace(/^domain:/, "")})`;
  const rules = { allow: [], ask: [], deny: [text] };
  const { decision, reason } = await judge(tool.name, effects, { ...(await turn.situation()), mode: "build", rules });
  return decision === "deny" || reason.includes(text);
}

/** A result in the shape of `tool_response`. */
export function responseOf({ name, input }: Use, text: string): Args {
  if (name === "Bash") return { stdout: text, stderr: "", interrupted: false, isImage: false };
  return { filePath: input.file_path, success: true, content: [{ type: "text", text: unmarked(text) }] };
}

/** The text of an `updatedToolOutput`, which is text or has the shape of a `tool_response`. */
export function textOf(output: unknown): string {
  if (typeof output === "string") return output;
  if (Array.isArray(output)) return output.map(textOf).join("\n");
  if (!isRecord(output)) return JSON.stringify(output);
  if ("stdout" in output) return [output.stdout, output.stderr].filter(Boolean).join("\n");
  const inner = output.content ?? output.text;
  return inner === undefined ? JSON.stringify(output) : textOf(inner);
}
