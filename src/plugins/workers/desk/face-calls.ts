import { latest } from "../../../protocol/entries.ts";
import { HearthError } from "../../../protocol/errors.ts";
import type { CommandOutcome, ParamsOf, ResultOf } from "../../../protocol/methods.ts";
import { requireRelayable } from "../relayed.ts";
import { answer, resolve } from "./doubts.ts";
import { open } from "./opening.ts";
import type { RemoteRun } from "./remote-run.ts";
import type { Runs } from "./runs.ts";

/** How long a call that needs the thread open waits for a worker to take it. */
const VISIT_SECONDS = 20;
/** How long the worker keeps the thread open for a message that a command has handed to the face. */
const FOLLOW_UP_SECONDS = 10;

type Own = "send" | "withdraw" | "wait" | "interrupt" | "answer" | "mode" | "connect";
type Handlers = {
  [Verb in Own as `thread.${Verb}`]: (
    run: RemoteRun,
    params: ParamsOf<`thread.${Verb}`>,
    signal: AbortSignal,
  ) => Promise<ResultOf<`thread.${Verb}`>>;
};

/** Answers what faces ask of a remote thread: from the store where that is enough, and else through its worker. */
export class FaceCalls {
  constructor(private readonly runs: Runs) {}

  async call(method: string, params: unknown, signal: AbortSignal): Promise<unknown> {
    if (method === "thread.open") return open(this.runs, params as ParamsOf<"thread.open">);
    const { thread, name, text } = params as ParamsOf<"command.run">;
    const run = await this.runs.of(thread);
    if (!run) throw new HearthError("unknown_thread", `Thread ${thread} has been deleted.`);
    if (method === "thread.follow") return this.runs.showStatuses(run, thread);
    if (method === "command.run" && name === "resolve" && run.record.asked)
      return { text: await run.inOrder(() => resolve(this.runs, run, text)) };
    const own = this.handlers[method as keyof Handlers];
    return own ? own(run, params as never, signal) : this.visit(run, method, params, signal);
  }

  /** Undefined while no worker that lives has the run. */
  private relay(run: RemoteRun, method: string, params: unknown): Promise<unknown> | undefined {
    const { crew } = this.runs;
    const hand = run.attempt && crew.lives(run.attempt.worker) ? crew.hands.get(run.attempt.worker) : undefined;
    if (!hand) return undefined;
    run.stirred = true;
    run.visitors++;
    return hand.relay(run.record.thread, method, params).finally(() => {
      // The worker may have asked to finish since the call left, and before it came.
      run.stirred = true;
      this.leave(run);
    });
  }

  /** What such a command has prepared, as `/goal` does, is only in the worker's memory. */
  private awaitFollowUp(run: RemoteRun): void {
    const { sent } = run;
    run.visitors++;
    void run.changes.until(() => run.sent !== sent, undefined, FOLLOW_UP_SECONDS).then(() => this.leave(run));
  }

  private leave(run: RemoteRun): void {
    run.visitors--;
    run.changes.tell();
  }

  /** A thread at rest is queued for it, so that what the call changes reaches the branch too. */
  private async visit(run: RemoteRun, method: string, params: unknown, signal: AbortSignal): Promise<unknown> {
    const { runs } = this;
    requireRelayable(method, params);
    if (run.record.asked) throw new HearthError("busy", "Say first what became of the call that its worker left.");
    run.visitors++;
    try {
      await run.inOrder(async () => void (run.record.open || runs.obstacle(run) || (await runs.queue(run))));
      if (run.record.open) await run.changes.until(() => run.attempt || !run.record.open, signal, VISIT_SECONDS);
      const relayed = this.relay(run, method, params);
      if (!relayed)
        throw new HearthError(
          "no_worker",
          `That needs the thread's worker. ${runs.describe(run).why ?? "All are busy."}`,
        );
      const result = await relayed;
      if (method === "command.run" && (result as CommandOutcome).send) this.awaitFollowUp(run);
      return result;
    } finally {
      this.leave(run);
      await run.inOrder(() => runs.restIfIdle(run));
    }
  }

  async interrupt(run: RemoteRun, thread = run.record.thread): Promise<void> {
    const isOwn = thread === run.record.thread;
    // It is stored as the run comes to rest.
    if (isOwn && run.record.open) run.record.halted = true;
    // A worker that is still cloning has nothing to stop.
    const begun = !isOwn || run.visitors > 0 || (await run.isUnfinished());
    const answered =
      begun &&
      (await this.relay(run, "thread.interrupt", { thread })?.then(
        () => true,
        () => false,
      ));
    if (!answered && isOwn) await this.runs.interrupt(run);
  }

  private readonly handlers: Handlers = {
    "thread.send": async (run, params, signal) => {
      const { thread, key = "", text, images, delivery = "steer" } = params;
      if (thread !== run.record.thread) return (await this.visit(run, "thread.send", params, signal)) as never;
      // A worker reads the inbox at each step, and before it finishes.
      await run.inOrder(async () => {
        try {
          if (run.record.halted) await run.save({ halted: false });
          if (!run.record.open) await this.runs.queue(run);
          await run.threads.addInput(thread, { key, text, images, delivery });
          await run.announceInbox();
        } finally {
          await this.runs.restIfIdle(run);
        }
      });
      run.sent++;
      run.changes.tell();
      return { key };
    },
    "thread.withdraw": async (run, params) =>
      ((await (run.record.halted ? undefined : this.relay(run, "thread.withdraw", params))?.catch(
        () => undefined,
      )) as never) ??
      run.inOrder(async () => {
        const { thread, key: only } = params;
        const messages = (await run.messages(thread)).filter(({ key }) => key === (only ?? key));
        for (const { key } of messages) await run.threads.store.removeInput(thread, key);
        await run.announceInbox(thread);
        await this.runs.restIfIdle(run);
        return messages;
      }),
    "thread.wait": async (run, { thread }, signal) => {
      if (thread === run.record.thread) await run.changes.until(() => !run.record.open, signal);
      else await this.relay(run, "thread.wait", { thread })?.catch(() => {});
    },
    "thread.interrupt": (run, { thread }) => this.interrupt(run, thread),
    "thread.answer": async (run, params) => {
      await (this.relay(run, "thread.answer", params) ?? run.inOrder(() => answer(this.runs, run, params)));
      if (params.decision === "auto") await run.inOrder(() => run.choose({ approvals: "auto" }));
    },
    "thread.mode": async (run, params, signal) => {
      const isSet = await run.inOrder(async () => {
        if (run.attempt || params.thread !== run.record.thread) return false;
        await run.setMode(params.mode).finally(() => this.runs.putDown(run));
        return true;
      });
      if (!isSet) await this.visit(run, "thread.mode", params, signal);
    },
    "thread.connect": async ({ threads, need }, { thread }) =>
      latest(await threads.store.tail(thread, 1, ["model"]), "model") ?? {
        backend: "worker",
        baseUrl: "",
        id: need.model ?? "a worker's model",
        window: 0,
      },
  };
}
