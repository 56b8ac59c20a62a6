import type * as acp from "@agentclientprotocol/sdk";
import { failedWith, interpret, queueMessage } from "../../client/converse.ts";
import { changedText, unresolvedText } from "../../client/opened.ts";
import type { Image, Mode, TurnSummary } from "../../protocol/entries.ts";
import { badUsage, HearthError, interruption, toFailure } from "../../protocol/errors.ts";
import type { Event } from "../../protocol/events.ts";
import type { Host, Opened, ParamsOf, ProjectFile } from "../../protocol/methods.ts";
import { Calls, type Send } from "./calls.ts";
import { messageOf, outcomeMarkdown } from "./content.ts";
import { type Desk, Questions } from "./questions.ts";
import { Reply } from "./reply.ts";
import { Transcript } from "./transcript.ts";
import { askTrust } from "./trust.ts";

/** By the code of a turn's error. `refusal` tells the editor that the message is not in the conversation. */
const STOP_REASONS: Record<string, acp.StopReason> = {
  interrupted: "cancelled",
  max_steps: "max_turn_requests",
  output_limit: "max_tokens",
  blocked: "refusal",
};

function stopReasonOf(summary?: TurnSummary): acp.StopReason {
  const error = summary?.error;
  if (error && summary.status === "failed") throw new HearthError(error.code, error.message);
  return STOP_REASONS[error?.code ?? ""] ?? "end_turn";
}

/** One thread in the editor. */
export class Session {
  private readonly desk: Desk;
  private readonly questions: Questions;
  private readonly transcript: Transcript;
  private readonly thread: string;
  private untrusted: ProjectFile[];
  private chosenMode?: Mode;
  private title: string;
  private commands = "";
  private unfollow?: () => void;
  private onEnd?: (summary: TurnSummary) => void;
  private running?: { stop: AbortController; key: string; handBack(): void; over: Promise<unknown> };

  constructor(
    private readonly host: Host,
    client: acp.AgentContext,
    takesNotices: boolean,
    private readonly opening: ParamsOf<"thread.open">,
    private readonly opened: Opened,
  ) {
    const { info, mode, untrusted } = opened;
    // Once the editor has gone, the program ends.
    const send: Send = (update) => void client.notify("session/update", { sessionId: info.id, update }).catch(() => {});
    const reply = new Reply(send);
    this.desk = {
      ...{ host, client, info, send },
      calls: new Calls(send, info.cwd),
      say: (markdown) => reply.say(markdown),
      handBack: () => {
        this.transcript.answersPrompt = false;
        this.running?.handBack();
      },
      cancel: () => this.cancel(),
    };
    this.questions = new Questions(this.desk);
    this.transcript = new Transcript(this.desk, reply, this.questions, takesNotices, mode);
    this.thread = info.id;
    this.title = info.title;
    this.untrusted = [...untrusted];
  }

  get mode(): Mode {
    return this.transcript.mode;
  }

  /** Sends the thread's past, and from then on all that happens in it, whoever causes it. */
  async replay(): Promise<void> {
    this.unfollow = await this.host.follow(this.thread, (event) => this.take(event));
    this.transcript.live = true;
  }

  greet(): void {
    const inDoubt = unresolvedText(this.opened);
    if (inDoubt) this.warn(inDoubt);
    this.questions.goLive();
    void this.refresh();
  }

  warn(text: string): void {
    this.transcript.notice("warning", text);
  }

  async setMode(mode: Mode): Promise<void> {
    await this.host.call("thread.mode", { thread: this.thread, mode });
    this.chosenMode = mode;
  }

  async prompt(blocks: acp.ContentBlock[], signal: AbortSignal): Promise<acp.StopReason> {
    if (this.running?.stop.signal.aborted) await this.running.over;
    if (this.running) throw new HearthError("busy", "A prompt is running in this session. Wait for it, or cancel it.");
    const { text, images } = messageOf(blocks, this.desk.info.cwd);
    if (!text && images.length === 0) throw badUsage("The message is empty.");
    const stop = new AbortController();
    const key = crypto.randomUUID();
    const handedBack = Promise.withResolvers<undefined>();
    const over = Promise.withResolvers<void>();
    this.running = { stop, key, handBack: () => handedBack.resolve(undefined), over: over.promise };
    const cancel = (): void => void this.cancel();
    signal.addEventListener("abort", cancel);
    try {
      const summary = await Promise.race([this.run(text, images, key, stop.signal), handedBack.promise]);
      return stop.signal.aborted ? "cancelled" : stopReasonOf(summary);
    } catch (error) {
      if (stop.signal.aborted || toFailure(error).code === "interrupted") return "cancelled";
      throw error;
    } finally {
      signal.removeEventListener("abort", cancel);
      await this.refresh();
      this.running = undefined;
      over.resolve();
    }
  }

