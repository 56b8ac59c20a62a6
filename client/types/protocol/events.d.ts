import type { Choice, Entry, Image, Usage } from "./entries.ts";
import type { Failure } from "./errors.ts";
/** A stored message that the loop has not taken yet. */
export interface Input {
    /** Chosen by the sender; the same key is delivered once. */
    key: string;
    text: string;
    images?: Image[];
    /** `steer` joins the running turn at its next step, `queue` waits for its end, `note` is from Hearth to the model. */
    delivery: "steer" | "queue" | "note";
}
export declare const isMessage: (input: Input) => boolean;
/** A long job of Hearth's own, such as a download. `done` and `total` are bytes. */
export interface Progress {
    label: string;
    done?: number;
    total?: number;
    /** The amounts count things, and not bytes. */
    counted?: boolean;
}
/** What a thread is waiting for. */
export type Activity = {
    phase: "idle" | "connecting" | "queued" | "waiting" | "warming" | "compacting" | "checking" | "calling";
}
/** `done` and `total` leave out the `cached` tokens, so their ratio is the progress of the real work. */
 | {
    phase: "prefill";
    done: number;
    total: number;
    cached: number;
    ms: number;
} | ({
    phase: "working";
} & Progress) | {
    phase: "retrying";
    attempt: number;
    delayMs: number;
    reason: string;
};
/** Reading the prompt and writing a call end with the reply, and no event says so. */
export declare const afterReply: (activity: Activity) => Activity;
/** What fills the window, in tokens. */
export interface WindowUse {
    window: number;
    used: number;
    parts: {
        name: string;
        tokens: number;
    }[];
}
/** Where a thread's text goes. */
export interface Place {
    /** Who gets it outside this machine, for the thread's model, its subagents, routing or embeddings. */
    away: string[];
    /** What gets it on this machine, and may pass it on. */
    via?: string;
    /** Whether a model has been found. */
    connected: boolean;
    localOnly: boolean;
}
/** What a plugin has to show of a thread. It replaces the one before with the same topic. */
export interface Status {
    topic: string;
    /** For the status line. */
    label?: string;
    /** Shown until the thread's first message. */
    hints?: string[];
    place?: Place;
    /** All that the thread and its subagents have used, on any branch and in asides too. */
    spent?: Usage;
}
/** Disposable: a client that misses one loses nothing that a later entry does not hold. */
export type Delta = {
    type: "text" | "reasoning";
    text: string;
}
/** Replaces the reply in progress. */
 | {
    type: "draft";
    text: string;
    reasoning: string;
}
/** Live output of a running call. */
 | {
    type: "output";
    call: string;
    text: string;
} | {
    type: "activity";
    activity: Activity;
} | {
    type: "inbox";
    inputs: Input[];
} | {
    type: "window";
    model: string;
    use: WindowUse;
}
/** The host keeps the newest of each topic for clients that come later. */
 | {
    type: "status";
    status: Status;
}
/** The thread has been renamed. */
 | {
    type: "title";
    title: string;
}
/** The live branch after a rewind. It replaces all that was shown. */
 | {
    type: "branch";
    entries: Entry[];
}
/** The turn is over, and its end could not be stored; or, with `unknown_thread`, the thread has been deleted. */
 | {
    type: "failure";
    error: Failure;
}
/** A subcommand waits for `subcommand.answer`. In a thread, a choice is an entry. */
 | {
    type: "choice";
    choice: Choice;
}
/** For the user, and not worth storing. */
 | {
    type: "toast";
    level: "info" | "warning";
    text: string;
};
export type Event = ({
    type: "entry";
    entry: Entry;
} | Delta) & {
    thread: string;
};
