import { type Chunk, type Message, ModelError, type ModelInfo, type ModelRequest } from "../agent/model.ts";
import { estimateTokens } from "../agent/tokens.ts";
import type { Sealed, Timings, ToolSpec, Usage } from "../protocol/entries.ts";
import { count } from "../protocol/text.ts";
import { CallPieces } from "./call-pieces.ts";
import { engineError, errorIn, quote, withAdvice } from "./errors.ts";
import type { Fallback } from "./fallbacks.ts";
import { type Frame, framesOf, REPLY_LIMIT } from "./frames.ts";
import { bodyText, bodyUpTo, type Endpoint, send } from "./http.ts";
import type { Fields } from "./loose-json.ts";

/** What has been read of one reply so far. */
export interface Reply {
  calls: CallPieces;
  /** Characters of text, reasoning and calls. */
  size: number;
  answered: boolean;
  /** At least how many tokens the reasoning took. */
  reasoningTokens: number;
  /** Set once the engine has said that the reply is over. */
  finish?: "stop" | "length";
  /** Nothing follows, not even usage. */
  closed?: boolean;
  /** Thrown once all has been read. */
  fault?: ModelError;
  usage?: Usage;
  timings?: Timings;
  /** What must go back with the reply as it came. */
  toSeal?: object[];
}

/** Gives the messages with only the sealed reasoning that may be sent, and a way to seal that of their reply. */
export type Sealer = (request: ModelRequest) => { messages: Message[]; seal(parts: object[]): Sealed };

/** All that differs between wire formats. */
export interface Wire {
  endpoint: Endpoint;
  encode(request: ModelRequest): Fields;
  /** Yields what a frame has to show, and notes the rest in `reply`. */
  decode(frame: Fields, reply: Reply): Iterable<Chunk>;
  /** Notes the tokens that a frame states, even one that holds an error. */
  count?(frame: Fields, reply: Reply): void;
  /** Only a wire that has one reads a message's `sealed`. */
  sealer?: Sealer;
  fallbacks?: Fallback[];
  /** It calls a reply complete that the output limit has cut. */
  hidesLimit?: boolean;
  /** Throws when a reply that looks complete hides a failure. */
  verify?(reply: Reply, request: ModelRequest, signal: AbortSignal): Promise<void>;
}

/** Longer pieces would blunt whatever watches the stream as it comes. */
const JOINED_CHARS = 256;
const CALL_LIMIT = 1000;
/** Past the window that many servers have by default, an empty reply is most likely an overflow. */
const SURE_WINDOW = 4000;
const ERROR_BODY_LIMIT = 64 * 1024;

/** Tools as both formats list them. */
export function functionTools(tools: ToolSpec[]): Fields[] | undefined {
  if (tools.length === 0) return undefined;
  return tools.map(({ name, description, parameters }) => ({
    type: "function",
    function: { name, description, parameters },
  }));
}

export function estimatePrompt({ system, tools, messages }: ModelRequest): number {
  const texts = messages.map((message) => message.text + ("calls" in message ? JSON.stringify(message.calls) : ""));
  return [system, JSON.stringify(tools), ...texts].reduce((total, text) => total + estimateTokens(text), 0);
}

function withoutImages(message: Message): Message {
  if (message.role === "assistant" || !message.images?.length) return message;
  const note = `[${count(message.images.length, "image")} left out: this model cannot see images]`;
  return { ...message, text: `${message.text}\n${note}`.trimStart(), images: undefined };
}

/** Adds a chunk to the list, joined to the last one where both are text of one kind. */
function gather(chunks: Chunk[], chunk: Chunk, reply: Reply): void {
  if (!("text" in chunk)) return void chunks.push(chunk);
  if (!chunk.text) return;
  reply.size += chunk.text.length;
  if (chunk.type === "text") reply.answered ||= chunk.text.trim() !== "";
  if (chunk.type === "reasoning") reply.reasoningTokens += estimateTokens(chunk.text);
  const last = chunks.at(-1);
  if (last?.type === chunk.type && "text" in last && last.text.length < JOINED_CHARS) last.text += chunk.text;
  else chunks.push(chunk);
}

function overLimit({ url }: Endpoint): ModelError {
  const limits = `${REPLY_LIMIT} characters or ${CALL_LIMIT} calls`;
  return new ModelError("server", `The reply from ${url} was stopped at the limit of ${limits}.`);
}

