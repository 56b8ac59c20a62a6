import { isCloudModel } from "../../engines/ollama.ts";
import { ruleProblem } from "../../policy/rules.ts";
import { MODES } from "../../protocol/entries.ts";
import { nearest, oneLine } from "../../protocol/text.ts";
import { kinds, type Setting } from "../../store/setting-kinds.ts";
import { foldKey, isRecord, type Values } from "../../store/settings-file.ts";
import { coreSettings, type Settings } from "../../store/settings-table.ts";
import { frontMatter } from "../../workspace/documents.ts";

/** Only a `home` is in Hearth's own form, and only the user's own files may widen anything. */
export type Origin = "home" | "user" | "project" | "plugin";

export interface Definition {
  description: string;
  instructions: string;
  settings: Partial<Settings>;
  /** Absent: all tools. */
  tools?: string[];
  disallowedTools: string[];
  styles: Record<string, string>;
  style?: string;
  starters: string[];
  /** The fields that its origin may not set. */
  ignored: string[];
}

type Field = Pick<Setting, "parse" | "expects" | "problem">;

export const SETTING_FIELDS = [
  ...["model", "backend", "baseUrl", "apiKeyEnv", "context", "think", "maxTokens", "maxSteps"],
  ...["mode", "approvals", "allow", "ask", "deny", "maxCost", "localOnly"],
];

/** Claude Code's names for a model of its own, which here mean whichever model is in use. */
const CLAUDE_MODEL = /^(?:inherit|default|best|sonnet|opus|opusplan|haiku|fable|claude-[\w.-]+)(?:\[1m\])?$/i;
const CLAUDE_FIELDS = new Map<string, (value: unknown) => [string, unknown]>([
  ["maxturns", (value) => ["maxSteps", value]],
  ["effort", (value) => ["think", value === "max" ? "xhigh" : value]],
  ["permissionmode", (value) => ["mode", String(value).toLowerCase() === "plan" ? "plan" : null]],
]);

/** A YAML list, or one line with commas. Those inside brackets belong to a pattern. */
function listOf(item: RegExp, value: unknown): string[] | undefined {
  const written = typeof value === "string" ? value.replace(/^\[(.*)\]$/, "$1").match(item) : value;
  return kinds
    .list("")
    .parse(written)
    ?.map((text) => text.trim().replace(/^(["'])(.*)\1$/, "$2"));
}

const rules: Field = {
  parse: (value) => listOf(/(?:\(.*?\)(?=["']?\s*(?:,|$))|[^,])+/g, value),
  expects: "a list of rules",
  problem: (list) => (list as string[]).map(ruleProblem).find(Boolean),
};
const toolNames: Field = {
  parse: (value) => listOf(/(?:\(.*?\)|[^,\s])+/g, value),
  expects: "a list of tools",
  problem: (list) =>
    (list as string[]).filter((name) => ruleProblem(name)).map((name) => `"${oneLine(name)}" is no tool.`)[0],
};
const isText = (value: unknown): boolean => typeof value === "string" && value.trim() !== "";
const label: Field = { parse: (value) => (typeof value === "object" ? undefined : String(value)), expects: "text" };

const FIELDS: Record<string, Field> = {
  ...Object.fromEntries(
    Object.entries(coreSettings as Record<string, Setting>).filter(([key]) => SETTING_FIELDS.includes(key)),
  ),
  name: label,
  description: label,
  allow: rules,
  ask: rules,
  deny: rules,
  tools: toolNames,
  // What skills and commands call the same list.
  allowedTools: toolNames,
  disallowedTools: toolNames,
  style: label,
  styles: {
    parse: (value) => (isRecord(value) && Object.values(value).every(isText) ? value : undefined),
    expects: "indented lines such as `terse: Answer in one sentence.`",
  },
  starters: { ...kinds.list(""), expects: "a list of prompts, in quotes where they hold a colon" },
};

/** What a project or a plugin may set, given what holds without it. */
const NARROWS: { [Key in keyof Settings]?: (value: NonNullable<Settings[Key]>, now: Settings) => boolean } = {
  model: (id) => !isCloudModel(id) && !/\.gguf$/i.test(id),
  think: () => true,
  maxCost: () => true,
  localOnly: () => true,
  ask: () => true,
  deny: () => true,
  approvals: (approvals) => approvals === "strict",
  mode: (mode, now) => MODES.indexOf(mode) >= MODES.indexOf(now.mode ?? "build"),
  maxSteps: (most, now) => most <= now.maxSteps,
  maxTokens: (most, now) => most <= (now.maxTokens ?? most),
};

function checked(written: Values, origin: Origin): Values {
  const fields: Values = {};
  for (const [name, given] of Object.entries(written)) {
    const [meant, value] = CLAUDE_FIELDS.get(foldKey(name))?.(given) ?? [name, given];
    const [key, field] = Object.entries(FIELDS).find(([known]) => foldKey(known) === foldKey(meant)) ?? [];
    if (!key || !field) {
      if (origin !== "home") continue;
      throw new Error(`"${oneLine(name)}" is not a field. Did you mean "${nearest(name, Object.keys(FIELDS))[0]}"?`);
    }
    if (value === null) continue;
    const parsed = field.parse(value);
    if (parsed === undefined) throw new Error(`${key} must be ${field.expects}.`);
    const problem = field.problem?.(parsed);
    if (problem) throw new Error(`${key}: ${problem}`);
    fields[key] = parsed;
  }
  return fields;
}

/** The style of that name in any letter case. */
export function styleNamed({ styles }: Pick<Definition, "styles">, name: string): string | undefined {
  return Object.keys(styles).find((other) => other.toLowerCase() === name.toLowerCase());
}

/** Throws a reason that follows the file's name. `now` are the settings that hold without the agent. */
export function parseDefinition(text: string, origin: Origin, now: Settings): Definition {
  const { fields: written, body, problem } = frontMatter(text);
  if (problem) throw new Error(problem);
  const fields = checked(written, origin);
  if (origin !== "home" && CLAUDE_MODEL.test(String(fields.model))) delete fields.model;
  const narrows = (key: string): boolean => !!NARROWS[key as keyof Settings]?.(fields[key] as never, now);
  const set = SETTING_FIELDS.filter((key) => key in fields);
  const ignored = origin === "home" || origin === "user" ? [] : set.filter((key) => !narrows(key));
  const {
    description = "",
    tools = fields.allowedTools as Definition["tools"],
    disallowedTools = [],
    styles = {},
    style,
    starters = [],
  } = fields as Partial<Definition>;
  if (style && !styleNamed({ styles }, style)) throw new Error(`style "${oneLine(style)}" is not among its styles.`);
  const settings = Object.fromEntries(set.filter((key) => !ignored.includes(key)).map((key) => [key, fields[key]]));
  return { description, instructions: body, settings, tools, disallowedTools, styles, style, starters, ignored };
}
