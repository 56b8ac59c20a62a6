import { kinds } from "../../store/setting-kinds.ts";
import type { SettingsTable } from "../../store/settings-table.ts";

declare module "../../store/settings-table.ts" {
  interface Settings {
    goal?: string;
    verify?: string;
    verifyTimeout: number;
    goalTurns?: number;
    /** In seconds. */
    goalTime?: number;
    goalTokens?: number;
    goalCost?: number;
    goalUnchanged?: number;
  }
}

/** Where the goal that a thread has been given is stored until it begins. */
export const wishKey = (thread: string): string => `wish:${thread}`;

export const DEFAULT_LIMITS = { goalTurns: 100, goalUnchanged: 2 };
const UNIT_SECONDS: Record<string, number> = { "": 1, s: 1, m: 60, h: 3600 };
/** A timer cannot be set for much longer. */
const MOST_SECONDS = 500 * 3600;

function parseSeconds(value: unknown): number | undefined {
  const [, digits, unit = ""] = /^(\d+(?:\.\d+)?)([smh]?)$/.exec(String(value).trim().toLowerCase()) ?? [];
  const seconds = Number(digits) * (UNIT_SECONDS[unit] ?? 1);
  return seconds <= MOST_SECONDS ? seconds : undefined;
}

// The limits have no `default`, so that one which is left out leaves a resumed goal its own.
export const settings: SettingsTable = {
  goal: {
    ...kinds.text("TEXT"),
    flagOnly: true,
    once: true,
    onlyFor: "first",
    summary: "work until this objective is met, or through the tasks of this Markdown file",
  },
  verify: {
    ...kinds.text("COMMAND"),
    flagOnly: true,
    once: true,
    onlyFor: "first",
    summary: "the goal is done when this command exits 0",
  },
  verifyTimeout: { ...kinds.amount(), default: 600, summary: "the seconds that the --verify command may take" },
  goalTurns: {
    ...kinds.amount(0),
    flag: true,
    summary: `the most turns of a goal; ${DEFAULT_LIMITS.goalTurns} when left out, and 0 lifts any goal limit`,
  },
  goalTime: {
    ...kinds.amount(0),
    parse: parseSeconds,
    expects: "a time such as 90s, 30m or 2h, of at most 500h",
    hint: "TIME",
    flag: true,
    summary: "the longest that a goal runs, such as 30m or 2h",
  },
  goalTokens: { ...kinds.amount(0), flag: true, summary: "the most tokens of a goal, input and output together" },
  goalCost: { ...kinds.dollars(), flag: true, summary: "the most that a goal costs, in US dollars" },
  goalUnchanged: {
    ...kinds.amount(0),
    flag: true,
    summary: `stop a goal after this many turns in a row that change no file; ${DEFAULT_LIMITS.goalUnchanged} when left out`,
  },
};
