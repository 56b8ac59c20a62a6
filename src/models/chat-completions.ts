import type { Chunk, Message, ModelRequest } from "../agent/model.ts";
import type { Image } from "../protocol/entries.ts";
import { engineError } from "./errors.ts";
import type { Endpoint } from "./http.ts";
import { amountOf, type Fields, fieldsOf, isFields, listOf, textOf } from "./loose-json.ts";
import { functionTools, type Reply, type Wire } from "./wire.ts";

/** The fields of a request that only one kind of server knows. */
export type Dialect = (request: ModelRequest) => Fields;

/** Servers that send several of these send the same text in each. */
const REASONING_FIELDS = ["reasoning_content", "reasoning", "reasoning_text", "thinking", "reasoning_details"];
const REASONING_PART = /^(?:thinking|reasoning)/;
const LENGTH_REASON = /length|max_.*tokens/i;

export const dataUrl = ({ mime, base64 }: Image): string => `data:${mime};base64,${base64}`;

export const answerFormat = ({ schema }: ModelRequest): Fields | undefined =>
  schema && { type: "json_schema", json_schema: { name: "answer", schema } };

function content(text: string, images: Image[] = []): string | Fields[] {
  if (images.length === 0) return text;
  const urls = images.map((image) => ({ url: dataUrl(image) }));
  return [...(text ? [{ type: "text", text }] : []), ...urls.map((url) => ({ type: "image_url", image_url: url }))];
}

/** Reasoning goes back the way it came. */
function asItCame({ text, reasoning, reasoningField: field }: Message & { role: "assistant" }): Fields {
  if (!reasoning || !field) return {};
  if (field === "reasoning_details") return { [field]: [{ type: "reasoning.text", text: reasoning }] };
  if (field !== "content") return { [field]: reasoning };
  const thinking = { type: "thinking", thinking: [{ type: "text", text: reasoning }] };
  return { content: text ? [thinking, { type: "text", text }] : [thinking] };
}

function encodeMessage(message: Message, replay: typeof asItCame): Fields {
  if (message.role === "user") return { role: "user", content: content(message.text, message.images) };
  if (message.role === "tool") return { role: "tool", tool_call_id: message.callId, content: message.text };
  const calls = message.calls.map(({ id, name, args }) => ({
    id,
    type: "function",
    function: { name, arguments: JSON.stringify(args) },
  }));
  return { role: "assistant", content: message.text, ...replay(message), ...(calls.length && { tool_calls: calls }) };
}

/**
 * Most servers take images only from the user, and strict templates take a user message only after an assistant's
 * plain one. So the images of a step's results follow its last result, as a short exchange.
 */
export function withImagesApart(messages: Message[]): Message[] {
  const images: Image[] = [];
  return messages.flatMap((message, index): Message[] => {
    if (message.role !== "tool") return [message];
    images.push(...(message.images ?? []));
    const result = { ...message, images: undefined };
    if (images.length === 0 || messages[index + 1]?.role === "tool") return [result];
    const asked: Message = { role: "assistant", text: "Show me the images.", calls: [] };
    return [result, asked, { role: "user", text: "The images from the tool results:", images: images.splice(0) }];
  });
}

const encodeChoice = ({ toolChoice }: ModelRequest): unknown =>
  typeof toolChoice === "object" ? { type: "function", function: toolChoice } : toolChoice;

/** The text of a string, a typed part, or a list of either. */
function flatten(value: unknown): string {
  if (Array.isArray(value)) return value.map(flatten).join("");
  if (!isFields(value)) return textOf(value);
  return flatten(value.text ?? value.thinking ?? value.reasoning ?? value.summary ?? value.content);
}

function* decodeDelta(delta: Fields, reply: Reply): Generator<Chunk> {
  const field = REASONING_FIELDS.find((name) => delta[name] && flatten(delta[name]));
  if (field) yield { type: "reasoning", text: flatten(delta[field]), field };
  const said = delta.content || delta.refusal;
  for (const part of Array.isArray(said) ? said : [said]) {
    if (!isFields(part) || !REASONING_PART.test(textOf(part.type))) yield { type: "text", text: flatten(part) };
    else if (!field) yield { type: "reasoning", text: flatten(part), field: "content" };
  }
  const called = delta.tool_calls ?? delta.function_call;
  if (called) for (const item of listOf([called].flat())) yield { type: "calling", text: reply.calls.add(item) };
}

