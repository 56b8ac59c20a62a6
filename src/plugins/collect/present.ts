import { clip, estimateTokens } from "../../agent/tokens.ts";
import type { ToolContext, ToolOutput } from "../../agent/tool.ts";
import { toFailure } from "../../protocol/errors.ts";
import { count } from "../../protocol/text.ts";
import type { Seen } from "../../sdk/seen.ts";
import { shortPath } from "../../workspace/files.ts";
import type { Content, FileCache } from "./cache.ts";
import { type Excerpt, select } from "./excerpts.ts";
import { paced } from "./pace.ts";
import type { Query } from "./query.ts";
import type { Ranking } from "./rank.ts";
import { type Member, namedPath } from "./scope.ts";

const NOTHING = "No matches. Ignored and secret files are skipped.";
const MORE = "[There are more files. Narrow query, paths or glob.]";
const SKIPPED_TOKENS = 60;
const RESERVED_TOKENS = SKIPPED_TOKENS + 30;
/** For a file's hash and its count of lines. */
const HEADING_TOKENS = 30;
/** A file is not worth showing in less. */
const LEAST_TOKENS = 60;

interface Collected {
  path: string;
  hash: string;
  lines: number;
  /** The one excerpt is all of the file. */
  whole: boolean;
  excerpts: Excerpt[];
}

export interface Findings extends Ranking {
  query?: Query;
  missing: string[];
}

function contentOf(cache: FileCache, { real }: Member): Content | string {
  try {
    return cache.content(real);
  } catch (error) {
    return toFailure(error).message;
  }
}

/** The files share the budget, and what one leaves goes to the next. */
export async function present(found: Findings, cache: FileCache, context: ToolContext): Promise<ToolOutput> {
  const { query, best } = found;
  const nameOf = (member: Member): string => shortPath(context.thread.cwd, namedPath(member));
  const skipped = [
    ...found.missing.map((path) => ({ path, why: "does not exist" })),
    ...found.large.map((member) => ({ path: nameOf(member), why: "too large to scan" })),
  ];
  const files: Collected[] = [];
  const seen: Seen = {};
  const blocks: string[] = [];
  let { more } = found;
  let room = context.budget - RESERVED_TOKENS;
  await paced(best.entries(), context.signal, ([index, member]) => {
    const path = nameOf(member);
    const content = contentOf(cache, member);
    if (typeof content === "string") return skipped.push({ path, why: content });
    room -= estimateTokens(path) + HEADING_TOKENS;
    if (room < LEAST_TOKENS && files.length > 0) {
      more = true;
      return false;
    }
    const share = Math.min(room, Math.max(LEAST_TOKENS, room / (best.length - index)));
    const { shown, tokens, ...selected } = select(content.text, query, share);
    const { hash } = content;
    const part = query || selected.whole ? "" : `${shown.length} of `;
    room -= tokens;
    seen[member.real] = hash;
    files.push({ path, hash, ...selected });
    blocks.push([`${path} (${part}${count(selected.lines, "line")}, hash ${hash})`, ...shown].join("\n"));
    return true;
  });
  const reasons = skipped.map(({ path, why }) => `${path} (${why})`).join(", ");
  const left = reasons && `[Skipped: ${clip(reasons, SKIPPED_TOKENS)}]`;
  const text = [blocks.join("\n\n") || NOTHING, left, more && MORE].filter(Boolean).join("\n");
  const truncated = more || (!query && files.some(({ whole }) => !whole));
  const summary = `${more ? "over " : ""}${count(files.length, "file")}`;
  return { text, data: { summary, truncated, seen, structured: { files, skipped, more, reads: cache.reads } } };
}
