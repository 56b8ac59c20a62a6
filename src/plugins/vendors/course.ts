import type { CallResult } from "../../agent/tool.ts";
import type { Turn } from "../../agent/turn.ts";
import type { Call } from "../../protocol/entries.ts";
import type { Activity } from "../../protocol/events.ts";
import type { Link } from "./link.ts";
import { Reply } from "./reply.ts";

/** How one prompt goes: its work in order, the calls that are open, and when it is cut short. */
export class Course {
  readonly reply: Reply;
  /** What the agent has not heard: why calls were refused since it last spoke or made one that ran. */
  refusals: string[] = [];
  /** The prompt is to be cut short once no call runs, since only a new one can carry a message. */
  wantsCut = false;
  cut = false;
  readonly cancelled = Promise.withResolvers<void>();
  /** What ends the turn once the prompt is over. */
  failure?: unknown;
  /** The agent has answered the prompt, or never will. */
  over = false;
  phase?: Activity["phase"];
  private queue: Promise<unknown> = Promise.resolve();
  private readonly open = new Set<Promise<unknown>>();

  constructor(
    readonly turn: Turn,
    readonly link: Link,
  ) {
    this.reply = new Reply(turn);
  }

  inOrder<Result>(work: () => Result | Promise<Result>): Promise<Result | undefined> {
    const done = this.queue.then(work).catch((error: unknown) => void this.fail(error));
    this.queue = done;
    return done;
  }

  fail(error: unknown): void {
    this.failure ??= error;
    this.cancel();
  }

  cancel(): void {
    const { program, session: sessionId = "" } = this.link;
    if (!this.hasStopped) program.agent.notify("session/cancel", { sessionId }).catch(() => {});
    this.cut = true;
    this.cancelled.resolve();
  }

  cutIfDue(): void {
    const { tally, thread } = this.turn;
    if (this.open.size === 0 && (this.wantsCut || tally.steps >= thread.settings.maxSteps)) this.cancel();
  }

  /** No call may begin any more. */
  get hasStopped(): boolean {
    return this.cut || this.over;
  }

  show(activity: Activity): void {
    this.phase = activity.phase;
    this.turn.thread.emit({ type: "activity", activity });
  }

  async announce(call: Call): Promise<Call> {
    await this.reply.store([call], this.open.size > 0 ? { alongside: true } : {});
    this.show({ phase: "waiting" });
    return call;
  }

  keepOpen(work: Promise<CallResult>): Promise<CallResult> {
    const closed: Promise<unknown> = work.then(
      ({ status }) => this.open.delete(closed) && status !== "refused" && this.cutIfDue(),
      (error: unknown) => this.open.delete(closed) && this.fail(error),
    );
    this.open.add(closed);
    return work;
  }

  /** `finish` gives the calls that still run their end, once all that the agent has said is in. */
  async close(finish: () => Promise<void>): Promise<void> {
    this.over = true;
    await this.queue;
    await finish();
    await Promise.all(this.open);
  }
}
