// Where a thread's use is counted. One plugin writes these keys, and a worker keeps them on its server.

/** The plugin whose storage holds them. */
export const SPENDING = "spending";

export const threadKey = (thread: string): string => `thread:${thread}`;

/** A key for each thread, so that a step costs the same however many threads the day has had. */
export const dayKey = (day: string, thread = ""): string => `day:${day}:${thread}`;

const STORED = new RegExp(`^${SPENDING}:(?:${threadKey("")}|${dayKey("([\\d-]{10})")})(\\w+)$`);

/** Whose use a key of the store counts, if it is one of these: in all, or on one `day`. */
export function spentBy(stored: string): { thread?: string; day?: string } {
  const [, day, thread] = STORED.exec(stored) ?? [];
  return { thread, day };
}
