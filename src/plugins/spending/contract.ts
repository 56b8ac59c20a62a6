import type { Usage } from "../../protocol/entries.ts";

export interface Total {
  requests: number;
  usage: Usage;
}

/** What one thread, with its subagents, used of one model on one day. */
export interface UsageRow extends Total {
  /** `2027-01-31`, in the local zone. */
  day: string;
  /** Empty for all that have been deleted. */
  thread: string;
  model: string;
  /** Who got the text, if it left this machine or may have. */
  provider?: string;
}

/** Every `usage` has a `cost` or a `costAtLeast`. Days are newest first, and those with no request are left out. */
export interface UsageReport {
  total: Total;
  days: (Total & Pick<UsageRow, "day">)[];
  threads: (Total & Pick<UsageRow, "thread"> & { title?: string })[];
  models: (Total & Pick<UsageRow, "model" | "provider">)[];
  rows: UsageRow[];
}

export const USUAL_DAYS = 30;
export const MOST_DAYS = 3660;

declare module "../../protocol/methods.ts" {
  interface Methods {
    "usage.thread": Method<{ thread: string }, Total>;
    "usage.report": Method<{ days?: number }, UsageReport>;
  }
}
