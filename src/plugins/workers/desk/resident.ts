import { version } from "../../../../package.json";
import { HearthError } from "../../../protocol/errors.ts";
import type { ParamsOf, ResultOf } from "../../../protocol/methods.ts";
import { pause } from "../../../protocol/waiting.ts";
import type { PluginContext } from "../../../sdk/plugin.ts";
import type { Running } from "../../../sdk/resident.ts";
import type { Values } from "../../../store/settings-file.ts";
import type { ListedRun } from "../contract.ts";
import type { methods } from "../methods.ts";
import { workersSettings } from "../settings.ts";
import { claim, release } from "./claims.ts";
import { Crew, keyOf, serves } from "./crew.ts";
import { Dispatch } from "./dispatch.ts";
import { mendDoubt } from "./doubts.ts";
import { FaceCalls } from "./face-calls.ts";
import { planRun } from "./opening.ts";
import { fenced, type RemoteRun } from "./remote-run.ts";
import { makeRounds } from "./rounds.ts";
import { Runs } from "./runs.ts";
import { storeCall } from "./store-calls.ts";
import { checkpoint, download, upload } from "./transfers.ts";

type OfAttempt = ParamsOf<"worker.finish">;

/** A worker's poll is answered this often within the silence that it is allowed. */
const POLLS_IN_A_SILENCE = 4;
const FINISH_SECONDS = 30;
const SIGNAL_MS = 100;

