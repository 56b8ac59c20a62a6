import {
  type Call,
  type Draft,
  type Entry,
  type EntryKinds,
  type Image,
  latest,
  type Note,
} from "../protocol/entries.ts";
import type { Settings } from "../store/settings-table.ts";
import type { Message, ModelRequest } from "./model.ts";

/** Stands in where a strict template wants an assistant message and the model gave none. */
const NO_REPLY = "(no reply yet)";

const DROPPED = "[Removed by the user to save room.]";

/** The entries that the model still sees: those since the newest compaction and what it kept, less what was dropped. */
export function visible(entries: readonly Draft[]): readonly Draft[] {
  const kept = sinceCompaction(entries);
  const dropped = new Set(kept.filter((entry) => entry.kind === "drop").map(({ data }) => data.entry));
  if (dropped.size === 0) return kept;
  const emptied = { text: DROPPED, shown: undefined, images: undefined, reasoning: undefined, sealed: undefined };
  return kept.map((entry) =>
    dropped.has((entry as Entry).id) ? ({ kind: entry.kind, data: { ...entry.data, ...emptied } } as Draft) : entry,
  );
}

/** The newest text of each pinned topic, in the order in which the topics first came, so their cache still serves. */
export function pinnedNotes(entries: readonly Draft[]): Note[] {
  const notes = entries.flatMap(({ kind, data }) => (kind === "note" && data.pinned ? data : []));
  return [...new Map(notes.map((note) => [note.topic, note])).values()];
}

function sinceCompaction(entries: readonly Draft[]): readonly Draft[] {
  const at = entries.findLastIndex((entry) => entry.kind === "compaction");
  const compaction = entries[at];
  if (compaction?.kind !== "compaction") return entries;
  const { notes, keepFrom } = compaction.data;
  const from = keepFrom ? entries.findLastIndex((entry) => (entry as Entry).id === keepFrom) : at;
  const kept = entries
    .slice(from, at)
    .filter((entry) => entry.kind !== "compaction" && !(entry.kind === "note" && entry.data.pinned));
  return [...notes.map((data): Draft => ({ kind: "note", data })), compaction, ...kept, ...entries.slice(at + 1)];
}

/**
 * Folds entries into messages that strict chat templates accept: user and assistant alternate, and each call is
 * followed by its result. Entries that arrive between two requests share a message, and a message that may have been
 * sent is never changed, so each request extends the one before.
 */
export function toMessages(entries: readonly Draft[]): Message[] {
  const messages: Message[] = [];
  let calls: Call[] = [];
  const results = new Map<string, EntryKinds["result"]>();
  let texts: string[] = [];
  let images: Image[] = [];

  // Notes ride on the last result: a user message would make some templates drop the turn's reasoning from the cache.
  const closeStep = (): void => {
    for (const call of calls) {
      const result = results.get(call.id);
      const notes = call === calls.at(-1) ? texts.splice(0) : [];
      const text = [result?.text ?? "Not run.", ...notes].join("\n\n");
      messages.push({ role: "tool", callId: call.id, name: call.name, text, images: result?.images });
    }
    calls = [];
    results.clear();
  };
  const closeInput = (): void => {
    closeStep();
    if (texts.length === 0) return;
    const previous = messages.at(-1);
    if (previous && previous.role !== "assistant") messages.push({ role: "assistant", text: NO_REPLY, calls: [] });
    messages.push({ role: "user", text: texts.join("\n\n"), images: images.length > 0 ? images : undefined });
    texts = [];
    images = [];
  };

  for (const { kind, data } of entries) {
    if (kind === "note") texts.push(data.text);
    else if (kind === "compaction") texts.push(data.summary);
    else if (kind === "result" && data.call.byUser)
      texts.push(`I ran ${data.call.tool} myself: ${data.call.title}\n${data.text}`);
    else if (kind === "result" && !data.call.parent) results.set(data.call.id, data);
    else if (kind === "end") closeInput();
    else if (kind === "user") {
      closeStep();
      texts.push(data.shown ?? data.text);
      images.push(...(data.images ?? []));
    } else if (kind === "assistant" && data.alongside && calls.length > 0) {
      const reply = messages.pop() as Extract<Message, { role: "assistant" }>;
      calls = [...calls, ...data.calls];
      messages.push({ ...reply, text: [reply.text, data.text].filter(Boolean).join("\n\n"), calls });
    } else if (kind === "assistant") {
      closeInput();
      const { reasoning, reasoningField, sealed } = data;
      calls = data.calls;
      const text = data.text || (calls.length > 0 ? "" : NO_REPLY);
      messages.push({ role: "assistant", text, calls, reasoning, reasoningField, sealed });
    }
  }
  closeInput();
  return messages;
}

/**
 * A question to put after the entries without storing it. A user message is obeyed best, but in the middle of a turn
 * it makes some templates drop that turn's reasoning, and so read the turn again.
 */
export function questionAfter(entries: readonly Draft[], text: string): Draft {
  const turn = entries.slice(entries.findLastIndex(({ kind }) => kind === "user" || kind === "end") + 1);
  const reasoned = turn.some(({ kind, data }) => kind === "assistant" && data.reasoning);
  return reasoned ? { kind: "note", data: { text } } : { kind: "user", data: { key: "", text } };
}

export function buildRequest(entries: readonly Draft[], { think, maxTokens }: Settings): ModelRequest {
  const { system, tools } = latest(entries, "prompt") ?? { system: "", tools: [] };
  return { system, tools, messages: toMessages(visible(entries)), think, maxTokens };
}

/** The entries of the work in hand: all of them, unless the window was emptied for other work. */
export function ofThisWork(entries: readonly Entry[]): readonly Entry[] {
  return entries.slice(entries.findLastIndex(({ kind, data }) => kind === "compaction" && data.afresh) + 1);
}
