import { dirname, join, relative } from "node:path";
import type { Thread } from "../agent/thread.ts";
import { charsWithin } from "../agent/tokens.ts";
import type { Note } from "../protocol/entries.ts";
import { toFailure } from "../protocol/errors.ts";
import { disk } from "../workspace/disk.ts";
import { isWithin } from "../workspace/within.ts";
import { readProjectDocument } from "./documents.ts";

const FILE_NAMES = ["AGENTS.md", "CLAUDE.md"];

/** A folder's instructions for agents, cut to `tokens`. */
export function instructionsIn(thread: Thread, folder: string, tokens: number): Note | undefined {
  const warn = (text: string): void => thread.emit({ type: "toast", level: "warning", text });
  const present = disk
    .list(folder)
    .map(({ name }) => name)
    .sort();
  for (const wanted of FILE_NAMES) {
    const found = present.find((name) => name.toLowerCase() === wanted.toLowerCase());
    if (!found) continue;
    const name = relative(thread.cwd, join(folder, found));
    try {
      const whole = readProjectDocument(thread.cwd, join(folder, found));
      if (!whole) continue;
      const text = whole.slice(0, charsWithin(whole, tokens)).toWellFormed();
      const cut = text.length < whole.length;
      if (cut) warn(`${name} is too long for this window, so the model is given only its start.`);
      const rest = cut ? `\n[cut; read it from offset ${text.split("\n").length} for the rest]` : "";
      return {
        topic: `instructions:${relative(thread.cwd, folder)}`,
        text: `Instructions in ${name}:\n${text}${rest}`,
      };
    } catch (error) {
      warn(`${name} was not loaded: ${toFailure(error).message}.`);
    }
  }
  return undefined;
}

/** The folders from below the workspace's root down to the path, which may be one itself. */
export function foldersTo(workspace: string, path: string): string[] {
  return path === workspace || !isWithin(path, workspace) ? [] : [...foldersTo(workspace, dirname(path)), path];
}
