import type { Thread } from "../agent/thread.ts";

/** By real path, the hash of a file as the model knows it; null when it knows that the file is gone. */
export type Seen = Record<string, string | null>;

export function contentHash(content: Buffer | string): string {
  return Bun.hash(content).toString(16).padStart(16, "0").slice(0, 12);
}

/** From the results in the thread, so it holds across resume, fork and rewind. */
export function lastSeen(thread: Thread, real: string): string | undefined {
  for (let index = thread.entries.length - 1; index >= 0; index--) {
    const entry = thread.entries[index];
    const hash = entry?.kind === "result" ? (entry.data.data?.seen as Seen | undefined)?.[real] : undefined;
    if (hash !== undefined) return hash ?? undefined;
  }
  return undefined;
}
