import { resolve } from "node:path";
import type * as acp from "@agentclientprotocol/sdk";
import { parsePatch, type StructuredPatch } from "diff";
import { fenced } from "../../protocol/export.ts";
import { textContent } from "./content.ts";

export interface Changes {
  content: acp.ToolCallContent[];
  locations?: acp.ToolCallLocation[];
}

/** A remark other than "No newline", such as that the diff was cut. ACP's form has no place for one. */
const REMARK = /^\\ (?!No newline)/m;

function side(lines: string[], sign: string): string {
  const kept = lines.map((line, at) =>
    line[0] === sign || line[0] === " " ? line.slice(1) + (lines[at + 1]?.[0] === "\\" ? "" : "\n") : "",
  );
  return kept.join("");
}

function fileChanges({ oldFileName, newFileName, hunks, isGit }: StructuredPatch, cwd: string): Required<Changes> {
  const [from, to] = [oldFileName, newFileName].map((name) =>
    name && name !== "/dev/null" ? resolve(cwd, isGit ? name.slice(2) : name) : undefined,
  );
  const path = to ?? from;
  if (!path) throw new Error("The diff names no file.");
  const fate = !to
    ? "is deleted"
    : from && from !== to
      ? `is moved from ${from}`
      : !hunks[0] && (from ? "is changed" : "is made");
  const diffs = hunks.map(({ lines }): acp.ToolCallContent => {
    return { type: "diff", path, oldText: from ? side(lines, "-") : null, newText: side(lines, "+") };
  });
  const firstChange = hunks[0] && hunks[0].newStart + hunks[0].lines.findIndex((line) => line[0] !== " ");
  return {
    content: [...(fate ? [textContent(fenced(`${path} ${fate}`))] : []), ...diffs],
    locations: to ? [{ path, line: firstChange }] : [],
  };
}

/** A unified diff as old and new text, hunk by hunk: the thread does not hold the whole files. */
export function changesOf(diff: string, cwd: string): Changes {
  const asText = { content: [textContent(fenced(diff, "diff"))] };
  if (REMARK.test(diff)) return asText;
  try {
    const files = parsePatch(diff).map((file) => fileChanges(file, cwd));
    return { content: files.flatMap((file) => file.content), locations: files.flatMap((file) => file.locations) };
  } catch {
    return asText;
  }
}