/** The workers and their runs, in the server. */
export async function startDesk(
  context: PluginContext,
  ending: AbortSignal,
  options: Values,
): Promise<Running<typeof methods>> {
  const dispatch = new Dispatch(context, options);
  const crew = new Crew(Number(workersSettings.workerSilence?.default));
  const runs = new Runs(context, await context.threads(), crew, dispatch);
  const faces = new FaceCalls(runs);
  const untilGone = (gone?: AbortSignal): AbortSignal => (gone ? AbortSignal.any([gone, ending]) : ending);
  /** A server that has no remote runs pays for no timer. */
  let rounds: Promise<void> | undefined;
  const begin = async (): Promise<void> => {
    rounds ??= makeRounds(runs, (run) => faces.interrupt(run), ending);
    crew.silenceSeconds = (await dispatch.settings()).silenceSeconds;
  };

  async function ownRun(given: OfAttempt): Promise<RemoteRun> {
    ending.throwIfAborted();
    const run = await runs.of(given.run);
    if (!run) throw fenced();
    run.requirePass(keyOf(given), given.pass);
    return run;
  }

  /** The pass is checked once its turn has come, so nothing is written after the run has gone to another. */
  const fencedBy =
    <Given extends OfAttempt, Result>(work: (run: RemoteRun, given: Given) => Promise<Result>) =>
    async (given: Given): Promise<Result> => {
      const run = await ownRun(given);
      return run.inOrder(() => {
        run.requirePass(keyOf(given), given.pass);
        return work(run, given);
      });
    };

  /** The signal that ends the server may end its git too, and be seen a moment later. The worker must ask again. */
  async function unlessEnding(error: unknown): Promise<never> {
    await pause(SIGNAL_MS, ending).catch(() => {});
    ending.throwIfAborted();
    throw error;
  }

  async function poll(given: ParamsOf<"worker.poll">, gone?: AbortSignal): Promise<ResultOf<"worker.poll">> {
    const { caller, offer, after, passes, hearth } = given;
    if (hearth !== version) throw new HearthError("other_version", `The server has Hearth ${version}, not ${hearth}.`);
    await begin();
    const { hand, isNews } = crew.hear(keyOf(given), caller.name, offer);
    if (isNews) hand.wake();
    const seconds = crew.silenceSeconds / POLLS_IN_A_SILENCE;
    await hand.changes.until(() => `${hand.version}` !== after, untilGone(gone), seconds);
    const held = [...runs.open]
      .filter(({ attempt }) => attempt?.worker === hand.key)
      .map(({ attempt }) => attempt?.pass);
    const needs = [{ labels: [] }, ...dispatch.recentNeeds, ...runs.needs()];
    const queues = new Set(needs.filter((need) => serves(offer, need)).map((need) => dispatch.queueOf(need)));
    const setup = await dispatch.settings();
    return {
      ...setup,
      version: `${hand.version}`,
      home: dispatch.homeOf(hand.key),
      queues: [...queues],
      calls: [...hand.calls.values()]
        .filter(({ number }) => number > Number(after))
        .map(({ number, run, method, params }) => ({ number, run, method, params })),
      fenced: passes.filter((pass) => !held.includes(pass)),
    };
  }

  async function finish(given: OfAttempt, gone?: AbortSignal): Promise<ResultOf<"worker.finish">> {
    const run = await ownRun(given);
    await run.changes.until(() => run.visitors === 0, untilGone(gone), FINISH_SECONDS);
    return fencedBy(async () => {
      const next = await run.next();
      const done = !next && !run.stirred && run.visitors === 0;
      run.stirred = false;
      if (done) await runs.rest(run);
      return { done, next };
    })(given);
  }

  async function listRuns({ threads }: ParamsOf<"workers.runs">): Promise<ListedRun[]> {
    const found = threads ? await Promise.all(threads.map((thread) => runs.of(thread))) : [...runs.open];
    const listed = found.filter((run) => run !== undefined);
    const [unsent] = listed.filter((run) => !run.submitted && !run.record.attempt);
    // So that one which has just been queued tells whether Temporal answers.
    if (unsent && !dispatch.trouble) await dispatch.states([unsent.record]);
    const titleOf = async ({ record }: RemoteRun): Promise<string> =>
      (await runs.threads.store.findThread(record.thread)).title;
    return Promise.all(listed.map(async (run) => ({ ...runs.describe(run), title: await titleOf(run) })));
  }

  await runs.recover();
  for (const run of runs.open) if (run.record.asked) await run.inOrder(() => mendDoubt(runs, run)).catch(() => {});
  if (runs.open.size > 0) await begin().catch(() => {});

  return {
    handlers: {
      "workers.list": async () =>
        [...crew.hands.values()].map(({ key, token, offer, heard }) => ({
          ...offer,
          token,
          heard,
          alive: crew.lives(key),
          running: [...runs.open].flatMap(({ attempt, record }) => (attempt?.worker === key ? record.thread : [])),
        })),
      "workers.runs": listRuns,
      async "workers.call"({ method, params }, gone) {
        // No wait works from now on, so the fleet would send its message again and again.
        ending.throwIfAborted();
        // A thread can be read and stopped whatever the settings say.
        await begin().catch(() => {});
        return faces.call(method, params, untilGone(gone));
      },
      "workers.check": async ({ cwd, options }) => void (await planRun(runs, cwd, options)),
      "workers.forget": ({ thread }) => runs.forget(thread),
      "worker.poll": poll,
      async "worker.reply"(given) {
        const { number, result, error } = given;
        const call = crew.hands.get(keyOf(given))?.calls.get(number);
        if (error) call?.reject(new HearthError(error.code, error.message));
        else call?.resolve(result ?? undefined);
      },
      "worker.claim": (given) => claim(runs, given, ending),
      "worker.store": fencedBy((run, given) => storeCall(runs, run, given)),
      // Packing a large repository takes long, and writes nothing of the run's.
      "worker.download": async (given) => download(await ownRun(given), given).catch(unlessEnding),
      "worker.upload": fencedBy((run, given) => upload(runs, run, given)),
      "worker.checkpoint": (given) => fencedBy(checkpoint)(given).catch(unlessEnding),
      "worker.finish": finish,
      "worker.release": fencedBy((run, { cause }: ParamsOf<"worker.release">) => release(runs, run, cause)),
    },
    async close() {
      for (const hand of crew.hands.values()) hand.giveUp();
      await Promise.all([...runs.open].map((run) => run.inOrder(() => run.letGo())));
      await dispatch.close();
      await rounds;
    },
  };
}
