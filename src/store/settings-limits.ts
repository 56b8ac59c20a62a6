// Settings that are limits do not simply follow the order of precedence.
import { HearthError } from "../protocol/errors.ts";
import type { SettingValue } from "../protocol/methods.ts";
import type { Setting, Table } from "./setting-kinds.ts";
import type { Values } from "./settings-file.ts";

/** A value that is not valid leaves none, so that it is kept and then reported. */
function roomOf({ parse, room }: Setting, value: unknown): number {
  if (value === undefined || value === null) return Infinity;
  const parsed = parse(value);
  return parsed === undefined ? -1 : (room?.(parsed) ?? Infinity);
}

export const notPersonal = (key: string, source: string): HearthError =>
  new HearthError("bad_settings", `${source}: ${key} can be set only in your own settings, since limits rest on it.`);

/** Keeps one value of each limit: the user's own with the highest precedence, or a tighter one of `others`. */
export function limited(table: Table, values: SettingValue[], others: SettingValue[]): SettingValue[] {
  const trespass = others.find(({ key }) => table[key]?.personal);
  if (trespass) throw notPersonal(trespass.key, trespass.source);
  return values.filter((row) => {
    const setting = table[row.key];
    if (!setting?.room) return true;
    const rivals = values.filter(({ key }) => key === row.key);
    const own = rivals.findLast((rival) => !others.includes(rival));
    const counted = rivals.filter((rival) => setting.firm || rival === own || others.includes(rival));
    return row === counted.reduce((a, b) => (roomOf(setting, b.value) < roomOf(setting, a.value) ? b : a));
  });
}

/** Those of the limits in `bounds` that are tighter than in `options`. */
export function tighterOf(table: Table, bounds: Values, options: Values): Values {
  const tighter = Object.entries(bounds).filter(([key, value]) => {
    const setting = table[key];
    return setting?.room && roomOf(setting, value) < roomOf(setting, options[key]);
  });
  return Object.fromEntries(tighter);
}
