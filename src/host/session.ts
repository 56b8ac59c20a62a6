import { droppable, windowUse } from "../agent/budget.ts";
import type { Dialog } from "../agent/dialog.ts";
import { runCalls } from "../agent/gate.ts";
import { reportWindow, runTurn } from "../agent/loop.ts";
import type { Model } from "../agent/model.ts";
import { modeNotes, preface } from "../agent/prompt.ts";
import { closingEntries, isCalling, type Resumption, resumption } from "../agent/recovery.ts";
import type { CallResult } from "../agent/tool.ts";
import type { Turn } from "../agent/turn.ts";
import {
  type Answer,
  type Args,
  type Entry,
  latest,
  type Mode,
  type ModelChoice,
  NO_USAGE,
  type TurnSummary,
} from "../protocol/entries.ts";
import { HearthError, Stop, toFailure } from "../protocol/errors.ts";
import type { Input } from "../protocol/events.ts";
import type { ParamsOf, ResultOf } from "../protocol/methods.ts";
import { count } from "../protocol/text.ts";
import type { Command, CommandContext, CommandResult } from "../sdk/plugin.ts";
import { shortId } from "../store/ids.ts";
import type { Values } from "../store/settings-file.ts";
import { Inbox } from "./inbox.ts";
import { choiceOf, MODEL_SETTINGS, ModelLink, NO_MODEL } from "./model-link.ts";
import type { OpenThread } from "./open-thread.ts";
import { keepOpening, keepRights } from "./openings.ts";
import { Permissions } from "./permissions.ts";
import { type Question, Questions } from "./questions.ts";
import type { Services } from "./services.ts";

type Ending = Pick<TurnSummary, "status" | "error">;

const INTERRUPTED = { code: "interrupted", message: "Interrupted." };

const FENCE_CHECK_MS = 100;

function endingOf(error: unknown, signal: AbortSignal): Ending {
  if (signal.aborted) return { status: "interrupted", error: INTERRUPTED };
  return { status: error instanceof Stop ? "stopped" : "failed", error: toFailure(error) };
}

/** Runs one thread's turns and commands, one at a time. They belong to the host, not to whoever asked. */
export class Session {
  readonly inbox: Inbox;
  readonly permissions: Permissions;
  readonly questions: Questions;
  private readonly link: ModelLink;
  private work: Promise<unknown> = Promise.resolve();
  private pending = 0;
  private arrivals: Promise<unknown> = Promise.resolve();
  /** Aborted by an interrupt, for all work that was asked for before it. */
  private epoch = new AbortController();
  private idling?: { controller: AbortController; done: Promise<unknown> };
  private closed = false;

  constructor(
    readonly thread: OpenThread,
    public attended: boolean,
    private readonly services: Services,
    readonly parent?: Session,
  ) {
    this.inbox = new Inbox(thread, services.store);
    this.permissions = new Permissions(thread, services, parent?.permissions);
    this.questions = new Questions(thread, this.permissions);
    this.link = new ModelLink(thread, services, (signal) => this.dialog(signal), parent?.link);
    thread.onOtherModel = () => this.link.drop();
    thread.onConfigured = () => this.keepSettings();
  }

  private async keepSettings(): Promise<void> {
    await keepOpening(this.services, this.thread, this.opening);
    if (this.working) await keepRights(this.services, this.thread);
  }

  get working(): boolean {
    return this.pending > 0;
  }

  /** How another host would open the thread as it is now. */
  get opening(): ParamsOf<"thread.open"> {
    const { thread, attended } = this;
    return { thread: thread.id, cwd: thread.cwd, attended, options: this.services.settings.lasting(thread.options) };
  }

  /** Closes a turn that a crash left open, or with `resume` goes on with it, and takes on the settings' mode. */
  async open(landmarks: readonly Entry[], resume = false): Promise<void> {
    const { thread } = this;
    const { store } = this.services;
    if (resume) return this.runWaiting(true);
    const [last] = await store.tail(thread.id, 1);
    const mode = latest(landmarks, "mode")?.mode ?? "build";
    const atRest = (last?.kind ?? "end") === "end" && landmarks.every(({ kind }) => kind !== "result");
    if (atRest && thread.entries.length === 0 && mode === (thread.settings.mode ?? mode)) {
      thread.mode = mode;
      return;
    }
    return this.thread.hold(async () => {
      if (this.pending === 0) await this.recover();
      await this.setMode(this.thread.settings.mode ?? this.thread.mode);
    });
  }

  /** Keeps a message from overtaking a command that came first and is still being looked up. */
  inOrder<Found = void>(lookUp?: () => Promise<Found>): Promise<Found> {
    const found = this.arrivals.then(lookUp) as Promise<Found>;
    this.arrivals = found.catch(() => {});
    return found;
  }

  setMode(mode: Mode): Promise<void> {
    return this.thread.hold(async () => {
      if (mode !== this.thread.mode) await this.thread.append({ kind: "mode", data: { mode } });
    });
  }

