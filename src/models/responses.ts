import type { Message, ModelRequest } from "../agent/model.ts";
import type { Image } from "../protocol/entries.ts";
import { answerFormat, type Dialect, dataUrl, withImagesApart } from "./chat-completions.ts";
import type { Fallback } from "./fallbacks.ts";
import type { Endpoint } from "./http.ts";
import type { Fields } from "./loose-json.ts";
import { countResponse, responsesDecoder } from "./responses-reply.ts";
import { piecesOf, sealing } from "./sealed.ts";
import { cacheKeyOf, cannot, nearestEffort, outputLimit, samplingAmong, withPlainCalls } from "./strict.ts";
import type { Wire } from "./wire.ts";

const SAMPLING = ["temperature", "top_p"];

function contentOf(text: string, images: Image[] = []): string | Fields[] {
  if (images.length === 0) return text;
  const pictures = images.map((image) => ({ type: "input_image", image_url: dataUrl(image), detail: "auto" }));
  return [...(text ? [{ type: "input_text", text }] : []), ...pictures];
}

/** Messages and calls go back without their item ids, which the server would look up in what it was not to store. */
function itemsOf(message: Message): Fields[] {
  if (message.role === "user") return [{ role: "user", content: contentOf(message.text, message.images) }];
  if (message.role === "tool")
    return [{ type: "function_call_output", call_id: message.callId, output: contentOf(message.text, message.images) }];
  return piecesOf(message).map((piece) => {
    if ("reasoning" in piece) return piece.reasoning;
    if ("call" in piece) {
      const { id, name, args } = piece.call;
      return { type: "function_call", call_id: id, name, arguments: JSON.stringify(args) };
    }
    const content = [{ type: "output_text", text: piece.text }];
    return { type: "message", role: "assistant", phase: piece.phase, content };
  });
}

/** llama-server hands fields that it does not know on to its Chat Completions, and reads few of the API's own. */
function engineFields(request: ModelRequest, engine: Dialect): Fields {
  if (typeof request.toolChoice === "object") throw cannot("This server's Responses API cannot force one tool.");
  return {
    ...engine(request),
    ...request.sampling,
    max_output_tokens: request.maxTokens,
    response_format: answerFormat(request),
  };
}

/** OpenAI's Responses API, with nothing stored on the server. `engine` is set for one that translates it. */
export function responsesWire(endpoint: Endpoint, model: string, engine?: Dialect): Wire {
  const { sealer, fallback } = sealing(`${endpoint.url} ${model}`, false);
  // The list of models does not say which of these a model, or the key's organisation, may ask for.
  const asks = { encrypted: true, summary: true };
  const without = (ask: keyof typeof asks, refusal: RegExp): Fallback => ({
    refusal,
    apply: () => Object.assign(asks, { [ask]: false }),
  });
  const serviceFields = (request: ModelRequest): Fields => {
    const { think, schema } = request;
    const summary = asks.summary && think !== "off" ? "auto" : undefined;
    return {
      ...samplingAmong(SAMPLING, request, "The Responses API"),
      max_output_tokens: outputLimit(request),
      include: asks.encrypted ? ["reasoning.encrypted_content"] : undefined,
      reasoning: think && { effort: nearestEffort(think), summary },
      text: schema && { format: { type: "json_schema", name: "answer", schema, strict: false } },
      prompt_cache_key: cacheKeyOf(request),
    };
  };
  return {
    endpoint,
    sealer,
    fallbacks: [
      without("encrypted", /encrypted content is not supported/i),
      without("summary", /reasoning[. ]summar/i),
      fallback,
    ],
    hidesLimit: !!engine,
    encode(request) {
      const { system, tools, toolChoice, messages } = request;
      return {
        model,
        stream: true,
        store: false,
        ...(engine ? engineFields(request, engine) : serviceFields(request)),
        ...(tools.length > 0 && {
          tool_choice: typeof toolChoice === "object" ? { type: "function", ...toolChoice } : toolChoice,
          // Strict, the default, would make every optional argument a required one.
          tools: tools.map((tool) => ({ type: "function", ...tool, strict: false })),
        }),
        instructions: system || undefined,
        input: withPlainCalls(engine ? withImagesApart(messages) : messages).flatMap(itemsOf),
      };
    },
    count: countResponse,
    decode: responsesDecoder(endpoint),
  };
}
