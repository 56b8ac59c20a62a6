import type { Chunk } from "../../agent/model.ts";
import type { RequestContext, StepOutcome, Turn } from "../../agent/turn.ts";
import type { ModelConfig } from "../../engines/controls/config.ts";
import { samplingFields } from "../../engines/controls/fields.ts";
import { Stop } from "../../protocol/errors.ts";
import type { Paths } from "../../store/paths.ts";
import type { AnswerSchema } from "./schema.ts";
import { subjectOf } from "./subject.ts";

/** The turns whose model has been asked for its JSON. */
const asked = new WeakMap<Turn, AnswerSchema>();

/** Sampling and the schema are fields beside the prompt, so neither touches the cached prefix. */
export async function* configuredRequest(
  context: RequestContext,
  config: ModelConfig,
  next: (context: RequestContext) => AsyncIterable<Chunk>,
): AsyncIterable<Chunk> {
  const { turn, purpose } = context;
  const { target, choice } = subjectOf(turn.model);
  const schema = purpose === "step" && config.jsonSchema ? asked.get(turn)?.json : undefined;
  const request = {
    ...context.request,
    sampling: samplingFields(target, config, choice?.offer),
    ...(schema && { schema, toolChoice: "none" as const }),
  };
  for await (const chunk of next({ ...context, request })) {
    yield schema && chunk.type === "end" ? { ...chunk, calls: [] } : chunk;
  }
}

/** A schema leaves no room for calls, so the turn runs without it, and its answer is then asked for again as JSON. */
export async function stepTowardsJson(
  turn: Turn,
  given: string,
  paths: Paths,
  next: (turn: Turn) => Promise<StepOutcome>,
): Promise<StepOutcome> {
  const { thread, tally, signal } = turn;
  const schema = asked.get(turn) ?? (await (await import("./schema.ts")).readSchema(given, thread.cwd, paths));
  if (!asked.has(turn)) {
    if (thread.mode !== "chat") {
      const plain = await next(turn);
      if (plain.more || signal.aborted) return plain;
      if (tally.steps >= thread.settings.maxSteps) return { ...plain, more: true };
    }
    const text = `Give your answer as JSON that fits this schema, and nothing else:\n${JSON.stringify(schema.json)}`;
    await thread.append({ kind: "note", data: { text } });
    asked.set(turn, schema);
  }
  const outcome = await next(turn);
  if (outcome.more || signal.aborted) return outcome;
  asked.delete(turn);
  const fault = schema.fault(outcome.reply.text);
  if (fault) throw new Stop("invalid_json", `Stopped: the engine did not hold the answer to the schema (${fault}).`);
  return outcome;
}
