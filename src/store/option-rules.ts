import type { Table } from "./setting-kinds.ts";
import type { Values } from "./settings-file.ts";
import { tighterOf } from "./settings-limits.ts";
import { MODEL_SETTINGS, type Settings } from "./settings-table.ts";

/** Which of a thread's options it keeps, and how they combine with those of its server or parent. */
export class OptionRules {
  constructor(readonly table: Table) {}

  /** Those of the settings that are set and belong to the thread. */
  sticky(settings: Settings, given: Values): Values {
    return Object.fromEntries([
      ...Object.entries(settings).filter(([key, value]) => this.table[key]?.sticky && value !== undefined),
      ...Object.entries(given).filter(([key, value]) => this.table[key]?.stickyIfGiven && (value ?? null) !== null),
    ]);
  }

  /** The options less those that hold `once`. */
  lasting(options: Values): Values {
    return Object.fromEntries(Object.entries(options).filter(([key]) => !this.table[key]?.once));
  }

  /** Those of the values that hold a thread back. */
  restraints(values: Values): Values {
    return Object.fromEntries(Object.entries(values).filter(([key, value]) => this.table[key]?.restrains?.(value)));
  }

  /** Whether a host's flag or variable holds for a bounded thread too: it holds it back, or says where its model is. */
  givesNoRight(key: string, value: unknown): boolean {
    return key === "engines" || MODEL_SETTINGS.includes(key) || !!this.table[key]?.restrains?.(value);
  }

  /** Options over others. Rules add up, so that no client drops one that its server was started with. */
  stacked(under: Values, over: Values): Values {
    const added = Object.keys(over).filter(
      (key) => this.table[key]?.addsUp && under[key] && over[key] && !Bun.deepEquals(under[key], over[key]),
    );
    const joined = added.map((key) => [key, [...new Set([under[key], over[key]].flat())]]);
    return this.within(under, { ...under, ...over, ...Object.fromEntries(joined) });
  }

  /** The options, with no limit looser than in `bounds`. */
  within(bounds: Values, options: Values): Values {
    return { ...options, ...tighterOf(this.table, bounds, options) };
  }
}