/** Decodes frames into `chunks` and `reply`. Once the reply is over, returns any text that stood in place of a frame. */
function decodeFrames(wire: Wire, frames: Frame[], reply: Reply, chunks: Chunk[]): string | undefined {
  for (const frame of frames) {
    if (frame.type === "stray") return frame.text;
    if (frame.type === "done") {
      reply.finish ??= "stop";
      return "";
    }
    if (frame.type === "oversized" || reply.size > REPLY_LIMIT || reply.calls.count > CALL_LIMIT)
      throw overLimit(wire.endpoint);
    wire.count?.(frame.fields, reply);
    const error = errorIn(frame.fields);
    if (error) throw engineError(wire.endpoint, error);
    for (const chunk of wire.decode(frame.fields, reply)) gather(chunks, chunk, reply);
    if (reply.closed) return "";
  }
  return undefined;
}

/** Reads the body into `reply`. Returns the text, if any, that stood in place of a frame. */
async function* read(wire: Wire, body: AsyncIterable<string>, reply: Reply): AsyncGenerator<Chunk, string> {
  for await (const frames of framesOf(body)) {
    const chunks: Chunk[] = [];
    try {
      const stray = decodeFrames(wire, frames, reply, chunks);
      if (stray !== undefined) return stray;
    } finally {
      // What came before an error is still shown.
      yield* chunks;
    }
  }
  return "";
}

function unfinished(endpoint: Endpoint, stray: string): ModelError {
  const stated = stray ? engineError(endpoint, stray) : undefined;
  if (stated?.code === "context_overflow") return stated;
  const reason = stray ? `: ${quote(stray, endpoint)}` : ".";
  const fault = `The reply from ${endpoint.url} ended before it was complete${reason}`;
  const message = withAdvice(fault, endpoint.advice?.incomplete_stream);
  // A web page is not an engine that stumbled.
  return new ModelError("incomplete_stream", message, { fault, retryable: !stray.trimStart().startsWith("<") });
}

/** One streamed request in a wire format. It neither retries nor shortens anything. */
export async function* exchange(
  wire: Wire,
  info: ModelInfo,
  request: ModelRequest,
  outer: AbortSignal,
): AsyncGenerator<Chunk> {
  const { endpoint } = wire;
  const messages = info.vision === false ? request.messages.map(withoutImages) : request.messages;
  const opened = wire.sealer?.({ ...request, messages });
  const calls = new CallPieces(request.tools.map((tool) => tool.name));
  const reply: Reply = { calls, size: 0, answered: false, reasoningTokens: 0 };
  // An engine generates until its connection closes, so every way out of here closes it.
  const hangUp = new AbortController();
  const signal = AbortSignal.any([outer, hangUp.signal]);
  // A hosted reply that has begun is paid for, so only the user asks for it again.
  const failure = (error: unknown): unknown => {
    if (info.hosted && reply.size > 0 && error instanceof ModelError) error.details.retryable = false;
    return error;
  };
  let stray: string;
  try {
    const body = wire.encode({ ...request, messages: opened?.messages ?? messages });
    request.onSend?.(body);
    const response = await send(endpoint, signal, body);
    if (!response.ok) throw engineError(endpoint, await bodyUpTo(ERROR_BODY_LIMIT, response, signal), response);
    stray = yield* read(wire, bodyText(response, signal), reply);
  } catch (error) {
    throw failure(error);
  } finally {
    hangUp.abort();
    if (reply.usage) request.onCounted?.(reply.usage);
  }
  outer.throwIfAborted();
  if (reply.fault) throw reply.fault;

  const { finish, usage, timings } = reply;
  const room = info.windowKnown ? info.window : Math.min(info.window, SURE_WINDOW);
  if (reply.size === 0 && !stray && !usage?.output && estimatePrompt(request) > room) {
    const message = `${endpoint.url} sent an empty reply to a prompt of over ${room} tokens, which may not fit its window.`;
    throw new ModelError("context_overflow", message);
  }
  if (!finish) throw failure(unfinished(endpoint, stray));
  await wire.verify?.(reply, request, outer);
  // Some servers report "tool_calls" even when the limit, or the end of the window, stopped the reply.
  const allowed = Math.min(request.maxTokens ?? Infinity, info.window - (usage?.input ?? 0));
  const limited = finish === "length" || (usage !== undefined && usage.output >= allowed && allowed > 0);
  if (calls.count > CALL_LIMIT) throw overLimit(endpoint);
  const made = calls.finish(limited);
  yield {
    type: "end",
    // Ollama has no way to forbid calls, and other servers may ignore it.
    calls: request.toolChoice === "none" ? [] : made,
    finish: limited && (made.at(-1)?.cutOff || wire.hidesLimit) ? "length" : finish,
    usage,
    timings,
    ...(reply.toSeal?.length && { sealed: opened?.seal(reply.toSeal) }),
  };
}
