import type { Message, ModelRequest } from "../agent/model.ts";
import type { Call } from "../protocol/entries.ts";
import type { Fallback } from "./fallbacks.ts";
import { type Fields, listOf, parseJson } from "./loose-json.ts";
import type { Sealer } from "./wire.ts";

export type Said = Extract<Message, { role: "assistant" }>;

/** A reply in the order in which it came. Only the reasoning is kept whole: text and calls are in the entry. */
export type Place = { reasoning: Fields } | { length: number; phase?: string } | { call: true };

export type Piece = { reasoning: Fields } | { text: string; phase?: string } | { call: Call };

const REFUSED = /signature|thinking.{0,60}(?:block|modified)|encrypted[ _]content|item.{0,90}(?:reasoning|not found)/i;

/**
 * Lets sealed reasoning go back only to its `origin`. Where it is `bound`, the provider signs all that came before it
 * too, so it is left out once a compaction, a dropped item or anything else has changed that.
 * If the provider refuses it all the same, the fallback goes on without what was sent.
 */
export function sealing(origin: string, bound: boolean): { sealer: Sealer; fallback: Fallback } {
  const refused = new Set<string>();
  let sent: string[] = [];
  const sealer: Sealer = ({ system, tools, messages: all }: ModelRequest) => {
    let hash = 0n;
    const follow = (value: unknown): void => {
      if (bound) hash = Bun.hash.wyhash(JSON.stringify(value), hash);
    };
    const after = (): string | undefined => (bound ? hash.toString(36) : undefined);
    sent = [];
    follow([system, tools]);
    const messages = all.map((message): Message => {
      if (message.role !== "assistant") {
        follow([message.text, message.images]);
        return message;
      }
      const { text, calls, sealed: given } = message;
      const holds = given?.origin === origin && given.after === after() && !refused.has(given.data);
      const sealed = holds ? given : undefined;
      if (sealed) sent.push(sealed.data);
      follow([text, calls, sealed?.data]);
      return { role: "assistant", text, calls, sealed };
    });
    return { messages, seal: (parts) => ({ origin, after: after(), data: JSON.stringify(parts) }) };
  };
  const apply = (): void => {
    for (const data of sent) refused.add(data);
  };
  return { sealer, fallback: { refusal: REFUSED, apply } };
}

export const unseal = ({ sealed }: Said): Fields[] => listOf(parseJson(sealed?.data ?? "[]"));

/** A message's reasoning, text and calls in their first order. No provider takes blank text, or reasoning at the end. */
export function piecesOf(message: Said): Piece[] {
  const places = unseal(message) as Place[];
  const calls = [...message.calls];
  const lastText = places.findLast((place) => "length" in place);
  let rest = message.text;
  const pieces = places.flatMap((place): Piece | [] => {
    if ("reasoning" in place) return place;
    if ("call" in place) return calls.splice(0, 1).map((call) => ({ call }))[0] ?? [];
    const text = place === lastText ? rest : rest.slice(0, place.length);
    rest = rest.slice(text.length);
    return { text: text.toWellFormed(), phase: place.phase };
  });
  const all: Piece[] = [...pieces, { text: rest }, ...calls.map((call) => ({ call }))];
  const said = all.filter((piece) => !("text" in piece) || piece.text.trim());
  const whole = said.slice(0, said.findLastIndex((piece) => !("reasoning" in piece)) + 1);
  return whole.length > 0 ? whole : [{ text: "(no reply)" }];
}
