import type { Chunk } from "../agent/model.ts";
import { declined } from "./errors.ts";
import type { Endpoint } from "./http.ts";
import { amountOf, type Fields, fieldsOf, listOf, textOf } from "./loose-json.ts";
import { grow, type Part, perReply, settleParts } from "./parts.ts";
import type { Reply, Wire } from "./wire.ts";

const KINDS: Record<string, Part["kind"]> = {
  text: "text",
  thinking: "reasoning",
  redacted_thinking: "reasoning",
  tool_use: "calling",
};
/** After each of these the model has more to say. */
const CUT_SHORT = ["max_tokens", "model_context_window_exceeded", "pause_turn"];
/** The reply is to be discarded, and its calls must not run. */
const DECLINED = ["refusal", "schema_enforcement_failed"];

/** Reads one reply of the Messages API. Thinking without a signature is kept only if the server is `unsigned`. */
class MessageReader {
  private readonly blocks = new Map<unknown, Part>();
  private readonly counts: Record<string, number> = {};

  constructor(
    private readonly endpoint: Endpoint,
    private readonly reply: Reply,
    private readonly unsigned: boolean,
  ) {}

  *take(frame: Fields): Generator<Chunk> {
    const { type, index } = frame;
    if (type === "content_block_delta") yield* this.extend(index, fieldsOf(frame.delta));
    else if (type === "content_block_start") yield* this.open(index, fieldsOf(frame.content_block));
    else if (type === "message_start") this.count(fieldsOf(frame.message).usage);
    else if (type === "message_delta") this.end(fieldsOf(frame.delta), frame.usage);
    else if (type === "message_stop") this.reply.closed = true;
    else if (type === "message") {
      // From a server that does not stream.
      for (const [position, block] of listOf(frame.content).entries()) yield* this.open(position, block);
      this.end(frame, frame.usage);
    }
  }

  private *open(index: unknown, item: Fields): Generator<Chunk> {
    const kind = KINDS[textOf(item.type)];
    if (!kind) return;
    const part = { kind, text: "", item };
    this.blocks.set(index, part);
    yield kind === "calling" ? { type: kind, text: textOf(item.name) } : grow(part, textOf(item.text ?? item.thinking));
  }

  private *extend(index: unknown, delta: Fields): Generator<Chunk> {
    const part = this.blocks.get(index);
    if (!part) return;
    if (delta.type === "signature_delta") part.item.signature = delta.signature;
    else yield grow(part, textOf(delta.text ?? delta.thinking ?? delta.partial_json));
  }

  /** Counts are totals so far, and `input_tokens` leaves out what the cache read or wrote. */
  private count(given: unknown): void {
    const { counts } = this;
    for (const [name, value] of Object.entries(fieldsOf(given))) counts[name] = amountOf(value) ?? counts[name] ?? 0;
    const { cache_read_input_tokens: cached = 0, cache_creation_input_tokens: cacheWritten = 0 } = counts;
    const input = (counts.input_tokens ?? 0) + cached + cacheWritten;
    if (input)
      this.reply.usage = { input, cached, output: counts.output_tokens ?? 0, ...(cacheWritten && { cacheWritten }) };
  }

  private end({ stop_reason, stop_details }: Fields, usage: unknown): void {
    this.count(usage);
    const reason = textOf(stop_reason);
    if (!reason || this.reply.finish) return;
    const { explanation, category } = fieldsOf(stop_details);
    if (DECLINED.includes(reason)) throw declined(this.endpoint, reason, textOf(explanation ?? category));
    this.reply.finish = CUT_SHORT.includes(reason) ? "length" : "stop";
    const parts = [...this.blocks.values()];
    for (const part of parts) {
      // A block opens with an empty input, unless the server sends it whole.
      const input = fieldsOf(part.item.input);
      if (part.kind === "calling" && !part.text && Object.keys(input).length > 0) part.text = JSON.stringify(input);
    }
    settleParts(this.reply, parts, ({ item, text }) => {
      if (item.type === "redacted_thinking") return item;
      const signature = textOf(item.signature);
      return signature || (this.unsigned && text) ? { type: "thinking", thinking: text, signature } : undefined;
    });
  }
}

export function messagesDecoder(endpoint: Endpoint, unsigned: boolean): Wire["decode"] {
  return perReply((reply) => new MessageReader(endpoint, reply, unsigned));
}
