import type { Event } from "./events.ts";

/** How far a client has followed a thread. */
export interface Position {
  /** The sequence number of the newest entry that it has. */
  after?: number;
  /** That entry's id. With it, a client whose entry a crash has taken is given the branch anew. */
  entry?: string;
}

/** Where a client stands once it has this event; undefined when the event does not move it. */
export function positionAfter(event: Event): Position | undefined {
  if (event.type !== "entry" && event.type !== "branch") return undefined;
  const newest = event.type === "entry" ? event.entry : event.entries.at(-1);
  return { after: newest?.seq ?? 0, entry: newest?.id };
}

/** The topic of the status that has a label while another process runs the thread. */
export const HOLDER_TOPIC = "holder";
