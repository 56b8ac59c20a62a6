// What the hosted APIs refuse, after their SDKs' types and their documented rules. Each check throws the reason.
import * as z from "zod";
import type { Body } from "./model-server.ts";

const exact = z.strictObject;
const is = z.literal;
const name = z.string().regex(/^[\w-]{1,64}$/);
const schema = z.looseObject({ type: is("object") });
const effort = z.enum(["none", "minimal", "low", "medium", "high", "xhigh", "max"]);
const cache_control = exact({ type: is("ephemeral") }).optional();

function must(condition: unknown, reason: string): void {
  if (!condition) throw new Error(reason);
}

/** Stands for a signature: it covers the thinking and all that the request held before it. */
export function proofOf(thinking: string, before: unknown): string {
  const unmarked = JSON.stringify([thinking, before], (key, value) => (key === "cache_control" ? undefined : value));
  return Bun.SHA256.hash(unmarked, "base64");
}

export const BEFORE = {
  anthropic: ({ model, system, tools, messages }: Body, at?: number) => [model, system, tools, messages.slice(0, at)],
  openrouter: ({ model, tools, messages }: Body, at?: number) => [model, tools, messages.slice(0, at)],
  responses: ({ model }: Body) => model,
};

const text = exact({ type: is("text"), text: z.string().regex(/\S/), cache_control });
const media_type = z.enum(["image/png", "image/jpeg", "image/gif", "image/webp"]);
const image = exact({
  type: is("image"),
  source: exact({ type: is("base64"), media_type, data: z.base64() }),
  cache_control,
});
const result = exact({
  type: is("tool_result"),
  tool_use_id: name,
  content: z
    .array(z.union([text, image]))
    .min(1)
    .optional(),
  cache_control,
});
const said = z.union([
  text,
  exact({ type: is("thinking"), thinking: z.string(), signature: z.string() }),
  exact({ type: is("tool_use"), id: name, name, input: z.looseObject({}) }),
]);
const MessagesRequest = exact({
  model: z.string(),
  stream: is(true),
  max_tokens: z.int().min(1),
  system: z.array(text).optional(),
  tools: z
    .array(exact({ name, description: z.string(), input_schema: schema }))
    .min(1)
    .optional(),
  tool_choice: z.union([exact({ type: is("none") }), exact({ type: is("tool"), name })]).optional(),
  thinking: z
    .union([
      exact({ type: z.enum(["disabled", "between_tools"]) }),
      exact({ type: is("adaptive"), display: is("summarized") }),
      exact({ type: is("enabled"), budget_tokens: z.int().min(1024) }),
    ])
    .optional(),
  output_config: exact({
    effort: effort.exclude(["none", "minimal"]).optional(),
    format: exact({ type: is("json_schema"), schema: z.looseObject({ additionalProperties: is(false) }) }).optional(),
  }).optional(),
  messages: z.array(
    z.union([
      exact({ role: is("user"), content: z.array(z.union([text, image, result])).min(1) }),
      exact({ role: is("assistant"), content: z.array(said).min(1) }),
    ]),
  ),
});

const ofType = (items: Body[] = [], type: string): Body[] => items.filter((item) => item.type === type);

function checkMessages(body: Body, { max_tokens, capabilities }: Body): void {
  MessagesRequest.parse(body);
  const { messages, thinking, output_config } = body;
  must(body.max_tokens <= max_tokens, `max_tokens: ${body.max_tokens} > ${max_tokens}`);
  must(JSON.stringify(body).split('"cache_control"').length <= 5, "A maximum of 4 blocks with cache_control");
  must(messages.at(-1).role === "user", "This model does not support assistant message prefill");
  must(!thinking || capabilities.thinking.types[thinking.type].supported, `thinking.type ${thinking?.type} is refused`);
  must(!output_config?.effort || capabilities.effort[output_config.effort]?.supported, "This effort is refused");
  for (const [at, { content }] of messages.entries()) {
    const asked = ofType(messages[at - 1]?.content, "tool_use").map(({ id }) => id);
    const answered = ofType(content, "tool_result").map((block) => block.tool_use_id);
    must(`${asked}` === `${answered}`, "`tool_use` ids were found without `tool_result` blocks immediately after");
    must(content.at(-1).type !== "thinking", "The final block in an assistant message cannot be `thinking`");
    for (const block of ofType(content, "thinking")) {
      const valid = block.signature === proofOf(block.thinking, BEFORE.anthropic(body, at));
      must(valid, `messages.${at}: Invalid \`signature\` in \`thinking\` block`);
    }
  }
  if (thinking?.type !== "enabled") return;
  must(thinking.budget_tokens < body.max_tokens, "`max_tokens` must be greater than `thinking.budget_tokens`");
  must(body.tool_choice?.type !== "tool", "Thinking may not be enabled when tool_choice forces tool use");
  const asked = messages.findLastIndex(({ role, content }: Body) => role === "user" && !content[0].tool_use_id);
  must((messages[asked + 1]?.content[0].type ?? "thinking") === "thinking", "Expected `thinking`, but found another");
}

