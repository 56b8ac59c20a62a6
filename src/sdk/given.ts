// What a subcommand was given on the command line.
import { resolve } from "node:path";
import { badUsage } from "../protocol/errors.ts";
import type { Host } from "../protocol/methods.ts";
import { oneLine } from "../protocol/text.ts";
import type { SubcommandContext } from "./plugin.ts";

export function secondsOf({ flags }: Pick<SubcommandContext, "flags">, flag: string): number | undefined {
  const typed = flags[flag]?.toString();
  if (typed === undefined) return undefined;
  const [, amount, unit = "s"] = /^(\d*\.?\d+)([smhd])?$/.exec(typed.trim().toLowerCase()) ?? [];
  if (!amount) throw badUsage(`--${flag} takes seconds, or a time such as 5m, not "${oneLine(typed)}".`);
  return Number(amount) * ({ m: 60, h: 3600, d: 86_400 }[unit] ?? 1);
}

/** The caller's flags and variables. The server has neither, and another folder. */
export async function optionsOf(host: Host, { cwd, options }: SubcommandContext): Promise<Record<string, unknown>> {
  const rows = await host.call("settings.describe", {});
  const dropped = rows.flatMap(({ key, dropsVariables = [] }) => (options[key] ? dropsVariables : []));
  const found: Record<string, unknown> = {};
  for (const { key, value, source } of await host.call("settings.list", { cwd, options })) {
    const row = rows.find((each) => each.key === key);
    if (source !== row?.variable && !source.startsWith("--")) continue;
    if (source === row?.variable && dropped.includes(key)) continue;
    const whole = <Item>(item: Item): Item | string =>
      typeof item === "string" && /^(?:FILE|DIR)$/.test(row?.hint ?? "") && !/^[~{]/.test(item) ? resolve(item) : item;
    found[key] =
      row?.form === "list" && Array.isArray(value) ? [found[key] ?? [], value.map(whole)].flat() : whole(value);
  }
  return found;
}
