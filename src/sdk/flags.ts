// The rows of a subcommand's own flags.
import type { FlagRow } from "../protocol/methods.ts";

export const value = (name: string, hint: string, summary: string): FlagRow => ({ name, hint, summary, form: "value" });
export const toggle = (name: string, summary: string): FlagRow => ({ name, summary, form: "switch" });

/** Settings that the help of a command which spawns members should name. */
export const REMOTE_FLAGS: FlagRow[] = [
  { name: "remote", setting: "remote", form: "switch", summary: "run on a worker, and return the result as a branch" },
  { name: "label", setting: "label", form: "list", hint: "NAME", summary: "a label that the worker must have" },
];
