import type { Choice, Mode, ThreadInfo } from "./entries.ts";
import type { Failure } from "./errors.ts";
import type { Progress } from "./events.ts";
import type { Form } from "./form.ts";
import type { UnknownCall } from "./unresolved.ts";
/** What a running Hearth says of itself to the others on its machine. */
export interface Presence {
    id: string;
    pid: number;
    version: string;
    started: number;
    /** It answers JSON-RPC lines here. */
    socket: string;
    /** Where it serves HTTP, if it does. */
    url?: string;
}
export interface SettingRow {
    key: string;
    summary: string;
    /** `switch` takes no value as a flag; `list` can be repeated. */
    form: "value" | "switch" | "list";
    /** The flag's name without dashes, where it has one. */
    flag?: string;
    /** The placeholder of its value in help. */
    hint?: string;
    /** Completes "must be ...". */
    expects: string;
    choices?: readonly string[];
    /** Absent for one that is only a flag. */
    variable?: string;
    /** The values of all sources are joined. */
    addsUp?: boolean;
    default?: unknown;
    /** It belongs to the thread, which keeps it when it is resumed. */
    sticky?: boolean;
    /** It holds once any source sets it. */
    firm?: boolean;
    /** In a face that goes on to other threads, the flag is for its `first` thread alone, or for `new` ones alone. */
    onlyFor?: "first" | "new";
    /** While its flag is given, the variables of these settings are not passed on to a thread that is spawned. */
    dropsVariables?: readonly string[];
}
export interface SettingValue {
    key: string;
    value: unknown;
    /** The value is left out, as it may hold secrets. */
    withheld?: boolean;
    source: string;
    /** It is among the user's settings for this folder alone. */
    forFolder?: boolean;
}
export interface Permission {
    kind: "allow" | "ask" | "deny";
    /** A rule, or `auto`. */
    rule: string;
    source: string;
    revocable: boolean;
}
export interface Rights {
    cwd: string;
    /** Where its settings and trust come from. */
    settingsFolder: string;
    /** Who has spawned a thread with these rights, the nearest last. */
    spawners: string[];
    options: Record<string, unknown>;
}
/** What a slash command gives back, as plain data that every face can show. */
export interface CommandOutcome {
    text?: string;
    /** A model's answer. */
    markdown?: string;
    /** A message for the face to send, as if the user had typed it. */
    send?: string;
    /** Unified diff. */
    diff?: string;
    /** Rows to choose from, under `text`. Choosing one runs its `command`, such as `/rewind 3`. */
    choices?: {
        label: string;
        detail?: string;
        command?: string;
    }[];
    /** Tabs of rows to read and change. */
    form?: Form;
    /** Text for the composer, such as a message that was rewound. */
    draft?: string;
    /** Until the next message, the face shows `label` and offers a way back, which runs `command`. */
    cancel?: {
        label: string;
        command: string;
    };
}
export interface FlagRow extends Pick<SettingRow, "summary" | "form" | "hint"> {
    name: string;
    /** The key of the setting that it sets. */
    setting?: string;
}
export type FlagValues = Record<string, true | string | string[] | undefined>;
export interface SubcommandRow {
    group: string;
    verb?: string;
    /** Its words, as help shows them: `[X]` is optional and `X...` repeats. */
    takes?: string;
    summary: string;
    /** Its own, which go before the general ones of the same name. */
    flags?: FlagRow[];
    /** On the command line, a last word `-` stands for standard input. With `file` the `-` stays, and the text follows it. */
    piped?: boolean | "file";
    /** What the command line asks for unseen, or reads from a pipe, and adds as the last word. */
    secret?: string;
    /** It grants rights or acts with the user's, so the command line refuses it to a member of the fleet. */
    forUser?: boolean;
}
/** `data` is for programs; `rows` and then `text` are for people. */
export interface SubcommandOutcome {
    data: unknown;
    rows?: string[][];
    text?: string;
    /** For standard error, where `text` is meant for a pipe. */
    remark?: string;
    /** The first of the warnings that were sent as events, for a caller that did not listen. */
    warnings?: string[];
    /** The exit code is 1. */
    failed?: boolean;
    /** It stopped early, as a wait that timed out does, and the exit code is 3. */
    stopped?: boolean;
}
/** A subcommand that goes on whether or not its caller stays. */
export interface WatchedRun {
    id: string;
    title: string;
    progress?: Progress;
    /** The last few. */
    warnings: string[];
    /** It waits for `subcommand.answer`. */
    choice?: Choice;
    ended?: Pick<SubcommandOutcome, "text" | "failed"> & {
        error?: Failure;
    };
}
/** An inspector tab's content. `empty` is said when there are no rows. */
export type Table = {
    columns: string[];
    rows: string[][];
    empty: string;
} | {
    text: string;
};
/** Something in the window that `thread.drop` can take out. */
export interface WindowItem {
    entry: string;
    label: string;
    tokens: number;
}
export interface Check {
    name: string;
    status: "ok" | "warning" | "problem";
    detail: string;
    fix?: string;
}
export interface SearchHit {
    thread: ThreadInfo;
    snippet: string;
}
/** A file by which a project would set Hearth up. It is not used until the user trusts it. */
export interface ProjectFile {
    file: string;
    text: string;
}
export interface Opened {
    info: ThreadInfo;
    mode: Mode;
    untrusted: ProjectFile[];
    /** The values in force, by key, without those that may hold secrets. */
    settings: Record<string, unknown>;
    /** For `/resolve`. */
    unresolved: UnknownCall[];
    /** Another process has the thread, and these are its settings. */
    joined?: boolean;
}
