import { type Span, type Splice, usualLineEnd } from "../../workspace/encoding.ts";
import { indentPairs, restyle, splitLines } from "./restyle.ts";

export interface Edit {
  old: string;
  new: string;
  all?: boolean;
}

export interface Match {
  /** Every place found. More than one is ambiguous, unless the edit is for `all` and the match is `exact`. */
  splices: Splice[];
  /** What had to be overlooked. Line ends do not count, since a model never sees them. */
  ignoring?: string;
}

/** Enough places to call an edit ambiguous and to name them. */
const MOST_PLACES = 1000;
/** How far around a match its style is looked for. */
const NEARBY_CHARS = 2000;

/** Each stands for one character, so offsets stay the same. */
function plainTypography(text: string): string {
  return text
    .replace(/[\u2018-\u201b]/g, "'")
    .replace(/[\u201c-\u201f]/g, '"')
    .replace(/[\u2010-\u2015\u2212]/g, "-")
    .replace(/[\u00a0\u2000-\u200a\u202f\u3000]/g, " ");
}

export const loosest = (line: string): string => plainTypography(line).trim().replace(/\s+/g, " ");

/** Ways to compare lines, from narrow to wide. The first that finds anything decides. */
const LOOSENINGS: [ignoring: string, key: (line: string) => string][] = [
  ["trailing space", (line) => line.trimEnd()],
  ["indentation", (line) => line.trim()],
  ["typographic characters", (line) => plainTypography(line).trim()],
  ["spacing", loosest],
];

/** Overlapping places count as several, except where `all` of them are to be replaced. */
function find(text: string, needle: string, all = false): Span[] {
  const spans: Span[] = [];
  let start = needle ? text.indexOf(needle) : -1;
  while (start >= 0 && (all || spans.length < MOST_PLACES)) {
    spans.push({ start, end: start + needle.length });
    start = text.indexOf(needle, start + (all ? needle.length : 1));
  }
  return spans;
}

/** Finds the needle as if neither it nor the text had any of the `skipped` characters. */
function findSkipping(text: string, needle: string, skipped: string, all = false): Span[] {
  const pattern = new RegExp(`[${skipped}]+`, "g");
  const spans = find(text.replace(pattern, ""), needle.replace(pattern, ""), all);
  if (spans.length === 0) return spans;
  const origins = new Uint32Array(text.length);
  for (let at = 0, kept = 0; at < text.length; at++) if (!skipped.includes(text.charAt(at))) origins[kept++] = at;
  return spans.map(({ start, end }) => ({ start: origins[start] ?? 0, end: (origins[end - 1] ?? 0) + 1 }));
}

function styledSplices(text: string, spans: Span[], edit: Edit, lineEnd: string): Splice[] {
  return spans.map(({ start, end }) => {
    const around = text.slice(Math.max(0, start - NEARBY_CHARS), end + NEARBY_CHARS);
    const ownEnd = /\r?\n/.exec(text.slice(start, start + NEARBY_CHARS))?.[0];
    const place = { real: text.slice(start, end), around, lineEnd: ownEnd ?? lineEnd };
    return { start, end, text: restyle(edit.old, edit.new, place) };
  });
}

function matchExactly(text: string, edit: Edit): Match | undefined {
  const { old, all } = edit;
  let spans = find(text, old, all);
  // A model that spells out a carriage return means the line ends as it sent them.
  if (spans.length > 0 && (old.includes("\r") || !`${old}${edit.new}`.includes("\n"))) {
    return { splices: spans.map((span) => ({ ...span, text: edit.new })) };
  }
  if (old.includes("\n") && (all || spans.length === 0)) spans = findSkipping(text, old, "\r", all);
  for (const span of spans) if (text[span.start] === "\n" && text[span.start - 1] === "\r") span.start--;
  return spans.length > 0 ? { splices: styledSplices(text, spans, edit, usualLineEnd(text)) } : undefined;
}

/** Extends a match of the trimmed `old` over the text's own form of the white space at the ends of `old`. */
function widener(text: string, old: string): (core: Span) => Span[] {
  const lead = old.slice(0, old.length - old.trimStart().length);
  const tail = old.slice(old.trimEnd().length);
  const gap = (space: string, outermost: 0 | -1): string => {
    const parts = splitLines(space);
    return parts
      .map(() => "[ \\t]*")
      .with(outermost, parts.at(outermost) ? "[ \\t]*" : "")
      .join("\\r?\\n");
  };
  const before = new RegExp(`(?<=(${gap(lead, 0)}))${lead ? "(?<=\\s)" : ""}`, "y");
  const after = new RegExp(`${tail ? "(?=\\s)" : ""}${gap(tail, -1)}`, "y");
  return ({ start, end }) => {
    before.lastIndex = start;
    after.lastIndex = end;
    const realLead = before.exec(text)?.[1];
    const realTail = after.exec(text)?.[0];
    if (realLead === undefined || realTail === undefined) return [];
    return [{ start: start - realLead.length, end: end + realTail.length }];
  };
}

