import type { Usage } from "./entries.ts";

export const NO_USAGE: Usage = { input: 0, cached: 0, output: 0 };

/** The part of the cost that is known. */
export const knownCost = ({ cost, costAtLeast }: Usage): number => cost ?? costAtLeast ?? 0;

export function addUsage(total: Usage, more: Usage = NO_USAGE): Usage {
  const has = (key: keyof Usage): boolean => total[key] !== undefined || more[key] !== undefined;
  // Rounded far below any price, so that ten times 0.1 reaches a limit of 1.
  const known = Math.round((knownCost(total) + knownCost(more)) * 1e12) / 1e12;
  return {
    input: total.input + more.input,
    cached: total.cached + more.cached,
    output: total.output + more.output,
    ...(has("cacheWritten") && { cacheWritten: (total.cacheWritten ?? 0) + (more.cacheWritten ?? 0) }),
    ...(has("costAtLeast") ? { costAtLeast: known } : has("cost") && { cost: known }),
    ...((total.estimated || more.estimated) && { estimated: true }),
  };
}

/** "$0", "$0.0042", "$1.50". An amount above nothing never looks like nothing. */
export function dollars(amount: number): string {
  if (amount === 0) return "$0";
  return `$${amount.toFixed(amount >= 0.1 ? 2 : Math.min(12, Math.max(4, Math.ceil(-Math.log10(amount)))))}`;
}

/** "$1.50", "~$1.50", "$1.50 + unknown", "unknown cost". Undefined where nothing is charged. */
export function costText({ cost, costAtLeast, estimated }: Usage): string | undefined {
  const about = (amount: number): string => (estimated && amount > 0 ? "~" : "") + dollars(amount);
  if (costAtLeast !== undefined) return costAtLeast > 0 ? `${about(costAtLeast)} + unknown` : "unknown cost";
  return cost === undefined ? undefined : about(cost);
}
