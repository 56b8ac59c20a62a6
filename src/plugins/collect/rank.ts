import { attempt } from "../../workspace/look.ts";
import { type FileCache, LIMITS } from "./cache.ts";
import { paced } from "./pace.ts";
import { bonus, type Query, type Term, weigh } from "./query.ts";
import type { Member } from "./scope.ts";
import { mayHold } from "./sketch.ts";

/** At least so many of the likeliest files are read, so that the ranking has a choice. */
const SHORTLIST = 100;
/** After so much text, the files that were found will do if they are as many as were asked for. */
const ENOUGH_CHARS = 1_000_000;
const USUAL_BYTES = 4000;

export interface Scan {
  cache: FileCache;
  members: AsyncIterable<Member[]>;
  mayRead(member: Member): boolean;
  signal: AbortSignal;
}

export interface Ranking {
  /** The best first. */
  best: Member[];
  /** There may be more. */
  more: boolean;
  /** Files that were passed over for their size. */
  large: Member[];
}

/**
 * Files by what they promise: a bit for each term that the text may have, and 16 bits higher one for each that the path
 * has. Within that they are listed by how far their size is from the usual, since a file of the usual size is likelier to be
 * about its words than a stub or a huge one.
 */
type Candidates = Map<number, Member[][]>;

const has = (bits: number, index: number): boolean => (bits & (1 << index)) !== 0;

/** The files that their sketches do not rule out. It also sets the weights of the terms. */
async function sift({ terms }: Query, { cache, members, mayRead, signal }: Scan, large: Member[]): Promise<Candidates> {
  const candidates: Candidates = new Map();
  const holders = terms.map(() => 0);
  const anyWord = new RegExp(terms.map(({ word }) => RegExp.escape(word)).join("|"), "gi");
  let total = 0;
  const visit = (member: Member): void => {
    total++;
    const { real, place } = member;
    const known = cache.recall(real) ?? (mayRead(member) ? cache.learn(real) : undefined);
    if (!known || known.problem === "binary") return;
    if (known.size > LIMITS.scannedBytes && place.isFolder) return void (mayRead(member) && large.push(member));
    const inner = place.isFolder ? place.real.length : real.lastIndexOf("/");
    anyWord.lastIndex = inner;
    const path = anyWord.test(real) ? real.slice(inner).toLowerCase() : "";
    let inText = 0;
    let inPath = 0;
    for (let index = 0; index < terms.length; index++) {
      const { word, probes } = terms[index] as Term;
      if (path.includes(word)) inPath |= 1 << index;
      if (known.sketch && !mayHold(known.sketch, probes)) continue;
      inText |= 1 << index;
      (holders[index] as number)++;
    }
    const bits = inText | (inPath << 16);
    if (bits === 0) return;
    const bySize = candidates.getOrInsert(bits, []);
    const distance = Math.abs(Math.clz32(known.size) - Math.clz32(USUAL_BYTES));
    bySize[distance] ??= [];
    bySize[distance].push(member);
  };
  for await (const batch of members) await paced(batch, signal, visit);
  for (const [index, term] of terms.entries()) term.weight = Math.log(1 + total / (holders[index] || 1));
  return candidates;
}

/** Up to a half more for terms that come often, for the text's length. */
function density({ terms }: Query, text: string): number {
  const usual = 1 + text.length / USUAL_BYTES;
  return terms.reduce((total, { word, weight }) => {
    let times = 0;
    for (let at = text.indexOf(word); at >= 0 && times < 50; at = text.indexOf(word, at + word.length)) times++;
    return total + (weight * times) / (times + usual) / 2;
  }, 0);
}

/** Reads candidates, the most promising first, until no other could have more of the query than the shortlist has. */
export async function rank(query: Query, limit: number, scan: Scan): Promise<Ranking> {
  const large: Member[] = [];
  const worth = (inText: number, inPath: number): number =>
    weigh(query, (_, index) => has(inText | inPath, index)) + weigh(query, (_, index) => has(inPath, index)) / 2;
  const tiers = [...(await sift(query, scan, large))].map(([bits, bySize]) => ({
    promise: worth(bits & 0xffff, bits >>> 16),
    inPath: bits >>> 16,
    bySize,
  }));
  const shortlist = Math.max(SHORTLIST, limit + 1);
  const found: { member: Member; worth: number; score: number }[] = [];
  let chars = 0;
  const isEnough = (): boolean => chars > ENOUGH_CHARS && found.length > limit;
  for (const { promise, inPath, bySize } of tiers.sort((a, b) => b.promise - a.promise)) {
    let wanted = shortlist - found.filter((file) => file.worth >= promise).length;
    if (wanted <= 0 || isEnough()) break;
    await paced(
      bySize.values().flatMap((alike = []) => alike),
      scan.signal,
      (member) => {
        const content = scan.mayRead(member) && attempt(() => scan.cache.content(member.real));
        if (typeof content !== "object") return true;
        const text = content.text.toLowerCase();
        const inText = query.terms.reduce((bits, { word }, index) => bits | (Number(text.includes(word)) << index), 0);
        const real = worth(inText, inPath);
        if (real > 0) found.push({ member, worth: real, score: real + bonus(query, text) + density(query, text) });
        chars += Math.max(USUAL_BYTES, text.length);
        return (real < promise || --wanted > 0) && !isEnough();
      },
    );
  }
  const best = found.sort((a, b) => b.score - a.score).slice(0, limit);
  return { best: best.map(({ member }) => member), more: found.length > limit, large };
}
