import { notify } from "../../agent/thread.ts";
import type { Turn } from "../../agent/turn.ts";
import type { Entry } from "../../protocol/entries.ts";
import { Stop } from "../../protocol/errors.ts";
import { goalMessage } from "../../protocol/goal.ts";
import { count, oneLine } from "../../protocol/text.ts";
import { unresolved } from "../../protocol/unresolved.ts";
import { type CheckFailure, runCheck, shownOutput } from "../../sdk/checking.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { Content } from "../../workspace/content.ts";
import { claimIn, HOW_TO_CLAIM } from "./claim.ts";
import { spentText } from "./limits.ts";
import type { Run } from "./run.ts";
import { type Goal, goalOf } from "./state.ts";
import { findTask, readTasks, type Task, tick } from "./tasks.ts";
import { assign, freshContext } from "./telling.ts";

/**
 * Takes turns until the goal is done, and throws when it is blocked or at a limit. What comes next always follows from
 * what is stored, so a restart picks up wherever a crash fell.
 */
export class Pursuit {
  private readonly turn: Turn;
  private readonly goal: Goal;
  private readonly content: Content;
  /** What the verify command last found, until the next step. */
  private checked?: { command: string; failure?: CheckFailure };

  constructor(
    private readonly run: Run,
    private readonly context: PluginContext,
    private readonly next: (turn: Turn) => Promise<void>,
  ) {
    this.turn = run.turn;
    this.goal = run.goal;
    this.content = new Content({ root: run.turn.thread.cwd, paths: context.paths });
  }

  async toEnd(): Promise<void> {
    const { run, goal, turn } = this;
    this.mustKnowOutcomes();
    const answer = this.lastAnswer();
    if (answer && answer.id !== goal.judged && !this.userWaits()) {
      turn.tally.text = answer.data.text.trim();
      await this.judge(answer, true);
    }
    while (goal.state === "running") {
      const task = goal.file ? await this.taskInHand(goal.file) : undefined;
      if (goal.file && !task && !this.userWaits()) {
        const told = !!this.checked;
        const failure = await this.verify();
        if (!failure) return this.finish();
        if (!told) await this.sendBack(failure);
      }
      if (!run.lastBecause && (await this.givesWay())) return;
      run.mayGoOn();
      await assign(turn, goal, task);
      await turn.takeInput(true);
      const changed = await this.watch(() => run.takeTurn(this.next));
      await this.judge(this.lastAnswer(), changed);
    }
  }

  private mustKnowOutcomes(): void {
    const { id: thread, entries } = this.turn.thread;
    const [doubt] = unresolved(entries);
    if (!doubt) return;
    const how = `/resolve, or: hearth threads resolve ${thread} ${doubt.id} done|not-done`;
    const what = `${doubt.call.tool} ${oneLine(doubt.call.title, 80)}`;
    throw new Stop("goal_blocked", `The goal is blocked until you say whether ${what} took effect. Use ${how}`);
  }

  /** The newest reply, if it ended a turn of this goal. */
  private lastAnswer(): Entry<"assistant"> | undefined {
    const { entries } = this.turn.thread;
    const at = entries.findLastIndex(({ kind }) => kind === "assistant");
    const reply = entries[at];
    if (reply?.kind !== "assistant" || reply.data.finish !== "stop" || reply.data.calls.length > 0) return undefined;
    const replaced = entries.slice(at).some(({ kind, data }) => kind === "goal" && data.objective);
    return !replaced && goalOf(entries.slice(0, at))?.state === "running" ? reply : undefined;
  }

  private isUsersOwn({ kind, data }: Entry): boolean {
    return kind === "user" && data.text !== goalMessage(this.goal.objective);
  }

  /** Whether the user has said something in this turn that the model has not seen. */
  private userWaits(): boolean {
    const { entries } = this.turn.thread;
    const answered = entries.findLastIndex(({ kind }) => kind === "assistant" || kind === "end");
    return entries.slice(answered + 1).some((entry) => this.isUsersOwn(entry));
  }

  /** A queued message waits for the host's turn to end. The goal is left running, so the message's turn carries it on. */
  private async givesWay(): Promise<boolean> {
    const { inbox } = await this.context.host.call("thread.read", { thread: this.turn.thread.id, last: 1 });
    if (this.userWaits() || !inbox.some(({ delivery }) => delivery === "queue")) return false;
    await this.run.record({});
    return true;
  }

  /** Whether the work changed a file. A turn that the user had a say in is not held against the goal. */
  private async watch(work: () => Promise<void>): Promise<boolean> {
    const { thread, signal } = this.turn;
    const digest = async (): Promise<bigint | undefined> =>
      this.goal.limits.goalUnchanged ? this.content.digest(signal) : undefined;
    const [from, asked, before] = [thread.entries.length, this.userWaits(), await digest()];
    this.checked = undefined;
    await work();
    const [added, after] = [thread.entries.slice(from), await digest()];
    if (asked || added.some((entry) => this.isUsersOwn(entry))) return true;
    if (before !== undefined && after !== undefined) return before !== after;
    return added.some(({ kind, data }) => kind === "result" && data.status === "ok" && data.data?.diff);
  }