const input = z.union([
  z.string(),
  z.array(
    z.union([
      exact({ type: is("input_text"), text: z.string() }),
      exact({ type: is("input_image"), image_url: z.string().startsWith("data:image/"), detail: is("auto") }),
    ]),
  ),
]);
const call_id = z.string().min(1).max(64);
const ResponsesRequest = exact({
  model: z.string(),
  stream: is(true),
  store: is(false),
  include: z.array(is("reasoning.encrypted_content")).optional(),
  instructions: z.string().optional(),
  max_output_tokens: z.int().min(16).optional(),
  temperature: z.number().optional(),
  top_p: z.number().optional(),
  prompt_cache_key: z.string().max(64),
  reasoning: exact({ effort, summary: is("auto").optional() }).optional(),
  text: exact({ format: exact({ type: is("json_schema"), name, schema, strict: is(false) }) }).optional(),
  tools: z
    .array(exact({ type: is("function"), name, description: z.string(), parameters: schema, strict: is(false) }))
    .optional(),
  tool_choice: z.union([is("none"), exact({ type: is("function"), name })]).optional(),
  input: z.array(
    z.union([
      exact({ role: is("user"), content: input }),
      exact({
        type: is("message"),
        role: is("assistant"),
        phase: z.enum(["commentary", "final_answer"]).optional(),
        content: z.array(exact({ type: is("output_text"), text: z.string() })),
      }),
      exact({ type: is("reasoning"), id: z.string(), summary: z.array(z.any()), encrypted_content: z.string() }),
      exact({ type: is("function_call"), call_id, name, arguments: z.string() }),
      exact({ type: is("function_call_output"), call_id, output: input }),
    ]),
  ),
});

function checkResponses(body: Body): void {
  ResponsesRequest.parse(body);
  const ids = (type: string): string => `${ofType(body.input, type).map((item) => item.call_id)}`;
  must(ids("function_call") === ids("function_call_output"), "No tool output found for function call");
  for (const [at, item] of body.input.entries()) {
    if (item.type !== "reasoning") continue;
    const valid = item.encrypted_content === proofOf(item.summary[0].text, body.model);
    must(valid, `The encrypted content for item ${item.id} could not be verified.`);
    must(body.input[at + 1]?.type, "Item of type 'reasoning' was provided without its required following item.");
  }
}

const id = z.string().regex(/^[\w-]{1,40}$/);
const number = z.number().optional();
const RoutedRequest = exact({
  model: z.string(),
  stream: is(true),
  stream_options: exact({ include_usage: is(true) }),
  session_id: z.string().max(256),
  plugins: z.array(exact({ id: is("context-compression"), enabled: z.boolean() })),
  provider: exact({ require_parameters: z.boolean() }).optional(),
  cache_control,
  reasoning: exact({ effort }).optional(),
  max_tokens: z.int().min(16).optional(),
  ...{ temperature: number, top_p: number, top_k: number, min_p: number, repetition_penalty: number, seed: number },
  response_format: exact({ type: is("json_schema"), json_schema: exact({ name, schema }) }).optional(),
  tools: z
    .array(exact({ type: is("function"), function: exact({ name, description: z.string(), parameters: schema }) }))
    .optional(),
  tool_choice: z.union([is("none"), exact({ type: is("function"), function: exact({ name }) })]).optional(),
  messages: z.array(
    z.union([
      exact({ role: z.enum(["system", "user"]), content: z.union([z.string(), z.array(z.any())]) }),
      exact({ role: is("tool"), tool_call_id: id, content: z.string() }),
      exact({
        role: is("assistant"),
        content: z.string().min(1).nullable(),
        reasoning_details: z.array(z.any()).optional(),
        tool_calls: z
          .array(exact({ id, type: is("function"), function: exact({ name, arguments: z.string() }) }))
          .optional(),
      }),
    ]),
  ),
});

function checkRouted(body: Body, { reasoning }: Body): void {
  RoutedRequest.parse(body);
  must(!reasoning?.mandatory || body.reasoning?.effort !== "none", "Reasoning is mandatory for this endpoint");
  for (const [at, { reasoning_details = [] }] of body.messages.entries())
    for (const detail of reasoning_details)
      must(
        detail.signature === proofOf(detail.text ?? "", BEFORE.openrouter(body, at)),
        "Invalid `signature` in `thinking` block",
      );
}

export const CHECKS = { anthropic: checkMessages, responses: checkResponses, openrouter: checkRouted };
