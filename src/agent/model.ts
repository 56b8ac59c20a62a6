import type {
  Args,
  Call,
  Image,
  JsonSchema,
  ModelChoice,
  Sealed,
  Timings,
  ToolSpec,
  Usage,
} from "../protocol/entries.ts";
import { HearthError } from "../protocol/errors.ts";
import type { ThinkLevel } from "../store/settings-table.ts";

export type Message =
  | { role: "user"; text: string; images?: Image[] }
  | { role: "assistant"; text: string; calls: Call[]; reasoning?: string; reasoningField?: string; sealed?: Sealed }
  | { role: "tool"; callId: string; name: string; text: string; images?: Image[] };

/** The messages already alternate as strict chat templates demand. */
export interface ModelRequest {
  system: string;
  tools: ToolSpec[];
  messages: Message[];
  /** `none` asks for plain text, and a name for that tool, while the tools, and so the cached prefix, stay in place. */
  toolChoice?: "none" | { name: string };
  maxTokens?: number;
  think?: ThinkLevel;
  /** In the engine's own names. What is missing is left to the engine. */
  sampling?: Record<string, number>;
  /** The engine holds the answer to this schema. */
  schema?: JsonSchema;
  /** The reply is not wanted: the request only fills the cache, and its last message will be another. */
  warmUp?: boolean;
  /** The one of llama-server's slots that holds this conversation. */
  slot?: number;
  /** Told the body as it goes out on the wire. */
  onSend?(body: unknown): void;
  /** Told what the server had counted when the reply ended, however it did. */
  onCounted?(usage: Usage): void;
}

/** A call as the model made it, before repair. */
export interface RawCall {
  id?: string;
  name: string;
  /** JSON text, possibly damaged, or a value that the wire had already parsed. */
  args: string | Args;
  /** The output ended inside this call. It is never completed and never run. */
  cutOff?: boolean;
}

export type Chunk =
  | { type: "text"; text: string }
  /** `field` is the wire field that carried it; absent when it came between think tags. */
  | { type: "reasoning"; text: string; field?: string }
  /** Replaces all text and reasoning so far: a lone closing think tag, recovered markup, or a fresh attempt. */
  | { type: "draft"; text: string; reasoning: string }
  /** A piece of a call that is still being written; only for showing life and watching for repetition. */
  | { type: "calling"; text: string }
  /** `done` and `total` leave out the `cached` tokens. */
  | { type: "prefill"; done: number; total: number; cached: number; ms: number }
  /** Always the last chunk of a stream that does not throw. */
  | { type: "end"; calls: RawCall[]; finish: "stop" | "length"; usage?: Usage; timings?: Timings; sealed?: Sealed };

/** In US dollars for a million tokens. */
export interface Price {
  input: number;
  output: number;
  cached?: number;
  cacheWritten?: number;
}

export interface ModelInfo extends ModelChoice {
  /** Where the provider lists it. */
  price?: Price;
  /** It is known to run on this machine, though no engine says so. */
  runsHere?: boolean;
  /** It is another program with a loop and tools of its own, so `stream` cannot be asked anything. */
  agent?: boolean;
  /** It is reached through a hosted API, where each request may cost money. */
  hosted?: boolean;
  /** False where the engine does not tell, and `window` is an assumption. */
  windowKnown: boolean;
  /** Undefined where the engine does not tell. */
  vision?: boolean;
  /** False: tools are described in the system text and calls are read from the answer. */
  nativeTools: boolean;
  /** The engine holds a reply to the tool that `toolChoice` names, and renders the prompt as without it. */
  forcesTool?: boolean;
  /** How many requests the engine serves at once. Undefined: it schedules them itself. */
  slots?: number;
  /** Known to have layers whose state cannot be taken back to an earlier token. */
  recurrent?: boolean;
  /** It is there for this process only, so it never becomes the model that was used last. */
  fleeting?: boolean;
}

export interface Model {
  /** `window` is corrected in place when an overflow error tells better. */
  info: ModelInfo;
  stream(request: ModelRequest, signal: AbortSignal): AsyncIterable<Chunk>;
  /** Whether a request now would cost no money and push no other model out of memory. */
  mayWarm(): Promise<boolean>;
}

export type ModelErrorCode =
  | "unreachable"
  | "unauthorized"
  | "unknown_model"
  | "rate_limited"
  /** Loading, or overloaded. */
  | "unavailable"
  | "server"
  | "bad_request"
  | "incomplete_stream"
  /** The provider stopped the reply, as for its content policy. */
  | "declined"
  | "context_overflow"
  /** The prompt fits, but not together with the output that was reserved. */
  | "max_tokens_too_large"
  /** The engine could not parse what the model wrote, or silently dropped it. */
  | "model_output_unparsed";

export interface ModelErrorDetails {
  /** The message without its advice to the user, which does not hold while Hearth tries again. */
  fault?: string;
  /** Sending the same request again may work. */
  retryable?: boolean;
  retryAfterMs?: number;
  /** Token counts, where the engine states them. */
  window?: number;
  prompt?: number;
}

export class ModelError extends HearthError {
  constructor(
    override readonly code: ModelErrorCode,
    message: string,
    readonly details: ModelErrorDetails = {},
  ) {
    super(code, message);
    if (code === "rate_limited" && details.retryAfterMs) this.resetsAt = Date.now() + details.retryAfterMs;
  }
}
