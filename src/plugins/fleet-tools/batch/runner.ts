import { toFailure } from "../../../protocol/errors.ts";
import type { Result, Run } from "../fleet.ts";
import { type Row, totalsOf, totalsText } from "./summary.ts";
import type { Task } from "./tasks.ts";

export interface Plan {
  /** What the keys of this batch start with. */
  prefix: string;
  remote: boolean;
  parallel: number;
}

/** A queue may change while no member does. */
const LOOK_SECONDS = 2;
/** Between two looks, so that a long batch says early why its runs wait. */
const QUEUED_AT_ONCE = 100;
/** These say nothing of the task that met them, and the next would meet them too. */
const FATAL = ["disconnected", "no_server", "disk_full", "unauthorized"];
const DELETED: Row = { line: 0, outcome: "failed", cause: "Its thread was deleted." };

export const hasEnded = ({ outcome }: Pick<Row, "outcome">): boolean => outcome === "finished" || outcome === "failed";

/** Starts a batch's tasks and follows them. All that it knows is the fleet's, so another run can take its place. */
export class Runner {
  private results = new Map<string, Result>();
  private version?: string;
  /** By a task's id: the number of its newest try, which ends its key. */
  private readonly tries = new Map<string, number>();
  private readonly started = new Set<Task>();
  private readonly refused = new Map<Task, string>();
  private readonly said = new Set<string>();

  constructor(
    private readonly tasks: readonly Task[],
    private readonly plan: Plan,
    private readonly run: Run,
  ) {}

  get rows(): Row[] {
    return this.tasks.map((task) => {
      const { line } = task;
      const [result, cause] = [this.results.get(task.id), this.refused.get(task)];
      if (cause) return { line, name: task.names[0], outcome: "refused", cause };
      if (!result) return this.started.has(task) ? { ...DELETED, line } : { line, outcome: "queued" };
      const { key: _key, stopped: _stopped, ...shown } = result;
      return { line, ...shown };
    });
  }

  get unstarted(): Task[] {
    return this.tasks.filter((task) => !this.started.has(task) && !this.refused.has(task));
  }

  /** Learns how the tasks stand, once that has changed if it `waits`. */
  async look(waits = false): Promise<void> {
    const { prefix } = this.plan;
    const after = waits ? this.version : undefined;
    const { version, results } = await this.run.fleet.persist("fleet.results", {
      prefix,
      after,
      seconds: LOOK_SECONDS,
    });
    this.version = version;
    this.results = new Map();
    for (const result of results) {
      const [id = "", number] = result.key.slice(prefix.length).split("#");
      if (Number(number) < (this.tries.get(id) ?? 0)) continue;
      this.tries.set(id, Number(number));
      this.results.set(id, result);
    }
    for (const task of this.tasks) if (this.results.has(task.id)) this.started.add(task);
  }

  /** Stops the members whose work has ended, also those of lines that have since been changed. The fleet keeps their results. */
  async tidy(): Promise<boolean> {
    const ended = [...this.results.values()].filter((result) => hasEnded(result) && !result.stopped);
    for (const { member } of ended)
      await this.run.fleet.persist("fleet.stop", { member }).catch((error: unknown) => {
        // Its thread has just been deleted.
        if (toFailure(error).code !== "unknown_member") throw error;
      });
    return ended.length > 0;
  }

  /** Has the tasks that failed start once more. */
  async retry(): Promise<void> {
    await this.tidy();
    for (const task of this.tasks.filter(({ id }) => this.results.get(id)?.outcome === "failed")) {
      this.tries.set(task.id, (this.tries.get(task.id) ?? 0) + 1);
      this.started.delete(task);
    }
    await this.look();
  }

  /** Returns when no task is queued or running, or unless it `waits` when all are queued. */
  async toEnd(waits: boolean): Promise<void> {
    for (;;) {
      const acted = [await this.tidy(), await this.startSome()].includes(true);
      if (acted) await this.look();
      const left = this.tell();
      if (!waits && this.unstarted.length === 0) return;
      // Stopping a member may remove its worktree, so the last look is one that leaves nothing to do.
      if (acted) continue;
      if (left === 0) return;
      await this.look(true);
    }
  }

  /** Gives the number of those that are queued or running. */
  private tell(): number {
    const { rows } = this;
    for (const { outcome, cause } of rows) if (outcome === "queued" && cause) this.sayOnce(cause, `Queued: ${cause}`);
    const totals = totalsOf(rows);
    const left = totals.queued + totals.running;
    if (!this.plan.remote || this.unstarted.length === 0) this.show(totalsText(totals), rows.length - left);
    return left;
  }

  private show(label: string, done: number): void {
    this.run.dialog.progress({ label, done, total: this.tasks.length, counted: true });
  }

  private sayOnce(cause: string, text: string): void {
    if (!this.said.has(cause)) this.run.dialog.warn(text);
    this.said.add(cause);
  }

  /** One that is blocked leaves its turn to the next. */
  private async startSome(): Promise<boolean> {
    const { remote, parallel } = this.plan;
    const running = [...this.results.values()].filter(({ outcome }) => outcome === "running").length;
    const due = this.unstarted.slice(0, remote ? QUEUED_AT_ONCE : Math.max(0, parallel - running));
    for (const task of due) {
      if (remote) this.show("queueing", this.started.size + this.refused.size);
      await this.start(task, task.names);
    }
    return due.length > 0;
  }

  private async start(task: Task, [name, ...others]: string[]): Promise<void> {
    const { fleet, flags, variables, dialog } = this.run;
    const { prefix, remote } = this.plan;
    const where = remote ? {} : { worktree: true, env: variables };
    try {
      await fleet.persist("fleet.spawn", {
        ...task.spawn,
        ...where,
        name,
        bounded: !!flags.bounded,
        key: `${prefix}${task.id}#${this.tries.get(task.id) ?? 0}`,
      });
      this.started.add(task);
    } catch (error) {
      const { code, message } = toFailure(error);
      if (dialog.signal.aborted || FATAL.includes(code)) throw error;
      if (code === "name_taken" && others.length > 0) return this.start(task, others);
      this.refused.set(task, message);
      this.sayOnce(message, `Line ${task.line}: ${message}`);
    }
  }
}
