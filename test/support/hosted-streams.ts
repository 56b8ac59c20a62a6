// Replies as the hosted APIs stream them.
import type { Body } from "./model-server.ts";

export type Block =
  | { text: string; phase?: string }
  /** `proof` is its signature or its encrypted form. */
  | { thinking: string; proof: string }
  /** With `late`, the arguments are in no delta, but only in the event that it names. */
  | { name: string; args: unknown; id: string; late?: "arguments" | "item" | "response" };

export interface Telling {
  /** Cuts a text into its deltas. */
  cut?(text: string): string[];
  /** In the API's own words. */
  stop?: string;
}

const inThrees = (text: string): string[] => text.match(/.{1,3}/gsu) ?? [];

export const event = (type: string, fields: object = {}): string =>
  `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;

/** Every format reports 1000 tokens of input, of which 600 were read from the cache and 300 written to it. */
export const USAGE = { input: 1000, cached: 600, cacheWritten: 300, output: 20 };

export function messageStream(blocks: Block[], { cut = inThrees, stop }: Telling = {}): string[] {
  const usage = { input_tokens: 100, cache_read_input_tokens: 600, cache_creation_input_tokens: 300, output_tokens: 1 };
  const steps = (block: Block): [object, ...object[]] => {
    if ("text" in block)
      return [{ type: "text", text: "" }, ...cut(block.text).map((text) => ({ type: "text_delta", text }))];
    if ("thinking" in block) {
      const deltas = cut(block.thinking).map((thinking) => ({ type: "thinking_delta", thinking }));
      const signed = { type: "signature_delta", signature: block.proof };
      return [{ type: "thinking", thinking: "", signature: "" }, ...deltas, signed];
    }
    const { id, name, args, late } = block;
    const json = late ? [] : ["", ...cut(JSON.stringify(args))];
    const deltas = json.map((partial_json) => ({ type: "input_json_delta", partial_json }));
    return [{ type: "tool_use", id, name, input: late ? args : {} }, ...deltas];
  };
  const stop_reason = stop ?? (blocks.some((block) => "name" in block) ? "tool_use" : "end_turn");
  const stop_details = stop === "refusal" ? { type: "refusal", category: "cyber", explanation: "Not this." } : null;
  return [
    event("message_start", { message: { type: "message", role: "assistant", content: [], stop_reason: null, usage } }),
    event("ping"),
    ...blocks
      .map(steps)
      .flatMap(([content_block, ...deltas], index) => [
        event("content_block_start", { index, content_block }),
        ...deltas.map((delta) => event("content_block_delta", { index, delta })),
        event("content_block_stop", { index }),
      ]),
    event("message_delta", { delta: { stop_reason, stop_details }, usage: { input_tokens: null, output_tokens: 20 } }),
    event("message_stop"),
  ];
}

function responseItem(block: Block, index: number, cut: (text: string) => string[]): { events: string[]; item: Body } {
  const id = `item_${index}`;
  const about = (type: string, fields: object): string =>
    event(`response.${type}`, { item_id: id, output_index: index, ...fields });
  const deltas = (type: string, text: string): string[] => cut(text).map((delta) => about(`${type}.delta`, { delta }));
  const around = (start: object, end: object, middle: string[], done = end): ReturnType<typeof responseItem> => ({
    item: { id, ...start, ...end, status: "completed" },
    events: [
      event("response.output_item.added", { output_index: index, item: { id, ...start } }),
      ...middle,
      event("response.output_item.done", { output_index: index, item: { id, ...start, ...done } }),
    ],
  });
  if ("text" in block) {
    const { text, phase } = block;
    const middle = [...deltas("output_text", text), about("output_text.done", { text })];
    const start = { type: "message", role: "assistant", phase, content: [] };
    return around(start, { content: [{ type: "output_text", text, annotations: [] }] }, middle);
  }
  if ("thinking" in block) {
    const end = { summary: [{ type: "summary_text", text: block.thinking }], encrypted_content: block.proof };
    const start = { type: "reasoning", summary: [], encrypted_content: "unfinished" };
    return around(start, end, deltas("reasoning_summary_text", block.thinking));
  }
  const { name, late } = block;
  const whole = { arguments: JSON.stringify(block.args) };
  const middle = [
    ...(late ? [] : deltas("function_call_arguments", whole.arguments)),
    ...(!late || late === "arguments" ? [about("function_call_arguments.done", { name, ...whole })] : []),
  ];
  const start = { type: "function_call", call_id: block.id, name, arguments: "" };
  return around(start, whole, middle, late === "response" ? {} : whole);
}

export function responseStream(blocks: Block[], { cut = inThrees, stop }: Telling = {}): string[] {
  const items = blocks.map((block, index) => responseItem(block, index, cut));
  const status = stop ? "incomplete" : "completed";
  const details = { cached_tokens: 600, cache_write_tokens: 300 };
  const response = {
    object: "response",
    status,
    error: null,
    incomplete_details: stop ? { reason: stop } : null,
    output: items.map(({ item }) => item),
    usage: { input_tokens: 1000, input_tokens_details: details, output_tokens: 20 },
  };
  return [
    event("response.created", { response: { object: "response", status: "in_progress", error: null, output: [] } }),
    ...items.flatMap(({ events }) => events),
    event(`response.${status}`, { response }),
  ];
}

export function routedStream(blocks: Block[], { cut = inThrees, stop }: Telling = {}): string[] {
  const chunk = (fields: object): string => `data: ${JSON.stringify(fields)}\n\n`;
  const delta = (value: object, finish_reason: string | null = null): string =>
    chunk({ choices: [{ index: 0, delta: value, finish_reason }] });
  const deltas = blocks.flatMap((block, index) => {
    if ("text" in block) return cut(block.text).map((content) => delta({ content }));
    if ("thinking" in block) {
      const detail = { type: "reasoning.text", format: "anthropic-claude-v1", index };
      const texts = cut(block.thinking).map((text) =>
        delta({ reasoning: text, reasoning_details: [{ ...detail, text }] }),
      );
      return [...texts, delta({ reasoning_details: [{ ...detail, signature: block.proof }] })];
    }
    const opening = { index, id: block.id, type: "function", function: { name: block.name, arguments: "" } };
    const pieces = cut(JSON.stringify(block.args)).map((piece) => ({ index, function: { arguments: piece } }));
    return [opening, ...pieces].map((call) => delta({ tool_calls: [call] }));
  });
  const details = { cached_tokens: 600, cache_write_tokens: 300 };
  const usage = { prompt_tokens: 1000, completion_tokens: 20, prompt_tokens_details: details, cost: 0.25 };
  return [
    ": OPENROUTER PROCESSING\n\n",
    ...deltas,
    delta({}, stop ?? (blocks.some((block) => "name" in block) ? "tool_calls" : "stop")),
    chunk({ choices: [], usage }),
    "data: [DONE]\n\n",
  ];
}

export const STREAMS = { anthropic: messageStream, responses: responseStream, openrouter: routedStream };
