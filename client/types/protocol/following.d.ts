import type { Event } from "./events.ts";
/** How far a client has followed a thread. */
export interface Position {
    /** The sequence number of the newest entry that it has. */
    after?: number;
    /** That entry's id. With it, a client whose entry a crash has taken is given the branch anew. */
    entry?: string;
}
/** Where a client stands once it has this event; undefined when the event does not move it. */
export declare function positionAfter(event: Event): Position | undefined;
/** The topic of the status that has a label while another process runs the thread. */
export declare const HOLDER_TOPIC = "holder";
