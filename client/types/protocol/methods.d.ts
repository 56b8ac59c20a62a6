import * as z from "zod/mini";
import { type Entry, type JsonSchema, type Mode, type ModelChoice, type ThreadInfo, type Usage } from "./entries.ts";
import type { Event, Input, WindowUse } from "./events.ts";
import type { Position } from "./following.ts";
import type { Form } from "./form.ts";
import type { UnknownCall } from "./unresolved.ts";
/** A row of the method table. `result` exists only as a type. */
export interface Method<Params = unknown, Result = unknown> {
    summary: string;
    params: z.ZodMiniType<Params>;
    /** `read`: it changes nothing, so a read-only token may call it. `local`: it is never served over the network. */
    reach?: "read" | "local";
    result?: Result;
}
/** `method<Result>()(summary, shape)`: two calls, so that the result is stated and the parameters are inferred. */
export declare function method<Result = void>(): <Shape extends z.core.$ZodShape>(summary: string, shape: Shape, reach?: Method["reach"]) => Method<z.output<z.ZodMiniObject<Shape>>, Result>;
/** A method as programs are told of it. */
export interface MethodRow extends Pick<Method, "summary" | "reach"> {
    name: string;
    /** Only when schemas were asked for. */
    params?: JsonSchema;
}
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
    variable?: string;
    default?: unknown;
    /** It belongs to the thread, which keeps it when it is resumed. */
    sticky?: boolean;
}
export interface SettingValue {
    key: string;
    value: unknown;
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
export interface SubcommandRow {
    group: string;
    verb?: string;
    /** Its words, as help shows them: `[X]` is optional and `X...` repeats. */
    takes?: string;
    summary: string;
}
/** `data` is for programs; `rows` and then `text` are for people. */
export interface SubcommandOutcome {
    data: unknown;
    rows?: string[][];
    text?: string;
    /** The exit code is 1. */
    failed?: boolean;
}
/** An inspector tab's content. `empty` is said when there are no rows. */
export type Table = {
    columns: string[];
    rows: string[][];
    empty: string;
} | {
    text: string;
};
export interface ThreadUsage {
    thread: ThreadInfo;
    steps: number;
    usage: Usage;
}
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
    /** The values in force, by key. */
    settings: Record<string, unknown>;
    /** For `/resolve`. */
    unresolved: UnknownCall[];
    /** Another process has the thread, and these are its settings. */
    joined?: boolean;
}
/** The host's own methods. Wherever a thread is named, a unique prefix of its id is enough. */
export declare const coreMethods: {
    "thread.open": Method<{
        cwd: string;
        thread?: string | undefined;
        move?: boolean | undefined;
        latest?: boolean | undefined;
        parent?: string | undefined;
        title?: string | undefined;
        attended: boolean;
        options?: Record<string, unknown> | undefined;
        join?: boolean | undefined;
        resume?: boolean | undefined;
    }, Opened>;
    "thread.close": Method<{
        thread: string;
    }, void>;
    "thread.connect": Method<{
        thread: string;
    }, ModelChoice & {
        vision?: boolean;
    }>;
    "thread.send": Method<{
        thread: string;
        text: string;
        key?: string | undefined;
        images?: {
            mime: string;
            base64: string;
        }[] | undefined;
        delivery?: "queue" | "steer" | undefined;
        here?: boolean | undefined;
    }, {
        key: string;
    }>;
    "thread.withdraw": Method<{
        thread: string;
        key?: string | undefined;
    }, Input[]>;
    "thread.call": Method<{
        thread: string;
        tool: string;
        args: Record<string, unknown>;
    }, {
        call: import("./entries.ts").CallRef;
        status: import("./entries.ts").ResultStatus;
        text: string;
        data?: import("./entries.ts").ResultData;
        images?: import("./entries.ts").Image[];
        artifact?: string;
        ms: number;
    }>;
    "thread.configure": Method<{
        thread: string;
        options: Record<string, unknown>;
    }, ModelChoice | undefined>;
    "thread.rename": Method<{
        thread: string;
        title: string;
    }, void>;
    "thread.drop": Method<{
        thread: string;
        entry: string;
    }, void>;
    "thread.usage": Method<{
        limit?: number | undefined;
    }, ThreadUsage[]>;
    "thread.recall": Method<{
        cwd: string;
        limit?: number | undefined;
    }, string[]>;
    "thread.interrupt": Method<{
        thread: string;
    }, void>;
    "thread.wait": Method<{
        thread: string;
    }, void>;
    "thread.detach": Method<{
        thread: string;
    }, {
        url: string;
    }>;
    "thread.answer": Method<{
        thread: string;
        question: string;
        decision: "always" | "auto" | "no" | "once" | "thread";
        note?: string | undefined;
        args?: Record<string, unknown> | undefined;
    }, void>;
    "thread.mode": Method<{
        thread: string;
        mode: "build" | "chat" | "plan";
    }, void>;
    "thread.window": Method<{
        thread: string;
    }, WindowUse & {
        items: WindowItem[];
    }>;
    "thread.read": Method<{
        thread: string;
        after?: number | undefined;
        limit?: number | undefined;
        last?: number | undefined;
    }, {
        info: ThreadInfo;
        entries: Entry[];
        inbox: Input[];
    }>;
    "thread.list": Method<{
        cwd?: string | undefined;
        parent?: string | undefined;
        limit?: number | undefined;
    }, ThreadInfo[]>;
    "thread.search": Method<{
        text: string;
        limit?: number | undefined;
    }, SearchHit[]>;
    "thread.fork": Method<{
        thread: string;
    }, ThreadInfo>;
    "thread.delete": Method<{
        thread: string;
    }, ThreadInfo>;
    "artifact.read": Method<{
        thread: string;
        name: string;
        offset?: number | undefined;
    }, {
        text: string;
        next?: number;
    }>;
    "command.list": Method<{
        cwd?: string | undefined;
    }, {
        name: string;
        hint?: string;
        summary: string;
    }[]>;
    "command.run": Method<{
        thread: string;
        name: string;
        text: string;
    }, CommandOutcome>;
    "subcommand.list": Method<Record<string, never>, SubcommandRow[]>;
    "subcommand.run": Method<{
        id: string;
        group: string;
        verb?: string | undefined;
        words: string[];
        cwd: string;
        project?: boolean | undefined;
        attended: boolean;
        options?: Record<string, unknown> | undefined;
    }, SubcommandOutcome>;
    "subcommand.answer": Method<{
        id: string;
        option?: string | undefined;
    }, void>;
    "subcommand.interrupt": Method<{
        id: string;
    }, void>;
    "inspector.tabs": Method<Record<string, never>, string[]>;
    "inspector.read": Method<{
        thread: string;
        tab: string;
    }, Table>;
    "permissions.list": Method<{
        thread: string;
    }, Permission[]>;
    "permissions.revoke": Method<{
        thread: string;
        rule: string;
    }, void>;
    "settings.describe": Method<Record<string, never>, SettingRow[]>;
    "settings.list": Method<{
        cwd: string;
        options?: Record<string, unknown> | undefined;
    }, SettingValue[]>;
    "settings.set": Method<{
        cwd: string;
        key: string | string[];
        value?: unknown;
        project?: boolean | undefined;
    }, {
        file: string;
        before?: unknown;
    }>;
    "project.trust": Method<{
        cwd: string;
        shown?: {
            file: string;
            text: string;
        } | undefined;
    }, {
        files: string[];
    }>;
    "host.methods": Method<{
        schemas?: boolean | undefined;
    }, MethodRow[]>;
    "host.list": Method<Record<string, never>, (Presence & {
        threads: {
            thread: string;
            working: boolean;
        }[];
    })[]>;
    "host.configure": Method<{
        options?: Record<string, unknown> | undefined;
        url?: string | undefined;
    }, void>;
    "host.moved": Method<{
        thread: string;
    }, void>;
    "host.doctor": Method<{
        cwd: string;
        options?: Record<string, unknown> | undefined;
    }, Check[]>;
};
type CoreMethods = typeof coreMethods;
/** Every method. A plugin adds its own by declaration merging. */
export interface Methods extends CoreMethods {
}
export type MethodName = keyof Methods;
export type ParamsOf<Name extends MethodName> = Methods[Name] extends Method<infer Params, unknown> ? Params : never;
export type ResultOf<Name extends MethodName> = Methods[Name] extends Method<unknown, infer Result> ? Result : never;
/** All that a face can do: one table of methods and a subscription. */
export interface Host {
    call<Name extends MethodName>(name: Name, params: ParamsOf<Name>): Promise<ResultOf<Name>>;
    /** Live events of every open thread. Returns the way to unsubscribe. */
    subscribe(listener: (event: Event) => void): () => void;
    /**
     * Gives the listener a thread's entries after `from`, then how things stand, then its live events, with no gap and no
     * entry twice, whichever process runs it. Resolves, with the way to stop, once it is up to date.
     */
    follow(thread: string, listener: (event: Event) => void, from?: Position): Promise<() => void>;
    /** Interrupts what runs and ends all that was started. */
    close(): Promise<void>;
}
export {};
