import * as acp from "@agentclientprotocol/sdk";
import { type Offer, type Option, offerOf } from "../../client/offer.ts";
import type { Entry, ThreadInfo } from "../../protocol/entries.ts";
import { toFailure } from "../../protocol/errors.ts";
import { fenced } from "../../protocol/export.ts";
import type { Host } from "../../protocol/methods.ts";
import type { Calls, Send } from "./calls.ts";
import { textContent } from "./content.ts";
import { changesOf } from "./diffs.ts";

type Question = Entry<"question" | "choice">;

/** What questions need of their session. */
export interface Desk {
  host: Host;
  client: acp.AgentContext;
  info: ThreadInfo;
  calls: Calls;
  send: Send;
  say(markdown: string): void;
  /** Lets the user type: an editor takes no message while a prompt runs. */
  handBack(): void;
  cancel(): Promise<void>;
}

const TYPE: Option = { label: "Type an answer", decision: "once" };

const kindOf = ({ decision, declines }: Option): acp.PermissionOptionKind =>
  declines ? "reject_once" : decision === "once" ? "allow_once" : "allow_always";

/** The option that the user picked. An answer that is none of them, or an error, is undefined and never a yes. */
export async function pick(
  { client, info }: Pick<Desk, "client" | "info">,
  toolCall: acp.ToolCallUpdate,
  options: Option[],
  cancellationSignal: AbortSignal,
): Promise<Option | "cancelled" | "gone" | undefined> {
  const offered = options.map((option, at) => ({ optionId: String(at), name: option.label, kind: kindOf(option) }));
  const request: acp.RequestPermissionRequest = { sessionId: info.id, toolCall, options: offered };
  try {
    const { outcome } = await client.request("session/request_permission", request, {
      cancellationSignal,
      stopWaitingOnCancel: true,
    });
    return outcome.outcome === "cancelled" ? "cancelled" : options.find((_, at) => String(at) === outcome.optionId);
  } catch (error) {
    // An editor that has gone decides nothing: the turn may be another Hearth's.
    return error instanceof acp.RequestError ? undefined : "gone";
  }
}

function contentOf({ text, subject, diff }: Offer, cwd: string): acp.ToolCallContent[] {
  // An approval's reason quotes the model, whose words must not be drawn as Markdown.
  const words = subject === undefined ? text : fenced([text, subject].filter(Boolean).join("\n\n"));
  return [textContent(words), ...(diff ? changesOf(diff, cwd).content : [])];
}

interface Open {
  question: Question;
  over: AbortController;
  /** The id of the card that it was put in, and whether that was made for it alone. */
  card?: { id: string; own: boolean };
}

/** A thread's open questions as permission requests, each withdrawn when it is settled by whatever client. */
export class Questions {
  private readonly open = new Map<string, Open>();
  /** The question that the next prompt answers. */
  private typed?: string;
  private live = false;

  constructor(private readonly desk: Desk) {}

  /** Until now the thread's past was read, whose questions are mostly answered. */
  goLive(): void {
    this.live = true;
    for (const open of this.open.values()) void this.put(open);
  }

  add(question: Question): void {
    const open = { question, over: new AbortController() };
    this.open.set(question.id, open);
    if (this.live) void this.put(open);
  }

  settled({ question, decision }: Entry<"answer">["data"]): void {
    const open = this.open.get(question);
    if (!open) return;
    this.open.delete(question);
    open.over.abort();
    if (this.typed === question) this.typed = undefined;
    const agreed = decision !== "no" && decision !== "cancelled" && decision !== "expired";
    const status = open.card?.own ? (agreed ? "completed" : "failed") : agreed && "in_progress";
    if (open.card && status) this.desk.send({ sessionUpdate: "tool_call_update", toolCallId: open.card.id, status });
  }

  withdrawAll(): void {
    for (const question of [...this.open.keys()]) this.settled({ question, decision: "cancelled" });
  }

  /** The question that waits for a typed answer, which the caller now gives. */
  takeTyped(): string | undefined {
    const { typed } = this;
    this.typed = undefined;
    return typed;
  }

  private async put(open: Open): Promise<void> {
    const { desk } = this;
    const { question, over } = open;
    const offer = offerOf(question);
    const options = offer.typed ? offer.options.toSpliced(-1, 0, TYPE) : offer.options;
    const picked = options[0] === TYPE ? TYPE : await this.ask(open, offer, options);
    if (over.signal.aborted || picked === "gone") return;
    if (picked === "cancelled") return desk.cancel();
    if (picked === TYPE) {
      this.typed = question.id;
      desk.say(`${offer.text}\n\n*Your next message is the answer.*`);
      return desk.handBack();
    }
    const { decision = "no", note } = picked ?? {};
    try {
      await desk.host.call("thread.answer", { thread: desk.info.id, question: question.id, decision, note });
    } catch (error) {
      const { code, message } = toFailure(error);
      if (code === "not_open") return;
      desk.say(message);
      // A grant that could not be saved leaves the question open.
      if (decision !== "no" && decision !== "once") await this.put(open);
    }
  }

  private ask(open: Open, offer: Offer, options: Option[]): ReturnType<typeof pick> {
    const { calls, send, info } = this.desk;
    const { id, kind, data } = open.question;
    const fields = { status: "pending", content: contentOf(offer, info.cwd) } as const;
    const about = kind === "question" && !data.form ? calls.describe(data.call, data.args) : undefined;
    const own = kind === "choice" || !!data.from;
    const title = about && !own ? about.title : [offer.title, about?.title].filter(Boolean).join(" ");
    const shown = {
      kind: kind === "choice" && data.plan ? "switch_mode" : "other",
      ...about,
      title,
      ...fields,
    } as const;
    if (own && !open.card) send({ sessionUpdate: "tool_call", toolCallId: id, ...shown });
    open.card ??= { own, id: kind === "choice" || own ? id : calls.show(id, data.call, fields, data.args) };
    return pick(this.desk, { toolCallId: open.card.id, ...shown }, options, open.over.signal);
  }
}
