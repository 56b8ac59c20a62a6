import { HearthError } from "../../../protocol/errors.ts";
import type { SettingValue } from "../../../protocol/methods.ts";
import { isRecord, type Values } from "../../../store/settings-file.ts";
import { placeholderProblem } from "./placeholders.ts";
import { type Row, rowSchema } from "./row.ts";
import { ROWS } from "./rows/index.ts";

/** What one file says of a row. */
export interface Amendment {
  source: string;
  values: Values;
}

const NAME = /^[a-z0-9][a-z0-9_-]{0,39}$/;

/** Objects are merged key by key, null removes a key, and all else is replaced. */
export function merge(under: unknown, over: unknown): unknown {
  if (!isRecord(over)) return over;
  const base = isRecord(under) ? under : {};
  const all = {
    ...base,
    ...Object.fromEntries(Object.entries(over).map(([key, one]) => [key, merge(base[key], one)])),
  };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== null));
}

/** By the name of the row, lowest precedence first. */
export function amendmentsIn(settings: SettingValue[]): Map<string, Amendment[]> {
  const all = settings
    .filter(({ key }) => key === "clis")
    .flatMap(({ value, source }) =>
      Object.entries(value as Record<string, Values>).map(([name, values]) => ({ name, source, values })),
    );
  return Map.groupBy(all, ({ name }) => name.trim().toLowerCase());
}

export const namesIn = (amendments: Map<string, Amendment[]>): string[] => [
  ...new Set([...Object.keys(ROWS), ...amendments.keys()]),
];

function problemOf(name: string, values: unknown): string | undefined {
  if (!NAME.test(name)) return ": a name has only letters, digits, - and _.";
  const { error, data } = rowSchema.safeParse(values, { reportInput: true });
  const issue = error?.issues[0];
  if (!issue) return data && placeholderProblem(data);
  const at = issue.path.map((key) => `.${String(key)}`).join("");
  if (issue.code === "unrecognized_keys") return `${at} has no field "${issue.keys[0]}".`;
  if (issue.code === "invalid_value") return `${at} must be one of ${issue.values.join(", ")}.`;
  if (issue.code === "invalid_type")
    return `${at} ${issue.input === undefined ? "is missing" : `must be of the type ${issue.expected}`}.`;
  if (issue.code === "too_small") return `${at} is empty.`;
  return `${at}: ${issue.code === "custom" ? issue.message : "this is not allowed there"}.`;
}

/** The built-in row of that name, if there is one, with the user's changes. */
export function rowOf(name: string, amendments: Amendment[] = []): Row {
  const builtIn = Object.hasOwn(ROWS, name) ? ROWS[name] : undefined;
  if (amendments.length === 0) {
    if (builtIn) return builtIn;
    throw new HearthError("not_found", `There is no CLI named "${name}". See: hearth fleet clis`);
  }
  const values = amendments.reduce<unknown>((under, over) => merge(under, over.values), builtIn);
  const problem = problemOf(name, values);
  const sources = amendments.map(({ source }) => source).join(", ");
  if (problem) throw new HearthError("bad_settings", `${sources}: clis.${name}${problem}`);
  return values as Row;
}
