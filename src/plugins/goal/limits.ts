import type { Usage } from "../../protocol/entries.ts";
import { Stop } from "../../protocol/errors.ts";
import { count } from "../../protocol/text.ts";
import { dollars, knownCost } from "../../protocol/usage.ts";
import type { Settings } from "../../store/settings-table.ts";

export interface Spent {
  turns: number;
  ms: number;
  tokens: number;
  cost: number;
}

export function spend(spent: Spent, ms: number, usage?: Usage): Spent {
  return {
    turns: spent.turns,
    ms: spent.ms + ms,
    tokens: spent.tokens + (usage ? usage.input + usage.output : 0),
    cost: spent.cost + (usage ? knownCost(usage) : 0),
  };
}

interface Limit {
  flag: string;
  used(spent: Spent): number;
  show(amount: number): string;
}

function duration(seconds: number): string {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

const LIMITS = {
  goalTurns: { flag: "--goal-turns", used: ({ turns }) => turns, show: (turns) => count(turns, "turn") },
  goalTime: { flag: "--goal-time", used: ({ ms }) => ms / 1000, show: duration },
  goalTokens: { flag: "--goal-tokens", used: ({ tokens }) => tokens, show: (tokens) => count(tokens, "token") },
  goalCost: { flag: "--goal-cost", used: ({ cost }) => cost, show: dollars },
} satisfies Record<string, Limit>;

type Key = keyof typeof LIMITS;
const KEYS = Object.keys(LIMITS) as Key[];

/** One that is 0 or absent is no limit. */
export type Limits = Pick<Settings, Key | "goalUnchanged">;

/** A goal keeps each limit until a setting names another. */
export function limitsNow(kept: Limits, settings: Settings): Limits {
  return Object.fromEntries([...KEYS, "goalUnchanged" as const].map((key) => [key, settings[key] ?? kept[key]]));
}

export function limitStop(key: Key, limits: Limits): Stop {
  const { flag, show } = LIMITS[key];
  return new Stop("goal_limit", `The goal has reached its limit of ${show(limits[key] ?? 0)}; ${flag} sets it.`);
}

export function checkLimits(limits: Limits, spent: Spent): void {
  const reached = KEYS.find((key) => limits[key] && LIMITS[key].used(spent) >= limits[key]);
  if (reached) throw limitStop(reached, limits);
}

/** A limit on what the server does not report would never be reached. */
export function checkMeasured({ goalTokens }: Limits, usage?: Usage): void {
  if (!goalTokens || usage) return;
  const message = "The server states no token counts, so --goal-tokens cannot be kept. Set it to 0 to go on.";
  throw new Stop("goal_limit", message);
}

/** "3 turns of 100 turns, 4 min, 5120 tokens". */
export function spentText(spent: Spent, limits: Limits = {}): string {
  return KEYS.filter((key) => key !== "goalCost" || spent.cost > 0 || limits[key])
    .map(
      (key) => LIMITS[key].show(LIMITS[key].used(spent)) + (limits[key] ? ` of ${LIMITS[key].show(limits[key])}` : ""),
    )
    .join(", ");
}
