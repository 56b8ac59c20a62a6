import type { Thread } from "../../agent/thread.ts";
import type { Aside, Compaction, Turn } from "../../agent/turn.ts";
import { judge } from "../../policy/judge.ts";
import { HearthError, toFailure } from "../../protocol/errors.ts";
import { isFromAgent } from "../../sdk/outside.ts";
import { type Learned, newAmong, type Receipt } from "./memory.ts";
import { MEMORY_TOOL, type Seat } from "./seat.ts";

/** Labelled lines need nothing of the engine, and serve as a summary. `also` is what models write instead. */
const FORM = [
  {
    label: "DOING",
    asks: "the goal and what is done so far, with exact paths, names and errors",
    also: "doing now|done|goal|summary|handoff",
  },
  { label: "NEXT", asks: "the next step", also: "next steps?" },
  { label: "LEARNED", asks: "lasting facts about this project, one a line, or none", also: "learnt|memory|memories" },
  {
    label: "CORRECTED",
    asks: "rules that the user gave you for all later work, one a line, or none",
    also: "corrections?",
  },
] as const;
const MOST_ITEMS = 8;
const NOTHING =
  /^\W*(?:none|nothing|n\/a|no)?(?: (?:new|yet|so far))?\W*$|^\W*(?:none\b[.,;: (]|no (?:new |lasting )?(?:rules|facts|corrections)\b)/i;

type Label = (typeof FORM)[number]["label"];

/** A label with a colon or as a heading, in any letter case and any Markdown. */
const LABELLED = FORM.map(({ label, also }): [Label, RegExp] => [
  label,
  new RegExp(`^[\\s#>*_\\d.-]*(?:${label}|${also})[*_ ]*(?::[*_]*|$)`, "i"),
]);

function question(words: number, hint?: string): string {
  const form = FORM.map(({ label, asks }) => `${label}: ${asks}`).join("\n");
  const kept = hint ? ` Above all keep: ${hint}` : "";
  return `Pause the work. Write notes for carrying on, in under ${words} words, without calling tools.${kept}\nUse exactly these four labels:\n${form}`;
}

/** Undefined for a reply that is not in the form. */
function readForm(reply: string, cutOff = false): Learned | undefined {
  const said: Record<Label, string[]> = { DOING: [], NEXT: [], LEARNED: [], CORRECTED: [] };
  let current: Label | undefined;
  for (const line of reply.split("\n")) {
    const [label, pattern] = LABELLED.find(([, each]) => each.test(line)) ?? [];
    current = label ?? current;
    const text = line
      .replace(pattern ?? /^\s*```.*/, "")
      .replace(/^\s*(?:[-*•]|\d+[.)])\s+/, "")
      .trim();
    const isEcho = FORM.some(
      ({ asks }) => text.toLowerCase().startsWith(asks.slice(0, 30)) && text.length <= asks.length + 1,
    );
    if (current && !isEcho && !NOTHING.test(text)) said[current].push(text);
  }
  // Half a fact is worse than none.
  if (cutOff && (current === "LEARNED" || current === "CORRECTED")) said[current].pop();
  if (!current) return undefined;
  const sections = Object.entries({ Doing: said.DOING.join("\n"), Next: said.NEXT.join("\n") }).filter(
    ([, text]) => text,
  );
  const handoff = sections.length > 0 ? Object.fromEntries(sections) : undefined;
  // A small model names a rule under both labels.
  const memories = newAmong(said.LEARNED, said.CORRECTED.join("\n")).slice(0, MOST_ITEMS);
  return { handoff, memories, corrections: said.CORRECTED.slice(0, MOST_ITEMS) };
}

const learnedIn = ({ text, ...answer }: Aside): Learned | undefined =>
  text ? readForm(text, "cutOff" in answer && answer.cutOff) : undefined;

/** Whether half of it is in one message of the user's. A small model makes rules up, and a page that it read may plant one. */
function isUsers(rule: string, { entries }: Thread): boolean {
  const fold = (text: string): string =>
    text
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]+/gu, " ")
      .trim();
  const pieces = [...fold(rule).matchAll(/(?=(.{4}))/gu)].map(([, piece = ""]) => piece);
  return entries.some(({ kind, data }) => {
    const said = fold(
      (kind === "user" && !isFromAgent(data.text) && data.text) || (kind === "answer" && !data.by && data.note) || "",
    );
    return pieces.filter((piece) => said.includes(piece)).length * 2 >= Math.max(1, pieces.length);
  });
}

async function keep({ memory }: Seat, learned: Learned, { thread, signal }: Turn): Promise<Receipt> {
  const corrections = learned.corrections.filter((rule) => isUsers(rule, thread));
  const failed = (error: unknown): Receipt => ({ saved: [], failures: [toFailure(error).message] });
  const { failures, ...receipt } = await memory.save({ ...learned, corrections }, signal).catch(failed);
  const others = learned.corrections.filter((rule) => !corrections.includes(rule));
  return {
    ...receipt,
    failures: [...failures, ...others.map((rule) => `Not saved, since you did not say it: ${rule}`)],
  };
}

async function whyNotAllowed(seat: Seat, { turn }: Compaction): Promise<string | undefined> {
  if (!seat.may(MEMORY_TOOL)) return `its definition disallows ${MEMORY_TOOL}`;
  const { decision, reason } = await judge(MEMORY_TOOL, [{ kind: "other" }], {
    ...(await turn.situation()),
    yes: true,
  });
  return decision === "allow" ? undefined : reason.replace(/\.$/, "");
}

/** `reason` is why there is no handoff. */
async function tell(seat: Seat, { turn }: Compaction, { saved, failures }: Receipt, reason?: string): Promise<void> {
  const { name, isOwner, memory } = seat;
  const missing = isOwner ? "NOW.md was NOT rewritten or committed" : saved.length > 0 && "There is no new handoff";
  const opening =
    saved.length > 0
      ? `Before compacting, ${name} saved in ${memory.folder}:`
      : `Before compacting, ${name} saved nothing${reason && !missing ? `: ${reason}` : ""}.`;
  const lines = [
    opening,
    ...saved.map((line) => `- ${line}`),
    ...(reason && missing ? [`${missing}: ${reason}.`] : []),
    ...failures,
  ];
  const level = reason || failures.length > 0 ? "warning" : "info";
  await turn.thread.append({ kind: "notice", data: { level, text: lines.join("\n") } }, { sync: true });
}

/** Has the agent save what it learned and what is in flight. Its answer is the summary too, so the wait does not double. */
export async function debrief(seat: Seat, compaction: Compaction): Promise<{ summary?: string; isHandoff?: boolean }> {
  const { turn, ask, hint, cause } = compaction;
  const refusal = await whyNotAllowed(seat, compaction);
  if (refusal) {
    await tell(seat, compaction, { saved: [], failures: [] }, refusal);
    return {};
  }
  let answer = await ask((words) => question(words, hint));
  // NOW.md is worth a second try.
  if (seat.isOwner && !learnedIn(answer)?.handoff) {
    const again = await ask((words) => `${question(words, hint)}\nBegin your answer with "DOING:".`);
    answer = again.text ? again : answer;
  }
  const learned = learnedIn(answer);
  const receipt: Receipt = learned ? await keep(seat, learned, turn) : { saved: [], failures: [] };
  const reason =
    answer.failure ??
    (learned ? "the model named no work in flight" : "the model's notes were not in the form that was asked for");
  await tell(seat, compaction, receipt, learned?.handoff ? undefined : reason);
  turn.signal.throwIfAborted();
  // Only a full window is reason enough to cut what NOW.md does not hold.
  if (seat.isOwner && cause === "user" && !receipt.isNowCommitted)
    throw new HearthError("no_handoff", "Nothing was cut, since NOW.md was not committed. /compact tries again.");
  return learned && !learned.handoff ? {} : { summary: answer.text, isHandoff: !!learned };
}
