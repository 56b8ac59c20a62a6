import { badUsage, toFailure } from "../protocol/errors.ts";
import { oneLine, wordsOf } from "../protocol/text.ts";
import { type FrontMatter, frontMatter } from "../workspace/documents.ts";
import type { Bundle } from "./bundle.ts";
import type { Command } from "./plugin.ts";

/** A command's or a skill's Markdown, in the form that Claude Code reads. */
export interface Template extends Pick<FrontMatter, "fields" | "body"> {
  folder?: string;
  bundle?: Bundle;
}

const PLACEHOLDER = /(\\?)\$(?:ARGUMENTS\[(\d+)\]|(\d)(?![.,]?\d)|([A-Za-z_]\w*))/g;
const INLINE_COMMAND = /(?:^|\s)!`[^`\n]+`|^```!/m;

/** What can follow the slash of a command, in any script. */
export const commandName = (text: string): string =>
  text
    .normalize()
    .toLowerCase()
    .replace(/[^\w\u00c0-\uffff-]+/g, "-");

/** With no place for them, the arguments are added at the end. */
function withArguments(text: string, declared: unknown, typed: string): string {
  const words = wordsOf(typed);
  const names: string[] = String(declared ?? "").match(/\w+/g) ?? [];
  // Claude Code once counted from $1 and now counts from $0. Files of both kinds are about.
  const first = /\$0(?![.,]?\d)|\$ARGUMENTS\[0\]/.test(text) ? 0 : 1;
  let placed = false;
  const filled = text.replace(PLACEHOLDER, (whole, escaped: string, index?: string, digit?: string, name = "") => {
    if (name && name !== "ARGUMENTS" && !names.includes(name)) return whole;
    if (escaped) return whole.slice(1);
    const named = name === "ARGUMENTS" ? typed : (words[names.indexOf(name)] ?? "");
    const value = name ? named : words[index ? Number(index) : Number(digit) - first];
    placed ||= value !== undefined;
    return value ?? whole;
  });
  return placed || !typed ? filled : `${filled}\n\n${typed}`;
}

/** The text for the model. Nothing in it is run: the model is left to do that, through the gate. */
export function fillIn(template: Template, thread: { id: string; cwd: string }, typed: string): string {
  const { fields, body, folder, bundle } = template;
  const variables: Record<string, string | undefined> = {
    SKILL_DIR: folder,
    PLUGIN_ROOT: bundle?.root,
    PLUGIN_DATA: bundle?.data,
    PROJECT_DIR: thread.cwd,
    SESSION_ID: thread.id,
  };
  const placed = body.replace(/\$\{CLAUDE_([A-Z_]+)\}/g, (whole, name: string) => variables[name] ?? whole);
  const text = withArguments(placed, fields.arguments, typed.trim());
  return INLINE_COMMAND.test(body)
    ? `${text}\n\nA command marked with ! has not been run. Run it for its output.`
    : text;
}

/** What the list of commands shows. */
export function labelsOf({ fields, body }: Template): Pick<Command, "hint" | "summary"> {
  const hint = fields["argument-hint"];
  return {
    hint: Array.isArray(hint) ? `[${hint.join(", ")}]` : hint ? oneLine(String(hint), 40) : undefined,
    summary: oneLine(String(fields.description ?? body), 80),
  };
}

/** A command that sends a Markdown file, or that says why it cannot. */
export function commandFrom(name: string, path: string, read: (path: string) => string, bundle?: Bundle): Command {
  try {
    const { problem, ...parts } = frontMatter(read(path));
    if (problem || !parts.body) throw new Error(problem ?? "it is empty");
    const template = { ...parts, bundle };
    return { name, ...labelsOf(template), run: async (thread, text) => ({ send: fillIn(template, thread, text) }) };
  } catch (error) {
    const summary = `${path} cannot be used: ${toFailure(error).message}.`;
    return { name, summary, run: () => Promise.reject(badUsage(summary)) };
  }
}

/** A bundle's command is `/bundle:name`, and `/name` too unless another has that. */
export function withShortNames(commands: Command[]): Command[] {
  const short = commands.flatMap((command) => {
    const [, name] = command.name.split(":");
    return name ? { ...command, name } : [];
  });
  return [...commands, ...short];
}
