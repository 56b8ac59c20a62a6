import { badUsage } from "../../../protocol/errors.ts";
import { isRecord } from "../../../store/settings-file.ts";
import type { Part, Row } from "./row.ts";

export type Filling = Record<string, string | number | undefined>;

/** A shell's own `${name}` is none. */
const PLACEHOLDER = /(?<!\$)\{#?([a-z]+)\}/g;
const OF_MODEL = ["url", "model", "window", "input", "output"];

export function fill(template: string, values: Filling): string {
  return template.replace(PLACEHOLDER, (_, name: string) => String(values[name] ?? ""));
}

/** Fills the keys and the texts. A text that is only `{#name}` becomes a number. */
export function fillJson(json: unknown, values: Filling): unknown {
  if (typeof json === "string") return /^\{#\w+\}$/.test(json) ? Number(fill(json, values)) : fill(json, values);
  if (Array.isArray(json)) return json.map((item) => fillJson(item, values));
  if (!isRecord(json)) return json;
  return Object.fromEntries(Object.entries(json).map(([key, value]) => [fill(key, values), fillJson(value, values)]));
}

export function fillArgument(template: string, values: Filling): string {
  const argument = fill(template, values);
  if (argument.startsWith("-") && !template.startsWith("-"))
    throw badUsage(`"${argument}" cannot stand for ${template}, since it would be taken as a flag.`);
  return argument;
}

function partProblem(at: string, { args, env, files = {} }: Part, known: string[], ofEnv: string[] = []): string[] {
  const json = Object.values(files).filter(isRecord);
  return Object.entries({ args, env, files: json }).flatMap(([field, value]) =>
    [...JSON.stringify(value ?? "").matchAll(PLACEHOLDER)].flatMap(([whole, name = ""]) => {
      const allowed = field === "env" ? [...known, ...ofEnv] : known;
      if (allowed.includes(name)) return [];
      const why = name === "key" ? "a key goes only in local.env" : `there are only {${allowed.join("}, {")}}`;
      return `${at}.${field} cannot hold ${whole}: ${why}.`;
    }),
  );
}

export function placeholderProblem(row: Row): string | undefined {
  return [
    ...partProblem("", row, ["folder"]),
    ...partProblem(".fresh", { args: row.fresh }, ["folder", "conversation"]),
    ...partProblem(".resume", { args: row.resume }, ["folder", "conversation"]),
    ...partProblem(".hooks", row.hooks ?? {}, ["folder"]),
    ...partProblem(".local", row.local ?? {}, ["folder", ...OF_MODEL], ["key"]),
  ][0];
}
