import type { Draft } from "../protocol/entries.ts";
import { windowUse } from "./budget.ts";
import { pinnedNotes, visible } from "./conversation.ts";
import type { Turn } from "./turn.ts";

/** Empties the window but for the prompt, the pinned notes, and messages that have had no answer yet. */
export async function startAfresh({ thread, model }: Turn, summary: string, unpinned?: string): Promise<void> {
  const { entries } = thread;
  const seen = visible(entries);
  if (!seen.some(({ kind }) => kind === "assistant")) return;
  const answered = entries.findLastIndex(({ kind }) => kind === "assistant" || kind === "end");
  const draft: Draft<"compaction"> = {
    kind: "compaction",
    data: {
      summary,
      notes: pinnedNotes(seen).filter(({ topic }) => !unpinned || topic !== unpinned),
      keepFrom: entries.slice(answered).find(({ kind }) => kind === "user")?.id,
      method: "digest",
      afresh: true,
      tokensBefore: windowUse(entries, model.info.window).used,
      tokensAfter: 0,
    },
  };
  draft.data.tokensAfter = windowUse([...entries, draft], model.info.window).used;
  await thread.append(draft);
}
