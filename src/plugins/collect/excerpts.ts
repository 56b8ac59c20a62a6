import { estimateTokens } from "../../agent/tokens.ts";
import { cleanText } from "../../protocol/text.ts";
import { LINE_CHARS } from "../../workspace/ripgrep.ts";
import { bonus, type Query, weigh } from "./query.ts";

const MOST_MATCHES = 5;
/** Lines on each side of a match. */
const AROUND = 1;

/** Neighbouring lines as the file has them, without their numbers. `line` is that of the first. */
export interface Excerpt {
  line: number;
  text: string;
}

/** A line by its index. Of a long one, `text` may be only a part. */
interface Line {
  index: number;
  text: string;
  cut?: boolean;
}

export interface Selection {
  /** Numbered, for the model. */
  shown: string[];
  excerpts: Excerpt[];
  lines: number;
  whole: boolean;
  tokens: number;
}

const numbered = ({ index, text, cut }: Line): string => cleanText(`${index + 1}:${text}${cut ? "…" : ""}`);

function* fromTop(lines: string[]): Generator<Line> {
  for (const [index, text] of lines.entries()) yield { index, text };
}

/** The best matches, and then the lines around them. A long line is cut to what is around its match. */
function* byMatch(lines: string[], query: Query): Generator<Line> {
  const scored = lines.flatMap((line, index) => {
    const text = line.toLowerCase();
    const worth = weigh(query, ({ word }) => text.includes(word));
    return worth > 0 ? { index, score: worth + bonus(query, text) } : [];
  });
  const best = scored.sort((a, b) => b.score - a.score).slice(0, MOST_MATCHES);
  // A file that matches by its path alone is shown by its start.
  const matches = best.length > 0 ? best.map(({ index }) => index) : [AROUND];
  const around = matches.flatMap((index) => Array.from({ length: 2 * AROUND + 1 }, (_, at) => index - AROUND + at));
  for (const index of new Set([...matches, ...around])) {
    const text = lines[index];
    if (text === undefined) continue;
    const cut = text.length > LINE_CHARS;
    const columns = cut ? query.terms.map(({ word }) => text.toLowerCase().indexOf(word)) : [];
    const start = Math.max(0, (columns.find((column) => column >= 0) ?? 0) - LINE_CHARS / 4);
    yield { index, cut, text: text.slice(start, start + LINE_CHARS).toWellFormed() };
  }
}

/** As much of a text as fits: what matches the query, or without one its start. */
export function select(text: string, query: Query | undefined, room: number): Selection {
  const lines = text ? text.replace(/\r?\n$/, "").split(/\r?\n/) : [];
  const taken: Line[] = [];
  let tokens = 0;
  for (const line of query ? byMatch(lines, query) : fromTop(lines)) {
    const cost = estimateTokens(`${numbered(line)}\n`);
    if (tokens + cost > room) break;
    tokens += cost;
    taken.push(line);
  }
  taken.sort((a, b) => a.index - b.index);
  const excerpts: Excerpt[] = [];
  for (const [at, { index, text, cut }] of taken.entries()) {
    const [before, last] = [taken[at - 1], excerpts.at(-1)];
    if (last && before?.index === index - 1 && !cut && !before.cut) last.text += `\n${text}`;
    else excerpts.push({ line: index + 1, text });
  }
  const whole = taken.length === lines.length && !taken.some(({ cut }) => cut);
  return { shown: taken.map(numbered), excerpts, lines: lines.length, whole, tokens };
}
