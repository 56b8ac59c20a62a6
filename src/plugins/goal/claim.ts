/** What the model says of its work. */
export type Claim = { word: "done" } | { word: "blocked"; reason: string };

export const HOW_TO_CLAIM =
  "When all of it is finished, end your answer with the line DONE. " +
  "If you cannot go on without the user, end it with BLOCKED: and the reason.";

const DECORATION = /^[\s>#-]+|[*_`"[\]<>]|\p{Extended_Pictographic}|\ufe0f/gu;
const LABEL = /^(?:the )?(?:goal|task|status|result)(?: status)?(?: is)?\s*[:=-]?\s*/i;
/** In capitals it may share a line with a sentence. "Done with step 1" and "NOT DONE" are no claims. */
const DONE = [/^done[.!]*$/i, /^DONE\s*[.!:–—-]/, /[.!] +DONE[.!]*$/];
const BLOCKED = [/^blocked(?:\s*[.!:–—-]+\s*(.*))?$/i, /(?:^|[.!] +)BLOCKED\b[\s.!:–—-]*(.*)$/];

/** Small models decorate the word, change its case, and put it first as often as last. */
export function claimIn(answer: string): Claim | undefined {
  const lines = answer
    .split("\n")
    .map((line) => line.replace(DECORATION, "").trim().replace(LABEL, ""))
    .filter(Boolean);
  for (const [at, line] of [...lines.entries()].reverse()) {
    // In the middle of an answer, a small "done" is about one item of a list.
    if (at > 0 && at < lines.length - 1 && !/^(?:DONE|BLOCKED)/.test(line)) continue;
    const blocked = BLOCKED.map((form) => form.exec(line)).find(Boolean);
    if (blocked) return { word: "blocked", reason: blocked[1] || lines[at + 1] || lines[at - 1] || "no reason given" };
    if (DONE.some((form) => form.test(line))) return { word: "done" };
  }
  return undefined;
}