  async connect(): Promise<ResultOf<"thread.connect">> {
    try {
      const model = await this.link.get(this.epoch.signal);
      return { ...choiceOf(model), vision: model.info.vision };
    } finally {
      this.rest();
    }
  }

  async window(): Promise<ResultOf<"thread.window">> {
    const { signal } = this.epoch;
    const turn = await this.turnWith(await this.link.get(signal), signal);
    const entries = [...this.thread.entries, ...(await preface(turn))];
    return { ...windowUse(entries, turn.model.info.window), items: droppable(entries) };
  }

  drop(entry: string): Promise<void> {
    return this.enqueue(async () => {
      if (!droppable(this.thread.entries).some((item) => item.entry === entry))
        throw new HearthError("usage", "That is not in the window.");
      await this.thread.append({ kind: "drop", data: { entry } });
    });
  }

  /** A change of model waits for the running turn; any other holds from the next step. */
  async configure(options: Values): Promise<ModelChoice | undefined> {
    if (MODEL_SETTINGS.some((key) => key in options))
      return choiceOf(await this.enqueue((signal) => this.link.change(options, signal)));
    await this.thread.configure(options);
    return undefined;
  }

  call(name: string, args: Args): Promise<CallResult> {
    return this.enqueue(async (signal) => {
      const turn = await this.turnWith(this.link.current ?? NO_MODEL, signal);
      const call = { id: shortId(9), ...turn.kit.repair({ name, args }, await turn.kit.findTools([name], true)) };
      const [result] = await runCalls(turn, [call], true);
      return result as CallResult;
    });
  }

  send(input: Input): Promise<void> {
    return this.thread.hold(async () => {
      // Looking for the model overlaps with waiting for the disk. The turn reports it if none is found.
      if (this.pending === 0) this.link.get(this.epoch.signal).catch(() => {});
      await this.inbox.add(input);
      this.drain();
    });
  }

  /** Runs the messages that another process left waiting, after going on with its turn or ending it. */
  runWaiting(resume = false): Promise<void> {
    return this.thread.hold(async () => this.drain(resume));
  }

  private drain(resume = false): void {
    this.enqueue(async (signal) => {
      const cutOff = resume && resumption(this.thread.entries);
      if (cutOff) await this.takeTurn(signal, cutOff);
      else if (resume) await this.recover();
      while (!signal.aborted && (await this.inbox.messages()).length > 0) await this.takeTurn(signal);
    }, !resume).catch((error: unknown) => this.thread.emit({ type: "failure", error: toFailure(error) }));
  }

  async command(command: Command, text: string): CommandResult {
    const { thread, link } = this;
    const { signal } = this.epoch;
    const waits = "work" in command || command.exclusive;
    const exclusive = typeof waits === "function" ? waits(thread, text) : waits;
    const useModel: CommandContext["useModel"] = (options, prepare) => {
      const change = (): Promise<Model> => link.change(options, signal, prepare);
      return exclusive ? change() : this.enqueue(change);
    };
    const run = async (): CommandResult => {
      signal.throwIfAborted();
      if ("run" in command) return command.run(thread, text, { dialog: this.dialog(signal), useModel });
      return command.work(await this.turnWith(await link.get(signal), signal), text);
    };
    try {
      return await (exclusive ? this.enqueue(run) : run());
    } catch (error) {
      throw signal.aborted ? new HearthError(INTERRUPTED.code, INTERRUPTED.message) : error;
    }
  }

  async interrupt(): Promise<void> {
    this.epoch.abort();
    this.epoch = new AbortController();
    await this.work;
  }

  async wait(): Promise<void> {
    while (this.working) await this.work;
  }

  /**
   * Stops writing once no call runs, which leaves a turn where another host can go on with it.
   * A call that runs for longer than `patienceMs` is left with an unknown outcome.
   */
  async fence(patienceMs = Number.POSITIVE_INFINITY): Promise<void> {
    const { thread } = this;
    const { signal } = this.epoch;
    const end = performance.now() + patienceMs;
    while (!(await thread.fence(() => performance.now() >= end || !this.working || !isCalling(thread.entries)))) {
      // The next call starts as soon as a result is stored, so only an event is early enough.
      const { promise, resolve } = Promise.withResolvers<unknown>();
      const stop = this.services.feed.subscribe((event) => void (event.thread === thread.id && resolve(event)));
      await Promise.race([promise, Bun.sleep(FENCE_CHECK_MS)]).finally(stop);
      if (signal.aborted) throw new HearthError(INTERRUPTED.code, INTERRUPTED.message);
    }
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([this.stopIdling(), this.interrupt()]);
  }

  private enqueue<Result>(task: (signal: AbortSignal) => Promise<Result>, recovers = true): Promise<Result> {
    const { signal } = this.epoch;
    const earlier = Promise.all([this.work, this.stopIdling()]);
    this.pending++;
    const done = this.thread.hold(async () => {
      await earlier;
      if (recovers) await this.recover();
      return task(signal);
    });
    this.work = Promise.allSettled([earlier, done]).then(() => {
      this.pending--;
      this.inbox.turnEnded();
      this.rest();
    });
    return done;
  }

