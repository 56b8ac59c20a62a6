import { type Chunk, ModelError } from "../../agent/model.ts";
import { notify } from "../../agent/thread.ts";
import { estimateTokens } from "../../agent/tokens.ts";
import type { RequestContext, StepOutcome, Turn } from "../../agent/turn.ts";
import type { EntryKinds } from "../../protocol/entries.ts";
import { Stop } from "../../protocol/errors.ts";
import { oneLine } from "../../protocol/text.ts";
import type { Plugin } from "../../sdk/plugin.ts";
import { rounds, signatureOf } from "./cycles.ts";
import { isDangling } from "./dangling.ts";
import { repetitionWatch } from "./repetition.ts";

const MOST_CORRECTIONS = 2;
const MOST_INVALID_STEPS = 6;
const WARN_AT_ROUND = 3;
const STOP_AT_ROUND = 5;
const MOST_THINKING_TOKENS = 32_000;

/** A turn's record. The counts are of steps in a row. */
interface Watch {
  corrections: number;
  invalid: number;
  /** The reply that was answered with a nudge. */
  nudged?: string;
  warned: boolean;
  signatures: unknown[];
}

async function* watchStream(context: RequestContext, chunks: AsyncIterable<Chunk>): AsyncIterable<Chunk> {
  const repeats = repetitionWatch();
  const thinkingLimit = Math.min(MOST_THINKING_TOKENS, context.turn.model.info.window * 0.75);
  let thought = 0;
  for await (const chunk of chunks) {
    yield chunk;
    if (chunk.type !== "text" && chunk.type !== "reasoning" && chunk.type !== "calling") continue;
    if (chunk.type === "reasoning") thought += estimateTokens(chunk.text);
    const fault = repeats(chunk.type, chunk.text)
      ? "repeating itself"
      : thought > thinkingLimit && "thinking without end";
    if (!fault) continue;
    // Left in the history, the text would draw the model back into it.
    yield { type: "draft", text: "", reasoning: "" };
    throw new Stop("repetition", `Stopped: the model kept ${fault}.`);
  }
}

async function tell({ thread }: Turn, forModel: string, forUser: string): Promise<void> {
  await thread.append({ kind: "note", data: { text: forModel } });
  await notify(thread, "info", forUser);
}

/** Answers a reply that could not be used with a hint, since the same request would fail the same way. */
async function correct(turn: Turn, watch: Watch, error: unknown): Promise<StepOutcome> {
  const repeated = error instanceof Stop && error.code === "repetition";
  const unparsed = error instanceof ModelError && error.code === "model_output_unparsed";
  if (!(repeated || unparsed) || watch.corrections++ >= MOST_CORRECTIONS) throw error;
  const reply: EntryKinds["assistant"] = { text: "", calls: [], finish: "aborted" };
  const last = turn.thread.entries.at(-1);
  // The note must follow a reply, or it would be added to a message that the engine has already read.
  if (last?.kind !== "assistant") await turn.thread.append({ kind: "assistant", data: reply });
  turn.tally.steps++;
  const names = [...turn.kit.tools.values()].filter((tool) => tool.listed).map((tool) => tool.name);
  if (repeated) {
    await tell(
      turn,
      "Your reply went in circles and was dropped. Make one tool call now, or give a short answer.",
      "The model went in circles; asking again.",
    );
  } else {
    const hint = `Your tool call could not be parsed. Send it again with valid JSON arguments, using one of: ${names.join(", ")}.`;
    await tell(turn, hint, `The engine could not parse the model's call (${oneLine(error.message)}); asking again.`);
  }
  return { reply, results: [], more: true };
}

async function reviewCalls(turn: Turn, watch: Watch, outcome: StepOutcome): Promise<void> {
  watch.nudged = undefined;
  watch.invalid = outcome.reply.calls.every((call) => call.problem) ? watch.invalid + 1 : 0;
  if (watch.invalid >= MOST_INVALID_STEPS) {
    throw new Stop(
      "invalid_calls",
      `Stopped: the model made no valid call in ${watch.invalid} steps. ${outcome.results[0]?.text}`,
    );
  }
  watch.signatures.push(signatureOf(outcome));
  const round = rounds(watch.signatures);
  if (round >= STOP_AT_ROUND) {
    throw new Stop("loop", `Stopped: the model repeated the same calls ${round} times with the same results.`);
  }
  if (round >= WARN_AT_ROUND && !watch.warned) {
    const hint =
      "You are repeating the same calls with the same results. Do something different, or answer with what blocks you.";
    await tell(turn, hint, "The model is repeating its calls; told it so.");
  }
  watch.warned = round >= WARN_AT_ROUND;
}

/** True when the model was asked to go on. */
async function reviewAnswer(turn: Turn, watch: Watch, { text, finish }: EntryKinds["assistant"]): Promise<boolean> {
  if (finish === "length") {
    throw new Stop("output_limit", "The reply was cut off at the output limit; --max-tokens and --context set it.");
  }
  const empty = !text.trim();
  if (watch.nudged !== undefined) {
    // With nothing to add, the earlier reply was the answer.
    turn.tally.text ||= watch.nudged;
    if (!turn.tally.text) throw new Stop("empty_reply", "Stopped: the model twice gave an empty reply.");
    return false;
  }
  if (!empty && !(turn.thread.mode === "build" && isDangling(text))) return false;
  watch.nudged = text.trim();
  await tell(
    turn,
    "Go on: make the next tool call, or give your final answer.",
    "The model stopped halfway; asked it to go on.",
  );
  return true;
}

/** Catches a model that goes in circles or stops halfway: it intervenes a bounded number of times, then stops. */
export const guardPlugin: Plugin = {
  name: "guard",
  setup() {
    const watches = new WeakMap<Turn, Watch>();
    return {
      request: (context, next) => watchStream(context, next(context)),
      async step(turn, next) {
        if (turn.model.info.agent) return next(turn);
        const watch = watches.getOrInsert(turn, { corrections: 0, invalid: 0, warned: false, signatures: [] });
        const outcome = await next(turn).catch((error: unknown) => correct(turn, watch, error));
        if (turn.signal.aborted || outcome.reply.finish === "aborted") return outcome;
        watch.corrections = 0;
        if (outcome.reply.calls.length > 0) await reviewCalls(turn, watch, outcome);
        return outcome.more ? outcome : { ...outcome, more: await reviewAnswer(turn, watch, outcome.reply) };
      },
    };
  },
};
