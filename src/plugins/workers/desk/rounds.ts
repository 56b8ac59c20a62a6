import { pause } from "../../../protocol/waiting.ts";
import type { RemoteRun } from "./remote-run.ts";
import type { Runs } from "./runs.ts";

const TICK_MS = 1000;
/** Only a person or a loss of Temporal's database ends a workflow unseen, so this is seldom. */
const AUDIT_SILENCES = 2;
/** For how long a thread at rest stays on record as the server's. */
const RESTING_SILENCES = 2;
const SUBMITTED_AT_ONCE = 20;

const waiting = (runs: Runs): RemoteRun[] => [...runs.open].filter(({ record }) => !record.asked);

async function submitMissing(runs: Runs): Promise<void> {
  const missing = waiting(runs).filter(({ submitted }) => !submitted);
  // The first alone finds out whether Temporal is back.
  for (let some = missing.splice(0, 1); some.length > 0; some = missing.splice(0, SUBMITTED_AT_ONCE)) {
    await Promise.all(some.map((run) => run.record.open && runs.submit(run)));
    if (runs.dispatch.trouble) return;
  }
}

/** Follows what was done in Temporal itself: a workflow that was cancelled ends its run, and one that is missing is made again. */
async function audit(runs: Runs, interrupt: (run: RemoteRun) => Promise<unknown>): Promise<void> {
  const all = waiting(runs).map((run) => ({ run, record: { ...run.record } }));
  const states = all.length > 0 ? await runs.dispatch.states(all.map(({ record }) => record)) : [];
  for (const [at, { run, record }] of all.entries()) {
    const state = states[at];
    if (!state || run.record.round !== record.round || !run.record.open) continue;
    if (state === "cancelled") void interrupt(run).catch(() => {});
    else run.submitted = state === "open";
  }
}

/** Keeps Temporal in step with the runs, and the faces with the workers, until the signal aborts. */
export async function makeRounds(
  runs: Runs,
  interrupt: (run: RemoteRun) => Promise<unknown>,
  signal: AbortSignal,
): Promise<void> {
  const { crew } = runs;
  const repeat = async (step: () => unknown): Promise<void> => {
    while (!signal.aborted) {
      await Promise.try(step).catch(() => {});
      await pause(TICK_MS, signal).catch(() => {});
    }
  };
  let audited = 0;
  await Promise.all([
    repeat(() => {
      for (const hand of crew.hands.values()) if (!crew.lives(hand.key)) hand.giveUp();
      for (const run of runs.open) runs.show(run);
    }),
    repeat(() => runs.leave(Date.now() - crew.silenceSeconds * RESTING_SILENCES * 1000)),
    repeat(async () => {
      if (runs.dispatch.trouble || Date.now() - audited > crew.silenceSeconds * AUDIT_SILENCES * 1000) {
        audited = Date.now();
        await audit(runs, interrupt);
      }
      await submitMissing(runs);
    }),
  ]);
}
