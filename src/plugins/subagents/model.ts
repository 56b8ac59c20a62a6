import type { Thread } from "../../agent/thread.ts";
import type { Turn } from "../../agent/turn.ts";
import { HearthError } from "../../protocol/errors.ts";
import { oneLine } from "../../protocol/text.ts";
import { namesOtherModel, type Settings } from "../../store/settings-table.ts";

const YES = "Yes, for this thread";
/** What models have learned to write when they mean no model in particular. */
const NO_CHOICE = /^(?:|inherit|default|auto|same|none|sonnet|opus|haiku)$/i;

const approved = new WeakMap<Thread, Set<string>>();

/** The model that a call asks for, unless that is the parent's. */
export function modelNamed({ model }: Turn, name = ""): string | undefined {
  return NO_CHOICE.test(name.trim()) || name.trim() === model.info.id ? undefined : name.trim();
}

/** Throws unless the child stays with its parent's model, or the user allows the other. No engine is asked before. */
export async function approveModel(parent: Turn, child: Partial<Settings>): Promise<void> {
  const { thread, dialog, model, tally } = parent;
  if (!namesOtherModel(child, thread.settings)) return;
  const id = child.model ?? model.info.id;
  const stays = id === model.info.id && [thread.settings.baseUrl, model.info.baseUrl].includes(child.baseUrl);
  if (stays || thread.settings.taskModels.includes(id)) return;
  const server = child.baseUrl ?? child.backend;
  const name = oneLine(server ? `${id} at ${server}` : id, 200);
  const known = approved.get(thread) ?? new Set();
  if (known.has(name)) return;
  if (!dialog.choose) {
    tally.refused++;
    const text = `Refused a task with the model ${name}. Allow it by adding the model to the setting taskModels.`;
    await thread.append({ kind: "notice", data: { level: "warning", text } });
  }
  const text = `A subagent is to use ${name}, not ${model.info.id}. It may have to be loaded, and is sent all that the subagent reads.`;
  const answer = await dialog.choose?.({ title: "Use another model?", text, options: ["No", YES] });
  if (answer !== YES)
    throw new HearthError("refused", `The user has not allowed the model ${oneLine(id)}. Leave out model and agent.`);
  approved.set(thread, known.add(name));
}
