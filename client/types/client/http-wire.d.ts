import { type Failure } from "../protocol/errors.ts";
/** Worth another try: the server, or the process that it forwarded to, has gone or is full. */
export declare const PASSING: string[];
export declare const isLoopback: (hostname: string) => boolean;
/** The address under which the API lies, if a token may be sent there. */
export declare function baseOf(given: string, insecure?: boolean): string;
export declare function parseReply(text: string): {
    result?: unknown;
    error?: Failure;
} | undefined;
export type Fetch = (url: string, init: RequestInit) => Promise<Response>;
export interface Exchange {
    url: string;
    token: string;
    /** Makes it a POST. */
    body?: string;
    signal: AbortSignal;
    /** The server sends heartbeats, so a connection that is silent for this long is dead. */
    silenceMs: number;
    send?: Fetch;
}
/** Gives the text of a good answer as it arrives. Whatever the network does is thrown as `unreachable`. */
export declare function exchange({ url, token, body, signal, silenceMs, send, }: Exchange): AsyncGenerator<string>;
