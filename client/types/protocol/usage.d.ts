import type { Usage } from "./entries.ts";
export declare const NO_USAGE: Usage;
/** The part of the cost that is known. */
export declare const knownCost: ({ cost, costAtLeast }: Usage) => number;
export declare function addUsage(total: Usage, more?: Usage): Usage;
/** "$0", "$0.0042", "$1.50". An amount above nothing never looks like nothing. */
export declare function dollars(amount: number): string;
/** "$1.50", "~$1.50", "$1.50 + unknown", "unknown cost". Undefined where nothing is charged. */
export declare function costText({ cost, costAtLeast, estimated }: Usage): string | undefined;
