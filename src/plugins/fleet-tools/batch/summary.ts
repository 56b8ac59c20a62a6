import type { SubcommandOutcome } from "../../../protocol/methods.ts";
import { count, oneLine } from "../../../protocol/text.ts";
import type { Result } from "../fleet.ts";

/** A line of the file, and what has become of it. One that is `refused` has no member. */
export interface Row extends Partial<Omit<Result, "outcome" | "key" | "stopped">> {
  line: number;
  outcome: Result["outcome"] | "refused";
}

const OUTCOMES = ["finished", "running", "queued", "blocked", "failed", "refused"] as const;

type Totals = Record<Row["outcome"], number>;

export function totalsOf(rows: readonly Row[]): Totals {
  const counts = OUTCOMES.map((outcome) => [outcome, rows.filter((row) => row.outcome === outcome).length]);
  return Object.fromEntries(counts);
}

export const totalsText = (totals: Totals): string =>
  OUTCOMES.flatMap((outcome) => (totals[outcome] > 0 ? `${totals[outcome]} ${outcome}` : [])).join(", ");

/** Without the columns that no task has anything in. */
function tableOf(rows: readonly Row[]): string[][] {
  const keys = ["line", "name", "outcome", "worker", "branch", "worktree", "thread", "cause"] as const;
  const used = keys.filter((key) => rows.some((row) => row[key]));
  return [
    used.map((key) => key.toUpperCase()),
    ...rows.map((row) => used.map((key) => oneLine(`${row[key] ?? ""}`, 300))),
  ];
}

function adviceOn(
  rows: readonly Row[],
  { blocked, queued, running, failed, refused }: Totals,
  rerun: string,
): string[] {
  const stuck = rows.find(({ outcome, asks }) => outcome === "blocked" && !asks);
  return [
    rows.some(({ worktree }) => worktree) && "To review and merge the work: hearth worktrees",
    rows.some(({ asks }) => asks) && "To see what is asked, and answer it: hearth fleet inbox",
    stuck && `To tell a blocked task how to go on: hearth fleet attach ${stuck.name}`,
    failed > 0 && `To try the failed tasks once more, give --retry.`,
    refused > 0 && `Once the refused lines are put right, ${rerun} adds them, and repeats no other.`,
    blocked + queued + running > 0 && `To wait for the rest, run ${rerun}.`,
  ].filter((line) => typeof line === "string");
}

/** `rerun` names the command that goes on with the batch. */
export function summaryOf(given: readonly Row[], rerun: string): SubcommandOutcome {
  const tasks = given.toSorted((a, b) => a.line - b.line);
  const totals = totalsOf(tasks);
  return {
    data: { tasks, totals },
    rows: tableOf(tasks),
    text: [`${count(tasks.length, "task")}: ${totalsText(totals)}.`, ...adviceOn(tasks, totals, rerun)].join("\n"),
    failed: totals.failed + totals.refused > 0,
    stopped: totals.blocked > 0,
  };
}
