import { readFileSync, statSync } from "node:fs";
import { cleanText, oneLine } from "../protocol/text.ts";

const MOST_BYTES = 4 * 1024 * 1024;
const FRONT_MATTER = /^---[ \t]*\n(.*?)\n?^---[ \t]*(?:\n|$)/ms;

/** A text that a person wrote for the model, whatever its line ends. It throws a reason that follows the file's name. */
export function readDocument(path: string): string {
  const stat = statSync(path);
  if (!stat.isFile() || stat.size > MOST_BYTES) throw new Error("it is not a text file of at most 4 MiB");
  const text = new TextDecoder().decode(readFileSync(path));
  if (text.includes("\0")) throw new Error("it is not saved as UTF-8");
  return cleanText(text).trim();
}

export interface FrontMatter {
  /** By key in lower case. */
  fields: Record<string, unknown>;
  body: string;
  /** Why some of it could not be read, to follow the file's name. */
  problem?: string;
}

function mapping(yaml: string): [string, unknown][] | undefined {
  try {
    const value: unknown = Bun.YAML.parse(yaml) ?? {};
    return typeof value === "object" && !Array.isArray(value) ? Object.entries(value as object) : undefined;
  } catch {
    return undefined;
  }
}

/** People write `hint: [a] [b]` and `description: do: this`, which YAML refuses and other tools accept. */
function looseField(field: string): [string, unknown][] | undefined {
  const [, key, value = ""] = /^([\w-]+):(.*(?:\n[ \t].*|\n)*)$/.exec(field) ?? [];
  const unclosed = /^\s*(?:\[[^\]]*|\{[^}]*|"[^"]*|'[^']*)$/.test(value);
  // Only prose runs on. Under any other key, more lines are fields that were indented wrongly.
  const misplaced = value.trimEnd().includes("\n") && !/^(?:description|when_to_use)$/i.test(key ?? "");
  return key && !unclosed && !misplaced ? [[key, value.trim()]] : undefined;
}

/** Splits off the YAML between two `---` lines at the top. */
export function frontMatter(text: string): FrontMatter {
  if (!/^---[ \t]*\n/.test(text)) return { fields: {}, body: text };
  const match = FRONT_MATTER.exec(text);
  if (match?.index !== 0) return { fields: {}, body: text, problem: "its front matter has no closing --- line" };
  const [whole, yaml = ""] = match;
  // The second would silently replace the first, and that may be a list of what is denied.
  const keys = Map.groupBy(yaml.match(/^[\w-]+(?=:(?:\s|$))/gm) ?? [], (key) => key.toLowerCase());
  const twice = keys.values().find((same) => same.length > 1)?.[0];
  let problem = twice && `its front matter sets "${twice}" twice`;
  const entries =
    mapping(yaml) ??
    yaml.split(/\n(?=[\w-]+:)/).flatMap((field) => {
      const read = mapping(field) ?? looseField(field);
      if (!read) problem ??= `its front matter is not valid YAML at "${oneLine(field, 60)}"`;
      return read ?? [];
    });
  const fields = Object.fromEntries(entries.map(([key, value]) => [key.toLowerCase(), value]));
  return { fields, body: text.slice(whole.length).trim(), problem };
}