  private async recover(): Promise<void> {
    for (const draft of closingEntries(this.thread.entries)) await this.thread.append(draft);
  }

  private async takeTurn(signal: AbortSignal, cutOff?: Resumption): Promise<void> {
    const { thread, inbox, link } = this;
    const tally = { text: "", steps: cutOff?.tally.steps ?? 0, refused: 0, usage: cutOff?.tally.usage ?? NO_USAGE };
    for (const draft of cutOff?.drafts ?? []) await thread.append(draft);
    let ending: Ending = { status: "done" };
    let turn: Turn | undefined;
    try {
      await thread.recordOptions();
      await this.keepSettings();
      const model = await link.get(signal);
      await link.record(model);
      turn = { ...(await this.turnWith(model, signal)), tally };
      for (const draft of await preface(turn)) await thread.append(draft);
    } catch (error) {
      ending = endingOf(error, signal);
    }
    // The message joins the thread even when no model was found, so that it is kept with the reason.
    const inputs = cutOff ? [] : await inbox.forTurn();
    if (inputs.length === 0 && !cutOff) return;
    const refusal = await inbox.deliver(inputs, turn ?? this.bareTurn(signal), turn?.model.info.window);
    if (refusal && ending.status === "done") ending = endingOf(refusal, signal);
    if (turn && ending.status === "done") {
      await runTurn(turn, cutOff?.left).catch((error: unknown) => {
        ending = endingOf(error, signal);
      });
      await link.record(turn.model);
    }
    // The calls that were left over have no result if no model was found.
    if (cutOff) for (const draft of closingEntries(thread.entries).slice(0, -1)) await thread.append(draft);
    if (ending.status === "failed") link.drop();
    if (ending.status === "done" && tally.refused > 0) {
      const message = `Refused ${count(tally.refused, "call")} because nobody could be asked.`;
      ending = { status: "stopped", error: { code: "refused", message } };
    }
    await thread.append({ kind: "end", data: { ...tally, ...ending } }, { sync: true });
  }

  /** A child's question is put, answered and granted in the thread that a person attends. */
  private async ask(question: Question, signal: AbortSignal): Promise<Answer> {
    const { thread, parent } = this;
    if (!parent) return thread.hold(() => this.questions.ask(question, signal));
    const { id, title } = await this.services.store.findThread(thread.id);
    return parent.ask({ ...question, data: { from: { id, title }, ...question.data } } as Question, signal);
  }

  private dialog(signal: AbortSignal): Dialog {
    const { thread } = this;
    const choose: Dialog["choose"] = async (data) => {
      const { note } = await this.ask({ kind: "choice", data }, signal);
      signal.throwIfAborted();
      return data.options.find((option) => option === note);
    };
    return {
      signal,
      progress: (progress) => thread.emit({ type: "activity", activity: { phase: "working", ...progress } }),
      warn: (text) => thread.emit({ type: "toast", level: "warning", text }),
      choose: this.attended ? choose : undefined,
      review: this.attended ? (data) => this.ask({ kind: "choice", data }, signal) : undefined,
    };
  }

  private async turnWith(model: Model, signal: AbortSignal): Promise<Turn> {
    const turn = this.bareTurn(signal, model);
    await turn.kit.findTools();
    return turn;
  }

  private bareTurn(signal: AbortSignal, model = NO_MODEL): Turn {
    const { thread, inbox } = this;
    const turn: Turn = {
      thread,
      model,
      kit: this.services.registry.kitFor(thread, signal),
      signal,
      tally: { text: "", steps: 0, refused: 0, usage: NO_USAGE },
      situation: this.permissions.forTurn(),
      ask: this.attended ? (data, abort) => this.ask({ kind: "question", data }, abort) : undefined,
      dialog: this.dialog(signal),
      takeInput: async (more) => {
        const inputs = await inbox.forStep(more);
        if (!more && inputs.length === 0) return false;
        for (const draft of modeNotes(thread)) await thread.append(draft);
        return !(await inbox.deliver(inputs, turn, model.info.window)) || more;
      },
    };
    return turn;
  }

  /** Tells the faces that nothing runs, and gives plugins the time while a person reads or types. */
  private rest(): void {
    if (this.pending > 0 || this.closed || this.idling) return;
    this.thread.emit({ type: "activity", activity: { phase: "idle" } });
    const model = this.link.current;
    if (!this.attended || this.parent || !model) return;
    const controller = new AbortController();
    const ready = this.turnWith(model, controller.signal);
    const tasks = [
      ready.then(async (turn) => reportWindow(turn, await preface(turn))),
      ...this.services.registry.contributions.map((contribution) => ready.then((turn) => contribution.idle?.(turn))),
    ];
    // Idle work is a bonus: whatever makes it fail is reported by the next turn.
    this.idling = { controller, done: Promise.allSettled(tasks) };
  }

  private async stopIdling(): Promise<void> {
    const { idling } = this;
    this.idling = undefined;
    idling?.controller.abort();
    await idling?.done;
  }
}
