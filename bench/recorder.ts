// A proxy in front of a real llama-server. Each request goes to the engine with a grammar that allows only the tokens
// of the scripted reply, so the template, the tokenizer and the cache are real, and no script stands in the prompt.

import { basename } from "node:path";
import { EventSourceParserStream } from "eventsource-parser/stream";
import { startLlama } from "../test/support/engines.ts";
import { trainedModel } from "../test/support/trained-model.ts";
import type { ChatRequest } from "./mock.ts";
import { isWarmUp } from "./mock.ts";
import type { Endpoint } from "./peers.ts";
import type { Reply } from "./wire.ts";
import { chatEvents, eventStream } from "./wire.ts";

const WINDOW = 8192;
/** Longer than a warm-up decodes: it forbids the end of text, and the engine aborts when a grammar runs out. */
const WARM_UP_REPLY = ". . . .";

export type Scripted = string | NonNullable<Reply["call"]>;

/** One request, as the engine counted it. */
export interface Exchange {
  warmUp: boolean;
  arrived: number;
  firstToken: number;
  ended: boolean;
  cached: number;
  /** For a request that was aborted, all that the engine had set out to read. */
  prefilled: number;
  generated: number;
}

export interface Recorder extends Endpoint, AsyncDisposable {
  /** Starts the engine anew, with nothing in its cache. */
  restart(): Promise<void>;
  /** Sets the replies to come, of which the last repeats. Gives a list that fills with the requests from now on. */
  script(replies: Scripted[]): Exchange[];
}

interface Chunk {
  choices?: { delta: { content?: string | null } }[];
  prompt_progress?: { total: number; cache: number };
  timings?: { cache_n: number; prompt_n: number; predicted_n: number };
  usage?: unknown;
}

/** The reply as a model with a Hermes-style template writes it. */
function written(reply: Scripted): string {
  if (typeof reply === "string") return reply;
  const json = JSON.stringify({ name: reply[0], arguments: reply[1] }, null, 1);
  return `<tool_call>\n${json.replace(/,\n */g, ", ").replace(/\n */g, "")}\n</tool_call>`;
}

/** Reads the engine's stream into the record, and gives its text and its last chunk. */
async function follow(response: Response, exchange: Exchange): Promise<{ text: string; last: Chunk }> {
  if (!response.ok || !response.body) throw new Error(`the engine said ${await response.text()}`);
  let text = "";
  let last: Chunk = {};
  const events = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
  for await (const { data } of events) {
    if (data === "[DONE]") break;
    last = JSON.parse(data);
    const { prompt_progress: progress, timings } = last;
    if (progress) Object.assign(exchange, { cached: progress.cache, prefilled: progress.total - progress.cache });
    else exchange.firstToken ||= performance.now();
    if (timings) {
      Object.assign(exchange, { cached: timings.cache_n, prefilled: timings.prompt_n, generated: timings.predicted_n });
    }
    text += last.choices?.[0]?.delta.content ?? "";
  }
  return { text, last };
}

export async function trainedPath(): Promise<string> {
  const model = await trainedModel();
  if ("unavailable" in model) throw new Error(model.unavailable);
  return model.path;
}

export async function startRecorder(model: string): Promise<Recorder> {
  let engine = await startLlama(model, { context: WINDOW });
  let replies: Scripted[] = [];
  let exchanges: Exchange[] = [];
  const post = (path: string, body: object, signal?: AbortSignal): Promise<Response> =>
    fetch(engine.url + path, { method: "POST", body: JSON.stringify(body), signal });

  /** With `tool_choice: "none"` the prompt is the same, and the engine takes a grammar in place of its own. */
  async function forcing(content: string): Promise<object> {
    const { tokens } = (await (await post("/tokenize", { content })).json()) as { tokens: number[] };
    return { tool_choice: "none", grammar: `root ::= ${tokens.map((id) => `<[${id}]>`).join(" ")}` };
  }

  async function chat(request: Request): Promise<Response> {
    const body = (await request.json()) as ChatRequest;
    const warmUp = isWarmUp(body);
    const counts = { cached: 0, prefilled: 0, generated: 0 };
    const exchange: Exchange = { warmUp, arrived: performance.now(), firstToken: 0, ended: false, ...counts };
    exchanges.push(exchange);
    const reply = warmUp ? WARM_UP_REPLY : ((replies.length > 1 ? replies.shift() : replies[0]) ?? "");
    const reports = { stream: true, stream_options: { include_usage: true }, return_progress: true };
    try {
      const forced = { ...body, ...reports, ...(await forcing(written(reply))) };
      const { text, last } = await follow(await post("/v1/chat/completions", forced, request.signal), exchange);
      if (!warmUp && text !== written(reply)) throw new Error(`the engine wrote ${text}, not the scripted reply`);
      const closing = { usage: last.usage, timings: last.timings };
      return eventStream(chatEvents(typeof reply === "string" ? { text: [reply] } : { call: reply }, closing));
    } catch (error) {
      return Response.json({ error: { message: (error as Error).message } }, { status: 400 });
    } finally {
      exchange.ended = true;
    }
  }

  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    routes: { "/v1/chat/completions": chat },
    fetch: (request) => fetch(request.url.replace(/^http:\/\/[^/]+/, engine.url), request),
  });
  return {
    url: server.url.origin,
    model: basename(model),
    window: WINDOW,
    async restart() {
      await engine.stop();
      engine = await startLlama(model, { context: WINDOW });
    },
    script(next) {
      replies = [...next];
      exchanges = [];
      return exchanges;
    },
    async [Symbol.asyncDispose]() {
      await Promise.all([server.stop(true), engine.stop()]);
    },
  };
}
