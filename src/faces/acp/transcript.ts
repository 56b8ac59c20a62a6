import type { Entry, Mode, Usage } from "../../protocol/entries.ts";
import type { Event } from "../../protocol/events.ts";
import { imageBlock, textBlock } from "./content.ts";
import type { Desk, Questions } from "./questions.ts";
import type { Reply } from "./reply.ts";

/** Turns a thread's events, past and live, into session updates. */
export class Transcript {
  /** The keys of the messages that the editor sent, and so shows already. */
  readonly own = new Set<string>();
  /** Whether the turn that runs fails as the error of a prompt, so that its cause need not be said twice. */
  answersPrompt = false;
  live = false;
  private spent?: Usage;
  private doing?: string;

  constructor(
    private readonly desk: Desk,
    private readonly reply: Reply,
    private readonly questions: Questions,
    private readonly takesNotices: boolean,
    public mode: Mode,
  ) {}

  notice(severity: "info" | "warning", title: string): void {
    if (this.takesNotices) this.desk.send({ sessionUpdate: "notice", severity, title });
    else this.reply.say(title);
  }

  take(event: Event): void {
    const { calls, send } = this.desk;
    switch (event.type) {
      case "entry":
        this.entry(event.entry);
        return;
      case "text":
      case "reasoning":
        this.reply.add(event.type, event.text);
        return;
      case "draft":
        this.reply.replace(event);
        return;
      case "output":
        calls.printed(event.call, event.text);
        return;
      case "toast":
        this.notice(event.level, event.text);
        return;
      case "status":
        this.spent = event.status.spent ?? this.spent;
        return;
      case "window": {
        const cost = this.spent?.cost ? { amount: this.spent.cost, currency: "USD" } : undefined;
        send({ sessionUpdate: "usage_update", used: event.use.used, size: event.use.window, cost });
        return;
      }
      case "activity": {
        const { activity } = event;
        const doing = activity.phase === "working" ? activity.label : undefined;
        if (doing && doing !== this.doing) this.notice("info", doing);
        this.doing = doing;
        if (activity.phase === "retrying") this.notice("warning", `Trying again: ${activity.reason}`);
        return;
      }
      case "branch": {
        const todos = event.entries.flatMap(({ kind, data }) =>
          kind === "result" && data.data?.todos ? [data.data.todos] : [],
        );
        calls.plan(todos.at(-1) ?? []);
        this.reply.say(
          "The conversation went back to an earlier point. Load the thread again to see it as it now stands.",
        );
        return;
      }
      case "failure":
        this.ended(event.error.message, true);
        return;
    }
  }

  private entry(entry: Entry): void {
    const { calls, send } = this.desk;
    switch (entry.kind) {
      case "user": {
        const { key, text, images = [] } = entry.data;
        if (this.own.delete(key)) this.answersPrompt = true;
        else
          for (const content of [textBlock(text), ...images.map(imageBlock)])
            send({ sessionUpdate: "user_message_chunk", content, messageId: entry.id });
        return;
      }
      case "assistant":
        this.reply.replace({ text: entry.data.text, reasoning: entry.data.reasoning ?? "" });
        this.reply.next();
        return;
      case "intent":
        calls.started(entry);
        return;
      case "result":
        calls.ended(entry);
        return;
      case "question":
      case "choice":
        this.questions.add(entry);
        return;
      case "answer":
        this.questions.settled(entry.data);
        return;
      case "mode":
        this.mode = entry.data.mode;
        if (this.live) send({ sessionUpdate: "current_mode_update", currentModeId: this.mode });
        return;
      case "notice":
        this.reply.say(entry.data.text);
        return;
      case "compaction":
        this.reply.say(
          `Compacted the conversation from ${entry.data.tokensBefore} to ${entry.data.tokensAfter} tokens.`,
        );
        return;
      case "end": {
        const { status, error } = entry.data;
        this.ended(status === "interrupted" ? undefined : error?.message, status === "failed");
        return;
      }
    }
  }

  private ended(reason: string | undefined, failed: boolean): void {
    this.questions.withdrawAll();
    this.reply.next();
    if (reason && !(failed && this.answersPrompt)) this.reply.say(reason);
    this.answersPrompt = false;
  }
}
