import type * as acp from "@agentclientprotocol/sdk/unstable";
import { runCalls, runWith } from "../../agent/gate.ts";
import type { CallResult, ToolOutput } from "../../agent/tool.ts";
import type { Turn } from "../../agent/turn.ts";
import type { Args, Call } from "../../protocol/entries.ts";
import type { Activity } from "../../protocol/events.ts";
import { oneLine } from "../../protocol/text.ts";
import { shortId } from "../../store/ids.ts";
import { within } from "../../workspace/processes.ts";
import { planAsCall, recordDone, recordUnasked, standIn } from "./calls.ts";
import { type Deed, deedsOf, isLent, nameOf } from "./deeds.ts";
import type { Borrower } from "./lending.ts";
import type { Link, Listener } from "./link.ts";
import { Reply } from "./reply.ts";
import { Tracked } from "./tracked.ts";
import { isBreakdown } from "./trouble.ts";

/** Less than the minute after which agents give up on an MCP call. */
const BORROW_MS = 45_000;
const CATCH_UP_MS = 500;
const GOES_ON = "It is still running. Do other work or end your reply: its result will be sent as the next message.";
const NOT_RUN: ToolOutput = {
  failed: true,
  verdict: "cancelled",
  text: "Not run: another part of the call was refused.",
};

/** Turns what an agent does for one prompt into entries, in the order in which it happens. */
export class Exchange implements Listener {
  readonly reply: Reply;
  /** The latest on the agent's window and cost. */
  usage?: acp.UsageUpdate;
  /** What the agent has not heard: why calls were refused since it last spoke or made one that ran. */
  refusals: string[] = [];
  /** The prompt is to be cut short once no call runs, since only a new one can carry a message. */
  wantsCut = false;
  cut = false;
  readonly cancelled = Promise.withResolvers<void>();
  /** What ends the turn once the prompt is over. */
  failure?: unknown;
  /** What it has said since it broke down, if it has. */
  breakdown?: string;
  private queue: Promise<unknown> = Promise.resolve();
  private readonly tracked = new Map<string, Tracked>();
  private readonly open = new Set<Promise<unknown>>();
  private over = false;
  private phase?: Activity["phase"];

  constructor(
    private readonly turn: Turn,
    private readonly link: Link,
  ) {
    this.reply = new Reply(turn);
  }

  private inOrder<Result>(work: () => Result | Promise<Result>): Promise<Result | undefined> {
    const done = this.queue.then(work).catch((error: unknown) => void this.fail(error));
    this.queue = done;
    return done;
  }

  private fail(error: unknown): void {
    this.failure ??= error;
    this.cancel();
  }

  cancel(): void {
    const { program, session: sessionId = "" } = this.link;
    if (!this.cut && !this.over) program.agent.notify("session/cancel", { sessionId }).catch(() => {});
    this.cut = true;
    this.cancelled.resolve();
  }

  private cutIfDue(): void {
    const { tally, thread } = this.turn;
    if (this.open.size === 0 && (this.wantsCut || tally.steps >= thread.settings.maxSteps)) this.cancel();
  }

  private track(update: acp.ToolCallUpdate): Tracked {
    const { toolCallId } = update;
    const tracked = this.tracked.get(toolCallId) ?? new Tracked({ toolCallId });
    this.tracked.set(toolCallId, tracked);
    tracked.merge(update);
    return tracked;
  }

  show(activity: Activity): void {
    this.phase = activity.phase;
    this.turn.thread.emit({ type: "activity", activity });
  }

