import { send } from "../../agent/generate.ts";
import type { Chunk, Message, Model, ModelRequest } from "../../agent/model.ts";
import type { RequestContext } from "../../agent/turn.ts";
import { choiceBehind } from "../../engines/connect.ts";
import { type Fields, isFields, parseJson } from "../../models/loose-json.ts";
import type { JsonSchema, Usage } from "../../protocol/entries.ts";
import { HearthError } from "../../protocol/errors.ts";
import { digest } from "./question.ts";

export type Next = (context: RequestContext) => AsyncIterable<Chunk>;

/** The step that is being routed. */
export interface Step extends RequestContext {
  next: Next;
  /** Counts a request's usage, whether or not its answer is of use. */
  spend(usage: Usage | undefined): void;
}

export interface Question {
  text: string;
  schema: JsonSchema;
  seconds: number;
}

export const DIGEST_TOKENS = 1500;
/** The answers are short, but a model may think first. */
const MOST_OUTPUT_TOKENS = 1024;

export const unusable = (reason: string): HearthError => new HearthError("routing", reason);

/** The messages as they are once a note with this text has been stored. */
export function withNote(messages: readonly Message[], text: string): Message[] {
  const last = messages.at(-1);
  if (!last || last.role === "assistant") return [...messages, { role: "user", text }];
  return messages.with(-1, { ...last, text: `${last.text}\n\n${text}` });
}

/** Gives `work` a signal that aborts `seconds` after it has started the clock. */
export async function inTime<Result>(
  outer: AbortSignal,
  seconds: number,
  work: (signal: AbortSignal, startClock: () => void) => Promise<Result>,
): Promise<Result> {
  const late = new AbortController();
  let timer: Timer | undefined;
  try {
    return await work(AbortSignal.any([outer, late.signal]), () => {
      timer ??= setTimeout(() => late.abort(), seconds * 1000);
    });
  } catch (error) {
    throw late.signal.aborted ? unusable(`No answer came within ${seconds} s; routerTimeout sets the limit.`) : error;
  } finally {
    clearTimeout(timer);
  }
}

async function objectIn(chunks: AsyncIterable<Chunk>, step: Step, watch?: (chunk: Chunk) => void): Promise<Fields> {
  let text = "";
  for await (const chunk of chunks) {
    watch?.(chunk);
    if (chunk.type === "text") text += chunk.text;
    else if (chunk.type === "draft") text = chunk.text;
    else if (chunk.type === "end") step.spend(chunk.usage);
  }
  // A server that ignores the schema lets the model add a fence or a sentence.
  const answer = parseJson(text.slice(text.indexOf("{"), text.lastIndexOf("}") + 1));
  if (!isFields(answer)) throw unusable("The answer was not the JSON that was asked for.");
  return answer;
}

export function isSelfHosted(model: Model): boolean {
  const connection = choiceBehind(model);
  return !!connection?.engine.selfHosted && !connection.offer.remote;
}

/** A request apart from the conversation, whose clock starts at once. */
export function askAside(step: Step, model: Model, request: ModelRequest, seconds: number): Promise<Fields> {
  return inTime(step.signal, seconds, (signal, startClock) => {
    startClock();
    return objectIn(send({ turn: step.turn, model, request, signal, purpose: "aside" }), step);
  });
}

/** Asks a model about a digest of the conversation. */
export function askOfDigest(step: Step, model: Model, { text, schema, seconds }: Question): Promise<Fields> {
  const state = digest(step.turn.thread.entries, Math.min(DIGEST_TOKENS, model.info.window / 3));
  const request: ModelRequest = {
    system: "You guide a coding agent.",
    tools: [],
    messages: [{ role: "user", text: `${state}\n\n${text}` }],
    schema,
    maxTokens: MOST_OUTPUT_TOKENS,
    // Hosted models differ in which of these they refuse.
    ...(isSelfHosted(model) && { think: "off", sampling: { temperature: 0 } }),
  };
  return askAside(step, model, request, seconds);
}

/**
 * Asks the thread's own model. On an engine, a digest would take the place of the conversation in the cache, so the
 * question goes at the conversation's end, and through the engine's queue. The wait and the reading are the step's
 * own, so the clock starts with the answer.
 */
export async function askMain(step: Step, question: Question): Promise<Fields> {
  const { turn, next } = step;
  if (!isSelfHosted(turn.model)) return askOfDigest(step, turn.model, question);
  if (turn.model.info.recurrent)
    throw unusable(
      "The main model's cache cannot drop a question again. Use decide, with routerUrl on another engine.",
    );
  const request: ModelRequest = {
    ...step.request,
    messages: withNote(step.request.messages, `Before you go on, and without a tool call:\n${question.text}`),
    schema: question.schema,
    toolChoice: "none",
    maxTokens: MOST_OUTPUT_TOKENS,
  };
  return inTime(step.signal, question.seconds, (signal, startClock) =>
    objectIn(next({ turn, request, signal, purpose: "aside" }), step, (chunk) => {
      if (chunk.type === "prefill") {
        const { type: phase, ...progress } = chunk;
        turn.thread.emit({ type: "activity", activity: { phase, ...progress } });
      } else if (chunk.type !== "draft") startClock();
    }),
  );
}
