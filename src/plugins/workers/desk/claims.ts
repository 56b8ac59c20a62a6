import { existsSync, readdirSync } from "node:fs";
import { HearthError } from "../../../protocol/errors.ts";
import type { ParamsOf, ResultOf } from "../../../protocol/methods.ts";
import { cleanText, oneLine } from "../../../protocol/text.ts";
import type { Assignment } from "../methods.ts";
import { modelFor } from "../serving.ts";
import { type Hand, keyOf, serves } from "./crew.ts";
import { askAbout } from "./doubts.ts";
import type { RemoteRun } from "./remote-run.ts";
import type { Runs } from "./runs.ts";
import { closingCalls, leavesDoubt, lossNote } from "./takeover.ts";

type Claim = ParamsOf<"worker.claim">;
type Answer = ResultOf<"worker.claim">;

const MOST_ATTEMPTS = 5;

async function assignment(run: RemoteRun, hand: Hand, intact: boolean): Promise<Answer> {
  const { store, artifacts } = run.threads;
  const { thread, source, options, chosen, attended, checkpoint, delivered } = run.record;
  const outputs = artifacts.folderOf(thread);
  const assignment: Assignment = {
    info: await store.findThread(thread),
    attended,
    options: { ...options, ...chosen },
    model: modelFor(hand.offer, run.need.model) ?? "",
    repository: Bun.SHA256.hash(source.repository, "hex").slice(0, 16),
    within: source.within,
    base: source.base,
    checkpoint: checkpoint.commit,
    delivered,
    intact,
    artifacts: !intact && existsSync(outputs) ? readdirSync(outputs) : [],
  };
  return { is: "yours", assignment };
}

async function giveUp(runs: Runs, run: RemoteRun): Promise<boolean> {
  const { attempts, cause } = run.record;
  if (attempts < MOST_ATTEMPTS) return false;
  const message = `Given up after ${MOST_ATTEMPTS} attempts. ${cause} A new message tries again.`;
  await runs.end(run, { status: "failed", error: { code: "workers_failed", message } });
  return true;
}

/** An attempt that its worker hands back of its own accord does not count. */
export async function release(runs: Runs, run: RemoteRun, cause?: string): Promise<void> {
  const { attempts, attempt } = run.record;
  const failed = cause && { cause: `The worker ${attempt?.name} failed: ${oneLine(cleanText(cause), 500)}` };
  await runs.fence(run, failed || { attempts: attempts - 1 });
  if (!(await giveUp(runs, run))) runs.show(run);
}

async function grant(runs: Runs, run: RemoteRun, hand: Hand, { pass, kept }: Claim): Promise<Answer> {
  const { record } = run;
  const { attempt: last, checkpoint } = record;
  const intact = last?.worker === hand.key && last.pass === kept;
  const lost = run.attempt?.name;
  if (lost) await runs.fence(run, { cause: `The worker ${lost} was lost.` });
  if (!(await run.hasWork())) {
    await runs.rest(run);
    return { is: "over" };
  }
  // In the same checkout, the calls that never started can still be made.
  const closing = closingCalls(await run.branch());
  if (!intact || leavesDoubt(closing)) await run.append(closing);
  if ((await askAbout(runs, run)) || (await giveUp(runs, run))) return { is: "over" };
  const { name } = hand.offer;
  const entries = await run.branch();
  const moved = !intact && entries.some(({ kind, seq }) => kind === "intent" && seq > (record.told ?? 0));
  if (lost)
    await run.append([{ kind: "notice", data: { level: "warning", text: `${record.cause} ${name} goes on.` } }]);
  if (moved) await run.append([lossNote(entries, Math.max(checkpoint.seq, record.told ?? 0))]);
  const told = moved ? entries.at(-1)?.seq : record.told;
  await run.save({ attempts: record.attempts + 1, attempt: { worker: hand.key, name, pass, intact }, told });
  runs.show(run);
  return assignment(run, hand, intact);
}

/** The server alone decides who has a run. Temporal only says when to ask. */
export async function claim(runs: Runs, given: Claim, ending: AbortSignal): Promise<Answer> {
  const { crew, dispatch } = runs;
  const hand = crew.hands.get(keyOf(given));
  // After a restart of the server its poll is on the way.
  if (!hand) throw new HearthError("disconnected", "The server has not heard what this worker offers.");
  const run = await runs.of(given.run);
  if (run?.record.thread !== given.run) return { is: "over" };
  const { record } = run;
  const isOver = (): boolean => !record.open || !!record.asked || record.round !== given.round;
  const rival = run.attempt;
  // Temporal also gives up on a worker that lives, as after its own restart. A call may be running there.
  const lives = rival && rival.worker !== hand.key && !isOver() && (await crew.answers(rival.worker, ending));
  return run.inOrder(async () => {
    const { attempt } = run;
    if (isOver()) return { is: "over" };
    if (attempt?.worker === hand.key && attempt.pass === given.pass) return assignment(run, hand, attempt.intact);
    if (attempt && attempt.worker !== hand.key && (lives || attempt.pass !== rival?.pass))
      return { is: "elsewhere", home: dispatch.homeOf(attempt.worker) };
    if (serves(hand.offer, run.need)) return grant(runs, run, hand, given);
    if (run.need.model === record.need.model) return { is: "declined" };
    // It has settled on a model since it was queued, and belongs in that model's queue.
    await runs.fence(run);
    await runs.queue(run, record.attempts);
    return { is: "over" };
  });
}
