// What is remembered of a kept member, and what follows from it. There is no I/O here.
import type { Member, Signal } from "../../sdk/fleet-following.ts";
import type { Keeping } from "./contract.ts";

export interface Keep extends Keeping {
  /** New for each `keep`, and the start of every message's key. */
  id: string;
  /** The last signal that has been taken in. */
  cursor: number;
  /** The signal that ended its last turn, and when that was noticed. Each is followed by one message at most. */
  turn: { seq: number; time: number; judged?: boolean };
  /** How many turns in a row failed, ran into a limit, gave the same answer, or changed no file. */
  streaks: { failed: number; limited: number; same: number; unchanged: number };
  /** Hashes: of its last answer, and of the last few states of its workspace, so that going to and fro is no change. */
  answer?: string;
  contents: string[];
  /** The report that the last trim was for, and whether a lower one has come and a turn has ended since. */
  trimmed?: { used: number; dipped?: boolean; turned?: boolean };
}

const MINUTE = 60_000;
const AFTER_RESET_MS = 2 * MINUTE;
const BACK_OFF_MINUTES = [5, 10, 20, 40, 60];
/** A day of hourly tries. */
export const MOST_RESUMES = 28;
/** A person who sits at the member gets a moment to go first. */
const AFTER_TURN_MS = 5000;
const AFTER_FAILURE_MS = MINUTE;
const FULLEST = 0.9;
const CONTENTS_KEPT = 5;

export function pause(keep: Keep): void {
  keep.paused = {};
  keep.streaks.limited++;
  keep.streaks.failed = 0;
}

/** Takes in one of the member's signals. Gives the reason, if it ends the keeping. */
export function takeIn(keep: Keep, { kind, seq }: Signal, now: number): string | undefined {
  if (kind === "interrupted") return "it was interrupted";
  if (kind === "exited") return "it has exited";
  if (kind !== "finished" && kind !== "failed" && kind !== "limited") return undefined;
  const { streaks } = keep;
  keep.turn = { seq, time: now, judged: kind !== "finished" };
  keep.paused = undefined;
  if (kind === "finished") Object.assign(streaks, { failed: 0, limited: 0 });
  else if (kind === "failed") streaks.failed++;
  else pause(keep);
  if (keep.trimmed && kind === "finished") keep.trimmed.turned = true;
  return undefined;
}

/** A reset that was already past when the limit was met again says nothing, so then the tries back off too. */
export function resumeTime({ turn, streaks }: Keep, { limited }: Member): number {
  const { until } = limited ?? {};
  if (until !== undefined && (until > turn.time || streaks.limited <= 1)) return until + AFTER_RESET_MS;
  return turn.time + (BACK_OFF_MINUTES[streaks.limited - 1] ?? BACK_OFF_MINUTES.at(-1) ?? 0) * MINUTE;
}

export const promptTime = ({ turn, streaks }: Keep): number =>
  turn.time + (streaks.failed > 0 ? AFTER_FAILURE_MS : AFTER_TURN_MS);

/** Weighs a finished turn. An empty answer, or a workspace that cannot be read, counts neither way. */
export function judge(keep: Keep, answer: string, content?: string): void {
  const { streaks } = keep;
  const words = answer.toLowerCase().replace(/\s+/g, " ").trim();
  const hash = words ? `${Bun.hash(words)}` : undefined;
  streaks.same = hash && hash === keep.answer ? streaks.same + 1 : 0;
  streaks.unchanged = content && keep.contents.includes(content) ? streaks.unchanged + 1 : 0;
  keep.answer = hash;
  if (content) keep.contents = [...keep.contents.filter((other) => other !== content), content].slice(-CONTENTS_KEPT);
  keep.turn.judged = true;
}

/** Why it is not to be prompted again. */
export function spent({ prompt, streaks }: Keep, now: number): string | undefined {
  if (!prompt) return undefined;
  const { until, patience } = prompt;
  if (now >= until) return "its time is up";
  if (streaks.failed >= patience) return `${streaks.failed} turns in a row failed`;
  if (streaks.same > 0 && streaks.same + 1 >= patience) return `it gave the same answer ${streaks.same + 1} times`;
  return streaks.unchanged >= patience ? `${streaks.unchanged} turns in a row changed no file` : undefined;
}

/** Whether the report calls for a trim. One that is left over from before the last trim does not. */
export function isFull(keep: Keep, { used = 0, window }: Member): boolean {
  const { trim, trimmed } = keep;
  if (!trim) return false;
  const tokens = trim.at > 1 ? trim.at : trim.at * (window ?? Infinity);
  const over = used >= Math.min(tokens, FULLEST * (window ?? Infinity));
  if (trimmed && !over) trimmed.dipped = true;
  return over && (!trimmed || (!!trimmed.turned && used !== trimmed.used && (!!trimmed.dipped || used > trimmed.used)));
}
