import { ModelError, type ModelErrorCode } from "../agent/model.ts";
import { cleanText, count, oneLine } from "../protocol/text.ts";
import type { Advice, Endpoint } from "./http.ts";
import { amountOf, type Fields, fieldsOf, isFields, parseJson, textOf } from "./loose-json.ts";

interface Rule {
  code: ModelErrorCode;
  /** A rule fits when its status and its words, where it has them, both do. */
  status?: RegExp;
  words?: RegExp;
  retryable?: boolean;
  /** The advice that goes with it, if not its code's. */
  advice?: keyof Advice;
}

/** An error inside a stream has no status, but hosted APIs give it a type that stands for one. */
const STATUS_OF_TYPE: [RegExp, number][] = [
  [/^authentication/, 401],
  [/^(?:billing_error|payment_required|insufficient_quota)/, 402],
  [/^permission_/, 403],
  [/^rate_limit/, 429],
  [/^(?:invalid_(?:request|prompt|image|base64)|image_|data_residency)|_policy/, 400],
];

const QUOTA_WORDS = /insufficient|billing|spend_limit|credit balance|API usage limits|free-models-per-day/i;

const OVERFLOW_WORDS = [
  /exceed_context_size|maximum context length|context[ _]?(?:size|length|window|limit)[ _]?(?:has been |is |was )?exceeded/,
  /exceeds the maximum number of tokens|reduce the length of the (?:messages|prompt|input)|context (?:window )?overflow/,
  /(?:exceeds?|greater than) (?:the )?max(?:imum)?[ _](?:seq(?:uence)?|kv|prompt|input)[ _](?:len|size|tokens)/,
  /(?:input|prompt) (?:is )?too long|`inputs` must have less than|exceeds? the configured limit of \d+ tokens/,
  /(?:exceeds?|(?:longer|larger|greater) than) (?:the )?(?:[\w']+ ){0,2}(?:context|model length|allowed length)/,
  /loaded with context length|reached context length|`inputs` tokens/,
  // Ollama has cut the conversation until no user message was left.
  /no user query found/,
];

/** The first rule that fits decides. Words come before the status 500, which engines use for nearly everything. */
const RULES: Rule[] = [
  // First, because these quote the model's output, which may hold any of the words below.
  {
    code: "model_output_unparsed",
    words: /error parsing tool call|XML syntax error|failed to parse input at pos|tool_use_failed|invalid character '/i,
  },
  { code: "unauthorized", status: /401/ },
  { code: "unauthorized", status: /403/, advice: "forbidden" },
  { code: "rate_limited", status: /402/, advice: "quota" },
  { code: "rate_limited", status: /429/, words: QUOTA_WORDS, advice: "quota" },
  { code: "rate_limited", status: /400/, words: /credit balance|API usage limits/i, advice: "quota" },
  { code: "rate_limited", status: /429/, retryable: true },
  { code: "max_tokens_too_large", words: /max_(?:completion_)?tokens(?:'? is too large|=\d+ cannot be greater)/i },
  { code: "context_overflow", words: new RegExp(OVERFLOW_WORDS.map((words) => words.source).join("|"), "i") },
  { code: "context_overflow", status: /413/ },
  {
    code: "unknown_model",
    words: /model_not_found|(?:invalid|unknown|no such) model|\bmodel (?:\S{1,200} )?(?:not found|does not exist)/i,
  },
  { code: "unknown_model", words: /not a valid model|No endpoints found for|"message":"model: / },
  {
    code: "bad_request",
    words: /json\.exception|failed to parse|template|jinja|must alternate|grammar|not support|image input|requires --/i,
  },
  { code: "server", words: /more system memory|(?:unable|failed) to load model/i },
  { code: "unavailable", words: /loading model|overloaded/i, retryable: true },
  { code: "unavailable", status: /408|50[234]|529/, retryable: true },
  { code: "bad_request", status: /30\d|40[45]/, advice: "no_route" },
  { code: "bad_request", status: /[34]\d\d|501/ },
];
const OTHERWISE: Rule = { code: "server", retryable: true };

const WINDOW_COUNTS = [
  /\bn_ctx"?: ?(\d+)/,
  /(?:context (?:length|size|window)|model length|allowed length) (?:is |of |of only |\()(\d+)/i,
  /> (\d+) maximum/,
  /(?:must be <=|must have less than|configured limit of|Max Input Tokens ?=) ?(\d+)/,
  /(?:tokens allowed|max_seq_len) \(?(\d+)/,
  /(\d+) maximum context length/,
  /max_model_len=(?:max_total_tokens=)?(\d+)/,
];

// vLLM's "at least N input tokens" is where it stopped counting, not the prompt's size.
const PROMPT_COUNTS = [
  /\bn_prompt_tokens":(\d+)/,
  /(?<!least )\b(\d+) (?:input tokens|`inputs` tokens|in the messages|tokens from the input)/,
  /(?:request|input|input length) \((\d+) tokens/i,
  /(?:too long:|resulted in|keep the first|prompt contains) (\d+) tokens/i,
  /(?:input token count \(|(?:prompt|request) length |tokens\. Given: |, Got=)(\d+)/i,
  /\((\d+) of text input(?:\)|, \d+ in the output)/,
];

const RESERVED_OUTPUT = /(?:in|for) the (?:completion|output)|max_new_tokens|length \d+ \+ \d+/;

function firstCount(patterns: RegExp[], text: string): number | undefined {
  return amountOf(Number(patterns.map((pattern) => pattern.exec(text)?.[1]).find(Boolean)));
}

/** The sentence inside any of the envelopes that servers put around an error. */
function reasonOf(body: unknown): string {
  // Ollama passes on the whole answer of its llama-server as text.
  const nested = typeof body === "string" && parseJson(body);
  if (isFields(nested)) return reasonOf(nested);
  if (!isFields(body)) return typeof body === "string" ? body : (JSON.stringify(body) ?? "");
  // OpenRouter's own message may say no more than that a provider failed.
  const { raw, provider_name: provider } = fieldsOf(body.metadata);
  if (raw) return `${textOf(body.message)} (${textOf(provider) || "provider"}): ${reasonOf(raw)}`;
  const inner = body.error || body.message || body.detail;
  return inner ? reasonOf(inner) : JSON.stringify(body);
}

function retryAfterMs(headers?: Headers): number | undefined {
  const exact = amountOf(Number(headers?.get("retry-after-ms")));
  const value = headers?.get("retry-after");
  if (exact || !value) return exact;
  const ms = Number.isNaN(Number(value)) ? Date.parse(value) - Date.now() : Number(value) * 1000;
  return Number.isFinite(ms) ? Math.max(0, ms) : undefined;
}

/** OpenRouter gives the end of a usage limit in milliseconds since 1970, and OpenAI's plans in seconds. */
function resetAfterMs(text: string): number | undefined {
  const seconds = /"resets_in_seconds":(\d+)/.exec(text)?.[1];
  if (seconds) return Number(seconds) * 1000;
  const time = /"(?:x-ratelimit-reset|resets_at)":"?(\d{10}|\d{13})\b/i.exec(text)?.[1];
  return time ? Math.max(0, Number(time.padEnd(13, "0")) - Date.now()) : undefined;
}

/** A server's own words as one line that is safe to show and to store. */
export function quote(words: string, { key }: Endpoint): string {
  const hidden = key ? words.replaceAll(key, "[key]") : words;
  const title = /<title>([^<]{1,200})</i.exec(hidden)?.[1];
  return oneLine(cleanText((title ?? hidden).slice(0, 4000)), 400);
}

/** The error that a frame of a successful response holds, if it holds one. */
export function errorIn(frame: Fields): unknown {
  const error = frame.error || fieldsOf(frame.response).error;
  if (error) return isFields(error) && Object.keys(error).length === 0 ? undefined : error;
  if (frame.object === "error" || frame.type === "error" || frame.detail) return frame;
  const toolError = textOf(frame["error parsing tool call"]);
  return toolError ? `error parsing tool call: ${toolError}` : undefined;
}

function statusIn(body: unknown): number {
  const { code, type, metadata } = fieldsOf(body);
  const names = [code, type, fieldsOf(metadata).error_type].map(textOf);
  return amountOf(code) ?? STATUS_OF_TYPE.find(([words]) => names.some((name) => words.test(name)))?.[1] ?? 500;
}

/** The sentence, closed, and then what to do. */
export const withAdvice = (sentence: string, advice?: string): string =>
  advice ? `${sentence}${/[.!?…]$/.test(sentence) ? "" : "."} ${advice}` : sentence;

/** For a reply that its provider cut off on purpose. */
export function declined(endpoint: Endpoint, reason: string, explanation = ""): ModelError {
  const why = quote([reason, explanation].filter(Boolean).join(": "), endpoint);
  const advice = "Reword the message, or choose another model with /model.";
  return new ModelError("declined", `${endpoint.url} stopped the reply (${why}). ${advice}`);
}

/** Classifies a refusal: the body of a failed `response`, or without one, an error from inside a stream. */
export function engineError(endpoint: Endpoint, refusal: unknown, response?: Response): ModelError {
  const body = typeof refusal === "string" ? (parseJson(refusal) ?? refusal) : refusal;
  const text = (typeof body === "string" ? body : JSON.stringify(body)).slice(0, 8000);
  const status = response?.status ?? statusIn(body);
  const rule =
    RULES.find((rule) => rule.status?.test(String(status)) !== false && rule.words?.test(text) !== false) ?? OTHERWISE;

  let { code } = rule;
  const aboutSize = code === "context_overflow" || code === "max_tokens_too_large";
  const window = aboutSize ? firstCount(WINDOW_COUNTS, text) : undefined;
  const prompt = aboutSize ? firstCount(PROMPT_COUNTS, text) : undefined;
  if (window && prompt && prompt >= window) code = "context_overflow";
  else if (window && prompt && RESERVED_OUTPUT.test(text)) code = "max_tokens_too_large";

  const location = response?.headers.get("location");
  const reason = location ? `a redirect to ${location}, which is not followed` : reasonOf(body);
  const heading = `${endpoint.url} ${response ? `answered ${status}` : "reported an error"}`;
  const keyHint = endpoint.key ? " (check the key)" : " (name the key's variable with --api-key-env)";
  const advice = endpoint.advice?.[rule.advice ?? code];
  const hint = code === "unauthorized" && !advice ? keyHint : "";
  const retryable = !!rule.retryable && response?.headers.get("x-should-retry") !== "false";
  const wait = retryAfterMs(response?.headers) ?? (code === "rate_limited" ? resetAfterMs(text) : undefined);
  const minutes = advice && wait ? Math.round(wait / 60_000) : 0;
  const next = minutes > 0 ? `The wait is about ${count(minutes, "minute")}. ${advice}` : advice;
  const fault = `${heading}: ${quote(reason, endpoint) || "no reason given"}${hint}`;
  return new ModelError(code, withAdvice(fault, next), { fault, retryable, retryAfterMs: wait, window, prompt });
}
