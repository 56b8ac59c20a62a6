import type { Thread } from "../../agent/thread.ts";
import { HearthError } from "../../protocol/errors.ts";
import { contentHash } from "../../sdk/seen.ts";

const LONGEST_MARKER = 160;
/** A comment, or a remark in brackets or after an ellipsis. */
const ASIDE = /^(?:\/\/|\/\*|\{\s*\/\*|\*|#|<!--|--|;|%|\.{3}|…|[[(<])/;
const CODE =
  "(?:code|file|content|implementation|logic|function|method|class|component|import|test|line|field)(?:e?s)?";
const LEFT_OUT = new RegExp(
  [
    `\\b(?:rest|remainder) of\\b.*\\b${CODE}\\b`,
    `\\b(?:existing|previous|remaining|original|other)(?: \\w+)? ${CODE}\\b`,
    "\\b(?:unchanged|omitted|truncated|elided|snip|for brevity|no changes?)\\b",
    "\\b(?:same as (?:before|above)|(?:remains?|stays?) the same|as before)\\b",
    "^\\W*(?:\\.{3}|…) .*(?:\\.{3}|…)\\W*$",
    "^\\W*(?:\\.{3}|…)\\W*$",
  ].join("|"),
  "i",
);

const isMarker = (line: string): boolean => line.length <= LONGEST_MARKER && ASIDE.test(line) && LEFT_OUT.test(line);

function distinctLines(text: string): Set<string> {
  const lines = new Set(text.split("\n").map((line) => line.trim()));
  lines.delete("");
  return lines;
}

/** The line of `fresh` that stands for the code of `replaced` which it leaves out, if there is one. */
export function findElision(file: string, replaced: string, fresh: string): string | undefined {
  const after = distinctLines(fresh);
  const markers = [...after].filter(isMarker);
  if (markers.length === 0) return undefined;
  const before = distinctLines(replaced);
  const lost = before.difference(after).size;
  const added = after.difference(before).size - markers.length;
  // A few lines that give way to as many others were changed, not lost.
  if (lost === 0 || (lost < 3 && lost <= added)) return undefined;
  const present = distinctLines(file);
  return markers.find((marker) => !present.has(marker));
}

/** Refuses once. The refusal names the change by a hash, so the thread itself shows when the same one comes again. */
export function refuseElision(thread: Thread, name: string, file: string, replaced: string, fresh: string): void {
  const marker = findElision(file, replaced, fresh);
  if (marker === undefined) return;
  const tag = `(change ${contentHash(JSON.stringify([name, replaced, fresh]))})`;
  if (thread.entries.some((entry) => entry.kind === "result" && entry.data.text.includes(tag))) return;
  const fix = "Send the real code, or edit only the lines that change. If that line is meant, repeat this call";
  throw new HearthError("elided_content", `${name} would lose code to the placeholder "${marker}". ${fix} ${tag}.`);
}