function matchLoosely(file: string, edit: Edit): Match | undefined {
  const lineEnd = usualLineEnd(file);
  // With a line end on each side, the first and last lines are like any other.
  const text = lineEnd + file + lineEnd;
  const unpadded = ({ start, end, text: fresh }: Splice): Splice => {
    const [from, to] = [start - lineEnd.length, end - lineEnd.length];
    const inner = fresh.replace(from < 0 ? /^\r?\n/ : "", "").replace(to > file.length ? /\r?\n$/ : "", "");
    return { start: Math.max(0, from), end: Math.min(file.length, to), text: inner };
  };

  const oldLines = splitLines(edit.old);
  const cores = findSkipping(plainTypography(text), plainTypography(edit.old), " \t\r\n");
  // With some places unseen, none could be called the only one.
  if (cores.length === MOST_PLACES) return undefined;
  const candidates = cores.flatMap(widener(text, edit.old));
  for (const [ignoring, key] of LOOSENINGS) {
    const wanted = oldLines.map(key).join("\n");
    const spans = candidates.filter(({ start, end }) => {
      const lines = splitLines(text.slice(start, end));
      return lines.map(key).join("\n") === wanted && indentPairs(oldLines, lines);
    });
    if (spans.length > 0) return { splices: styledSplices(text, spans, edit, lineEnd).map(unpadded), ignoring };
  }
  return undefined;
}

const LINE_NUMBER = /^ *(\d+)(?: ?\||[:→\t]| ?$)/;

/** Only when all lines of `old` are numbered in sequence. They are whole lines, and must match as such. */
function matchNumbered(text: string, edit: Edit): Match | undefined {
  const linesOf = (block: string): string[] => splitLines(block.replace(/\r?\n$/, ""));
  const numbers = linesOf(edit.old).map((line) => Number(LINE_NUMBER.exec(line)?.[1]));
  if (!numbers.every((number, index) => number - index === numbers[0])) return undefined;
  // A space after the number may belong to it or to the line; the file's indentation tells which.
  const matches = [LINE_NUMBER, new RegExp(`${LINE_NUMBER.source} ?`)].map((prefix) => {
    const strip = (block: string): string =>
      `\n${linesOf(block)
        .map((line) => `${line.replace(prefix, "")}\n`)
        .join("")}`;
    return matchLoosely(text, { old: strip(edit.old), new: edit.new ? strip(edit.new) : "\n" });
  });
  const match = matches.find((found) => found?.ignoring === "trailing space") ?? matches[0];
  return match && { ...match, ignoring: "line numbers" };
}

const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", '"': '"', "\\": "\\" };

/** Text that was escaped twice has no real line feed; text that has one is left alone. */
function matchEscaped(text: string, edit: Edit): Match | undefined {
  const undo = (sent: string): string =>
    sent.includes("\n") ? sent : sent.replace(/\\(.)/g, (escaped, char) => ESCAPES[char] ?? escaped);
  const plain = { old: undo(edit.old), new: undo(edit.new) };
  if (plain.old === edit.old) return undefined;
  const match = matchExactly(text, plain) ?? matchLoosely(text, plain);
  return match && { ...match, ignoring: "escapes" };
}

const wordsIn = (text: string): RegExpExecArray[] => [...text.matchAll(/\S+/g)];

/** From the start of the first of the words to the end of the last. */
function spanOf(words: RegExpExecArray[]): Span | undefined {
  const [first, last] = [words[0], words.at(-1)];
  return first && last && { start: first.index, end: last.index + last[0].length };
}

/** Lines sent as one. Nothing says where `new` should break, so only words within one real line may be replaced. */
function matchJoined(text: string, edit: Edit): Match | undefined {
  if (`${edit.old}${edit.new}`.includes("\n")) return undefined;
  const [old, fresh] = [wordsIn(edit.old), wordsIn(edit.new)];
  const head = old.findIndex(([word], at) => word !== fresh[at]?.[0]);
  const tail = old.toReversed().findIndex(([word], at) => word !== fresh.at(-1 - at)?.[0]);
  const changed = (words: RegExpExecArray[]): Span | undefined => spanOf(words.slice(head, words.length - tail));
  const replacement = head >= 0 && tail >= 0 && changed(fresh);
  if (!replacement) return undefined;
  const places = findSkipping(text, edit.old, " \t\r\n").filter(({ start, end }) => {
    const real = text.slice(start, end);
    const splitsWord = [start, end].some((at) => /^[\p{L}\p{N}_$]{2}$/u.test(text.slice(Math.max(0, at - 1), at + 1)));
    return !splitsWord && real.includes("\n") && loosest(real) === loosest(edit.old);
  });
  const splices = places.flatMap(({ start, end }) => {
    const real = text.slice(start, end);
    const span = changed(wordsIn(real));
    if (!span || real.slice(span.start, span.end).includes("\n")) return [];
    return {
      start: start + span.start,
      end: start + span.end,
      text: edit.new.slice(replacement.start, replacement.end),
    };
  });
  return splices.length > 0 && splices.length === places.length ? { splices, ignoring: "line breaks" } : undefined;
}

const READINGS = [matchExactly, matchLoosely, matchNumbered, matchEscaped, matchJoined];

/** Where an edit applies: exactly if it can, else by the narrowest reading that finds it. */
export function matchEdit(text: string, edit: Edit): Match | undefined {
  return READINGS.reduce<Match | undefined>((found, reading) => found ?? reading(text, edit), undefined);
}
