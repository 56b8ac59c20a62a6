import { calibration, estimateRequest, windowUse } from "../../agent/budget.ts";
import { visible } from "../../agent/conversation.ts";
import { ModelError, type ModelErrorDetails } from "../../agent/model.ts";
import type { StepOutcome, Turn } from "../../agent/turn.ts";
import type { Plugin } from "../../sdk/plugin.ts";
import { type CompactOptions, compact } from "./compact.ts";
import { limitOf } from "./limit.ts";

const MOST_OVERFLOWS = 4;
const SMALLEST_GUESS = 2048;

const usedBy = ({ thread, model }: Turn): number => windowUse(thread.entries, model.info.window).used;

/** Corrects the window from an overflow error, and says how the next compaction should count. */
function learn(turn: Turn, { window, prompt }: ModelErrorDetails, overflows: number): CompactOptions {
  const { info } = turn.model;
  if (window)
    Object.assign(info, { window: Math.min(window, turn.thread.settings.context ?? window), windowKnown: true });
  else {
    // The refused size is all there is to go by. A window that was stated is given up more slowly than a guess.
    const least = info.windowKnown ? info.window / 2 : 0;
    info.window = Math.floor(
      Math.min(info.window, Math.max(SMALLEST_GUESS, least, Math.min(info.window, usedBy(turn)) * 0.9)),
    );
  }
  const { entries } = turn.thread;
  const shown = prompt ? prompt / estimateRequest(entries) : 0;
  // Each further overflow shows that the counts are still too low.
  return {
    cause: "overflow",
    scale: Math.max(shown, calibration(entries)) * 1.4 ** overflows,
    digestOnly: overflows > 0,
  };
}

async function stepWithinWindow(turn: Turn, next: (turn: Turn) => Promise<StepOutcome>): Promise<StepOutcome> {
  if (usedBy(turn) > limitOf(turn)) await compact(turn, { cause: "full" });
  for (let overflows = 0; ; overflows++) {
    try {
      return await next(turn);
    } catch (error) {
      if (!(error instanceof ModelError) || error.code !== "context_overflow" || overflows >= MOST_OVERFLOWS)
        throw error;
      await compact(turn, learn(turn, error.details, overflows));
    }
  }
}

/** Whether the reply was cut by the end of the window, when a compaction would give it much more room. */
function ranOutOfWindow({ model: { info } }: Turn, { reply: { finish, usage } }: StepOutcome): boolean {
  return (
    finish === "length" && !!usage && usage.input + usage.output > info.window * 0.97 && usage.input > info.window * 0.6
  );
}

/** Keeps every request inside the window. The raw history stays in the store. */
export const compactionPlugin: Plugin = {
  name: "compaction",
  setup: () => ({
    async step(turn, next) {
      if (turn.model.info.agent) return next(turn);
      const outcome = await stepWithinWindow(turn, next);
      if (turn.signal.aborted || !ranOutOfWindow(turn, outcome)) return outcome;
      await compact(turn, { cause: "full" });
      const text = "Your last reply was cut off because the window was full. There is room now: give it again, whole.";
      await turn.thread.append({ kind: "note", data: { text } });
      return { ...outcome, more: true };
    },
    request(context, next) {
      const { request, turn, purpose } = context;
      if (purpose !== "step" || !request.maxTokens) return next(context);
      // Some engines refuse a request whose prompt and output limit together pass the window.
      const maxTokens = Math.max(2, Math.min(request.maxTokens, turn.model.info.window - usedBy(turn)));
      return next({ ...context, request: { ...request, maxTokens } });
    },
    commands: [
      {
        name: "compact",
        hint: "[what to keep]",
        summary: "Summarise the conversation to free the window",
        async work(turn, hint) {
          const hasReplies = visible(turn.thread.entries).some(({ kind }) => kind === "assistant");
          if (!hasReplies) return "There is nothing to compact yet.";
          await compact(turn, { cause: "user", hint: hint.trim() });
          return undefined;
        },
      },
      {
        name: "afresh",
        summary: "Empty the window, and stay in this thread",
        async work(turn) {
          const { startAfresh } = await import("../../agent/afresh.ts");
          await startAfresh(turn, "The earlier conversation was cleared. Its work is in the files.");
          return undefined;
        },
      },
    ],
  }),
};
