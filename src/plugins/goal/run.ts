import { ModelError } from "../../agent/model.ts";
import type { StepOutcome, Turn } from "../../agent/turn.ts";
import { Stop, toFailure } from "../../protocol/errors.ts";
import { localTime } from "../../protocol/text.ts";
import { addUsage } from "../../protocol/usage.ts";
import { pause } from "../../protocol/waiting.ts";
import { requirePrice } from "../../sdk/prices.ts";
import { checkLimits, checkMeasured, limitStop, limitsNow, type Spent, spend } from "./limits.ts";
import type { Goal } from "./state.ts";
import { showStatus } from "./telling.ts";

/** A timer stands still while the computer sleeps, so a long wait looks at the clock again and again. */
const NAP_MS = 30_000;
const MOST_BACK_OFF_MS = 900_000;
const STATE_BY_CODE: Record<string, Goal["state"]> = {
  goal_blocked: "blocked",
  goal_limit: "limited",
  cost_limit: "limited",
  goal_dropped: "dropped",
};

/** A goal while it runs: what it spends, and all that can cut it short. */
export class Run {
  /** The host's turn, with a signal that the goal's limits and commands abort too. */
  readonly turn: Turn;
  /** Why no turn may follow the one that was taken last. */
  lastBecause?: string;
  private readonly controller = new AbortController();
  private readonly started = performance.now();
  private readonly before: Spent;
  /** Of the goal's turn that is under way. */
  private tally?: Turn["tally"];
  /** Of the subagents that run. Each counts in its parent's only once it has ended. */
  private readonly below = new Set<Turn["tally"]>();
  private timer?: Timer;

  constructor(
    turn: Turn,
    readonly goal: Goal,
  ) {
    this.turn = { ...turn, signal: AbortSignal.any([turn.signal, this.controller.signal]) };
    this.before = goal.spent;
  }

  get spent(): Spent {
    const usage = [this.tally, ...this.below].reduce((sum, each) => addUsage(sum, each?.usage), this.turn.tally.usage);
    return { ...spend(this.before, Math.round(performance.now() - this.started), usage), turns: this.goal.spent.turns };
  }

  async record(change: Partial<Goal>): Promise<void> {
    const data = { spent: this.spent, ...change };
    Object.assign(this.goal, data);
    await this.turn.thread.append({ kind: "goal", data }, { sync: true });
    showStatus(this.turn.thread, this.goal);
  }

  halt(reason: Stop): void {
    this.controller.abort(reason);
  }

  /** Does the work, and records why it ended if that was not by its own choice. */
  async around(work: () => Promise<void>): Promise<void> {
    const { signal } = this.turn;
    try {
      await work();
    } catch (thrown) {
      const halted = this.controller.signal;
      const error: unknown = halted.aborted ? halted.reason : thrown;
      const { code, message } = toFailure(error);
      const reason = signal.aborted && !halted.aborted ? "It was interrupted." : message;
      await this.record({ state: STATE_BY_CODE[code] ?? "paused", reason });
      throw error;
    } finally {
      clearTimeout(this.timer);
    }
  }

  /** Throws at a limit. The settings may have changed them since the last look. */
  keepLimits(): void {
    const { goal, spent, turn } = this;
    turn.signal.throwIfAborted();
    const limits = limitsNow(goal.limits, turn.thread.settings);
    goal.limits = limits;
    checkLimits(limits, spent);
    clearTimeout(this.timer);
    if (limits.goalTime)
      this.timer = setTimeout(() => this.halt(limitStop("goalTime", limits)), limits.goalTime * 1000 - spent.ms);
  }

  /** Throws if no other turn may begin. */
  mayGoOn(): void {
    if (this.lastBecause) throw new Stop("goal_paused", `The goal is paused. ${this.lastBecause}`);
    this.keepLimits();
  }

  /** One turn of the goal. To the step limit and to the plugins inside, it is a turn of its own. */
  async takeTurn(next: (turn: Turn) => Promise<void>): Promise<void> {
    const whole = this.turn.tally;
    const tally = { text: "", steps: 0, refused: 0, usage: { input: 0, cached: 0, output: 0 } };
    const makeLast = (reason: string): void => {
      this.lastBecause = reason;
    };
    this.tally = tally;
    try {
      await next({ ...this.turn, tally, makeLast });
    } finally {
      this.tally = undefined;
      whole.text = tally.text;
      whole.steps += tally.steps;
      whole.refused += tally.refused;
      whole.usage = addUsage(whole.usage, tally.usage);
    }
  }

  /** A subagent's turn, which spends of the goal's limits as it goes. */
  async turnBelow(turn: Turn, next: (turn: Turn) => Promise<void>): Promise<void> {
    this.below.add(turn.tally);
    await next(turn).finally(() => this.below.delete(turn.tally));
  }

  async stepBelow(turn: Turn, next: (turn: Turn) => Promise<StepOutcome>): Promise<StepOutcome> {
    this.mayAsk(turn);
    return next(turn);
  }

  private mayAsk({ model, thread }: Turn): void {
    this.keepLimits();
    if (this.goal.limits.goalCost) requirePrice(model, thread.settings, "--goal-cost");
  }

  async step(turn: Turn, next: (turn: Turn) => Promise<StepOutcome>): Promise<StepOutcome> {
    for (let refusals = 0; ; refusals++) {
      this.mayAsk(turn);
      await this.waitForReset();
      try {
        const outcome = await next(turn);
        if (outcome.reply.finish !== "aborted") checkMeasured(this.goal.limits, outcome.reply.usage);
        return outcome;
      } catch (error) {
        const asked = error instanceof ModelError && error.code === "rate_limited" && error.details.retryAfterMs;
        if (typeof asked !== "number") throw error;
        // A server that names a time and then refuses again is asked ever more rarely.
        const ms = Math.max(asked, Math.min(MOST_BACK_OFF_MS, (2 ** refusals - 1) * 1000));
        await this.record({ reset: { model: turn.model.info.id, time: Date.now() + ms } });
      }
    }
  }

  private async waitForReset(): Promise<void> {
    const { thread, model, signal, dialog, takeInput } = this.turn;
    const { reset } = this.goal;
    if (reset?.model !== model.info.id) return;
    if (reset.time > Date.now()) {
      const time = localTime(reset.time);
      showStatus(thread, this.goal, `waits for ${time.slice(-5)}`);
      dialog.progress({ label: `Usage limit: the goal waits until ${time}` });
    }
    while (reset.time > Date.now()) await pause(Math.min(NAP_MS, reset.time - Date.now()), signal);
    await this.record({ reset: null });
    await takeInput(true);
  }
}
