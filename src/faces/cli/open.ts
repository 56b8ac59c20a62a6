import { badUsage } from "../../protocol/errors.ts";
import type { ParamsOf } from "../../protocol/methods.ts";
import type { CommandLine } from "./flags.ts";
import { readNamedFile } from "./input.ts";

/** How the command line asks for its thread to be opened. */
export function openParams({ flags, options }: CommandLine, cwd: string): ParamsOf<"thread.open"> {
  if (flags.continue && flags.resume !== undefined) throw badUsage("Use either -c or --resume, not both.");
  const file = flags["system-prompt-file"];
  const fromFile = file === undefined ? "" : new TextDecoder().decode(readNamedFile("--system-prompt-file", file));
  const systemPrompt = [options.systemPrompt, fromFile.replaceAll("\r\n", "\n").trim()].filter(Boolean).join("\n\n");
  return {
    cwd,
    thread: flags.resume,
    move: flags.cwd !== undefined,
    latest: flags.continue,
    attended: !flags.print,
    options: { ...options, ...(systemPrompt && { systemPrompt }) },
  };
}
