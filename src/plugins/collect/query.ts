import { badUsage } from "../../protocol/errors.ts";
import { probesOf } from "./sketch.ts";

const MOST_TERMS = 16;
/** A shorter word is in nearly every file. It counts only where the query has no other. */
const SHORTEST_BYTES = 3;
const DECLARES = String.raw`\b(?:class|const|def|enum|fn|func|function|interface|let|struct|trait|type|var)\s+`;

export interface Term {
  /** In lower case. */
  word: string;
  probes: number[];
  declaration: RegExp;
  /** Higher the fewer files have it. */
  weight: number;
}

export interface Query {
  terms: Term[];
  /** All of it, in lower case. */
  phrase: string;
}

export function parseQuery(text: string): Query {
  const phrase = text.trim().toLowerCase();
  const all = [...new Set(phrase.match(/[\p{L}\p{M}\p{N}_$]+/gu))];
  if (all.length === 0) throw badUsage("The query has no words. For a pattern, call search.");
  const long = all.filter((word) => Buffer.byteLength(word) >= SHORTEST_BYTES);
  const words = (long.length > 0 ? long : all).toSorted((a, b) => b.length - a.length).slice(0, MOST_TERMS);
  const terms = words.map((word) => {
    const declaration = new RegExp(DECLARES + RegExp.escape(word));
    return { word, probes: probesOf(word), declaration, weight: 1 };
  });
  return { terms, phrase };
}

/** The weight of the terms that pass a test. */
export function weigh({ terms }: Query, test: (term: Term, index: number) => boolean): number {
  return terms.reduce((total, term, index) => (test(term, index) ? total + term.weight : total), 0);
}

/** What a text in lower case earns beyond having the words: by declaring them, and by having them as they were given. */
export function bonus(query: Query, text: string): number {
  const declared = weigh(query, ({ word, declaration }) => text.includes(word) && declaration.test(text));
  const asGiven = query.phrase !== query.terms[0]?.word && text.includes(query.phrase);
  return (declared + (asGiven ? weigh(query, () => true) : 0)) / 2;
}
