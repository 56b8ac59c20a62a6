// A run waits here, and holds no worker, until a person says what became of a call that its worker left.
import type { Answer } from "../../../protocol/entries.ts";
import { badUsage, HearthError } from "../../../protocol/errors.ts";
import type { ParamsOf } from "../../../protocol/methods.ts";
import { nameOf, resolving } from "../../../sdk/resolving.ts";
import type { RemoteRun } from "./remote-run.ts";
import type { Runs } from "./runs.ts";
import { closingCalls, inDoubt, makersOf, OPTIONS, questionOn } from "./takeover.ts";

const stop = (runs: Runs, run: RemoteRun, message: string): Promise<void> =>
  runs.end(run, { status: "stopped", error: { code: "unknown_outcome", message } });

/** Whether there is such a call, so that the run cannot go on. */
export async function askAbout(runs: Runs, run: RemoteRun): Promise<boolean> {
  const { thread, attended, attempt } = run.record;
  const entries = await run.branch();
  const [call] = inDoubt(entries);
  if (!call) return false;
  if (attended) {
    // A server that was killed here has left a question that cannot be answered.
    await run.append(closingCalls(entries));
    const { id } = await run.threads.append(thread, { kind: "choice", data: questionOn(call, attempt?.name ?? "") });
    await run.save({ asked: { question: id, result: call.id } });
    runs.show(run);
  } else await stop(runs, run, `The worker was lost during ${nameOf(call)}, and nobody could be asked what it did.`);
  return true;
}

/** For a blocked run that a new server finds. The last may have been killed while it stored the answer. */
export async function mendDoubt(runs: Runs, run: RemoteRun): Promise<void> {
  const { question, result } = run.record.asked ?? {};
  const entries = await run.branch();
  const answered = entries.some(({ kind, data }) => kind === "answer" && data.question === question);
  if (!answered && inDoubt(entries).some(({ id }) => id === result)) return;
  await run.append(closingCalls(entries));
  if (!(await askAbout(runs, run))) await runs.queue(run);
}

/** Takes the words of `/resolve`. */
export async function resolve(runs: Runs, run: RemoteRun, text: string, by?: string): Promise<string> {
  const question = run.record.asked?.question ?? "";
  const entries = await run.branch();
  const { call, outcome, drafts, reply } = resolving(inDoubt(entries), text);
  const answer: Answer = { decision: "once", note: OPTIONS[outcome], by };
  await run.append([
    ...drafts,
    ...makersOf(call, entries).map(({ id }) => ({ kind: "resolution", data: { result: id, outcome } }) as const),
    { kind: "answer", data: { question, ...answer } },
  ]);
  if (!(await askAbout(runs, run))) await runs.queue(run);
  return reply;
}

export async function answer(runs: Runs, run: RemoteRun, given: ParamsOf<"thread.answer">): Promise<void> {
  const { asked } = run.record;
  if (asked?.question !== given.question)
    throw new HearthError("not_open", "That question is not open: it was answered, or its turn has ended.");
  if (given.decision === "no") return stop(runs, run, "Nobody said what became of a call. Record it with /resolve.");
  const [outcome] = Object.entries(OPTIONS).find(([, option]) => option === given.note) ?? [];
  if (!outcome) throw badUsage(`Answer with one of: ${Object.values(OPTIONS).join(", ")}.`);
  await resolve(runs, run, `${asked.result} ${outcome}`, given.by);
}
