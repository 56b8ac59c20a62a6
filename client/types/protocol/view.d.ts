import type { CallRef, Entry, EntryKinds, Mode, Timings, Usage } from "./entries.ts";
import { type Activity, type Event, type Input, type Place, type Status, type WindowUse } from "./events.ts";
/** A call, from its question or start to its result. */
export interface Card {
    kind: "card";
    id: string;
    call: CallRef;
    /** It has asked for approval, and has not started. */
    waits?: true;
    /** The tail of what a running call has printed. */
    output: string;
    result?: EntryKinds["result"];
    /** The id of the result's entry. */
    resultEntry?: string;
    /** What the user found out about an `unknown` result. */
    resolution?: EntryKinds["resolution"];
}
/** One block of a transcript. An item that changes is replaced, so a face can cache its drawing by identity. */
export type Item = Card | Entry<"user" | "assistant" | "compaction" | "notice" | "end">;
/** A thread as a face shows it. */
export interface View {
    items: Item[];
    /** The reply that is streaming. */
    draft: {
        text: string;
        reasoning: string;
    };
    /** Open questions, oldest first. */
    questions: Entry<"question" | "choice">[];
    inbox: Input[];
    /** Whether a turn is under way. */
    running: boolean;
    activity: Activity;
    mode: Mode;
    model?: string;
    /** The settings that belong to the thread, once it has stored any. */
    options?: EntryKinds["options"]["values"];
    statuses: Map<string, Status>;
    window?: WindowUse;
    lastStep?: {
        usage: Usage;
        timings?: Timings;
    };
    /** Of the entries that are shown. */
    usage: Usage;
    /** What the thread has used in all, which is what it has cost. */
    spent?: Usage;
    /** Where its text goes. */
    place?: Place;
    /** Of the newest entry folded in. */
    seq: number;
    /** Counts the times that `items` was replaced by another branch. */
    branch: number;
}
export declare function emptyView(mode?: Mode): View;
/** Folds one event into the view, in place: copying a long transcript for every token would be quadratic. */
export declare function reduce(view: View, event: Event): void;
