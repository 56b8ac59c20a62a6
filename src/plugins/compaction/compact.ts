import { bound } from "../../agent/bound.ts";
import { calibration, estimateRequest, windowUse } from "../../agent/budget.ts";
import { pinnedNotes, visible } from "../../agent/conversation.ts";
import { clip } from "../../agent/tokens.ts";
import { type Compaction, type Turn, compose as wrap } from "../../agent/turn.ts";
import { type Draft, type Entry, latest, type Note, type Usage } from "../../protocol/entries.ts";
import { HearthError } from "../../protocol/errors.ts";
import { addUsage } from "../../protocol/usage.ts";
import { askAtEnd, unansweredFrom } from "./ask.ts";
import { changedFiles, currentRequest, digest, earlierRequests } from "./digest.ts";
import { limitOf } from "./limit.ts";

export interface CompactOptions extends Pick<Compaction, "cause" | "hint"> {
  /** Real tokens for each estimated one, where an overflow has shown the calibration to be too low. */
  scale?: number;
  /** Skip the model, whose request would overflow too. */
  digestOnly?: boolean;
}

interface Measures {
  scale: number;
  limit: number;
  room: number;
  /** For the summary. */
  tokens: number;
}

const MOST_SUMMARY_TOKENS = 1200;
const LEAST_ROOM = 150;

/** Short, since it is read behind a full window, where each token is at its slowest. */
const summaryQuestion = (words: number, hint?: string): string =>
  `Pause the work and call no tools. Write notes in under ${words} words: ` +
  `goal, what is done, findings with exact paths and errors, next step.${hint ? ` Above all keep: ${hint}` : ""}`;

function compose(notes: Note[], sections: Record<string, string>, keepFrom?: string): Draft<"compaction"> {
  const filled = Object.entries(sections).filter(([, text]) => text);
  const summary = filled.map(([heading, text]) => `${heading}:\n${text}`).join("\n\n");
  return { kind: "compaction", data: { summary, notes, keepFrom, method: "digest", tokensBefore: 0, tokensAfter: 0 } };
}

/** The size that the next request may have, in estimated tokens, and what the prompt and the notes leave of it. */
function measure(turn: Turn, notes: Note[], options: CompactOptions): Measures {
  const { entries } = turn.thread;
  const scale = Math.max(options.scale ?? 0, calibration(entries));
  const limit = limitOf(turn) / scale;
  const room = limit - estimateRequest([...entries, compose(notes, {})]);
  if (room < LEAST_ROOM || !latest(entries, "prompt")) {
    const message = `A window of ${turn.model.info.window} tokens leaves no room beside the prompt and instructions. Load the model with 8k or more.`;
    throw new HearthError("window_too_small", message);
  }
  return { scale, limit, room, tokens: Math.min(MOST_SUMMARY_TOKENS, room * 0.14) };
}

export function compact(turn: Turn, options: CompactOptions): Promise<void> {
  const { cause, hint, digestOnly } = options;
  const notes = pinnedNotes(visible(turn.thread.entries));
  const { tokens } = measure(turn, notes, options);
  let asked = false;
  let usage: Usage | undefined;
  const ask: Compaction["ask"] = async (question) => {
    asked = true;
    if (digestOnly) return { failure: "the engine refuses the conversation as too long" };
    const answer = await askAtEnd(turn, question(Math.floor(tokens * 0.6)), tokens);
    usage = answer.usage ? addUsage(answer.usage, usage) : usage;
    return answer;
  };
  turn.thread.emit({ type: "activity", activity: { phase: "compacting" } });
  return wrap(turn.kit.wrappers.compact, async (compaction) => {
    let { summary } = compaction;
    if (!asked) summary ??= (await ask((words) => summaryQuestion(words, compaction.hint))).text;
    return replace({ ...compaction, summary }, options, usage);
  })({ turn, cause, hint, notes, ask });
}

/** Replaces what the model sees by a summary and the unanswered part, in one batch. The result always fits. */
async function replace({ turn, notes, summary }: Compaction, options: CompactOptions, usage?: Usage): Promise<void> {
  const { thread, model } = turn;
  const entries = [...thread.entries];
  const { window } = model.info;
  const { scale, limit, room, tokens } = measure(turn, notes, options);
  const sizeWith = (draft: Draft): number => estimateRequest([...entries, draft]);
  const cut = unansweredFrom(entries);
  const earlier = entries.slice(0, cut);
  const written = summary ? clip(summary, tokens) : undefined;

  const sectionsFor = (dropped: readonly Entry[]): Record<string, string> => ({
    "The user's earlier messages, for context only": earlierRequests(dropped, Math.min(800, room * 0.08)),
    "Notes on the earlier work, which was removed to save room": written ?? digest(dropped, tokens),
    "Files changed so far": changedFiles(dropped, Math.min(300, room * 0.04)),
    "The user's request, which you are working on": bound(currentRequest(dropped), room * 0.5, thread.artifacts).text,
  });
  const goal = limit - room * 0.1;
  let draft = compose(notes, sectionsFor(earlier), entries[cut]?.id);
  if (sizeWith(draft) > goal) {
    const sections = sectionsFor(entries);
    const left = Math.min(room * 0.3, goal - sizeWith(compose(notes, sections)));
    const results = entries
      .slice(cut)
      .flatMap(({ kind, data }) =>
        kind === "result" && !data.call.parent ? `${data.call.tool} ${data.call.title}:\n${data.text}` : [],
      );
    draft = compose(notes, { ...sections, "Your latest calls gave": clip(results.join("\n\n"), Math.max(0, left)) });
  }
  const data = {
    ...draft.data,
    method: written ? ("model" as const) : ("digest" as const),
    usage,
    tokensBefore: windowUse(entries, window).used,
    tokensAfter: Math.round(sizeWith(draft) * scale),
  };
  await thread.append({ kind: "compaction", data });
}
