import type * as acp from "@agentclientprotocol/sdk/unstable";
import { runCalls } from "../../agent/gate.ts";
import type { CallResult, ToolOutput } from "../../agent/tool.ts";
import type { Turn } from "../../agent/turn.ts";
import type { Args } from "../../protocol/entries.ts";
import type { Activity } from "../../protocol/events.ts";
import { oneLine } from "../../protocol/text.ts";
import { within } from "../../protocol/waiting.ts";
import { shortId } from "../../store/ids.ts";
import type { Course } from "./course.ts";
import { judgeAfter, judgeBefore, recordPlan } from "./judging.ts";
import type { Borrower } from "./lending.ts";
import type { Listener } from "./link.ts";
import { Tracked } from "./tracked.ts";
import { isBreakdown } from "./trouble.ts";

/** Less than the minute after which agents give up on an MCP call. */
const BORROW_MS = 45_000;
const CATCH_UP_MS = 500;
const GOES_ON = "It is still running. Do other work or end your reply: its result will be sent as the next message.";

/** Takes all that an agent sends during one prompt: what it says, asks and borrows. */
export class Exchange implements Listener {
  /** The latest on the agent's window and cost. */
  usage?: acp.UsageUpdate;
  /** What it has said since it broke down, if it has. */
  breakdown?: string;
  private readonly tracked = new Map<string, Tracked>();

  constructor(readonly course: Course) {}

  private track(update: acp.ToolCallUpdate): Tracked {
    const { toolCallId } = update;
    const tracked = this.tracked.get(toolCallId) ?? new Tracked({ toolCallId });
    this.tracked.set(toolCallId, tracked);
    tracked.merge(update);
    return tracked;
  }

  show(activity: Activity): void {
    this.course.show(activity);
  }

  update(update: acp.SessionUpdate): void {
    const { course } = this;
    const { thread, model } = course.turn;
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
        return void course.inOrder(() => {
          if (course.phase !== "waiting") this.show({ phase: "waiting" });
          if (type === "text") course.refusals = [];
          course.reply.add(type, piece, messageId);
        });
      }
      case "tool_call":
      case "tool_call_update": {
        const tracked = this.track(update);
        if (update.sessionUpdate === "tool_call_update") tracked.updated.resolve();
        if (tracked.ended) return void course.inOrder(() => judgeAfter(course, tracked));
        const label = oneLine(tracked.call.title ?? "Calling a tool");
        const activity: Activity =
          tracked.call.status === "in_progress" ? { phase: "working", label } : { phase: "calling" };
        return void (tracked.taken || this.show(activity));
      }
      case "session_info_update":
        if (isBreakdown(update)) this.breakdown ??= "";
        return;
      case "plan":
        return void course.inOrder(() => recordPlan(course, update.entries));
      case "notice": {
        const text = oneLine([update.title, update.description].filter(Boolean).join(": "), 400);
        return void thread.emit({ type: "toast", level: update.severity === "info" ? "info" : "warning", text });
      }
      case "usage_update":
        this.usage = { ...update, cost: update.cost ?? this.usage?.cost };
        if (update.size > 0) Object.assign(model.info, { window: update.size, windowKnown: true });
        reportUse(course.turn, update.used);
    }
  }

  async permit({ toolCall, options }: acp.RequestPermissionRequest): Promise<acp.RequestPermissionOutcome> {
    const { course } = this;
    if (course.link.row.asksEarly)
      await within(this.track({ toolCallId: toolCall.toolCallId }).updated.promise, CATCH_UP_MS);
    const tracked = this.track({ ...toolCall, status: "pending" });
    const [yes, no] = ["allow_once", "reject_once"].map((kind) => options.find((option) => option.kind === kind));
    const allowed = await course.inOrder(() => judgeBefore(course, tracked, !!yes));
    const option = course.cut || course.turn.signal.aborted ? undefined : allowed ? yes : no;
    // After the answer has gone out.
    if (!allowed) setImmediate(() => course.cutIfDue());
    return option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" };
  }

  async borrow(name: string, args: Args): ReturnType<Borrower["borrow"]> {
    const { course } = this;
    const { turn } = course;
    const begun = await course.inOrder(async () => {
      if (course.hasStopped) return undefined;
      const call = await course.announce({ id: shortId(9), ...turn.kit.repair({ name, args }, turn.kit.tools) });
      const result = runCalls(turn, [call]).then(([done]) => done as CallResult);
      const inTime = within(result, BORROW_MS);
      const told = async (): Promise<CallResult> => {
        const done = await result;
        // A result that ends a prompt, or comes after it, does not reach the agent.
        if (!(await inTime) || course.over || course.wantsCut)
          await turn.thread.append({
            kind: "note",
            data: { text: `The result of ${name} ${done.call.title}:\n${done.text}` },
          });
        return done;
      };
      return { result: course.keepOpen(told()), inTime };
    });
    if (!begun) return { status: "cancelled", text: "Not run: the turn was interrupted." };
    return (await begun.inTime) ? begun.result : { status: "ok", text: GOES_ON };
  }

  /** Gives every call that has begun a result. `output` is that of one which the agent has not seen through. */
  close(output: ToolOutput): Promise<void> {
    const { course } = this;
    return course.close(async () => {
      for (const tracked of this.tracked.values()) {
        const rest = { ...output, text: `${tracked.output.text}\n${output.text}`.trim() };
        tracked.running?.end(rest);
        if (tracked.call.status === "in_progress") await course.inOrder(() => judgeAfter(course, tracked, rest));
      }
    });
  }
}

export function reportUse({ thread, model: { info } }: Turn, used: number): void {
  const use = { window: info.window, used, parts: [{ name: "the agent's own count", tokens: used }] };
  thread.emit({ type: "window", model: info.id, use });
}
