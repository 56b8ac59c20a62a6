import type { Chunk, ModelRequest } from "../agent/model.ts";
import { chatCompletions } from "./chat-completions.ts";
import { declined } from "./errors.ts";
import type { Endpoint } from "./http.ts";
import { amountOf, type Fields, fieldsOf, listOf, textOf } from "./loose-json.ts";
import { perReply } from "./parts.ts";
import { type Said, sealing, unseal } from "./sealed.ts";
import { cacheKeyOf, nearestEffort, outputLimit, withPlainCalls } from "./strict.ts";
import type { Reply, Wire } from "./wire.ts";

export interface OpenRouterModel {
  id: string;
  maxOutput?: number;
  efforts?: string[];
}

/** The field that is streamed in pieces, by the type of a detail. */
const STREAMED: Record<string, string> = { "reasoning.text": "text", "reasoning.summary": "summary" };
const SIGNED_FORMATS = ["anthropic-claude-v1", "google-gemini-v1"];

/** A signature closes its block. */
function addDetail(details: Fields[], piece: Fields): void {
  const last = details.at(-1);
  const field = STREAMED[textOf(piece.type)];
  if (!field || !last || last.type !== piece.type || last.index !== piece.index || last.signature) details.push(piece);
  else {
    const given = Object.entries(piece).filter(([, value]) => value);
    Object.assign(last, Object.fromEntries(given), { [field]: textOf(last[field]) + textOf(piece[field]) });
  }
}

const mayGoBack = ({ type, format, signature }: Fields): boolean =>
  type !== "reasoning.text" || !!signature || !SIGNED_FORMATS.includes(textOf(format));

/** With a provider's key of the user's own, `cost` is only OpenRouter's fee. */
function costOf({ cost, is_byok, cost_details }: Fields): number | undefined {
  const upstream = is_byok ? amountOf(fieldsOf(cost_details).upstream_inference_cost) : 0;
  return typeof cost === "number" && cost >= 0 ? cost + (upstream ?? 0) : undefined;
}

function reader(chat: Wire, reply: Reply): { take(frame: Fields): Generator<Chunk> } {
  const details: Fields[] = [];
  return {
    *take(frame) {
      // Without its field, the reasoning's text is never replayed in place of its details.
      for (const chunk of chat.decode(frame, reply))
        yield chunk.type === "reasoning" ? { type: chunk.type, text: chunk.text } : chunk;
      const [choice = {}] = listOf(frame.choices);
      // The cost is in a later frame, so the reply is read to its end.
      if (choice.finish_reason === "content_filter")
        reply.fault = declined(chat.endpoint, "content_filter", textOf(choice.native_finish_reason));
      const pieces = listOf(fieldsOf(choice.delta ?? choice.message).reasoning_details);
      for (const piece of pieces) addDetail(details, piece);
      if (pieces.length > 0) reply.toSeal = details.filter(mayGoBack);
    },
  };
}

/** Chat Completions with OpenRouter's additions. */
export function openRouterWire(endpoint: Endpoint, { id, maxOutput, efforts }: OpenRouterModel): Wire {
  const claude = /^~?anthropic\//.test(id);
  const { sealer, fallback } = sealing(`${endpoint.url} ${id}`, claude);
  const dialect = (request: ModelRequest): Fields => {
    const effort = request.think && nearestEffort(request.think, efforts);
    return {
      reasoning: effort && { effort },
      // Other providers cache without being asked.
      cache_control: claude ? { type: "ephemeral" } : undefined,
      session_id: cacheKeyOf(request),
      provider: request.schema && { require_parameters: true },
      // It would cut the middle out of a long conversation and say nothing.
      plugins: [{ id: "context-compression", enabled: false }],
    };
  };
  const replay = (message: Said): Fields => ({
    content: message.text || null,
    reasoning_details: message.sealed && unseal(message),
  });
  const chat = chatCompletions(endpoint, id, dialect, replay);
  return {
    endpoint,
    sealer,
    fallbacks: [fallback],
    encode: (request) =>
      chat.encode({
        ...request,
        messages: withPlainCalls(request.messages),
        maxTokens: outputLimit(request, maxOutput),
      }),
    count(frame, reply) {
      chat.count?.(frame, reply);
      if (frame.usage && reply.usage) reply.usage.cost = costOf(fieldsOf(frame.usage));
    },
    decode: perReply((reply) => reader(chat, reply)),
  };
}
