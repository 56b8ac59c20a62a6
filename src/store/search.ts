// A thread's word is indexed once, at the entry that first holds it, so a search costs by threads and not by entries.
import type { Database } from "bun:sqlite";
import type { Entry } from "../protocol/entries.ts";
import { oneLine } from "../protocol/text.ts";

const MOST_WORDS = 16;
const INDEXED_CHARS = 256 * 1024;
const TERM_CHARS = 64;
/** Forgetting what is indexed only has it indexed again. */
const MOST_REMEMBERED = 200_000;

/** In scripts without spaces, each character is a token. Not a literal, which would be checked at every start. */
const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]`;
let token: RegExp | undefined;
const PLAIN = /^[\0-\x7f]*$/;

/** A row of the index is numbered by its thread and its entry, so that a hit needs no look at the entries. */
const THREAD_BITS = 32;

function tokensOf(word: string): string[] {
  // Far cheaper, and most words are.
  if (PLAIN.test(word)) return word.match(/[a-z\d]+/g) ?? [];
  const bare = word.normalize("NFD").replace(/[\u0300-\u036f]/g, "");
  token ??= new RegExp(String.raw`${UNSPACED}|[[\p{L}\p{N}\p{M}]--${UNSPACED}]+`, "gv");
  return bare.match(token) ?? [];
}

/** Neighbours within a word are a term too, so that `cart.ts` does not find every thread with `cart` and `ts`. */
function termsOf(word: string): { singles: string[]; pairs: string[] } {
  const singles = tokensOf(word).map((token) => token.slice(0, TERM_CHARS));
  return { singles, pairs: singles.slice(1).map((token, at) => `§${singles[at]}§${token}`) };
}

/** What a nested call gave is in its parent's result, if the model saw it at all. */
function searchedText({ kind, data }: Entry): string {
  const counts = kind === "user" || kind === "assistant" || (kind === "result" && !data.call.parent);
  return counts ? data.text.slice(0, INDEXED_CHARS) : "";
}

/** The terms that this process has indexed, by thread. */
export class Indexed {
  private readonly threads = new Map<string, Set<string>>();
  private size = 0;

  add(database: Database, thread: string, entry: Entry): void {
    const terms = this.take(thread, entry);
    const sql = `INSERT INTO search (rowid, terms) SELECT number << ${THREAD_BITS} | ?, ? FROM threads WHERE id = ?`;
    if (terms) database.query(sql).run(entry.seq, terms, thread);
  }

  /** The entry's terms that are new to its thread. They count as indexed, until the thread is forgotten. */
  private take(thread: string, entry: Entry): string {
    const text = searchedText(entry);
    if (!text) return "";
    if (this.size > MOST_REMEMBERED) for (const other of this.threads.keys()) this.forget(other);
    const known = this.threads.get(thread) ?? new Set();
    this.threads.set(thread, known);
    const before = known.size;
    const fresh: string[] = [];
    for (const word of new Set(text.toLowerCase().split(/\s+/))) {
      if (known.has(word)) continue;
      const { singles, pairs } = termsOf(word);
      for (const term of singles.concat(pairs)) if (known.size < known.add(term).size) fresh.push(term);
    }
    this.size += known.size - before;
    return fresh.join(" ");
  }

  forget(thread: string): void {
    this.size -= this.threads.get(thread)?.size ?? 0;
    this.threads.delete(thread);
  }
}

const HITS = `SELECT rowid >> ${THREAD_BITS} AS number, rowid AS hit FROM search WHERE search MATCH ?`;
const SCAN =
  "FROM entries WHERE thread = threads.id AND kind IN ('user', 'assistant', 'result') AND instr(data ->> 'text', ?)";

/**
 * The query for threads that hold every word, each as the start of a word and in any entry. `seq` is the entry that
 * shows the first word, and the last parameter is the limit. Words are bound as values, never read as syntax.
 */
export function searchPlan(text: string): { sql: string; values: string[]; firstWord: string } | undefined {
  const words = text
    .split(/[\s"\0]+/)
    .filter(Boolean)
    .slice(0, MOST_WORDS);
  const [firstWord] = words;
  if (!firstWord) return undefined;
  const [first, ...others] = words.flatMap((word) => {
    const { singles, pairs } = termsOf(word.toLowerCase());
    const terms = (pairs.length > 0 ? pairs : singles).slice(-MOST_WORDS);
    // Punctuation alone is not in the index.
    if (terms.length === 0) return { scans: true, value: word };
    return terms
      .map((term, at) => ({ scans: false, value: `"${term}"${at === terms.length - 1 ? "*" : ""}` }))
      .reverse();
  });
  if (!first) return undefined;
  const found = first.scans
    ? `SELECT *, (SELECT min(seq) ${SCAN}) AS seq FROM threads WHERE seq IS NOT NULL`
    : `SELECT threads.*, hit & ${2 ** THREAD_BITS - 1} AS seq
       FROM (SELECT number, min(hit) AS hit FROM (${HITS}) GROUP BY number) JOIN threads USING (number) WHERE true`;
  const also = others.map(({ scans }) =>
    scans ? `AND EXISTS (SELECT 1 ${SCAN})` : `AND +threads.number IN (SELECT number FROM (${HITS}))`,
  );
  const sql = `${found} AND parent IS NULL AND title != '' ${also.join(" ")} ORDER BY updated DESC LIMIT ?`;
  return { sql, values: [first, ...others].map(({ value }) => value), firstWord };
}

export function snippetOf(text: string, word: string): string {
  const start = Math.max(0, text.toLowerCase().indexOf(word.toLowerCase()) - 40);
  return (start > 0 ? "…" : "") + oneLine(text.slice(start, start + 1000).toWellFormed(), 120);
}
