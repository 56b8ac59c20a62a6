import { join, relative, resolve } from "node:path";
import { oneLine } from "../protocol/text.ts";
import { isWithin } from "../workspace/within.ts";
import type { Situation } from "./effects.ts";

export interface Rule {
  /** As the user wrote it. */
  text: string;
  /** Lower case. */
  tool: string;
  /** Absent when the rule covers the whole tool. */
  pattern?: string;
}

const RULE = /^([\w.*-]+)\s*(?:\((.*)\))?$/s;
const CLOSED_QUOTES = /^(?:[^'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")*$/s;

/** Why a rule is malformed, in one line. */
export function ruleProblem(rule: string): string | undefined {
  const [, tool, pattern] = RULE.exec(rule.trim()) ?? [];
  const shown = `"${oneLine(rule, 60)}"`;
  if (!tool) return `${shown} is not a rule: write TOOL or TOOL(PATTERN), as in bash(npm test *) or edit(src/**)`;
  if (pattern?.trim() === "") return `${shown} has an empty pattern: write ${tool} alone to cover every call`;
  if (tool.toLowerCase() === "bash" && !CLOSED_QUOTES.test(pattern ?? "")) return `${shown} has an unclosed quote`;
  return undefined;
}

/** Malformed rules are left out: they are reported where they are loaded. */
export function parseRules(texts: readonly string[]): Rule[] {
  return texts.flatMap((text) => {
    const [, name, written] = RULE.exec(text.trim()) ?? [];
    if (!name || ruleProblem(text)) return [];
    const tool = name.toLowerCase();
    const pattern = written?.trim();
    if (tool !== "bash") return [{ text, tool, pattern }];
    return [{ text, tool, pattern: pattern === "*" ? undefined : pattern?.replace(/:\*$/, " *") }];
  });
}

/** Whether the text is the pieces in order with anything between them. It never backtracks. */
export function fitsPieces(pieces: readonly string[], text: string): boolean {
  const [first = "", ...middle] = pieces;
  const last = middle.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (const piece of middle) {
    const found = text.indexOf(piece, at);
    if (found < 0) return false;
    at = found + piece.length;
  }
  return text.length - last.length >= at && text.endsWith(last);
}

export function namesTool(rule: Rule, tool: string): boolean {
  return fitsPieces(rule.tool.split("*"), tool.toLowerCase());
}

/** A path pattern as the folder that it spells out and the glob below that. As in .gitignore, a lone name is at any depth. */
export function anchor(pattern: string, { workspace, home }: Situation): { base: string; glob: string } {
  const trimmed = pattern.replace(/(?<=.)\/$/, "");
  const lone = !trimmed.includes("/") && !/^(~|\.\.?|\*\*)$/.test(trimmed);
  const names = (lone ? `**/${trimmed}` : trimmed).split("/");
  const wild = names.findIndex((name) => /[*?[{]/.test(name));
  const fixed = wild < 0 ? names : names.slice(0, wild);
  const start = fixed[0] === "~" ? home : fixed[0] === "" ? "/" : workspace;
  const base = resolve(start, ...fixed.slice(fixed[0] === "~" ? 1 : 0));
  return { base, glob: wild < 0 ? "**" : names.slice(wild).join("/") };
}

/** The rules that name a place in the workspace by its full path, rewritten to hold in a copy of the workspace too. */
export function forCopy(texts: readonly string[], situation: Situation): string[] {
  return parseRules(texts).flatMap(({ tool, pattern = "" }) => {
    if (tool === "bash" || !/^[/~]/.test(pattern)) return [];
    const { base, glob } = anchor(pattern, situation);
    const real = situation.disk.realPath(base);
    const path = join(relative(situation.workspace, real), glob === "**" ? "" : glob);
    return isWithin(real, situation.workspace) ? `${tool}(./${path})` : [];
  });
}

/** Covers what matches and all below it. Brackets also match as they stand, for folders such as `app/[id]`. */
function below(base: string, glob: string): (path: string) => boolean {
  if (/^(?:\*\*\/)*\*\*$/.test(glob)) return (path) => isWithin(path, base);
  const stems = new Set([glob, glob.replace(/[[\]]/g, "\\$&")].map((form) => `/${form.replace(/(?:\/\*\*)+$/, "")}`));
  const globs = [...stems].flatMap((stem) => [new Bun.Glob(stem), new Bun.Glob(`${stem}/**`)]);
  const skip = base === "/" ? 0 : base.length;
  return (path) => isWithin(path, base) && globs.some((each) => each.match(path.slice(skip)));
}

/** For deny and ask rules, which reach wide: any letter case, and wherever the pattern's own links lead. */
export function restrictedPaths({ pattern }: Rule, situation: Situation): (path: string) => boolean {
  if (pattern === undefined) return () => true;
  const fold = (text: string): string => text.normalize().toLowerCase();
  const { base, glob } = anchor(pattern, situation);
  const tests = [...new Set([base, situation.disk.realPath(base)])].map((each) => below(fold(each), fold(glob)));
  return (path) => tests.some((test) => test(fold(path)));
}

/** For allow rules, which take a real path. A link in the workspace never widens one. */
export function allowedPaths({ pattern = "**" }: Rule, situation: Situation): (real: string) => boolean {
  const { base, glob } = anchor(pattern, situation);
  return below(isWithin(base, situation.workspace) ? base : situation.disk.realPath(base), glob);
}
