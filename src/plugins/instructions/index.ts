import { appendNewNotes, noteOn } from "../../agent/prompt.ts";
import type { Thread } from "../../agent/thread.ts";
import type { Turn } from "../../agent/turn.ts";
import type { Note } from "../../protocol/entries.ts";
import { localTime } from "../../protocol/text.ts";
import { foldersTo, instructionsIn } from "../../sdk/instructions.ts";
import type { Plugin } from "../../sdk/plugin.ts";
import { statsOf } from "../../workspace/look.ts";

function openingNotes(thread: Thread, window: number): Note[] {
  const topic = "instructions:";
  const withdrawn = noteOn(thread.entries, topic) && {
    topic,
    text: "The project's earlier instructions no longer apply.",
  };
  const root = instructionsIn(thread, thread.cwd, window / 5) ?? withdrawn;
  const system = process.platform === "darwin" ? "macOS" : "Linux";
  // The folder's path is left out: given one, a small model reads it in place of the file that it was asked about.
  const today = { topic: "date", text: `(${system}, ${localTime(Date.now()).slice(0, 10)})` };
  const notes = root ? [root, today] : [today];
  return notes.map((note) => ({ ...note, pinned: true }));
}

/** Tells the model the system and the date, and gives it each folder's AGENTS.md as it gets there. */
export const instructionsPlugin: Plugin = {
  name: "instructions",
  setup() {
    const touched = new WeakMap<Turn, Set<string>>();
    return {
      notes: async (thread, model) => openingNotes(thread, model.info.window),
      call(context, next) {
        for (const effect of context.effects) {
          if (!("path" in effect)) continue;
          for (const folder of foldersTo(context.thread.cwd, effect.path)) touched.get(context.turn)?.add(folder);
        }
        return next(context);
      },
      async step(turn, next) {
        const { thread, model } = turn;
        const folders = new Set<string>();
        touched.set(turn, folders);
        const outcome = await next(turn);
        const notes = [...folders]
          .filter((path) => statsOf(path)?.isFile() === false)
          .flatMap((folder) => instructionsIn(thread, folder, model.info.window / 10) ?? []);
        await appendNewNotes(thread, notes);
        return outcome;
      },
    };
  },
};
