import type { Chunk } from "../agent/model.ts";
import type { Fields } from "./loose-json.ts";
import type { Place } from "./sealed.ts";
import type { Reply, Wire } from "./wire.ts";

/** A block or an item of a reply, in the formats that number them. */
export interface Part {
  kind: "text" | "reasoning" | "calling";
  /** What has been streamed: text, reasoning or arguments. */
  text: string;
  /** As the server last gave it whole. */
  item: Fields;
}

export function grow(part: Part, text: string): Chunk {
  part.text += text;
  return { type: part.kind, text };
}

/** Hands the reply its calls, each once and whole, and what `keep` gives of its reasoning. */
export function settleParts(reply: Reply, parts: readonly Part[], keep: (part: Part) => Fields | undefined): void {
  const places = parts.flatMap((part, index): Place | [] => {
    const { kind, text, item } = part;
    if (kind === "text") return { length: text.length, ...(typeof item.phase === "string" && { phase: item.phase }) };
    if (kind === "calling") {
      reply.calls.add({ index, id: item.call_id ?? item.id, name: item.name, arguments: text });
      return { call: true };
    }
    const reasoning = keep(part);
    return reasoning ? { reasoning } : [];
  });
  if (places.some((place) => "reasoning" in place || "phase" in place)) reply.toSeal = places;
}

/** A `decode` that gives each reply a reader of its own. */
export function perReply(make: (reply: Reply) => { take(frame: Fields): Iterable<Chunk> }): Wire["decode"] {
  const readers = new WeakMap<Reply, ReturnType<typeof make>>();
  return (frame, reply) => {
    const reader = readers.get(reply) ?? make(reply);
    readers.set(reply, reader);
    return reader.take(frame);
  };
}
