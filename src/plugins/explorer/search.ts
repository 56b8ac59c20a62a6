import { interruption } from "../../protocol/errors.ts";
import type { ParamsOf } from "../../protocol/methods.ts";
import { bestFirst, rank } from "../../workspace/path-rank.ts";
import { findLines, listUnordered } from "../../workspace/ripgrep.ts";
import type { Root } from "./confinement.ts";
import type { Found, Match } from "./contract.ts";

const MOST_MATCHES = 200;
const PATIENCE_MS = 10_000;

type Query = Pick<ParamsOf<"explorer.search">, "text" | "by">;

const nameIn = (root: Root, file: string): string => file.slice(root.path === "/" ? 1 : root.path.length + 1);

/** Each of these keeps `matches` as the best so far, and one more than is shown if there are more. */
async function byName(root: Root, { text }: Query, matches: Match[], signal: AbortSignal): Promise<void> {
  const typed = text.toLowerCase().replace(/^\.\//, "");
  let best: { path: string; score: number }[] = [];
  for await (const files of listUnordered(root.path, signal)) {
    const worst = best[MOST_MATCHES]?.score ?? Number.POSITIVE_INFINITY;
    for (const file of files) {
      const path = nameIn(root, file);
      const score = rank(path, typed);
      if (score !== undefined && score <= worst && !root.protects(file)) best.push({ path, score });
    }
    best = best.sort(bestFirst).slice(0, MOST_MATCHES + 1);
    matches.splice(0, matches.length, ...best.map(({ path }) => ({ path })));
  }
}

async function byContent(root: Root, { text, by }: Query, matches: Match[], signal: AbortSignal): Promise<void> {
  const query = { pattern: text.replaceAll("\0", "\\x00"), literal: by === "text", binary: false };
  for await (const hit of findLines(root.path, query, signal)) {
    if (root.protects(hit.path)) continue;
    const line = `${hit.text.trimStart()}${hit.cut ? "…" : ""}`;
    if (matches.push({ path: nameIn(root, hit.path), line: hit.line, text: line }) > MOST_MATCHES) return;
  }
}

/** ripgrep follows no link and opens no pipe, so every path that it gives is a real one in the workspace. */
export async function search(root: Root, query: Query, stop: AbortSignal, patienceMs = PATIENCE_MS): Promise<Found> {
  const late = AbortSignal.timeout(patienceMs);
  const matches: Match[] = [];
  let incomplete: Found["incomplete"];
  try {
    await (query.by === "name" ? byName : byContent)(root, query, matches, AbortSignal.any([stop, late]));
    if (matches.length > MOST_MATCHES) incomplete = "more";
  } catch (error) {
    if (stop.aborted) throw interruption();
    if (!late.aborted) throw error;
    incomplete = "time";
  }
  return { matches: matches.slice(0, MOST_MATCHES), incomplete };
}
