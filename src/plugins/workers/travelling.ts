import type { SettingValue } from "../../protocol/methods.ts";
import type { Values } from "../../store/settings-file.ts";

/** They are acted on in the next turn, and from then on the thread's entries hold them. */
export const GOAL = ["goal", "verify"];

/** Those that a command may change for the thread. */
export const CHANGEABLE = [
  ...["think", "context", "maxTokens", "maxSteps", "maxCost", "toolCalls", "systemPrompt", "check", "agent"],
  ...["approvalTimeout", "verifyTimeout", "goalTurns", "goalTime", "goalTokens", "goalCost", "goalUnchanged"],
];

/** All the settings that go with a run. Any other is the worker's own, above all where its models are. */
export const TRAVELLING = [...GOAL, ...CHANGEABLE, "yes", "trust", "approvals", "allow", "ask", "deny", "sandbox"];

export const only = (options: Values, keeps: (key: string) => boolean): Values =>
  Object.fromEntries(Object.entries(options).filter(([key]) => keeps(key)));

/** Those that someone has set, so that a worker's own settings hold for the rest. */
export function travelling(values: readonly SettingValue[]): Values {
  const found: Values = {};
  for (const { key, value } of values)
    if (TRAVELLING.includes(key)) found[key] = Array.isArray(value) ? [found[key] ?? [], value].flat() : value;
  return found;
}
