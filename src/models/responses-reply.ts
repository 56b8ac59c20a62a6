import { type Chunk, ModelError } from "../agent/model.ts";
import { declined, engineError } from "./errors.ts";
import type { Endpoint } from "./http.ts";
import { amountOf, type Fields, fieldsOf, listOf, parseJson, textOf } from "./loose-json.ts";
import { grow, type Part, perReply, settleParts } from "./parts.ts";
import type { Reply, Wire } from "./wire.ts";

const KINDS: Record<string, Part["kind"]> = { message: "text", reasoning: "reasoning", function_call: "calling" };
const DELTAS: Record<string, Part["kind"]> = {
  "response.output_text.delta": "text",
  "response.refusal.delta": "text",
  "response.reasoning_text.delta": "reasoning",
  "response.reasoning_summary_text.delta": "reasoning",
  "response.function_call_arguments.delta": "calling",
};
const ENDINGS = ["response.completed", "response.incomplete", "response.failed"];

const joined = (list: unknown, between = ""): string =>
  listOf(list)
    .map(({ text, refusal }) => textOf(text ?? refusal))
    .join(between);

/** Reads one reply of the Responses API, in which a closing event repeats all that its item has streamed. */
class ResponseReader {
  private readonly parts: Part[] = [];
  /** By position and by id, since servers give either. */
  private readonly known = new Map<unknown, Part>();

  constructor(
    private readonly endpoint: Endpoint,
    private readonly reply: Reply,
  ) {}

  *take(frame: Fields): Generator<Chunk> {
    const type = textOf(frame.type);
    const names = [frame.item_id, frame.output_index];
    const streamed = DELTAS[type];
    if (streamed) yield grow(this.part(streamed, names), textOf(frame.delta));
    else if (type === "response.output_item.added" || type === "response.output_item.done")
      yield* this.item(fieldsOf(frame.item), frame.output_index, type.endsWith("done"));
    else if (type === "response.function_call_arguments.done")
      yield* this.complete(this.part("calling", names), textOf(frame.arguments));
    else if (type === "response.reasoning_summary_part.added" && frame.summary_index)
      yield grow(this.part("reasoning", names), "\n\n");
    else if (ENDINGS.includes(type)) yield* this.end({ status: type.split(".")[1], ...fieldsOf(frame.response) });
    // From a server that does not stream.
    else if (frame.object === "response") yield* this.end(frame);
  }

  private part(kind: Part["kind"], given: unknown[]): Part {
    const names = given.filter((name) => typeof name === "number" || name).map((name) => `${kind} ${name}`);
    const found = (names.length > 0 ? names.map((name) => this.known.get(name)) : this.parts.slice(-1)).find(
      (part) => part?.kind === kind,
    );
    const part = found ?? { kind, text: "", item: {} };
    if (!found) this.parts.push(part);
    for (const name of names) this.known.set(name, part);
    return part;
  }

  private *item(item: Fields, index: unknown, whole: boolean): Generator<Chunk> {
    const kind = KINDS[textOf(item.type)];
    if (!kind) return;
    const part = this.part(kind, [item.call_id, item.id, index]);
    if (kind === "calling" && !part.item.name) yield { type: kind, text: textOf(item.name) };
    part.item = { ...part.item, ...item };
    if (!whole) return;
    if (kind === "calling") yield* this.complete(part, textOf(item.arguments));
    else if (kind === "text") yield* this.complete(part, joined(item.content));
    else if (!part.text) yield grow(part, joined(item.summary, "\n\n") || joined(item.content));
  }

  /** Adds only what the deltas left out. Two accounts of a call that disagree leave none that is safe to run. */
  private *complete(part: Part, whole: string): Generator<Chunk> {
    if (whole.startsWith(part.text)) return yield grow(part, whole.slice(part.text.length));
    if (part.kind !== "calling" || part.text.startsWith(whole)) return;
    const args = parseJson(whole);
    if (args !== undefined && Bun.deepEquals(args, parseJson(part.text))) return;
    throw new ModelError("server", `${this.endpoint.url} sent two different sets of arguments for one call.`);
  }

  private *end({ status, output, incomplete_details }: Fields): Generator<Chunk> {
    const { endpoint, reply } = this;
    if (status === "failed" || status === "cancelled") throw engineError(endpoint, `the response ${status}`);
    for (const [index, item] of listOf(output).entries()) yield* this.item(item, index, true);
    const reason = status === "incomplete" ? textOf(fieldsOf(incomplete_details).reason) || "max_output_tokens" : "";
    if (reason && reason !== "max_output_tokens") throw declined(endpoint, reason);
    for (const part of this.parts) if (part.kind === "calling") part.text ||= textOf(part.item.arguments);
    // Nothing is stored on the server, so an item that holds only an id and a summary would not be found there.
    settleParts(reply, this.parts, ({ item: { status: _, ...item } }) =>
      item.encrypted_content || joined(item.content) ? item : undefined,
    );
    reply.finish = reason ? "length" : "stop";
    reply.closed = true;
  }
}

export function countResponse(frame: Fields, reply: Reply): void {
  const { usage } = fieldsOf(frame.response ?? frame);
  if (!usage) return;
  const { input_tokens, input_tokens_details, output_tokens, cost } = fieldsOf(usage);
  const { cached_tokens, cache_write_tokens } = fieldsOf(input_tokens_details);
  const [input, cached = 0, cacheWritten] = [input_tokens, cached_tokens, cache_write_tokens].map(amountOf);
  if (input) reply.usage = { input, cached, cacheWritten, output: amountOf(output_tokens) ?? 0, cost: amountOf(cost) };
}

export const responsesDecoder = (endpoint: Endpoint): Wire["decode"] =>
  perReply((reply) => new ResponseReader(endpoint, reply));
