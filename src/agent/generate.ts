import type { Delta } from "../protocol/events.ts";
import { grown } from "../protocol/text.ts";
import { addUsage } from "../protocol/usage.ts";
import { type Chunk, ModelError } from "./model.ts";
import { compose, type RequestContext, type Sending } from "./turn.ts";

/** A reply as far as it has come. */
export interface Written {
  text: string;
  reasoning: string;
  reasoningField?: string;
}

export type Reply = Written & Omit<Extract<Chunk, { type: "end" }>, "type">;

/** The one way that a thread's text reaches a model. */
export function send(sending: Sending): AsyncIterable<Chunk> {
  return compose(sending.turn.kit.wrappers.send, ({ model, request, signal }) => model.stream(request, signal))(
    sending,
  );
}

/**
 * Sends one request through the plugins to the model. Only a step's text is shown as it streams.
 * `written` is filled as chunks arrive, so the caller still has it when the stream fails.
 */
export async function generate(
  context: RequestContext,
  written: Written = { text: "", reasoning: "" },
): Promise<Reply> {
  const { turn, purpose } = context;
  const show = (delta: Delta): void => {
    if (purpose === "step") turn.thread.emit(delta);
  };
  const ask = compose(turn.kit.wrappers.request, (last) => {
    show({ type: "activity", activity: { phase: "waiting" } });
    return send({ ...last, turn, model: turn.model });
  });
  let end: Chunk | undefined;
  let calling = false;
  // Read to the very end, so that the connection can serve the next request.
  for await (const chunk of ask(context)) {
    if (chunk.type === "end") end = chunk;
    else if (chunk.type === "prefill") {
      const { done, total, cached, ms } = chunk;
      show({ type: "activity", activity: { phase: "prefill", done, total, cached, ms } });
    } else if (chunk.type === "calling") {
      if (!calling) show({ type: "activity", activity: { phase: "calling" } });
      calling = true;
    } else if (chunk.type === "draft") {
      Object.assign(written, { text: chunk.text, reasoning: chunk.reasoning });
      show(chunk);
    } else {
      written[chunk.type] = grown(written[chunk.type], chunk.text);
      if (chunk.type === "reasoning") written.reasoningField ??= chunk.field;
      show({ type: chunk.type, text: chunk.text });
    }
  }
  if (end?.type !== "end") throw new ModelError("incomplete_stream", "The model's reply stopped before its end.");
  turn.tally.usage = addUsage(turn.tally.usage, end.usage);
  return { ...written, ...end };
}