  update(update: acp.SessionUpdate): void {
    const { thread, model } = this.turn;
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
      case "agent_thought_chunk": {
        const { content, messageId } = update;
        const piece = content.type === "text" ? String(content.text ?? "") : `[${content.type}]`;
        const type = update.sessionUpdate === "agent_message_chunk" ? "text" : "reasoning";
        if (this.breakdown !== undefined) {
          this.breakdown += piece;
          return;
        }
        return void this.inOrder(() => {
          if (this.phase !== "waiting") this.show({ phase: "waiting" });
          if (type === "text") this.refusals = [];
          this.reply.add(type, piece, messageId);
        });
      }
      case "tool_call":
      case "tool_call_update": {
        const tracked = this.track(update);
        if (update.sessionUpdate === "tool_call_update") tracked.updated.resolve();
        if (tracked.ended) return void this.inOrder(() => this.unasked(tracked));
        const label = oneLine(tracked.call.title ?? "Calling a tool");
        const activity: Activity =
          tracked.call.status === "in_progress" ? { phase: "working", label } : { phase: "calling" };
        return void (tracked.taken || this.show(activity));
      }
      case "session_info_update":
        if (isBreakdown(update)) this.breakdown ??= "";
        return;
      case "plan":
        return void this.inOrder(() => this.plan(update.entries));
      case "notice": {
        const text = oneLine([update.title, update.description].filter(Boolean).join(": "), 400);
        return void thread.emit({ type: "toast", level: update.severity === "info" ? "info" : "warning", text });
      }
      case "usage_update":
        this.usage = { ...update, cost: update.cost ?? this.usage?.cost };
        if (update.size > 0) Object.assign(model.info, { window: update.size, windowKnown: true });
        reportUse(this.turn, update.used);
    }
  }

  private async announce(call: Call): Promise<Call> {
    await this.reply.store([call], this.open.size > 0 ? { alongside: true } : {});
    this.show({ phase: "waiting" });
    return call;
  }

  private async plan(entries: acp.PlanEntry[]): Promise<void> {
    const { call, output } = planAsCall(shortId(9), entries);
    await recordDone(this.turn, await this.announce(call), "", false, output);
  }

  /** A lent tool passes the gate when it is called, and a harmless one has nothing to be judged. */
  private isQuiet({ call }: Tracked): boolean {
    const name = nameOf(call);
    const [deed] = deedsOf(call, this.turn.thread.cwd);
    return deed?.name === name && (!!this.link.row.harmless?.includes(name) || (this.link.lends && isLent(name)));
  }

  private async unasked(tracked: Tracked, output = tracked.output): Promise<void> {
    const quiet = tracked.taken ? tracked.quiet : this.isQuiet(tracked);
    // Some agents show their plan only as the arguments of such a tool.
    const { todos } = (tracked.call.rawInput ?? {}) as { todos?: acp.PlanEntry[] };
    if (quiet && Array.isArray(todos)) return this.plan(todos);
    if (tracked.taken || quiet) return;
    tracked.taken = true;
    const { title, asksToRead } = this.link.row;
    // An agent that asks for everything checks a call first, and turns down an edit that does not fit, for one.
    const turnedDown = asksToRead && tracked.call.status === "failed";
    for (const deed of deedsOf(tracked.call, this.turn.thread.cwd)) {
      const call = await this.announce({ id: shortId(9), name: deed.name, args: deed.args });
      const stop = turnedDown
        ? await recordDone(this.turn, call, deed.title, false, output)
        : await recordUnasked(this.turn, call, deed, output, title);
      if (stop) this.fail(stop);
    }
    this.cutIfDue();
  }

  async permit({ toolCall, options }: acp.RequestPermissionRequest): Promise<acp.RequestPermissionOutcome> {
    if (this.link.row.asksEarly)
      await within(this.track({ toolCallId: toolCall.toolCallId }).updated.promise, CATCH_UP_MS);
    const tracked = this.track({ ...toolCall, status: "pending" });
    const [yes, no] = ["allow_once", "reject_once"].map((kind) => options.find((option) => option.kind === kind));
    const allowed = await this.inOrder(() => this.decide(tracked, !!yes));
    const option = this.cut || this.turn.signal.aborted ? undefined : allowed ? yes : no;
    // After the answer has gone out.
    if (!allowed) setImmediate(() => this.cutIfDue());
    return option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" };
  }

  /** Puts each deed of a call to the gate. The agent may go ahead once all of them wait for it. */
  private async decide(tracked: Tracked, mayAllowOnce: boolean): Promise<boolean> {
    tracked.running?.end({ text: "It asked again before it went on." });
    tracked.taken = true;
    this.cutIfDue();
    if (this.cut || this.over) return false;
    tracked.quiet = this.isQuiet(tracked);
    if (tracked.quiet) return true;
    const { promise: ended, resolve } = Promise.withResolvers<ToolOutput>();
    const outputs: ((text: string) => void)[] = [];
    const results: Promise<CallResult>[] = [];
    for (const deed of deedsOf(tracked.call, this.turn.thread.cwd)) {
      const problem = await this.problemWith(tracked, deed, mayAllowOnce);
      const call = await this.announce({ id: shortId(9), name: deed.name, args: deed.args, problem });
      const started = Promise.withResolvers<undefined>();
      const tool = standIn(deed, this.link.row.title, (output) => {
        outputs.push(output);
        started.resolve(undefined);
        return ended;
      });
      const result = this.keepOpen(runWith(tool, this.turn, call).then((done) => this.passOn(done)));
      results.push(result);
      const refused = await Promise.race([started.promise, result]);
      if (!refused) continue;
      this.refusals.push(`${deed.name} ${oneLine(deed.title)}: ${refused.text}`);
      resolve(NOT_RUN);
      await Promise.allSettled(results);
      return false;
    }
    if (this.cut || this.over) {
      resolve({ ...NOT_RUN, text: "Not run: the agent had stopped." });
      return false;
    }
    this.refusals = [];
    const end = (output = tracked.output): void => {
      tracked.running = undefined;
      resolve(output);
      // What the agent does next comes after this call's checkpoint, hooks and result.
      void this.inOrder(() => Promise.allSettled(results));
    };
    tracked.running = { end, output: (text) => outputs[0]?.(text) };
    return true;
  }

  private async problemWith({ call }: Tracked, { name }: Deed, mayAllowOnce: boolean): Promise<string | undefined> {
    if (call.kind === "switch_mode") return "Not run: the user sets the mode, in Hearth.";
    if (!mayAllowOnce) return "Not run: the agent offered no way to allow this call only once.";
    return (await this.turn.kit.limit())(name) ? undefined : `Not run: ${name} is not among your tools here.`;
  }

  /** An answer to a request for permission is a bare yes or no, so what the user said with it goes as a note. */
  private async passOn(result: CallResult): Promise<CallResult> {
    const { thread } = this.turn;
    const { call, data, text } = result;
    const asked = thread.entries.findLast((entry) => entry.kind === "question" && entry.data.call.id === call.id);
    const answer =
      asked && thread.entries.findLast((entry) => entry.kind === "answer" && entry.data.question === asked.id);
    const note = answer?.kind === "answer" && answer.data.note;
    if (!note && !data?.amended) return result;
    const said = result.status === "refused" ? text : `The user says: ${note}`;
    await thread.append({ kind: "note", data: { text: `About ${call.tool} ${call.title}: ${said}` } });
    this.wantsCut = true;
    return result;
  }

  private keepOpen(work: Promise<CallResult>): Promise<CallResult> {
    const closed: Promise<unknown> = work.then(
      ({ status }) => this.open.delete(closed) && status !== "refused" && this.cutIfDue(),
      (error: unknown) => this.open.delete(closed) && this.fail(error),
    );
    this.open.add(closed);
    return work;
  }

  async borrow(name: string, args: Args): ReturnType<Borrower["borrow"]> {
    const { turn } = this;
    const begun = await this.inOrder(async () => {
      if (this.cut || this.over) return undefined;
      const call = await this.announce({ id: shortId(9), ...turn.kit.repair({ name, args }, turn.kit.tools) });
      const result = runCalls(turn, [call]).then(([done]) => done as CallResult);
      const inTime = within(result, BORROW_MS);
      const told = async (): Promise<CallResult> => {
        const done = await result;
        // A result that ends a prompt, or comes after it, does not reach the agent.
        if (!(await inTime) || this.over || this.wantsCut)
          await turn.thread.append({
            kind: "note",
            data: { text: `The result of ${name} ${done.call.title}:\n${done.text}` },
          });
        return done;
      };
      return { result: this.keepOpen(told()), inTime };
    });
    if (!begun) return { status: "cancelled", text: "Not run: the turn was interrupted." };
    return (await begun.inTime) ? begun.result : { status: "ok", text: GOES_ON };
  }

  /** Gives every call that has begun a result. `output` is that of one which the agent has not seen through. */
  async close(output: ToolOutput): Promise<void> {
    this.over = true;
    await this.queue;
    for (const tracked of this.tracked.values()) {
      const rest = { ...output, text: `${tracked.output.text}\n${output.text}`.trim() };
      tracked.running?.end(rest);
      if (tracked.call.status === "in_progress") await this.inOrder(() => this.unasked(tracked, rest));
    }
    await Promise.all(this.open);
  }
}

export function reportUse({ thread, model: { info } }: Turn, used: number): void {
  const use = { window: info.window, used, parts: [{ name: "the agent's own count", tokens: used }] };
  thread.emit({ type: "window", model: info.id, use });
}
