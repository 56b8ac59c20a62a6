import { type Draft, type EntryKinds, latest, type Mode, type Note } from "../protocol/entries.ts";
import { visible } from "./conversation.ts";
import type { Thread } from "./thread.ts";
import { specOf } from "./tool-spec.ts";
import { compose, type Turn } from "./turn.ts";

/** The same for every folder and day, so that the engine's cache of it serves every thread. */
const SYSTEM =
  "You are Hearth, a coding agent. Use tools on the project's files, by relative path. " +
  "Read before you edit, check your work, then answer briefly.";

const MODE_NOTES: Record<Mode, string> = {
  build: "Build mode: you may change files and run commands.",
  plan: "Plan mode: read and search, change nothing, and answer with a plan.",
  chat: "Chat mode: answer without tools.",
};

/** The newest note that the model can see on a topic. */
export function noteOn(entries: readonly Draft[], topic: string | undefined): Note | undefined {
  const entry = visible(entries).findLast(({ kind, data }) => kind === "note" && data.topic === topic);
  return entry?.data as Note | undefined;
}

/** Those of the notes that tell the model something new. */
function newNotes(entries: readonly Draft[], notes: readonly Note[]): Draft[] {
  return notes
    .filter((note) => noteOn(entries, note.topic)?.text !== note.text)
    .map((data) => ({ kind: "note", data }));
}

export async function appendNewNotes(thread: Thread, notes: readonly Note[]): Promise<void> {
  for (const draft of newNotes(thread.entries, notes)) await thread.append(draft);
}

/** Build mode goes without saying until another mode has been named. */
export function modeNotes({ entries, mode }: Thread): Draft[] {
  if (mode === "build" && !noteOn(entries, "mode")) return [];
  return newNotes(entries, [{ topic: "mode", pinned: true, text: MODE_NOTES[mode] }]);
}

async function usualPrompt({ thread: { settings }, kit }: Turn): Promise<EntryKinds["prompt"]> {
  const tools = [...kit.tools.values()].filter((tool) => tool.listed).map(specOf);
  return { system: settings.systemPrompt ? `${SYSTEM}\n\n${settings.systemPrompt}` : SYSTEM, tools };
}

/** A child that has all the tools in its parent's prompt starts with the same, which the engine has read already. */
function parentsPrompt({ thread: { parent }, kit }: Turn): EntryKinds["prompt"] | undefined {
  const prompt = parent && latest(parent.entries, "prompt");
  return prompt?.tools.every(({ name }) => kit.tools.has(name)) ? prompt : undefined;
}

/** What must be appended before the next user message: the frozen prompt if there is none, and what has changed. */
export async function preface(turn: Turn): Promise<Draft[]> {
  const { thread, model, kit } = turn;
  const { systemPrompt } = thread.settings;
  const notes = await kit.notes(thread, model);
  const drafts: Draft[] = [];
  const frozen = latest(thread.entries, "prompt");
  if (!frozen) {
    drafts.push({
      kind: "prompt",
      data: parentsPrompt(turn) ?? (await compose(kit.wrappers.prompt, usualPrompt)(turn)),
    });
  } else if (systemPrompt && !frozen.system.includes(systemPrompt)) {
    notes.push({ topic: "system", pinned: true, text: systemPrompt });
  }
  return [...drafts, ...newNotes(thread.entries, notes), ...modeNotes(thread)];
}
