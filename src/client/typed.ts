// What a line in a composer means, and how it is completed.
import type { ResultOf } from "../protocol/methods.ts";

export type CommandRow = ResultOf<"command.list">[number] & { alias?: string };

/** `text` replaces the word before the cursor. `sends`: it needs nothing more, so Enter sends it at once. */
export interface Completion {
  label: string;
  detail?: string;
  text: string;
  sends: boolean;
}

/** A command's name and the rest of its line. A path such as /etc/hosts is not one. */
export const COMMAND_LINE = /^\/([\w\u00c0-\uffff:-]+)(?:\s(.*))?$/s;
export const COMMAND_START = /^\/([\w\u00c0-\uffff:-]*)$/;
export const MENTION = /(?<=^|\s)@("[^"\n]*|[^\s"]*)$/;

/** Of `!COMMAND`. */
export const shellCommand = (text: string): string | undefined => /^!(.*\S.*)$/s.exec(text)?.[1]?.trim();

export function commandCompletions(commands: readonly CommandRow[], typed: string): Completion[] {
  const rank = (name: string): number => Number(name !== typed) + Number(!name.startsWith(typed));
  return commands
    .map((command) => (command.alias === typed ? { ...command, name: typed } : command))
    .filter(({ name }) => name.includes(typed))
    .sort((a, b) => rank(a.name) - rank(b.name))
    .map(({ name, hint = "", summary }) => ({
      label: `/${name}`,
      detail: hint ? `${summary} · ${hint}` : summary,
      text: `/${name} `,
      sends: name === typed || !/^\w/.test(hint),
    }));
}

/** A folder is left open, so that its files are offered next. */
export function pathCompletion(path: string, typed: string): Completion {
  const quote = /\s/.test(path) ? '"' : "";
  return { label: path, text: `@${quote}${path}${path.endsWith("/") ? "" : `${quote} `}`, sends: path === typed };
}
