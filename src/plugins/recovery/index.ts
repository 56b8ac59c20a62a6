import type { Thread } from "../../agent/thread.ts";
import type { CommandOutcome } from "../../protocol/methods.ts";
import { type UnknownCall, unresolved } from "../../protocol/unresolved.ts";
import type { Plugin } from "../../sdk/plugin.ts";
import { nameOf, OUTCOMES, RESOLVE_USAGE, resolving } from "../../sdk/resolving.ts";

function offer(calls: readonly UnknownCall[]): CommandOutcome {
  const choices = calls.flatMap((call) =>
    Object.entries(OUTCOMES).map(([outcome, detail]) => ({
      label: nameOf(call),
      detail,
      command: `/resolve ${call.id} ${outcome}`,
    })),
  );
  return { text: "Hearth ended while these calls ran. Check what happened, and record it.", choices };
}

async function resolve(thread: Thread, text: string): Promise<string | CommandOutcome> {
  const calls = unresolved(thread.entries);
  if (calls.length === 0) return "No call has an unknown outcome.";
  if (!text.trim()) return offer(calls);
  const { drafts, reply } = resolving(calls, text);
  for (const draft of drafts) await thread.append(draft, { sync: true });
  return reply;
}

/** Lets the user record what became of a call that a crash left in doubt. */
export const recoveryPlugin: Plugin = {
  name: "recovery",
  setup: () => ({
    commands: [
      {
        name: "resolve",
        hint: RESOLVE_USAGE,
        summary: "Record what became of a call that a crash left in doubt",
        exclusive: true,
        run: resolve,
      },
    ],
  }),
};
