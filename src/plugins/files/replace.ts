import { HearthError } from "../../protocol/errors.ts";
import { type Span, spliceFile, textOf } from "../../workspace/encoding.ts";
import { lineFeeds } from "../../workspace/spans.ts";
import { type Edit, loosest, matchEdit } from "./match.ts";
import { splitLines } from "./restyle.ts";

const LISTED_PLACES = 10;
const SHOWN_LINES = 12;
const SHOWN_CHARS = 200;
/** A shorter text may be in a file by chance. */
const TELLING_CHARS = 8;

function lineNumbers(text: string, spans: readonly Span[]): string {
  const lines = new Set(spans.slice(0, LISTED_PLACES).map(({ start }) => lineFeeds(text, 0, start) + 1));
  return `line${lines.size > 1 ? "s" : ""} ${[...lines].join(", ")}${spans.length > LISTED_PLACES ? ", …" : ""}`;
}

const wordsOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}_]+|[^\s\p{L}\p{N}_]/gu) ?? [];

/** The start of the run of lines whose words are most like those of `old`, in one pass with a sliding window. */
function likestRun(lines: readonly string[], old: readonly string[]): number | undefined {
  const wanted = new Map<string, number>();
  for (const word of wordsOf(old.join("\n"))) wanted.set(word, (wanted.get(word) ?? 0) + 1);
  const oldSize = [...wanted].reduce((sum, [word, uses]) => sum + word.length * uses, 0);
  let size = 0;
  let shared = 0;
  const tally = (line: string | undefined, sign: 1 | -1): void => {
    for (const word of wordsOf(line?.slice(0, 5 * SHOWN_CHARS) ?? "")) {
      size += sign * word.length;
      const missing = wanted.get(word);
      if (missing === undefined) continue;
      if (Math.max(missing, missing - sign) > 0) shared += sign * word.length;
      wanted.set(word, missing - sign);
    }
  };
  let best: { start?: number; likeness: number } = { likeness: 0.3 };
  for (const [index, line] of lines.entries()) {
    tally(line, 1);
    tally(lines[index - old.length], -1);
    const likeness = (2 * shared) / (size + oldSize);
    if (likeness > best.likeness) best = { start: Math.max(0, index - old.length + 1), likeness };
  }
  return best.start;
}

/** The real lines, without numbers so that they can be copied. A long run is shown from where it starts to differ. */
function nearestLines(text: string, old: string): string {
  const lines = splitLines(text.replace(/\r?\n$/, ""));
  const oldLines = splitLines(old.trim());
  const start = likestRun(lines, oldLines);
  if (start === undefined) return "Nothing is like it; read the file again.";
  const differs = oldLines.findIndex((line, index) => loosest(line) !== loosest(lines[start + index] ?? ""));
  const from = Math.max(0, start - 1 + (oldLines.length + 2 > SHOWN_LINES ? Math.max(0, differs - 2) : 0));
  const shown = lines
    .slice(from, Math.min(from + SHOWN_LINES, start + oldLines.length + 1))
    .map((line) => (line.length > SHOWN_CHARS ? `${line.slice(0, SHOWN_CHARS)}…` : line));
  return `The nearest is lines ${from + 1}-${from + shown.length}:\n${shown.join("\n")}`;
}

function miss(name: string, text: string, edit: Edit): HearthError {
  const done = edit.new.trim().length >= TELLING_CHARS && matchEdit(text, { old: edit.new, new: edit.new });
  const applied = done ? `The edit seems already applied: \`new\` is at ${lineNumbers(text, done.splices)}. ` : "";
  return new HearthError("no_match", `\`old\` is not in ${name}. ${applied}${nearestLines(text, edit.old)}`);
}

export interface Replacement {
  bytes: Buffer;
  /** The file before the edit, decoded. */
  text: string;
  /** For the model, as in "at line 3, ignoring indentation". */
  where: string;
}

/** The file after an edit. It throws, with what the model needs to get it right, unless the place is certain. */
export function replaceIn(file: Buffer, name: string, edit: Edit): Replacement {
  const text = textOf(file);
  const match = matchEdit(text, edit);
  if (!match) throw miss(name, text, edit);
  const { splices, ignoring } = match;
  const where = `at ${lineNumbers(text, splices)}${ignoring ? `, ignoring ${ignoring}` : ""}`;
  if (splices.length > 1 && (ignoring || !edit.all)) {
    const fix = ignoring ? "Copy it exactly, with a line next to it" : "Add a line next to it, or set all=true";
    throw new HearthError("ambiguous", `\`old\` is ambiguous: it is in ${name} more than once, ${where}. ${fix}.`);
  }
  const bytes = spliceFile(file, text, splices);
  // A change of white space alone still matches loosely once it is made, and must not be made twice.
  const asWanted = ignoring && splices.some(({ start, end }) => isSame(text.slice(start, end), edit.new));
  if (asWanted || bytes.equals(file)) {
    throw new HearthError("no_change", `The edit seems already applied: ${name} has \`new\` ${where}.`);
  }
  return { bytes, text, where };
}

function isSame(a: string, b: string): boolean {
  return a.replaceAll("\r", "") === b.replaceAll("\r", "");
}
