import { jsonrepair } from "jsonrepair";
import type { Args } from "../protocol/entries.ts";

/** In `python`, the value is the parenthesised keyword arguments of a call. */
export type Dialect = "json" | "python";

export interface Scanned {
  /** Undefined when it is unterminated, or damaged beyond what can be mended without guessing. */
  value: unknown;
  end: number;
  /** The text ended before the value did. */
  unterminated: boolean;
}

/** Stands for arguments that must not be mended: repair reports them as incomplete. */
export const INCOMPLETE = "{";

export function isObject(value: unknown): value is Args {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Whether a sticky pattern matches at `at`, and how. */
export function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** Gemma's string delimiters, between which nothing is escaped. */
const VERBATIM = ['<|"|>', "<escape>"];
const OPENING_QUOTE = /<\|"\|>|<escape>|(?<!\w)r?(?:"""|'''|"|')/y;
const AFTER_STRING: Record<Dialect, RegExp> = {
  json: /\s*(?:[,:}\]]|\+\s*["']|$)|\s+(?:"\w+"\s*:|\/[/*])|\s*<\/[\w:]*tool_call>\s*$/y,
  python: /\s*(?:[,:}\])]|\+\s*["']|$)/y,
};
const ESCAPE: Record<Dialect, RegExp> = {
  json: /\\(u[\da-fA-F]{4}|["'\\/bfnrt])/g,
  python: /\\(u[\da-fA-F]{4}|x[\da-fA-F]{2}|U(?:000[\da-fA-F]|0010)[\da-fA-F]{4}|["'\\bfnrt])/g,
};
const ESCAPED: Record<string, string> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t" };
const COMMENT = /(?<=\s)\/\/.*/y;
/** Of structure alone, strings aside. Beyond it the library takes seconds, so the structure must be right as it is. */
const MENDABLE_LENGTH = 50_000;
const PLACEHOLDER = /§(\d+)§/g;

/** An escape that the dialect does not have keeps its backslash: it is part of a regex or a path. */
function unescaped(body: string, dialect: Dialect): string {
  return body.replace(ESCAPE[dialect], (_, code: string) =>
    code.length > 1 ? String.fromCodePoint(Number.parseInt(code.slice(1), 16)) : (ESCAPED[code] ?? code),
  );
}

/** Where a string's closing quote is, or -1. Quotes that were left unescaped inside it are accepted in pairs. */
function closingQuote(text: string, from: number, quote: string, dialect: Dialect): number {
  if (VERBATIM.includes(quote)) return text.indexOf(quote, from);
  let paired = true;
  for (let at = from; at < text.length; at++) {
    if (text[at] === "\\") at++;
    else if (text.startsWith(quote, at)) {
      if (paired && matchAt(AFTER_STRING[dialect], text, at + quote.length)) return at;
      if (quote.length === 1) paired = !paired;
    }
  }
  return -1;
}

/** The library sees only the structure, so it can never alter a string, nor make one out of a bare word. */
function mend(skeleton: string, strings: string[]): unknown {
  const fill = (text: string): string => text.replace(PLACEHOLDER, (_, index: string) => strings[Number(index)] ?? "");
  const restore = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(restore);
    if (isObject(value)) return Object.fromEntries(Object.entries(value).map(([k, v]) => [fill(k), restore(v)]));
    if (typeof value !== "string") return value;
    if (value.replace(PLACEHOLDER, "") !== "") throw new SyntaxError("not a literal");
    return fill(value);
  };
  try {
    // An ellipsis stands for something left out, and the library would drop it.
    const mendable = skeleton.length <= MENDABLE_LENGTH && !skeleton.includes("...");
    return restore(JSON.parse(mendable ? jsonrepair(skeleton) : skeleton));
  } catch {
    return undefined;
  }
}

/** Reads the bracketed value at `from`: JSON as models damage it, Python literals, or Gemma's notation. */
export function scanValue(text: string, from: number, dialect: Dialect = "json"): Scanned {
  const strings: string[] = [];
  let skeleton = "";
  let depth = 0;
  for (let at = from; at < text.length; ) {
    const opening = matchAt(OPENING_QUOTE, text, at)?.[0];
    if (opening) {
      const quote = opening.replace(/^r/, "");
      const close = closingQuote(text, at + opening.length, quote, dialect);
      if (close < 0) break;
      const body = text.slice(at + opening.length, close);
      const raw = quote !== opening || VERBATIM.includes(quote);
      skeleton += `"§${strings.push(raw ? body : unescaped(body, dialect)) - 1}§"`;
      at = close + quote.length;
      continue;
    }
    let char = text.charAt(at);
    // A tag outside any string: the call was closed, but its brackets were not.
    if (char === "<") {
      if (!text.includes(">", at)) break;
      return { value: undefined, end: at, unterminated: false };
    }
    const comment = char === "/" && matchAt(COMMENT, text, at)?.[0];
    at += comment ? comment.length : 1;
    if (comment) continue;
    if ("{[(".includes(char)) depth++;
    if (dialect === "python" && "(=)".includes(char)) char = (depth === 1 ? "{:}" : "[=]").charAt("(=)".indexOf(char));
    skeleton += char;
    if ("}])".includes(char) && --depth === 0) return { value: mend(skeleton, strings), end: at, unterminated: false };
  }
  return { value: undefined, end: text.length, unterminated: true };
}

function parseStrict(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The value of JSON text that may be damaged but is complete; otherwise undefined. */
export function parseLoose(text: string): unknown {
  const strict = parseStrict(text);
  if (strict !== undefined) return strict;
  const start = /^\s*(?:```\w*\s*|\{\}\s*)?(?=[{[])/.exec(text)?.[0].length;
  if (start === undefined) return undefined;
  const { value, end } = scanValue(text, start);
  const rest = text.slice(end).trim();
  // What follows is junk, unless it may hold more arguments, or the rest of a string that only seemed to end.
  return /["':]/.test(rest.replace(/<[^<>]*>/g, "")) && rest !== text.slice(start, end) ? undefined : value;
}
