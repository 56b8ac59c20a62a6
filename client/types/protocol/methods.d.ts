import * as z from "zod/mini";
import { type AuditPage } from "./audit.ts";
import { type Entry, type JsonSchema, type ModelChoice, type ThreadInfo } from "./entries.ts";
import type { Event, Input, WindowUse } from "./events.ts";
import type { Position } from "./following.ts";
import type { Check, CommandOutcome, Opened, Permission, Presence, Rights, SearchHit, SettingRow, SettingValue, SubcommandOutcome, SubcommandRow, Table, WatchedRun, WindowItem } from "./results.ts";
export type * from "./results.ts";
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
type Holding = Presence & {
    threads: {
        thread: string;
        working: boolean;
    }[];
};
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
        settingsFrom?: string | undefined;
        spawners?: string[] | undefined;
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
    "thread.post": Method<{
        thread: string;
        text: string;
        key: string;
    }, void>;
    "thread.rights": Method<{
        thread: string;
    }, Rights>;
    "thread.may": Method<{
        thread: string;
        tool: string;
        args: Record<string, unknown>;
        cwd: string;
    }, boolean>;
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
        by?: string | undefined;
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
        kinds?: string[] | undefined;
        branch?: boolean | undefined;
        before?: number | undefined;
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
    "thread.audit": Method<{
        outcomes?: ("approved" | "cancelled" | "declined" | "expired" | "failed" | "ran" | "refused" | "unknown")[] | undefined;
        text?: string | undefined;
        before?: number | undefined;
        limit?: number | undefined;
    }, AuditPage>;
    "thread.fork": Method<{
        thread: string;
    }, ThreadInfo>;
    "thread.delete": Method<{
        thread: string;
    }, ThreadInfo>;
    "model.find": Method<{
        cwd: string;
        options?: Record<string, unknown> | undefined;
    }, ModelChoice & {
        agent?: boolean;
    }>;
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
        title?: string | undefined;
        group: string;
        verb?: string | undefined;
        words: string[];
        cwd: string;
        project?: boolean | undefined;
        flags?: Record<string, string | true | string[]> | undefined;
        attended: boolean;
        options?: Record<string, unknown> | undefined;
    }, SubcommandOutcome>;
    "subcommand.answer": Method<{
        id: string;
        option?: string | undefined;
    }, void>;
    "subcommand.watch": Method<{
        after?: string | undefined;
    }, {
        version: string;
        runs: WatchedRun[];
    }>;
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
        bounded?: boolean | undefined;
        reveal?: string | boolean | undefined;
    }, SettingValue[]>;
    "settings.files": Method<{
        cwd: string;
    }, {
        user: string;
        project: string;
    }>;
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
    "host.list": Method<Record<string, never>, Holding[]>;
    "host.watch": Method<{
        after?: number | undefined;
    }, {
        version: number;
        hosts: Holding[];
    }>;
    "host.joined": Method<{
        thread: string;
    }, boolean>;
    "host.configure": Method<{
        options?: Record<string, unknown> | undefined;
        url?: string | undefined;
    }, void>;
    "host.serve": Method<{
        flags?: string[] | undefined;
    }, {
        started: boolean;
    }>;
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
    /** `gone` says that the caller no longer listens, so a call that only waits may end. */
    call<Name extends MethodName>(name: Name, params: ParamsOf<Name>, gone?: AbortSignal): Promise<ResultOf<Name>>;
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
