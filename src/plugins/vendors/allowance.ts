import type { QuotaMeter, QuotaPool } from "@agentclientprotocol/sdk/unstable";
import { localTime } from "../../protocol/text.ts";

export interface Allowance {
  /** In percent. */
  left?: number;
  resetsAt?: number;
}

const DAY_MS = 24 * 3600_000;

export const timeIn = (text: unknown): number | undefined => Date.parse(String(text)) || undefined;

function leftOf({ status, usedPercent, used, limit }: QuotaMeter): number | undefined {
  if (status === "exceeded") return 0;
  const percent = usedPercent ?? (limit && typeof used === "number" ? (100 * used) / limit : undefined);
  return percent === undefined ? undefined : Math.max(0, Math.floor(100 - percent));
}

/**
 * The meter that has the least left; of several that are used up, the one that is renewed last.
 * Agents name the plan's own pool first. The others are for single models or for extra credit.
 */
export function tightest(pools: readonly QuotaPool[]): Allowance | undefined {
  return (pools[0]?.meters ?? [])
    .map((meter) => ({ left: leftOf(meter), resetsAt: timeIn(meter.resetsAt) }))
    .filter(({ left }) => left !== undefined)
    .sort((a, b) => (a.left ?? 0) - (b.left ?? 0) || (b.resetsAt ?? 0) - (a.resetsAt ?? 0))[0];
}

export function labelOf({ left, resetsAt }: Allowance): string {
  if (!resetsAt) return `${left}% left`;
  const [day, time] = localTime(resetsAt).split(" ");
  return `${left}% left until ${resetsAt - Date.now() < DAY_MS ? time : day?.slice(5)}`;
}
