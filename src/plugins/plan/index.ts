import * as z from "zod/mini";
import { bound } from "../../agent/bound.ts";
import { ofThisWork } from "../../agent/conversation.ts";
import { defineTool } from "../../agent/tool.ts";
import type { Turn } from "../../agent/turn.ts";
import { latest, type Note } from "../../protocol/entries.ts";
import type { Plugin } from "../../sdk/plugin.ts";

const WINDOW_SHARE = 1 / 8;

/** Never needed, since an answer that is a plan does the same. It is there for models that learned to call one. */
const submitPlan = defineTool({
  name: "submit_plan",
  description: "In plan mode, hand your finished plan to the user.",
  input: z.object({ plan: z.optional(z.string()) }),
  example: { plan: "1. Fix the sum in sum.ts.\n2. Run the tests." },
  aliases: {
    tool: ["exit_plan_mode", "plan_exit", "present_plan", "propose_plan"],
    args: { plan: ["text", "content", "steps"] },
    reshape: (args) =>
      Array.isArray(args.plan) && args.plan.every((step) => typeof step === "string")
        ? { plan: args.plan.join("\n") }
        : args,
  },
  title: () => "",
  effects: () => [],
  async run({ plan: given }, { thread }) {
    if (thread.mode !== "plan") return { text: "Plan mode is off. Carry out the plan now." };
    const plan = given?.trim() || latest(thread.entries, "assistant")?.text.trim();
    if (!plan) return { text: 'Give the whole plan as "plan", or write it as your answer.', failed: true };
    return { text: "The user has your plan.", data: { plan, summary: "handed over" } };
  },
});

/** A summary may lose the approved plan, so it is given again in its own words. */
function planNote({ thread, model }: Turn): Note[] {
  const entries = ofThisWork(thread.entries);
  const at = entries.findLastIndex(({ kind, data }) => kind === "plan" && /^(?:approved|edited)$/.test(data.state));
  const entry = entries[at];
  if (entry?.kind !== "plan") return [];
  const lead = entries.slice(at).some(({ kind }) => kind === "end")
    ? "For context, the plan that the user approved earlier:"
    : "You are carrying out this plan, which the user approved:";
  return [{ text: `${lead}\n${bound(entry.data.text, model.info.window * WINDOW_SHARE, thread.artifacts).text}` }];
}

/** Whether another process had put this turn's plan to the user, and got no verdict. */
function wasInReview({ thread }: Turn): boolean {
  if (thread.mode !== "plan") return false;
  const last = thread.entries.findLast(({ kind, data }) =>
    kind === "choice" ? data.plan : ["user", "assistant", "plan", "end"].includes(kind),
  );
  return last?.kind === "choice";
}

/** Ends plan mode with a plan that the user approves, edits or rejects. */
export const planPlugin: Plugin = {
  name: "plan",
  setup: ({ host }) => ({
    tools: [submitPlan],
    async turn(turn, next) {
      if (wasInReview(turn)) (await import("./review.ts")).reviewAgain(turn, host);
      return next(turn);
    },
    async step(turn, next) {
      const outcome = await next(turn);
      if (turn.thread.mode !== "plan" || turn.signal.aborted) return outcome;
      return { ...outcome, more: await (await import("./review.ts")).reviewStep(turn, outcome.more, host) };
    },
    compact: (compaction, next) => next({ ...compaction, notes: [...compaction.notes, ...planNote(compaction.turn)] }),
  }),
};
