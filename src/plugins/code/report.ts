import { clip } from "../../agent/tokens.ts";
import type { CallResult, ToolOutput } from "../../agent/tool.ts";
import { count, oneLine } from "../../protocol/text.ts";
import { asOutsideData } from "../../sdk/outside.ts";
import type { Fault, Program } from "./messages.ts";

export interface Made extends Pick<CallResult, "call" | "status"> {
  /** It gave outside data, which may be in whatever the program prints. */
  outside: boolean;
}

const MOST_LISTED = 8;
const DID_NOTHING =
  "Nothing happened: no file was changed, and nothing was returned. To change a file, read it, then call";
const PHASES: Record<Fault["phase"], string> = {
  syntax: "Syntax error",
  names: "Unknown name",
  run: "Error while running",
  limit: "Limit reached",
};

function listCalls(made: readonly Made[]): string {
  if (!made.length) return "No calls were made.";
  const last = made
    .slice(-MOST_LISTED)
    .map(({ call, status }) => `${call.tool} ${oneLine(call.title, 50)} (${status})`)
    .join("; ");
  const which = made.length > MOST_LISTED ? ", ending with" : "";
  return `${count(made.length, "call")} made, whose effects stand${which}: ${last}.`;
}

/** What the model is told. A fault comes last, where it survives the cut of a long output. */
export function report(
  { source, alone }: Program,
  { printed, made, fault }: { printed: string; made: readonly Made[]; fault?: Fault },
  budget: number,
): ToolOutput {
  const data = { summary: count(made.length, "call"), calls: made.length };
  const plain = printed.replace(/\n$/, "");
  const output = plain && made.some(({ outside }) => outside) ? asOutsideData(plain) : plain;
  // Small models hand this tool the code that they mean to put in a file, and take silence for success.
  if (!fault && !output && made.length === 0)
    return { data, failed: true, text: `${DID_NOTHING} ${alone ? "tools.edit" : "edit"}.` };
  if (!fault) return { data, text: output || `Finished after ${data.summary}; nothing was returned or logged.` };
  const { phase, line, message, hint } = fault;
  const quoted = line && oneLine(source.split("\n")[line - 1] ?? "", 120);
  const lines = [
    output,
    `${PHASES[phase]}${line ? ` at line ${line}` : ""}: ${clip(message, budget / 3)}`,
    quoted && `  ${line} | ${quoted}`,
    listCalls(made),
    hint,
  ];
  return { failed: true, data: { ...data, phase, line }, text: lines.filter(Boolean).join("\n") };
}
