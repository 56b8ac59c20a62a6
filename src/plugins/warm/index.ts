import { windowUse } from "../../agent/budget.ts";
import { buildRequest } from "../../agent/conversation.ts";
import { generate } from "../../agent/generate.ts";
import type { ModelInfo } from "../../agent/model.ts";
import { preface } from "../../agent/prompt.ts";
import type { Thread } from "../../agent/thread.ts";
import type { Turn } from "../../agent/turn.ts";
import type { Draft, Entry } from "../../protocol/entries.ts";
import type { Plugin } from "../../sdk/plugin.ts";
import { kinds } from "../../store/setting-kinds.ts";

declare module "../../store/settings-table.ts" {
  interface Settings {
    warm: boolean;
  }
}

/** Stands for the message being typed, so that the template renders the history as it will then. */
const NEXT_MESSAGE: Draft = { kind: "user", data: { key: "", text: "?" } };

/**
 * Many templates drop a turn's reasoning once a new message follows, which changes the prefix as a compaction does.
 * For a recurrent model, even an empty think block is too much.
 */
function changesPrefix({ kind, data }: Entry, { recurrent }: ModelInfo): boolean {
  return (
    kind === "compaction" ||
    kind === "drop" ||
    kind === "rewind" ||
    kind === "model" ||
    (kind === "assistant" && (!!data.reasoning || !!recurrent))
  );
}

async function warm(turn: Turn): Promise<void> {
  const { thread, model, signal } = turn;
  const entries = [...thread.entries, ...(await preface(turn)), NEXT_MESSAGE];
  if (windowUse(entries, model.info.window).used >= model.info.window) return;
  const request = { ...buildRequest(entries, thread.settings), maxTokens: 1, warmUp: true };
  signal.throwIfAborted();
  thread.emit({ type: "activity", activity: { phase: "warming" } });
  try {
    await generate({ turn, request, signal, purpose: "warm" });
  } finally {
    if (!signal.aborted) thread.emit({ type: "activity", activity: { phase: "idle" } });
  }
}

/** Has the engine read the thread while the user types, so that Enter leaves only the new words to read. */
export const warmPlugin: Plugin = {
  name: "warm",
  settings: { warm: { ...kinds.switch(), default: true, summary: "fill a local engine's cache while you type" } },
  setup() {
    /** For each thread, the entry up to which the engine has read it. */
    const readUpTo = new WeakMap<Thread, number>();
    const markRead = (thread: Thread): void => void readUpTo.set(thread, thread.entries.at(-1)?.seq ?? 0);
    return {
      turn(turn, next) {
        markRead(turn.thread);
        return next(turn);
      },
      async idle(turn) {
        const { thread } = turn;
        const seq = readUpTo.get(thread);
        const cold =
          seq === undefined || thread.entries.some((entry) => entry.seq > seq && changesPrefix(entry, turn.model.info));
        if (!thread.settings.warm || !cold || !(await turn.model.mayWarm())) return;
        await warm(turn);
        markRead(thread);
      },
    };
  },
};
