/** An error as it travels in entries and receipts. `code` is for programs, `message` is one line for people. */
export interface Failure {
    code: string;
    message: string;
    /** With the code `usage_limit`: when the allowance is renewed, in milliseconds since 1970, if that is known. */
    resetsAt?: number;
}
/** An expected failure, whose message names the cause and, where there is one, the fix. */
export declare class HearthError extends Error {
    readonly code: string;
    resetsAt?: number;
    constructor(code: string, message: string);
}
export declare const badUsage: (message: string) => HearthError;
export declare const INTERRUPTED: Failure;
export declare const interruption: () => HearthError;
/** Ends a turn as `stopped` rather than `failed`: a limit was reached, nothing broke. */
export declare class Stop extends HearthError {
}
/** A subscription's allowance is used up. */
export declare class UsageLimit extends HearthError {
    resetsAt?: number | undefined;
    constructor(message: string, resetsAt?: number | undefined);
}
/** Another process has the thread's lease. Nothing has been done. */
export declare class HeldElsewhere extends HearthError {
}
/** Uncaught errors that have been reported, and that Hearth can outlive. */
export declare const claimed: WeakSet<Error>;
export declare function toFailure(error: unknown): Failure;
