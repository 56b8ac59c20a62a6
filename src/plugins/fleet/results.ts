import { existsSync } from "node:fs";
import type { Host, ResultOf } from "../../protocol/methods.ts";
import type { Result, Standing } from "./contract.ts";
import type { Row } from "./records.ts";
import type { Roster } from "./roster.ts";
import type { Seat } from "./seat.ts";

type Run = ResultOf<"workers.runs">[number];

const STOPPED: Standing = { outcome: "failed", cause: "It was stopped." };
const IN_DOUBT = "It waits to be told whether a call took effect.";

/** Those of the members that run on workers, by thread. */
export async function runsOf(host: Host, rows: readonly Row[]): Promise<Map<string | undefined, Run>> {
  const threads = rows.flatMap(({ remote, thread }) => (remote && thread) || []);
  const runs = threads.length > 0 ? await host.call("workers.runs", { threads }) : [];
  return new Map(runs.map((run) => [run.thread, run]));
}

function outcomeOf({ report, row, queued }: Pick<Seat, "report" | "row" | "queued">, run?: Run): Standing {
  const { state, detail, last } = report;
  if (state === "exited") return { outcome: "failed", cause: detail ?? "It has exited." };
  if (state === "blocked") return { outcome: "blocked", cause: detail, asks: true };
  if (run?.state === "blocked") return { outcome: "blocked", cause: run.why ?? IN_DOUBT };
  if (run?.state === "queued") return { outcome: "queued", cause: run.why };
  if (run?.state === "running") return { outcome: "running" };
  if (state === "working" || queued > 0) return { outcome: row.remote && !run?.worker ? "queued" : "running" };
  if (row.refusal || !last) return { outcome: "failed", cause: row.refusal ?? "It has run nothing." };
  if (last.failed || last.interrupted) return { outcome: last.stuck ? "blocked" : "failed", cause: last.why };
  return { outcome: "finished" };
}

const placeOf = (run?: Run): Pick<Standing, "worker" | "branch"> => ({ worker: run?.worker, branch: run?.branch });

/** What is kept of a member that is about to be stopped. */
export async function lastStanding(host: Host, seat: Seat): Promise<Standing> {
  // Nothing may keep a member from being stopped.
  const run = (await runsOf(host, [seat.row]).catch(() => undefined))?.get(seat.row.thread);
  const standing = outcomeOf(seat, run);
  return { ...(/^(?:finished|failed)$/.test(standing.outcome) ? standing : STOPPED), ...placeOf(run) };
}

/** Of the members whose stored keys start with `owner` and `prefix`. The keys are given without the first. */
export async function resultsOf(host: Host, roster: Roster, owner: string, prefix: string): Promise<Result[]> {
  const rows = roster.records.keyed(owner + prefix);
  const live = rows.filter(({ gone }) => !gone);
  // Copies, so that a run which ends during the next call is not told of without its branch.
  const before = new Map(live.map(({ id }) => [id, { ...(roster.byId(id) as Seat) }]));
  const runs = await runsOf(host, live);
  return rows.map(({ key = "", id, name, thread, cwd, worktree, gone, standing }) => {
    const [seat, run] = [before.get(id), runs.get(thread)];
    return {
      ...{ key: key.slice(owner.length), member: id, name, thread, stopped: !!gone },
      ...(seat ? { ...outcomeOf(seat, run), ...placeOf(run) } : (standing ?? STOPPED)),
      ...(worktree && existsSync(cwd) && { worktree }),
    };
  });
}