function noteCounts(frame: Fields, reply: Reply): void {
  if (!frame.usage && !frame.timings) return;
  const usage = fieldsOf(frame.usage);
  const timings = fieldsOf(frame.timings);
  const cachedTokens = fieldsOf(usage.prompt_tokens_details).cached_tokens ?? usage.prompt_cache_hit_tokens;
  const cached = amountOf(cachedTokens) ?? amountOf(timings.cache_n) ?? reply.usage?.cached ?? 0;
  const read = amountOf(timings.prompt_n);
  const input = amountOf(usage.prompt_tokens) ?? (read && read + cached);
  const output = amountOf(usage.completion_tokens) ?? amountOf(timings.predicted_n) ?? 0;
  const cacheWritten = amountOf(fieldsOf(usage.prompt_tokens_details).cache_write_tokens);
  if (input) reply.usage = { input, cached, output, cacheWritten, cost: amountOf(usage.cost) };
  if (!frame.timings) return;
  // llama.cpp reports a million tokens a second for a reply of one token.
  const tokensPerSecond = output > 1 ? amountOf(timings.predicted_per_second) : undefined;
  reply.timings = { prefillMs: amountOf(timings.prompt_ms), tokensPerSecond };
}

function prefill(progress: Fields): Chunk {
  const cached = amountOf(progress.cache) ?? 0;
  const uncached = (value: unknown): number => Math.max(0, (amountOf(value) ?? 0) - cached);
  const ms = amountOf(progress.time_ms) ?? 0;
  return { type: "prefill", done: uncached(progress.processed), total: uncached(progress.total), cached, ms };
}

/** Chat Completions, as servers really speak it. */
export function chatCompletions(endpoint: Endpoint, model: string, dialect: Dialect, replay = asItCame): Wire {
  // OpenAI's reasoning models take only the newer name, which many other servers would ignore.
  let limitField = "max_tokens";
  const useNewerName = (): void => {
    limitField = "max_completion_tokens";
  };
  return {
    endpoint,
    fallbacks: [{ refusal: /use .max_completion_tokens. instead/i, apply: useNewerName }],
    encode: (request) => ({
      model,
      stream: true,
      stream_options: { include_usage: true },
      ...dialect(request),
      ...request.sampling,
      response_format: answerFormat(request),
      [limitField]: request.maxTokens,
      tool_choice: request.tools.length ? encodeChoice(request) : undefined,
      tools: functionTools(request.tools),
      messages: [
        ...(request.system ? [{ role: "system", content: request.system }] : []),
        ...withImagesApart(request.messages).map((message) => encodeMessage(message, replay)),
      ],
    }),
    count: noteCounts,
    *decode(frame, reply) {
      if (isFields(frame.prompt_progress)) yield prefill(frame.prompt_progress);
      const [choice] = listOf(frame.choices);
      if (!choice) return;
      const reason = textOf(choice.finish_reason);
      if (choice.error || reason === "error" || reason === "abort") {
        throw engineError(endpoint, choice.error ?? `the reply ended with the reason "${reason}"`);
      }
      yield* decodeDelta(fieldsOf(choice.delta), reply);
      // A whole message is the answer of a server that does not stream, or a repeat of what was streamed.
      if (reply.size === 0 && isFields(choice.message)) {
        const calls = listOf(choice.message.tool_calls).map((call, index) => ({ ...call, index }));
        yield* decodeDelta({ ...choice.message, ...(calls.length && { tool_calls: calls }) }, reply);
        if (!choice.delta) reply.finish = "stop";
      }
      if (reason && reply.finish !== "length") reply.finish = LENGTH_REASON.test(reason) ? "length" : "stop";
    },
  };
}
