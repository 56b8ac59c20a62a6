import type { Failure } from "./errors.ts";
export declare const MODES: readonly ["build", "plan", "chat"];
export type Mode = (typeof MODES)[number];
export type Args = Record<string, unknown>;
export interface Image {
    mime: string;
    base64: string;
}
/** The part of JSON Schema that Hearth reads; other keywords pass through. */
export interface JsonSchema {
    type?: string | string[];
    description?: string;
    properties?: Record<string, JsonSchema>;
    required?: string[];
    items?: JsonSchema;
    enum?: unknown[];
    [keyword: string]: unknown;
}
/** A tool as a model is shown it. */
export interface ToolSpec {
    name: string;
    description: string;
    parameters: JsonSchema;
}
/** A call after repair. One with a `problem` is never run: the problem is its result. */
export interface Call {
    id: string;
    name: string;
    args: Args;
    problem?: string;
}
/** Enough of a call to draw its card. `parent` is set when another call, such as `use`, made it. */
export interface CallRef {
    id: string;
    tool: string;
    title: string;
    parent?: string;
    /** The user made it, not the model. */
    byUser?: boolean;
}
/** Token counts; `input` includes `cached`. */
export interface Usage {
    input: number;
    cached: number;
    output: number;
    /** Of `input`, what a hosted API wrote to its cache, which has a price of its own. */
    cacheWritten?: number;
    /** In US dollars. With neither this nor `costAtLeast`, nothing is charged, as for a local model. */
    cost?: number;
    /** Stands in place of `cost` when that of some request is unknown: the sum of the others. */
    costAtLeast?: number;
    /** Some of it is Hearth's estimate, as for a request that was interrupted. */
    estimated?: boolean;
}
/** Reasoning as its provider signed or encrypted it. It goes back unchanged, and only to its `origin`. */
export interface Sealed {
    origin: string;
    /** A hash of the conversation before it, where the provider signs that too. */
    after?: string;
    data: string;
}
/** As the engine reports them. */
export interface Timings {
    prefillMs?: number;
    tokensPerSecond?: number;
}
/** What a call is about to do, for the person who approves it. */
export interface Preview {
    /** Unified diff. */
    diff?: string;
    command?: string;
}
export interface Todo {
    text: string;
    state: "open" | "doing" | "done";
}
/** A question of the model's own. Any text is a valid answer; `confirm` has the choices yes and no. */
export interface Form {
    type: "choice" | "confirm" | "text";
    choices: string[];
}
/** The child thread whose question is put in its parent. */
export type Asker = Pick<ThreadInfo, "id" | "title">;
/** A question of Hearth's own, such as whether to download something. */
export interface Choice {
    title: string;
    text: string;
    options: string[];
    /** `text` is a plan, in Markdown. A yes may carry the user's version as `args.text`, and a `no` a `note`. */
    plan?: boolean;
    from?: Asker;
}
/** Plain data about a result, for faces and plugins. The model sees none of it. */
export interface ResultData {
    /** Unified diff of what changed. */
    diff?: string;
    /** A few words for the card, such as "42 lines". */
    summary?: string;
    exitCode?: number;
    /** Why a call was refused, in words for the user. */
    refusal?: string;
    /** The whole todo list, which replaces the one before. */
    todos?: Todo[];
    /** What a child thread used for this call. */
    childUsage?: Usage;
    [key: string]: unknown;
}
/** `unknown`: Hearth ended while the call ran, so its effect may or may not have happened. */
export type ResultStatus = "ok" | "error" | "refused" | "cancelled" | "unknown";
/** `thread` and `always` also grant the question's rules; `auto` also turns auto approvals on for the folder. */
export declare const DECISIONS: readonly ["once", "thread", "always", "auto", "no"];
export type Decision = (typeof DECISIONS)[number];
export interface Answer {
    /** `expired`: nobody answered within `approvalTimeout`. */
    decision: Decision | "cancelled" | "expired";
    /** Told to the model. */
    note?: string;
    /** Run the call with these arguments instead. */
    args?: Args;
    /** The agent that answered. Its yes is no person's, so a command still runs confined. */
    by?: string;
}
/** Text from Hearth to the model. A newer note replaces the meaning of an older one with the same topic. */
export interface Note {
    text: string;
    topic?: string;
    /** Survives compaction. */
    pinned?: boolean;
}
export interface ModelChoice {
    backend: string;
    baseUrl: string;
    id: string;
    window: number;
    /** The name of the variable that holds the key, never the key. */
    apiKeyEnv?: string;
    /** Who gets the conversation, such as "openrouter.ai", if it leaves this machine. */
    away?: string;
    /** What gets it on this machine, such as "localhost:4000", if that may pass it on. */
    via?: string;
    /** Of a model that Hearth runs itself, which may lie outside the library, be moved, or lose its id to another. */
    file?: {
        path: string;
        stamp: string;
    };
}
export type TurnStatus = "done" | "failed" | "stopped" | "interrupted";
export interface TurnSummary {
    status: TurnStatus;
    /** The final answer. */
    text: string;
    steps: number;
    /** Calls refused because nobody could be asked. */
    refused: number;
    usage: Usage;
    error?: Failure;
}
/** The data of each kind of entry. A plugin adds kinds by declaration merging; folds skip kinds they do not know. */
export interface EntryKinds {
    /** The frozen start of every request of the thread. */
    prompt: {
        system: string;
        tools: ToolSpec[];
    };
    model: ModelChoice;
    mode: {
        mode: Mode;
    };
    /** The settings that belong to the thread, such as its agent. A resumed thread is opened with them. */
    options: {
        values: Record<string, unknown>;
    };
    /** `shown` is what the model gets instead of a text that is too large for the window. */
    user: {
        key: string;
        text: string;
        shown?: string;
        images?: Image[];
    };
    note: Note;
    assistant: {
        text: string;
        calls: Call[];
        reasoning?: string;
        /** It came while calls of the reply before it still ran, and is one step with that reply. */
        alongside?: true;
        /** The wire field that carried the reasoning, and that replays it. */
        reasoningField?: string;
        sealed?: Sealed;
        /** `length`: cut by the output limit. `aborted`: cut by the user, an error or a guard. */
        finish: "stop" | "length" | "aborted";
        usage?: Usage;
        timings?: Timings;
        /** Hearth's uncalibrated count of the request, which `usage.input` calibrates. */
        estimate?: number;
    };
    /**
     * `grants` are the rules that the answers `thread` and `always` would add; with none, those are not offered.
     * With a `form` it is no approval: `reason` is the model's question, answered by `once` with the answer as `note`.
     */
    question: {
        call: CallRef;
        args: Args;
        reason: string;
        preview: Preview;
        grants: string[];
        offersAuto: boolean;
        /** A yes holds for the folder: `once` is taken as `always`. */
        lasting?: boolean;
        /** The thread runs on a worker, so `always` is taken as `thread`, and `auto` is for the thread too. */
        threadOnly?: boolean;
        form?: Form;
        from?: Asker;
    };
    /** Answered by `once`, with the option as `note`. */
    choice: Choice;
    answer: Answer & {
        question: string;
    };
    /** What became of a plan. The `text` of an `edited` one is the user's, and approved. Nobody judged a `proposed` one. */
    plan: {
        text: string;
        state: "proposed" | "approved" | "edited" | "rejected";
        note?: string;
    };
    /** A decision on the next step, made before it. Only a `steered` one reached the model. */
    route: {
        outcome: "steered" | "unsure" | "failed" | "free";
        choice?: string;
        confidence?: number;
        detail?: string;
        ms: number;
        usage: Usage;
    };
    /** All the rules that are granted for this thread from here on. */
    grants: {
        rules: string[];
    };
    /** Written before a call runs, and synced to disk first when it `changes` anything, if only by calls that it `delegates`. */
    intent: {
        call: CallRef;
        args: Args;
        changes: boolean;
        delegates?: true;
    };
    result: {
        call: CallRef;
        status: ResultStatus;
        text: string;
        data?: ResultData;
        images?: Image[];
        /** The name of the whole output, when `text` is only part of it. */
        artifact?: string;
        ms: number;
    };
    /** What the user found out about the `unknown` result with that entry id. */
    resolution: {
        result: string;
        outcome: "done" | "not-done";
        note?: string;
    };
    /** The user took the entry with that id out of the model's window. */
    drop: {
        entry: string;
    };
    /** Its parent is where the conversation went back to; `from` is the entry that was newest until then. */
    rewind: {
        from: string;
    };
    /** From here on the model sees `notes`, then `summary`, then the entries from the id `keepFrom` on. */
    compaction: {
        summary: string;
        notes: Note[];
        keepFrom?: string;
        method: "model" | "digest";
        /** Other work begins here, so no later compaction brings back what came before. */
        afresh?: true;
        tokensBefore: number;
        tokensAfter: number;
        usage?: Usage;
    };
    /** Text from Hearth to the user. With a `key`, it stands in place of that message, which was not delivered. */
    notice: {
        level: "info" | "warning";
        text: string;
        key?: string;
    };
    end: TurnSummary;
}
export type EntryKind = keyof EntryKinds;
/** An entry that is not stored yet. */
export type Draft<K extends EntryKind = EntryKind> = {
    [Kind in K]: {
        kind: Kind;
        data: EntryKinds[Kind];
    };
}[K];
/** An immutable record. `parent` makes a thread a tree; `seq` counts up from 1 within the thread. */
export type Entry<K extends EntryKind = EntryKind> = Draft<K> & {
    id: string;
    parent: string | null;
    seq: number;
    time: number;
};
export interface ThreadInfo {
    id: string;
    /** From the first message; empty until there is one. */
    title: string;
    cwd: string;
    created: number;
    updated: number;
    forkedFrom?: string;
    /** The thread that it works for, and is deleted with. */
    parent?: string;
}
/** The path from the root to the newest entry: the conversation as it stands. */
export declare function liveBranch(entries: readonly Entry[]): Entry[];
/** The data of the newest entry of a kind. */
export declare function latest<K extends EntryKind>(entries: readonly Draft[], kind: K): EntryKinds[K] | undefined;
