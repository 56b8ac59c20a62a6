import type { Args, CallRef, Entry } from "./entries.ts";
/** A call that was running when Hearth ended. `id` is that of its result's entry. */
export interface UnknownCall {
    id: string;
    call: CallRef;
    args: Args;
}
/** The calls whose outcome is unknown and that nobody has looked into yet, oldest first. */
export declare function unresolved(entries: readonly Entry[]): UnknownCall[];
