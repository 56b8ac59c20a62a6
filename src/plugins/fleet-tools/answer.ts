import { badUsage, HearthError } from "../../protocol/errors.ts";
import type { ParamsOf } from "../../protocol/methods.ts";
import { oneLine } from "../../protocol/text.ts";
import type { Ask, Fleet } from "./fleet.ts";

const PLAIN = new Map([
  ["yes", /^(?:yes|allow once)\b/i],
  ["no", /^(?:no|reject)\b/i],
]);

/** Only by its id: a member's name could by now mean an ask that the caller has not read. */
export async function findAsk(fleet: Fleet, id: string): Promise<Ask> {
  const ask = (await fleet.persist("fleet.inbox", {})).asks.find((each) => each.id === id);
  if (ask) return ask;
  throw new HearthError("unknown_ask", `Your inbox has no ask "${oneLine(id, 60)}". It may have been answered.`);
}

/** An option, by its words or its number, or text where the question takes any. */
export function answerTo({ id, options, question }: Ask, typed: string): ParamsOf<"fleet.answer"> {
  const word = typed.trim().toLowerCase();
  const named = options.find((option) => option.toLowerCase() === word);
  if (named) return { ask: id, option: named };
  const form = question?.kind === "question" && question.data.form;
  const numbered = /^\d+$/.test(word) && !(form && form.type === "text") && options[Number(word) - 1];
  // Of several that say yes, the first allows least.
  const plain = options.find((option) => PLAIN.get(word)?.test(option));
  const option = numbered || plain;
  if (option) return { ask: id, option };
  if (form && word) return { ask: id, decision: "once", note: typed };
  if (options.length === 0) throw badUsage("That can only be answered in the member's terminal.");
  throw badUsage(`Answer with one of: ${options.map((each, at) => `${at + 1}. ${each}`).join("; ")}`);
}
