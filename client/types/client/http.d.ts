import type { Host } from "../protocol/methods.ts";
import { type Fetch } from "./http-wire.ts";
/** `rejected`: the server does not take the token. */
export type ConnectionState = "connected" | "unreachable" | "rejected";
export interface ConnectOptions {
    url: string;
    token: string;
    /** Allows the token to go by plain HTTP to another machine. */
    insecure?: boolean;
    /** Asked before each request for the URL and token to use instead, for a server that may have moved or gone. */
    locate?(): Promise<{
        url: string;
        token: string;
    }>;
    /** Told of each change. */
    onState?(state: ConnectionState): void;
    /** A connection that is silent for this long is dead. The server's heartbeats are 5 s apart. */
    silenceMs?: number;
    /** Sends the requests, in place of `fetch`. */
    fetch?: Fetch;
}
/** `randomUUID` is missing from a page that came by plain HTTP. */
export declare const newKey: () => string;
/** Waits longer after each failure. The chance in it keeps a server's clients from all coming back at once. */
export declare function backOff(failures: number, signal: AbortSignal): Promise<void>;
/**
 * The host of a `hearth serve`. Streams resume by themselves, and `thread.send` and `thread.wait` are repeated until
 * they are answered. Any other call is made once, and fails as `unreachable` if no answer comes. `close` ends nothing
 * on the server.
 */
export declare function connect(options: ConnectOptions): Host;
