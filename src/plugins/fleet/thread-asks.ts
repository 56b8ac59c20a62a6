import type { Decision, Entry } from "../../protocol/entries.ts";
import { badUsage } from "../../protocol/errors.ts";
import type { ParamsOf } from "../../protocol/methods.ts";
import type { Ask } from "./contract.ts";

export type Question = Entry<"question" | "choice">;
type Answer = Pick<ParamsOf<"thread.answer">, "decision" | "note" | "args">;

const WORDS: Record<Decision, string> = {
  once: "Yes",
  thread: "Yes, for this thread",
  always: "Yes, always in this folder",
  auto: "Yes, and turn on auto approvals",
  no: "No",
};

/** Each option, and the answer that it stands for. */
function optionsOf({ kind, data }: Question): Map<string, Answer> {
  const texts = kind === "choice" ? data.options : data.form?.choices;
  if (texts || kind === "choice") return new Map(texts?.map((note) => [note, { decision: "once", note }]));
  const offered: Decision[] = [
    data.lasting ? "always" : "once",
    ...(data.grants.length > 0 ? (["thread", "always"] as const) : []),
    ...(data.offersAuto ? (["auto"] as const) : []),
    "no",
  ];
  const taken = offered.map((decision) => (data.threadOnly && decision === "always" ? "thread" : decision));
  return new Map(taken.map((decision) => [WORDS[decision], { decision }]));
}

export function askOf(question: Question): Omit<Ask, "member"> {
  const { id, time: since, kind, data } = question;
  const title = kind === "choice" ? data.title : `${data.call.tool} ${data.call.title}`.trim();
  const text = kind === "choice" ? data.text : data.reason;
  return { id, since, title, text, options: [...optionsOf(question).keys()], question };
}

export function answerFrom(question: Question, { option, decision, note, args }: ParamsOf<"fleet.answer">): Answer {
  if (decision && option === undefined) return { decision, note, args };
  const options = optionsOf(question);
  const chosen = options.get(option ?? "");
  if (chosen) return { note, args, ...chosen };
  if (option && question.kind === "question" && question.data.form) return { decision: "once", note: option };
  throw badUsage(`Answer with one of: ${[...options.keys()].join("; ")}`);
}
