import type { Usage } from "./entries.ts";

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
