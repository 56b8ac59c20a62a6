import type { Thread } from "../../agent/thread.ts";
import type { Entry, EntryKinds } from "../../protocol/entries.ts";

declare module "../../protocol/entries.ts" {
  interface EntryKinds {
    /** Synced before a prompt goes to a vendor's agent, and stored again as `settled` when that prompt is over. */
    vendor: {
      backend: string;
      session: string;
      /** A fork has a copy of the entry, but no right to the session. */
      thread: string;
      settled?: true;
      /** What the agent last said of its session: the tokens in its window, and the cost so far in US dollars. */
      used?: number;
      cost?: number;
    };
  }
}

export type Mark = EntryKinds["vendor"];

export const lastMark = (entries: readonly Entry[], backend: string): Entry<"vendor"> | undefined =>
  entries.findLast((entry): entry is Entry<"vendor"> => entry.kind === "vendor" && entry.data.backend === backend);

/** The mark of the session to go on with. There is none if that session holds what the thread no longer does. */
export async function usableMark(thread: Thread, backend: string): Promise<Entry<"vendor"> | undefined> {
  const { entries } = thread;
  const mark = lastMark(entries, backend);
  if (mark?.data.thread !== thread.id) return undefined;
  const since = new Set(entries.slice(entries.lastIndexOf(mark)).map(({ kind }) => kind));
  if (since.has("drop") || since.has("compaction")) return undefined;
  if (!since.has("rewind")) return mark;
  const newest = (await thread.history()).findLast(
    ({ kind, data }) => kind === "vendor" && data.session === mark.data.session,
  );
  return mark.data.settled && newest?.id === mark.id ? mark : undefined;
}
