import { type Message, ModelError, type ModelInfo, type ModelRequest } from "../agent/model.ts";
import type { ThinkLevel } from "../store/settings-table.ts";
import type { Endpoint } from "./http.ts";
import { amountOf, type Fields, fieldsOf, listOf, textOf } from "./loose-json.ts";
import { type LoadedWindow, truncationCheck } from "./ollama-window.ts";
import { functionTools, type Reply, type Wire } from "./wire.ts";

export interface OllamaOptions {
  keepAlive: string;
  /** How the model is loaded. Sent with every request, since one without them would load it again. */
  options?: Fields;
  loadedWindow?: LoadedWindow;
  /** The value of `think` for a level; undefined sends none. */
  think(level: ThinkLevel): boolean | string | undefined;
}

/** Think tags, channel markers and the end of the turn are counted but never delivered. */
const MARKUP_TOKENS = 8;

function encodeMessage(message: Message): Fields {
  const { role, text: content } = message;
  if (role === "assistant") {
    const calls = message.calls.map(({ id, name, args }) => ({ id, function: { name, arguments: args } }));
    return { role, content, thinking: message.reasoning || undefined, ...(calls.length && { tool_calls: calls }) };
  }
  const images = message.images?.length ? message.images.map((image) => image.base64) : undefined;
  return { role, content, images, ...(role === "tool" && { tool_name: message.name, tool_call_id: message.callId }) };
}

function noteEnd(frame: Fields, reply: Reply): void {
  const output = amountOf(frame.eval_count) ?? 0;
  const input = amountOf(frame.prompt_eval_count);
  const prefillNs = amountOf(frame.prompt_eval_duration);
  const decodeNs = amountOf(frame.eval_duration);
  reply.closed = true;
  reply.finish = frame.done_reason === "length" ? "length" : "stop";
  // Ollama counts cached tokens with the rest, and only newer versions say how many they were.
  if (input) reply.usage = { input, cached: amountOf(frame.prompt_eval_cached_count) ?? 0, output };
  reply.timings = {
    prefillMs: prefillNs && prefillNs / 1e6,
    tokensPerSecond: decodeNs && output > 1 ? (output * 1e9) / decodeNs : undefined,
  };
}

/** Ollama answers 200 after dropping a call that it could not parse. */
function checkDroppedCall(url: string, reply: Reply, request: ModelRequest): void {
  const output = reply.usage?.output ?? 0;
  const empty = !reply.answered && reply.calls.count === 0 && reply.finish === "stop";
  if (empty && request.tools.length > 0 && output > reply.reasoningTokens + MARKUP_TOKENS) {
    const message = `${url} dropped what the model wrote: a call to an unknown tool, or one with invalid JSON.`;
    throw new ModelError("model_output_unparsed", message);
  }
}

/** Ollama's own API. Its Chat Completions endpoint cannot set the window, and cuts long prompts silently. */
export function ollamaChat(endpoint: Endpoint, info: ModelInfo, options: OllamaOptions): Wire {
  // Fixed for the model's life: any other value makes Ollama load it again.
  const window = info.window;
  const checkTruncation = truncationCheck(endpoint.url, info, options.loadedWindow);
  return {
    endpoint,
    encode: ({ system, tools, messages, think, maxTokens, sampling, schema }) => ({
      model: info.id,
      stream: true,
      truncate: false,
      shift: false,
      keep_alive: options.keepAlive,
      think: think && options.think(think),
      format: schema,
      options: { ...options.options, ...sampling, num_ctx: window, num_predict: maxTokens },
      tools: functionTools(tools),
      messages: [...(system ? [{ role: "system", content: system }] : []), ...messages.map(encodeMessage)],
    }),
    *decode(frame, reply) {
      const message = fieldsOf(frame.message);
      yield { type: "reasoning", text: textOf(message.thinking), field: "thinking" };
      yield { type: "text", text: textOf(message.content) };
      // Each call arrives whole, whatever its index says.
      for (const call of listOf(message.tool_calls)) {
        yield { type: "calling", text: reply.calls.add({ ...call, index: reply.calls.count }) };
      }
      if (frame.done === true) noteEnd(frame, reply);
    },
    async verify(reply, request, signal) {
      if (reply.usage) await checkTruncation(request, reply.usage.input, signal);
      checkDroppedCall(endpoint.url, reply, request);
    },
  };
}
