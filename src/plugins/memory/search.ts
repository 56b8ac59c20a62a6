import type { Dialog } from "../../agent/dialog.ts";
import { toFailure } from "../../protocol/errors.ts";
import { count } from "../../protocol/text.ts";
import type { Settings } from "../../store/settings-table.ts";
import { shortPath } from "../../workspace/files.ts";
import { findByText } from "./by-text.ts";
import type { Match } from "./contract.ts";
import { Embedder } from "./embeddings.ts";
import type { Library } from "./library.ts";
import { isGeneral, type Kind } from "./shelves.ts";
import { findByVector } from "./vectors.ts";

const MOST_HITS = 8;
const PER_CHANNEL = 32;
const LONGEST_QUERY = 2000;
/** The usual constant of reciprocal rank fusion. */
const FUSION = 60;
/** Long enough for a server to load a small model. */
const QUERY_SECONDS = 15;
/** A search makes missing vectors for about this long, and leaves the rest to the next. */
const CATCH_UP_MS = 2000;

type Channel = "text" | "vector";

export interface Hit extends Match {
  channels: Channel[];
}

export interface Found {
  hits: Hit[];
  /** Why vectors were not, or not all, searched. */
  warning?: string;
}

interface Row {
  source: number;
  shelf: number;
  name: string | null;
  place: string | null;
  text: string;
}

type Asker = Pick<Dialog, "signal"> & { settings: Settings };

async function byVector(
  { database }: Library,
  shelves: number[],
  query: string,
  { settings, signal }: Asker,
): Promise<{ ids: number[]; warning?: string }> {
  const embedder = new Embedder(settings, signal, QUERY_SECONDS);
  const reasonFor = (error: unknown): string => {
    signal.throwIfAborted();
    return toFailure(error).message;
  };
  const asked = await embedder.embed([query]).catch(reasonFor);
  if (typeof asked === "string") return { ids: [], warning: `${asked} Only the full text was searched.` };
  const { model, vectors } = asked;
  let missing = 0;
  let advice = "hearth corpus embed makes the rest.";
  try {
    const until = performance.now() + CATCH_UP_MS;
    for await (missing of embedder.fill(database, shelves, model)) if (performance.now() > until) break;
  } catch (error) {
    advice = reasonFor(error);
  }
  return {
    ids: findByVector(database, shelves, { model, vector: vectors[0] as Float32Array }, PER_CHANNEL),
    warning: missing > 0 ? `No vector yet for ${count(missing, "passage")}. ${advice}` : undefined,
  };
}

function fused(rankings: Record<Channel, number[]>): { id: number; channels: Channel[] }[] {
  const found = new Map<number, { id: number; channels: Channel[]; score: number }>();
  for (const [channel, ids] of Object.entries(rankings) as [Channel, number[]][]) {
    for (const [rank, id] of ids.entries()) {
      const entry = found.getOrInsert(id, { id, channels: [], score: 0 });
      entry.channels.push(channel);
      entry.score += 1 / (FUSION + rank + 1);
    }
  }
  return [...found.values()].sort((a, b) => b.score - a.score);
}

function sourceOf({ source, shelf, name, place }: Row, cwd: string): string {
  if (name === null) return `${isGeneral(shelf) ? "general " : ""}memory ${source}`;
  return [shortPath(cwd, name), place].filter(Boolean).join(", ");
}

export async function search(library: Library, kinds: Kind[], given: string, asker: Asker): Promise<Found> {
  const { database, cwd } = library;
  const query = given.trim().slice(0, LONGEST_QUERY).toWellFormed();
  const shelves = library.shelves(...kinds);
  const withVectors = query && asker.settings.embeddingUrl && kinds.some((kind) => library.count(kind) > 0);
  // The words are looked up while the endpoint works on the query.
  const [{ ids, warning }, byText] = await Promise.all([
    withVectors ? byVector(library, shelves, query, asker) : { ids: [], warning: undefined },
    new Promise(setImmediate).then(() => findByText(database, shelves, query, PER_CHANNEL)),
  ]);
  const read = database.query<Row, [number]>(
    "SELECT source, shelf, name, place, text FROM passages JOIN sources ON sources.id = source WHERE passages.id = ?",
  );
  const hits: Hit[] = [];
  for (const { id, channels } of fused({ text: byText, vector: ids })) {
    const row = read.get(id);
    if (!row || hits.some(({ text }) => text === row.text)) continue;
    const memory = row.name === null ? row.source : undefined;
    if (hits.push({ source: sourceOf(row, cwd), channels, text: row.text, memory }) === MOST_HITS) break;
  }
  return { hits, warning };
}

export const headingOf = ({ source, channels }: Hit): string => `${source} (found by ${channels.join(" and ")})`;
