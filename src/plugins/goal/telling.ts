import { startAfresh } from "../../agent/afresh.ts";
import { bound } from "../../agent/bound.ts";
import { appendNewNotes, noteOn } from "../../agent/prompt.ts";
import type { Thread } from "../../agent/thread.ts";
import type { Turn } from "../../agent/turn.ts";
import { cleanText, oneLine } from "../../protocol/text.ts";
import { HOW_TO_CLAIM } from "./claim.ts";
import { spentText } from "./limits.ts";
import type { Goal } from "./state.ts";
import type { Task } from "./tasks.ts";

const TOPIC = "goal";
const STATES: Record<Goal["state"], string> = {
  running: "running",
  paused: "paused",
  blocked: "blocked",
  limited: "at a limit",
  done: "done",
  dropped: "stopped",
};

async function pin(thread: Thread, text: string): Promise<void> {
  await appendNewNotes(thread, [{ topic: TOPIC, pinned: true, text }]);
}

function assignment({ objective, file, verify }: Goal, task?: Task): string {
  if (!task)
    return file ? `Your goal: the tasks in ${file} are done, but \`${verify}\` must pass.` : `Your goal: ${objective}`;
  const place = [file, ...task.under].join(" > ");
  return [`Do only this task from ${place}, and leave its checkbox to me:`, task.title, ...task.details].join("\n");
}

/** Tells the model what it works on, in a note that survives compaction. */
export function assign({ thread, model }: Turn, goal: Goal, task?: Task): Promise<void> {
  const { text } = bound(cleanText(assignment(goal, task)), model.info.window / 8, thread.artifacts);
  const proof = goal.verify ? ` I then check it with \`${goal.verify}\`.` : "";
  return pin(thread, `${text}\n\nWork on your own. ${HOW_TO_CLAIM}${proof}`);
}

/** Keeps the model from going on with a goal that no longer runs. */
export async function release(thread: Thread): Promise<void> {
  if (noteOn(thread.entries, TOPIC)) await pin(thread, "No goal runs now. Do what the user asks, and leave out DONE.");
}

export function freshContext(turn: Turn): Promise<void> {
  return startAfresh(turn, "The earlier work is in the files. A new task begins.", TOPIC);
}

/** Puts the goal in the status line, or takes it out. */
export function showStatus(thread: Thread, goal: Goal | undefined, detail?: string): void {
  const over = !goal || goal.state === "done" || goal.state === "dropped";
  const state = goal?.state === "running" ? `turn ${goal.spent.turns + 1}` : goal && STATES[goal.state];
  thread.emit({ type: "status", status: { topic: TOPIC, label: over ? undefined : `goal ${detail ?? state}` } });
}

export const unfinishedText = ({ objective }: Goal): string =>
  `This thread has an unfinished goal: ${oneLine(objective, 80)}\n/goal resume goes on with it, and /goal stop ends it.`;

/** What `/goal` shows. */
export function describe({ objective, verify, state, reason, spent, limits, task }: Goal): string {
  return [
    `Goal (${STATES[state]}): ${oneLine(objective, 200)}${task ? `, at: ${oneLine(task.title, 80)}` : ""}`,
    reason,
    `Used ${spentText(spent, limits)}.`,
    state === "done" ? "" : verify ? `Done when \`${oneLine(verify)}\` exits 0.` : "Done is the model's word.",
  ]
    .filter(Boolean)
    .join("\n");
}
