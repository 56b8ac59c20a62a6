import { rm } from "node:fs/promises";
import { join } from "node:path";
import { closingEntries, isUnfinished } from "../../../agent/recovery.ts";
import { type Draft, type Entry, latest, liveBranch, type Mode, type TurnSummary } from "../../../protocol/entries.ts";
import { HearthError } from "../../../protocol/errors.ts";
import { type Delta, type Input, isMessage } from "../../../protocol/events.ts";
import { lane } from "../../../protocol/lane.ts";
import { NO_USAGE } from "../../../protocol/usage.ts";
import { Changes } from "../../../sdk/changes.ts";
import type { Threads } from "../../../sdk/placement.ts";
import type { PluginContext } from "../../../sdk/plugin.ts";
import type { Values } from "../../../store/settings-file.ts";
import { Origin } from "../git/source.ts";
import { type Attempt, type Need, RUN_PREFIX, type RunRecord } from "./run.ts";

export type Ending = Pick<TurnSummary, "status" | "error">;

/** One thread that runs on workers, with its subagents, as the server keeps it. Change it only `inOrder`. */
export class RemoteRun {
  readonly changes = new Changes();
  readonly origin: Origin;
  /** Temporal has this round. */
  submitted = false;
  /** Work may have come since its worker last asked to finish. */
  stirred = false;
  /** Calls that wait for a worker, or for its answer. */
  visitors = 0;
  /** Counts the messages that faces have sent. */
  sent = 0;
  /** Its status, as it was last published. */
  shown?: string;
  readonly inOrder = lane();
  private readonly holds = new Map<string, ReturnType<Threads["hold"]>>();

  constructor(
    readonly record: RunRecord,
    private readonly context: PluginContext,
    readonly threads: Threads,
  ) {
    this.origin = new Origin(record.source, record.thread, context.env);
  }

  /** The one that may write. */
  get attempt(): Attempt | undefined {
    return this.record.attempt?.ended ? undefined : this.record.attempt;
  }

  /** What a worker must have to go on with it. */
  get need(): Need {
    const { need, model = need.model } = this.record;
    return { ...need, model };
  }

  /** For the files of an attempt that are on their way. */
  get transfers(): string {
    return join(this.context.folder, "transfers", this.record.thread);
  }

  requirePass(worker: string, pass: string): void {
    if (this.attempt?.worker !== worker || this.attempt.pass !== pass) throw fenced();
  }

  async save(change: Partial<RunRecord>): Promise<void> {
    await this.context.storage.update(RUN_PREFIX + this.record.thread, () => ({ ...this.record, ...change }));
    Object.assign(this.record, change);
    this.changes.tell();
  }

  choose(options: Values): Promise<void> {
    return this.save({ chosen: { ...this.record.chosen, ...options } });
  }

  async hold(thread = this.record.thread): Promise<void> {
    const held = this.holds.get(thread) ?? this.threads.hold(thread);
    this.holds.set(thread, held);
    await held.catch((error: unknown) => {
      this.holds.delete(thread);
      throw error;
    });
  }

  /** Until it is `leaving`, the run's own thread stays on record as the server's, so that other Hearths listen there. */
  async letGo(threads = [...this.holds.keys()], leaving = false): Promise<void> {
    for (const thread of threads) {
      const held = this.holds.get(thread);
      this.holds.delete(thread);
      await (await held)?.release(leaving || thread !== this.record.thread);
    }
  }

  emit(delta: Delta, thread = this.record.thread): void {
    this.threads.publish({ ...delta, thread });
  }

  async branch(thread = this.record.thread): Promise<Entry[]> {
    return liveBranch(await this.threads.store.entries(thread));
  }

  async messages(thread = this.record.thread): Promise<Input[]> {
    return (await this.threads.store.inputs(thread)).filter(isMessage);
  }

  async isUnfinished(): Promise<boolean> {
    return isUnfinished(await this.threads.store.tail(this.record.thread, 1, ["user", "end", "rewind"]));
  }

  /** The message that starts its next turn. */
  async next(): Promise<Input | undefined> {
    return this.record.halted ? undefined : (await this.messages())[0];
  }

  async hasWork(): Promise<boolean> {
    return this.visitors > 0 || (await this.isUnfinished()) || !!(await this.next());
  }

  /** Only while no worker writes to it. */
  async setMode(mode: Mode): Promise<void> {
    if (latest(await this.threads.store.landmarks(this.record.thread), "mode")?.mode !== mode)
      await this.append([{ kind: "mode", data: { mode } }]);
  }

  async announceInbox(thread = this.record.thread): Promise<void> {
    this.emit({ type: "inbox", inputs: await this.messages(thread) }, thread);
  }

  async append(drafts: readonly Draft[], thread = this.record.thread): Promise<void> {
    if (drafts.length > 0) await this.hold(thread);
    for (const draft of drafts) await this.threads.append(thread, draft);
  }

  /** From now on the worker cannot write. Its subagents end with it. */
  async endAttempt(change: Partial<RunRecord> = {}): Promise<void> {
    const { attempt } = this;
    await this.save({ ...change, ...(attempt && { attempt: { ...attempt, ended: true } }) });
    if (!attempt) return;
    this.emit({ type: "draft", text: "", reasoning: "" });
    await rm(this.transfers, { recursive: true, force: true });
    await this.closeChildren(this.record.thread);
  }

  private async closeChildren(parent: string): Promise<void> {
    const { store } = this.threads;
    for (const { id } of await store.listThreads({ parent })) {
      await this.closeChildren(id);
      if ((await store.tail(id, 1))[0]?.kind !== "end") await this.append(closingEntries(await this.branch(id)), id);
      await this.letGo([id]);
    }
  }

  /** Ends the turn that is open. With none, the next message joins the thread, so that it is kept with the reason. */
  async endTurn(ending: Ending): Promise<void> {
    const { thread } = this.record;
    const closing = closingEntries(await this.branch());
    const cutOff = closing.find((draft) => draft.kind === "end")?.data;
    await this.append(closing.filter(({ kind }) => kind !== "end"));
    const [waiting] = cutOff ? [] : await this.messages();
    if (waiting) {
      const { key, text, images } = waiting;
      await this.threads.append(thread, { kind: "user", data: { key, text, images } }, key);
      await this.announceInbox();
    } else if (!cutOff) return;
    const tally = cutOff ?? { text: "", steps: 0, refused: 0, usage: NO_USAGE };
    await this.append([{ kind: "end", data: { ...tally, ...ending } }]);
  }
}

export const fenced = (): HearthError => new HearthError("lease_lost", "This worker does not have that run.");
