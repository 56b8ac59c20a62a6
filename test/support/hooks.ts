import { join } from "node:path";
import type { Body } from "./model-server.ts";
import { journalIn } from "./requests.ts";

/** One event's list, with one hook in it. */
export const on = (matcher: string, command: string, more = {}) => [
  { matcher, hooks: [{ type: "command", command, ...more }] },
];

/** A hook that prints this JSON. */
export const says = (output: object): string => `cat <<'END'\n${JSON.stringify(output)}\nEND`;
export const saysFor = (hookSpecificOutput: object): string => says({ hookSpecificOutput });

/** A hook that keeps its input for `logged`. Many scripts open their input by this name. */
export const LOG = "cat /dev/stdin >> hooks.log";

export const logged = (cwd: string): Body[] => journalIn(join(cwd, "hooks.log"));