  private async verify(): Promise<CheckFailure | undefined> {
    const { goal, turn } = this;
    // The user may name another command while one runs.
    while (goal.verify && goal.verify !== this.checked?.command) {
      const command = goal.verify;
      this.checked = { command, failure: await runCheck(turn, command, turn.thread.settings.verifyTimeout) };
    }
    return this.checked?.failure;
  }

  private async judge(answer: Entry<"assistant"> | undefined, changed: boolean): Promise<void> {
    const { run, goal, turn } = this;
    const { file, task } = goal;
    // A plan that was not approved may end in DONE, though none of it is.
    const claim = run.lastBecause && turn.thread.mode === "plan" ? undefined : claimIn(turn.tally.text);
    const tasks = file && task ? readTasks(turn.thread.cwd, file) : [];
    const inFile = task && findTask(tasks, task);
    // A box that someone else has ticked or removed is as good as the model's word.
    const claimed = claim?.word === "done" || (!!task && !inFile?.open && !claim);
    const checked = !!goal.verify && (!task || claimed);
    const failure = checked ? await this.verify() : undefined;
    const spent = { ...run.spent, turns: goal.spent.turns + 1 };
    const judged = { judged: answer?.id, spent, unchanged: 0 };
    // Tasks may have been added since the last one was ticked.
    if (!task && (goal.verify ? !failure : claimed)) return file ? run.record(judged) : this.finish(spent);
    // A command that failed before the task may be one that only the last task can satisfy.
    const excused = !goal.passed && tasks.some((other) => other.open && other !== inFile);
    if (task && claimed && (!failure || excused))
      return run.record({ ...judged, task: { ...task, finished: true }, passed: checked ? !failure : null });
    if (claim?.word === "blocked") {
      await run.record(judged);
      throw new Stop("goal_blocked", `The goal is blocked, says the model: ${oneLine(claim.reason, 400)}`);
    }
    if (run.lastBecause) return run.record(judged);
    const unchanged = changed ? 0 : goal.unchanged + 1;
    const stalled = unchanged >= (goal.limits.goalUnchanged || Number.POSITIVE_INFINITY);
    await run.record({ ...judged, unchanged: stalled ? 0 : unchanged });
    await this.sendBack(failure);
    if (stalled)
      throw new Stop(
        "goal_limit",
        `The goal changed no file in ${count(unchanged, "turn")}; --goal-unchanged sets the limit.`,
      );
  }

  private async sendBack(failure?: CheckFailure): Promise<void> {
    const { thread } = this.turn;
    const failed = failure && `\`${oneLine(this.goal.verify ?? "", 200)}\` failed (${failure.how}).`;
    const text = failure
      ? `Not done: ${failed}\n${shownOutput(this.turn, failure)}\nFix the cause.`
      : `Go on with the next step. ${HOW_TO_CLAIM}`;
    await thread.append({ kind: "note", data: { text } });
    await notify(
      thread,
      "info",
      failed ? `The goal is not done: ${failed}` : "The model has not said that the goal is done.",
    );
  }

  /** Ticks off a task that is finished, and begins the next one in a fresh context. Undefined when none is left. */
  private async taskInHand(file: string): Promise<Task | undefined> {
    const { run, goal, turn } = this;
    const { cwd } = turn.thread;
    if (goal.task?.finished) {
      tick(cwd, file, goal.task);
      await run.record({ task: null });
    }
    const tasks = readTasks(cwd, file);
    const current = goal.task && findTask(tasks, goal.task);
    if (current) return current;
    const task = tasks.find(({ open, waits }) => open && !waits);
    if (!task) {
      if (goal.task) await run.record({ task: null });
      return undefined;
    }
    run.mayGoOn();
    const passed = goal.verify ? (goal.passed ?? !(await this.verify())) : null;
    await freshContext(turn);
    await run.record({ task: { title: task.title, twin: task.twin }, passed });
    const number = tasks.filter(({ open }) => !open).length + 1;
    await notify(turn.thread, "info", `Task ${number} of ${tasks.length}: ${oneLine(task.title)}`);
    return task;
  }

  private async finish(spent = this.run.spent): Promise<void> {
    const { verify, file } = this.goal;
    const word = file ? `No task is open in ${file}. That is` : "That is";
    const reason = verify ? `\`${oneLine(verify)}\` exited 0.` : `${word} the model's word; nothing verified it.`;
    await this.run.record({ state: "done", reason, spent });
    await notify(this.turn.thread, "info", `The goal is done (${spentText(spent)}). ${reason}`);
  }
}
