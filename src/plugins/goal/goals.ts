import { lastTurn } from "../../agent/recovery.ts";
import { notify, type Thread } from "../../agent/thread.ts";
import type { Turn } from "../../agent/turn.ts";
import { badUsage, Stop } from "../../protocol/errors.ts";
import { goalMessage } from "../../protocol/goal.ts";
import { oneLine } from "../../protocol/text.ts";
import type { CommandResult, PluginContext } from "../../sdk/plugin.ts";
import { limitsNow } from "./limits.ts";
import { Pursuit } from "./pursuit.ts";
import { Run } from "./run.ts";
import { DEFAULT_LIMITS } from "./settings.ts";
import { type Goal, goalOf, unfinishedGoal } from "./state.ts";
import { taskFileOf } from "./tasks.ts";
import { describe, release, showStatus, unfinishedText } from "./telling.ts";
import { type Wish, Wishes } from "./wishes.ts";

const ENDED = "You ended the goal.";
const PAUSED = "You paused the goal. /goal resume goes on.";
const NO_GOAL = "There is no goal. Start one with: /goal TEXT [--verify COMMAND]";

/** Starts, resumes and steers the goals of a host's threads. */
export class Goals {
  private readonly reminded = new WeakSet<Thread>();
  readonly wishes: Wishes;

  constructor(
    private readonly context: PluginContext,
    private readonly runs: WeakMap<Thread, Run>,
  ) {
    this.wishes = new Wishes(context);
  }

  async wish(thread: Thread, text: string, verify?: string, typed = false): Promise<void> {
    const objective = text.trim();
    if (!objective || verify?.trim() === "")
      throw badUsage(objective ? "--verify needs a command." : "Say what the goal is.");
    await this.wishes.add(thread, { objective, verify, typed, file: taskFileOf(thread.cwd, objective) });
  }

  async turn(turn: Turn, next: (turn: Turn) => Promise<void>): Promise<void> {
    const { thread } = turn;
    await this.wishes.catchUp(thread);
    const earlier = unfinishedGoal(thread.entries);
    const wish = this.takeWish(thread, earlier);
    const kept = !wish || wish.objective === earlier?.objective ? earlier : undefined;
    if (!wish && kept?.state !== "running") {
      this.remind(thread);
      await release(thread);
      return next(turn);
    }
    this.reminded.add(thread);
    const change = {
      state: "running",
      reason: "",
      limits: limitsNow(kept?.limits ?? DEFAULT_LIMITS, thread.settings),
      ...(wish?.verify && wish.verify !== kept?.verify && { verify: wish.verify, passed: null }),
    } as const;
    const spent = { turns: 0, ms: 0, tokens: 0, cost: 0 };
    const goal = kept ?? { objective: wish?.objective ?? "", file: wish?.file, spent, unchanged: 0, ...change };
    const run = new Run(turn, goal);
    this.runs.set(thread, run);
    try {
      await run.record(kept ? change : { ...goal });
      if (wish) await this.wishes.remove(thread);
      if (wish && earlier) await announce(thread, earlier, !!kept);
      await run.around(() => new Pursuit(run, this.context, next).toEnd());
    } finally {
      this.runs.delete(thread);
    }
  }

  /** Shows the goal as it stands, and says once that it is unfinished. */
  remind(thread: Thread): void {
    const goal = unfinishedGoal(thread.entries);
    showStatus(thread, goal);
    if (!goal || this.reminded.has(thread) || this.wishes.get(thread)) return;
    this.reminded.add(thread);
    thread.emit({ type: "toast", level: "info", text: unfinishedText(goal) });
  }

  async command(thread: Thread, typed: string): CommandResult {
    const text = typed.trim();
    // No turn waits with a wish that is only stored, and the command may then hold the thread itself.
    const mayWait = !!this.wishes.get(thread);
    if (!this.runs.has(thread)) await this.wishes.catchUp(thread);
    const run = this.runs.get(thread);
    if (!text) {
      const shown = run ? { ...run.goal, spent: run.spent } : goalOf(thread.entries);
      return shown ? describe(shown) : NO_GOAL;
    }
    const goal = run?.goal ?? this.wishes.get(thread) ?? unfinishedGoal(thread.entries);
    const verb = /^(?:pause|resume|stop|verify)$/.exec(text.toLowerCase())?.[0];
    const verify = goal && /^verify\s+(.+)$/is.exec(text)?.[1];
    if (verify) return this.setVerify(thread, unquoted(verify));
    if (!verb) {
      if (run) throw badUsage("A goal is running. /goal stop ends it.");
      const [, objective = text, command] = /^(.*?)(?:^|\s)--verify(?:[\s=]+|$)(.*)$/s.exec(text) ?? [];
      return this.begin(thread, objective.trim(), command && unquoted(command));
    }
    if (!goal) throw badUsage(NO_GOAL);
    if (verb === "verify") throw badUsage("Name the command: /goal verify COMMAND");
    if (verb === "resume") return run ? "The goal is running." : this.begin(thread, goal.objective, goal.verify);
    return this.halt(thread, verb === "stop", mayWait);
  }

  private async setVerify(thread: Thread, verify: string): CommandResult {
    const [run, wish] = [this.runs.get(thread), this.wishes.get(thread)];
    const data = { verify, passed: null };
    if (run) await run.record(data);
    else if (wish) await this.wishes.add(thread, { ...wish, verify });
    else await thread.append({ kind: "goal", data }, { sync: true });
    return `The goal is done when \`${oneLine(verify)}\` exits 0.`;
  }

  private async halt(thread: Thread, forGood: boolean, mayWait: boolean): CommandResult {
    const run = this.runs.get(thread);
    if (run) {
      run.halt(forGood ? new Stop("goal_dropped", ENDED) : new Stop("goal_paused", PAUSED));
      return undefined;
    }
    // Its turn is still waiting, as for a model to load.
    if (this.wishes.get(thread)) {
      await this.wishes.remove(thread);
      if (mayWait) await this.context.host.call("thread.interrupt", { thread: thread.id });
      return "The goal does not start.";
    }
    if (!forGood) return "The goal is not running.";
    await thread.append({ kind: "goal", data: { state: "dropped", reason: ENDED } }, { sync: true });
    showStatus(thread, undefined);
    return ENDED;
  }

  private async begin(thread: Thread, objective: string, verify?: string): CommandResult {
    await this.wish(thread, objective, verify, true);
    return { send: goalMessage(objective) };
  }

  private takeWish(thread: Thread, earlier?: Goal): Omit<Wish, "after"> | undefined {
    const wish = this.wishes.get(thread);
    const turn = lastTurn(thread.entries);
    const messages = turn.flatMap(({ kind, data }) => (kind === "user" ? data.text : []));
    if (wish && (!wish.typed || messages.some((text) => text.startsWith(goalMessage(""))))) {
      this.wishes.take(thread);
      return wish;
    }
    // A message that a crash left in the inbox goes first, and may have used up the wish that was meant for this one.
    return earlier && messages.includes(goalMessage(earlier.objective)) ? { ...earlier, typed: true } : undefined;
  }
}

/** A command line needs the quotes, so people type them here too. */
const unquoted = (command: string): string => command.replace(/^(["'])((?:(?!\1).)*)\1$/s, "$2");

async function announce(thread: Thread, earlier: Goal, resumed: boolean): Promise<void> {
  const text = `${resumed ? "Resuming the" : "This replaces the"} unfinished goal: ${oneLine(earlier.objective, 80)}`;
  await notify(thread, "info", text);
  if (resumed)
    await thread.append({ kind: "note", data: { text: "Go on from where you stopped. Repeat nothing that is done." } });
}