  async cancel(): Promise<void> {
    const { host, thread, running } = this;
    running?.stop.abort();
    // A message that no turn has taken would run with the next one.
    if (running) await host.call("thread.withdraw", { thread, key: running.key }).catch(() => {});
    await host.call("thread.interrupt", { thread }).catch((error: unknown) => this.warn(toFailure(error).message));
  }

  leave(): void {
    this.unfollow?.();
    this.questions.withdrawAll();
  }

  /** A turn that another Hearth runs goes on, unless this editor's prompt waits for it. */
  async close(): Promise<void> {
    const { running } = this;
    if (running) await this.cancel().then(() => running.over);
    this.leave();
    await this.host.call("thread.close", { thread: this.thread });
  }

  private take(event: Event): void {
    this.transcript.take(event);
    if (event.type === "failure") this.onEnd?.(failedWith(event.error));
    if (event.type === "entry" && event.entry.kind === "end") this.onEnd?.(event.entry.data);
  }

  private async run(
    typed: string,
    images: Image[],
    key: string,
    signal: AbortSignal,
  ): Promise<TurnSummary | undefined> {
    const { host, thread, desk } = this;
    const question = this.questions.takeTyped();
    if (question) return this.answer(question, typed, images);
    await this.settleTrust(signal);
    const outcome = await interpret(host, desk.info, typed);
    const shown = outcomeMarkdown(outcome);
    if (shown) desk.say(shown);
    if (outcome.send === undefined) return undefined;
    if (images.length > 0) {
      const model = await host.call("thread.connect", { thread });
      if (model.vision === false) throw badUsage(`${model.id} cannot see images; /model chooses another.`);
    }
    signal.throwIfAborted();
    this.transcript.own.add(key);
    const { ended } = await queueMessage(host, thread, outcome.send, images, key);
    // The cancel came while the message was being stored.
    if (signal.aborted) await this.cancel();
    return ended;
  }

  /** The turn that asked goes on as this prompt. */
  private async answer(question: string, note: string, images: Image[]): Promise<TurnSummary> {
    const ended = new Promise<TurnSummary>((resolve) => {
      this.onEnd = resolve;
    });
    if (images.length > 0) this.warn("An answer is text alone, so the images are left out.");
    this.transcript.answersPrompt = true;
    await this.host.call("thread.answer", { thread: this.thread, question, decision: "once", note });
    return ended;
  }

  /** Before the first message, so that no engine is contacted until the project's own settings are decided on. */
  private async settleTrust(signal: AbortSignal): Promise<void> {
    const { host, thread, opening } = this;
    for (const shown of [...this.untrusted]) {
      const trusted = await askTrust(this.desk, shown, signal);
      if (trusted === undefined) throw interruption();
      this.untrusted.shift();
      if (!trusted) continue;
      const options = { ...opening.options, ...(this.chosenMode && { mode: this.chosenMode }) };
      const { untrusted } = await host.call("thread.open", { ...opening, thread, options });
      if (untrusted.some(({ file }) => file === shown.file)) this.warn(changedText(shown.file));
    }
  }

  /** A turn can give the thread its title, and add commands. Neither is worth failing a prompt for. */
  private async refresh(): Promise<void> {
    const { host, thread, desk } = this;
    const [read, list] = await Promise.allSettled([
      host.call("thread.read", { thread, last: 1 }),
      host.call("command.list", { cwd: desk.info.cwd }),
    ]);
    if (read.status === "fulfilled" && read.value.info.title !== this.title) {
      this.title = read.value.info.title;
      desk.send({ sessionUpdate: "session_info_update", title: this.title });
    }
    if (list.status === "rejected" || JSON.stringify(list.value) === this.commands) return;
    this.commands = JSON.stringify(list.value);
    const availableCommands = list.value.map(({ name, summary, hint }) => ({
      name,
      description: summary,
      input: hint ? { hint } : undefined,
    }));
    desk.send({ sessionUpdate: "available_commands_update", availableCommands });
  }
}
