import { oneLine } from "../protocol/text.ts";

const MOST_WORDS = 16;
/** The index splits on spaces and punctuation, so it cannot find these, and they are looked for by a scan. */
const UNINDEXED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|^[^\p{L}\p{N}]+$/u;

/**
 * The query for threads that hold every word, each as the start of a word and in any entry. `hit` is the row that
 * shows the first word, and the last parameter is the limit. Words are bound as values, never read as syntax.
 */
export function searchPlan(text: string): { sql: string; values: string[]; firstWord: string } | undefined {
  const words = text
    .split(/[\s"\0]+/)
    .filter(Boolean)
    .slice(0, MOST_WORDS);
  const [firstWord] = words;
  if (!firstWord) return undefined;
  const [first, ...others] = words.map((word) =>
    UNINDEXED.test(word)
      ? "FROM texts WHERE instr(text, ?)"
      : "FROM entries WHERE row IN (SELECT rowid FROM search WHERE search MATCH ?)",
  );
  const sql = `
    SELECT threads.*, hit FROM (SELECT thread, min(row) AS hit ${first} GROUP BY thread) JOIN threads ON id = thread
    WHERE parent IS NULL AND title != '' ${others.map((source) => `AND id IN (SELECT thread ${source})`).join(" ")}
    ORDER BY updated DESC LIMIT ?`;
  return { sql, values: words.map((word) => (UNINDEXED.test(word) ? word : `"${word}"*`)), firstWord };
}

export function snippetOf(text: string, word: string): string {
  const start = Math.max(0, text.toLowerCase().indexOf(word.toLowerCase()) - 40);
  return (start > 0 ? "…" : "") + oneLine(text.slice(start).toWellFormed(), 120);
}
