import type { SettingValue } from "../../../protocol/methods.ts";
import type { Values } from "../../../store/settings-file.ts";

/** They are acted on as the thread starts, and from then on its entries hold them. */
const AT_FIRST = ["goal", "verify", "mode"];

/** All the settings that go with a run. Any other is the worker's own, above all where its models are. */
export const TRAVELLING = [
  ...AT_FIRST,
  ...["yes", "trust", "approvals", "approvalTimeout", "allow", "ask", "deny", "sandbox"],
  ...["think", "context", "maxTokens", "maxSteps", "maxCost", "toolCalls", "systemPrompt", "check", "agent"],
  ...["verifyTimeout", "goalTurns", "goalTime", "goalTokens", "goalCost", "goalUnchanged"],
];

/** Those that someone has set, so that a worker's own settings hold for the rest. */
export function travelling(values: readonly SettingValue[]): Values {
  const found: Values = {};
  for (const { key, value } of values)
    if (TRAVELLING.includes(key)) found[key] = Array.isArray(value) ? [found[key] ?? [], value].flat() : value;
  return found;
}

export const forAttempt = (options: Values, begun: boolean): Values =>
  Object.fromEntries(Object.entries(options).filter(([key]) => !begun || !AT_FIRST.includes(key)));
