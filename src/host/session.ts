import { droppable, windowUse } from "../agent/budget.ts";
import { runCalls } from "../agent/gate.ts";
import { reportWindow } from "../agent/loop.ts";
import type { Model } from "../agent/model.ts";
import { preface } from "../agent/prompt.ts";
import { closingEntries, isCalling, resumption } from "../agent/recovery.ts";
import type { CallResult } from "../agent/tool.ts";
import { type Args, type Entry, latest, type Mode, type ModelChoice } from "../protocol/entries.ts";
import { badUsage, interruption, toFailure } from "../protocol/errors.ts";
import type { Input } from "../protocol/events.ts";
import { lane } from "../protocol/lane.ts";
import type { ParamsOf, ResultOf } from "../protocol/methods.ts";
import type { Command, CommandContext, CommandResult } from "../sdk/plugin.ts";
import { shortId } from "../store/ids.ts";
import type { Values } from "../store/settings-file.ts";
import { MODEL_SETTINGS } from "../store/settings-table.ts";
import { Inbox } from "./inbox.ts";
import { choiceOf, ModelLink, NO_MODEL } from "./model-link.ts";
import type { OpenThread } from "./open-thread.ts";
import { keepOpening, keepRights } from "./openings.ts";
import { Permissions } from "./permissions.ts";
import { Questions } from "./questions.ts";
import type { Services } from "./services.ts";
import { Turns } from "./turns.ts";

const FENCE_CHECK_MS = 100;

/** Orders one thread's turns and commands, to run one at a time. They belong to the host, not to whoever asked. */
export class Session {
  readonly inbox: Inbox;
  readonly permissions: Permissions;
  readonly questions: Questions;
  readonly link: ModelLink;
  readonly turns: Turns;
  /** Keeps a message from overtaking a command that came first and is still being looked up. */
  readonly inOrder = lane();
  private work: Promise<unknown> = Promise.resolve();
  private pending = 0;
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
    this.turns = new Turns(this, services);
    this.link = new ModelLink(thread, services, (signal) => this.turns.dialog(signal), parent?.link);
    thread.onOtherModel = () => this.link.drop();
    thread.onConfigured = () => this.keepSettings();
  }

  async keepSettings(): Promise<void> {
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
    const turn = await this.turns.with(await this.link.get(signal), signal);
    const entries = [...this.thread.entries, ...(await preface(turn))];
    return { ...windowUse(entries, turn.model.info.window), items: droppable(entries) };
  }

  drop(entry: string): Promise<void> {
    return this.enqueue(async () => {
      if (!droppable(this.thread.entries).some((item) => item.entry === entry))
        throw badUsage("That is not in the window.");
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
      const turn = await this.turns.with(this.link.current ?? NO_MODEL, signal);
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
      if (cutOff) await this.turns.take(signal, cutOff);
      else if (resume) await this.recover();
      while (!signal.aborted && (await this.inbox.messages()).length > 0) await this.turns.take(signal);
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
      if ("run" in command) return command.run(thread, text, { dialog: this.turns.dialog(signal), useModel });
      return command.work(await this.turns.with(await link.get(signal), signal), text);
    };
    try {
      return await (exclusive ? this.enqueue(run) : run());
    } catch (error) {
      throw signal.aborted ? interruption() : error;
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
      if (signal.aborted) throw interruption();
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

  /** Tells the faces that nothing runs, and gives plugins the time while a person reads or types. */
  private rest(): void {
    if (this.pending > 0 || this.closed || this.idling) return;
    this.thread.emit({ type: "activity", activity: { phase: "idle" } });
    const model = this.link.current;
    if (!this.attended || this.parent || !model) return;
    const controller = new AbortController();
    const ready = this.turns.with(model, controller.signal);
    const tasks = [
      // A vendor's agent counts its own window.
      ready.then(async (turn) => model.info.agent || reportWindow(turn, await preface(turn))),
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
