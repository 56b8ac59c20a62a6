import type { Decision, Entry, EntryKinds } from "../protocol/entries.ts";
import { printable } from "../protocol/text.ts";
import { otherArguments } from "./approval.ts";
import { exposed } from "./exposed.ts";

export interface Option {
  label: string;
  decision: Decision;
  note?: string;
  /** It says no, though by an answer like any other. */
  declines?: boolean;
}

/** A question as plain text and options, for a face whose client does the drawing. */
export interface Offer {
  title: string;
  text: string;
  /** What would run, with nothing hidden. */
  subject?: string;
  diff?: string;
  options: Option[];
  /** Any text is an answer too. */
  typed?: boolean;
}

/** Text that is up for approval. */
export const spelledOut = (text: string): string => exposed(printable(text));

function approval(asked: EntryKinds["question"]): Offer {
  const { call, reason, preview, grants, offersAuto, lasting, threadOnly } = asked;
  const rules = spelledOut(grants.join(", "));
  const { command, diff } = preview;
  const options: (Option | false)[] = [
    !lasting && { label: "Yes, once", decision: "once" },
    !!rules && { label: `Yes, and allow ${rules} in this thread`, decision: "thread" },
    !!rules && !threadOnly && { label: `Yes, and always allow ${rules} in this folder`, decision: "always" },
    offersAuto && { label: "Yes, and stop asking for undoable edits and sandboxed commands here", decision: "auto" },
    { label: "No", decision: "no", declines: true },
  ];
  return {
    title: `Allow ${call.tool}?`,
    text: spelledOut(reason),
    subject: spelledOut([command ?? [], otherArguments(asked)].flat().join("\n")),
    diff: diff && spelledOut(diff),
    options: options.filter((option) => !!option),
  };
}

function ownOffer({ kind, data }: Entry<"question" | "choice">): Offer {
  const pick = (note: string): Option => ({ label: note, decision: "once", note, declines: /^no\b/i.test(note) });
  if (kind === "choice") return { title: data.title, text: data.text, options: data.options.map(pick) };
  if (!data.form) return approval(data);
  const options = [...data.form.choices.map(pick), { label: "Do not answer", decision: "no", declines: true } as const];
  return { title: "A question for you", text: data.reason, options, typed: true };
}

export function offerOf(question: Entry<"question" | "choice">): Offer {
  const offer = ownOffer(question);
  const { from } = question.data;
  return from ? { ...offer, title: `${offer.title} (from the task "${spelledOut(from.title)}")` } : offer;
}
