// The rows of a subcommand's own flags.
import type { FlagRow } from "../protocol/methods.ts";

export const value = (name: string, hint: string, summary: string): FlagRow => ({ name, hint, summary, form: "value" });
export const toggle = (name: string, summary: string): FlagRow => ({ name, summary, form: "switch" });
