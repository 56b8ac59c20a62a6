import type { Message, ModelInfo, ModelRequest } from "../agent/model.ts";
import type { Image, JsonSchema } from "../protocol/entries.ts";
import type { ThinkLevel } from "../store/settings-table.ts";
import { type Dialect, withImagesApart } from "./chat-completions.ts";
import type { Endpoint } from "./http.ts";
import { type Fields, isFields } from "./loose-json.ts";
import { messagesDecoder } from "./messages-reply.ts";
import { piecesOf, sealing } from "./sealed.ts";
import { cannot, nearestEffort, samplingAmong, withPlainCalls } from "./strict.ts";
import { estimatePrompt, type Wire } from "./wire.ts";

/** What the server tells of the model. A missing field means that it does not tell. */
export interface MessagesModel {
  maxOutput?: number;
  /** The values of `thinking.type` that it takes. */
  thinking?: string[];
  efforts?: string[];
  schemas?: boolean;
  /** Set for an engine that translates to its own format, as llama-server does. */
  engine?: Dialect;
}

type Turn = { role: "user" | "assistant"; content: Fields[] };

const CACHED = { cache_control: { type: "ephemeral" } };
/** The API wants a limit in every request. */
const USUAL_OUTPUT = 64_000;
const UNTOLD_OUTPUT = 32_000;
const LEAST_BUDGET = 1024;
const BUDGETS = { minimal: LEAST_BUDGET, low: 2048, medium: 8192, high: 16_384, xhigh: 32_000 };
/** Anthropic's own API has no sampling fields. */
const ENGINE_SAMPLING = ["temperature", "top_p", "top_k"];

/** A text block must not be blank. */
function blocksOf(text: string, images: Image[] = []): Fields[] {
  const sources = images.map(({ mime, base64 }) => ({ type: "base64", media_type: mime, data: base64 }));
  return [...(text.trim() ? [{ type: "text", text }] : []), ...sources.map((source) => ({ type: "image", source }))];
}

function contentOf(message: Message): Fields[] {
  if (message.role === "assistant") {
    return piecesOf(message).map((piece) => {
      if ("reasoning" in piece) return piece.reasoning;
      if ("text" in piece) return { type: "text", text: piece.text };
      return { type: "tool_use", id: piece.call.id, name: piece.call.name, input: piece.call.args };
    });
  }
  const content = blocksOf(message.text, message.images);
  if (message.role === "user") return content.length > 0 ? content : blocksOf("(no text)");
  return [{ type: "tool_result", tool_use_id: message.callId, ...(content.length > 0 && { content }) }];
}

function turnsOf(messages: Message[]): Turn[] {
  const turns: Turn[] = [];
  for (const message of withPlainCalls(messages)) {
    const role = message.role === "assistant" ? "assistant" : "user";
    const last = turns.at(-1);
    if (last?.role === role) last.content.push(...contentOf(message));
    else turns.push({ role, content: contentOf(message) });
  }
  // A mark finds an earlier one only within 20 blocks, so the end of the request before is marked too.
  for (const { content } of turns.filter(({ role }) => role === "user").slice(-2))
    Object.assign(content.at(-1) ?? {}, CACHED);
  return turns;
}

/** With a budget, thinking cannot begin in the middle of a turn, such as one that another model started. */
function beganWithoutThinking(turns: Turn[]): boolean {
  const asked = turns.findLastIndex(({ role, content }) => role === "user" && content[0]?.type !== "tool_result");
  const first = turns[asked + 1]?.content[0];
  return first !== undefined && !String(first.type).endsWith("thinking");
}

function thinkingOf(level: ThinkLevel, model: MessagesModel, room: number): { thinking?: Fields; effort?: string } {
  const { thinking: types = ["enabled", "disabled"], efforts = [] } = model;
  const off = ["disabled", "between_tools"].find((type) => types.includes(type));
  if (level === "off" && off) return { thinking: { type: off } };
  const effort = nearestEffort(level, efforts);
  // Some models hide their thinking unless a summary is asked for.
  if (types.includes("adaptive")) return { thinking: { type: "adaptive", display: "summarized" }, effort };
  const budget = level === "off" ? 0 : Math.min(BUDGETS[level], room);
  if (!types.includes("enabled") || budget < LEAST_BUDGET) return { effort };
  return { thinking: { type: "enabled", budget_tokens: budget }, effort };
}

/** The API takes a schema only if each of its objects forbids other properties. */
function closed(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(closed);
  if (!isFields(schema)) return schema;
  const inner = Object.fromEntries(Object.entries(schema).map(([keyword, value]) => [keyword, closed(value)]));
  return schema.type === "object" ? { additionalProperties: false, ...inner } : inner;
}

function formatOf(schema: JsonSchema, id: string, { schemas, engine }: MessagesModel): Fields {
  if (schemas !== false && !engine) return { type: "json_schema", schema: closed(schema) };
  throw cannot(`${id} takes no JSON schema through the Messages API. Unset it with /modelcfg jsonSchema.`);
}

function outputOf(request: ModelRequest, { window }: ModelInfo, { maxOutput, engine }: MessagesModel): number {
  if (request.maxTokens) return Math.min(request.maxTokens, maxOutput ?? Infinity);
  if (engine) return window;
  // Some models refuse a limit that does not fit beside the prompt.
  const room = Math.max(4 * LEAST_BUDGET, Math.floor(window - estimatePrompt(request) * 1.3));
  return Math.min(USUAL_OUTPUT, maxOutput ?? UNTOLD_OUTPUT, room);
}

function encode(request: ModelRequest, info: ModelInfo, model: MessagesModel): Fields {
  const { system, tools, toolChoice, think, schema } = request;
  const { engine } = model;
  const messages = turnsOf(engine ? withImagesApart(request.messages) : request.messages);
  const limit = outputOf(request, info, model);
  const room = beganWithoutThinking(messages) ? 0 : Math.floor(limit / 2);
  const { thinking, effort } = think && !engine ? thinkingOf(think, model, room) : {};
  const forced = typeof toolChoice === "object" && toolChoice.name;
  if (forced && thinking?.type === "enabled")
    throw cannot(`${info.id} cannot be held to one tool while it thinks. Run /think off.`);
  const format = schema && formatOf(schema, info.id, model);
  const choice = forced ? { type: "tool", name: forced } : toolChoice && { type: "none" };
  return {
    model: info.id,
    stream: true,
    max_tokens: limit,
    ...engine?.(request),
    ...samplingAmong(engine ? ENGINE_SAMPLING : [], request, "The Messages API"),
    thinking,
    output_config: effort || format ? { effort, format } : undefined,
    ...(tools.length > 0 && {
      tool_choice: choice,
      tools: tools.map(({ name, description, parameters }) => ({ name, description, input_schema: parameters })),
    }),
    system: system.trim() ? [{ type: "text", text: system, ...CACHED }] : undefined,
    messages,
  };
}

/** Anthropic's Messages API. */
export function messagesWire(endpoint: Endpoint, info: ModelInfo, model: MessagesModel): Wire {
  const { sealer, fallback } = sealing(`${endpoint.url} ${info.id}`, !model.engine);
  return {
    endpoint,
    sealer,
    fallbacks: [fallback],
    encode: (request) => encode(request, info, model),
    decode: messagesDecoder(endpoint, !!model.engine),
  };
}
