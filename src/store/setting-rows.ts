// What the table of settings alone decides: names, checks and defaults.
import { HearthError } from "../protocol/errors.ts";
import type { SettingRow, SettingValue } from "../protocol/methods.ts";
import { nearest } from "../protocol/text.ts";
import type { Setting, Table } from "./setting-kinds.ts";
import { foldKey, isRecord, type Values } from "./settings-file.ts";
import type { Settings } from "./settings-table.ts";

const words = (key: string, separator: string): string => key.replace(/[A-Z]/g, `${separator}$&`);
export const variableOf = (key: string): string => `HEARTH_${words(key, "_").toUpperCase()}`;
export const flagOf = (key: string): string => words(key, "-").toLowerCase();

/** Lists are joined, in an object too. Objects of objects, such as each model's settings, are merged down to the inner keys. */
function addUp(earlier: unknown, later: unknown): unknown {
  if (!isRecord(later)) return [earlier, later].flat();
  if (!isRecord(earlier)) return later;
  const merged = Object.entries(later).map(([name, inner]) => [
    name,
    Array.isArray(inner) ? addUp(earlier[name] ?? [], inner) : { ...(earlier[name] as Values), ...(inner as Values) },
  ]);
  return { ...earlier, ...Object.fromEntries(merged) };
}

export function describe(table: Table): SettingRow[] {
  return Object.entries(table).map(([key, row]) => {
    const { summary, form, hint, expects, choices, addsUp, sticky, firm, onlyFor, dropsVariables } = row;
    return {
      ...{ key, summary, form, hint, expects, choices, addsUp, sticky, firm, onlyFor, dropsVariables },
      default: row.default,
      flag: row.flag || row.flagOnly ? flagOf(key) : undefined,
      variable: row.flagOnly ? undefined : variableOf(key),
    };
  });
}

/** The row of that name, however it is spelled, with its key. */
export function find(table: Table, name: string, asFlag: boolean): [string, Setting] {
  const rows = Object.entries(table);
  const row = rows.find(([key]) => foldKey(key) === foldKey(name));
  if (!row) {
    const [likely] = nearest(name, Object.keys(table));
    throw new HearthError("bad_settings", `"${name}" is not a setting. Did you mean "${likely}"?`);
  }
  if (row[1].flagOnly && !asFlag) {
    throw new HearthError("bad_settings", `"${name}" cannot be saved. Pass --${flagOf(row[0])} to each run.`);
  }
  return row;
}

/** The parsed value. `label` is what an error calls it. */
export function check(setting: Setting, value: unknown, label: string): unknown {
  const parsed = setting.parse(value);
  if (parsed === undefined) {
    // A rejected URL may hold a password.
    const given = JSON.stringify(value).replace(/\/\/[^/@]*@/g, "//…@");
    throw new HearthError("bad_settings", `${label} must be ${setting.expects}, not ${given}.`);
  }
  const problem = setting.problem?.(parsed);
  if (problem) throw new HearthError("bad_settings", `${label}: ${problem}`);
  return parsed;
}

/** The values over the defaults, lowest precedence first. */
export function fold(table: Table, values: readonly SettingValue[]): Settings {
  const settings: Values = Object.fromEntries(Object.entries(table).map(([key, row]) => [key, row.default]));
  for (const { key, value } of values) {
    settings[key] = table[key]?.addsUp && value ? addUp(settings[key], value) : value;
  }
  return settings as unknown as Settings;
}
