import type { Entry, EntryKind } from "../../protocol/entries.ts";

/** A message that starts a turn, with the others that were sent from the same point. */
export interface Versions {
  message: Entry<"user">;
  /** Oldest first, `message` among them. */
  all: Entry<"user">[];
}

/** Entries that mark a place in the conversation. Those between two such only prepare the next message. */
const PLACES: readonly EntryKind[] = ["user", "assistant", "result", "compaction", "end"];

/** The live branch's turn-starting messages, oldest first. */
export function versionsOf(history: readonly Entry[], branch: readonly Entry[]): Versions[] {
  /** For each entry: the last place at or before it, and whether a turn is under way there. */
  const state = new Map<string | null, { place: string; inTurn: boolean }>();
  const byPlace = new Map<string, Entry<"user">[]>();
  const siblings = new Map<string, Entry<"user">[]>();
  for (const entry of history) {
    const { place, inTurn } = state.get(entry.parent) ?? { place: "", inTurn: false };
    if (entry.kind === "user" && !inTurn) {
      const all = byPlace.getOrInsert(place, []);
      all.push(entry);
      siblings.set(entry.id, all);
    }
    state.set(entry.id, {
      place: PLACES.includes(entry.kind) ? entry.id : place,
      inTurn: entry.kind === "user" || (inTurn && entry.kind !== "end"),
    });
  }
  return branch.flatMap((message) => {
    const all = siblings.get(message.id);
    return all && message.kind === "user" ? { message, all } : [];
  });
}

/** Where the conversation last stood under a message: its newest descendant that is not itself a step back. */
export function newestUnder(history: readonly Entry[], id: string): string {
  const under = new Set([id]);
  const left = new Set<string>();
  let newest = id;
  for (const entry of history) {
    if (entry.parent === null || !under.has(entry.parent)) continue;
    under.add(entry.id);
    // Going back to write a new version does not count until that version is sent.
    if (entry.kind === "rewind" || (left.has(entry.parent) && entry.kind !== "user")) left.add(entry.id);
    else newest = entry.id;
  }
  return newest;
}
