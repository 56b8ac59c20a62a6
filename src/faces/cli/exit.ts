import type { TurnSummary } from "../../protocol/entries.ts";
import type { Failure } from "../../protocol/errors.ts";

const BAD_USAGE = new Set([
  "usage",
  "bad_settings",
  "unknown_thread",
  "unknown_model",
  "unknown_member",
  "ambiguous_member",
  "unknown_ask",
  "name_taken",
  "missing_key",
  "local_only",
]);

export function exitCodeOf(error: Failure): number {
  if (error.code === "refused") return 3;
  return error.code === "interrupted" ? 130 : BAD_USAGE.has(error.code) ? 2 : 1;
}

export function exitCodeOfTurn({ status, error }: TurnSummary): number {
  if (status === "stopped") return 3;
  return error ? exitCodeOf(error) : 0;
}

/** The last line of `--json`. `thread` is empty when the run failed before it had one. */
export function receiptOf({ status, text, steps, refused, usage, error }: TurnSummary, thread = ""): string {
  return JSON.stringify({ type: "result", status, thread, text, steps, refused, usage, error });
}
