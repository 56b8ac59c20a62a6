import type { ThreadInfo } from "./entries.ts";

/** `refused`: the call was not run, for whatever reason. `approved`, `declined` and `expired` are answers to a question about one. */
export const AUDIT_OUTCOMES = [
  "ran",
  "failed",
  "refused",
  "cancelled",
  "unknown",
  "approved",
  "declined",
  "expired",
] as const;
export type AuditOutcome = (typeof AUDIT_OUTCOMES)[number];

export interface AuditRow {
  /** Later rows have higher ones. */
  position: number;
  time: number;
  thread: Pick<ThreadInfo, "id" | "title" | "cwd">;
  tool: string;
  title: string;
  outcome: AuditOutcome;
  /** Who made the call, or answered. Absent where nobody did. */
  by?: "model" | "user" | `agent ${string}`;
  /** Why it was refused, or how far a yes reaches. */
  detail?: string;
}

export interface AuditFilter {
  outcomes?: AuditOutcome[];
  /** Words that the tool, the call's title, or the thread's title, id or folder must hold. */
  text?: string;
  before?: number;
  limit?: number;
}

export interface AuditPage {
  rows: AuditRow[];
  /** The `before` of the next page. A page may be short, or empty, and still have one. */
  next?: number;
}
