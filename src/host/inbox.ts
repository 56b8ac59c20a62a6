import { bound } from "../agent/bound.ts";
import { messageBudget } from "../agent/budget.ts";
import { compose, type Turn } from "../agent/turn.ts";
import { badUsage, Stop, toFailure } from "../protocol/errors.ts";
import { type Input, isMessage } from "../protocol/events.ts";
import { cleanText } from "../protocol/text.ts";
import type { Store } from "../store/store.ts";
import type { OpenThread } from "./open-thread.ts";

const MOST_MESSAGE_BYTES = 16 * 1024 * 1024;

/** The message as it is to be stored. It throws for one that cannot be. */
export function checked(input: Input): Input {
  if (Buffer.byteLength(input.text) > MOST_MESSAGE_BYTES)
    throw badUsage("The message is over 16 MiB. Put it in a file and name the file instead.");
  const text = cleanText(input.text);
  if (!text.trim() && !input.images?.length) throw badUsage("The message is empty.");
  return { ...input, text };
}

/** What has been sent to a thread and not yet put into its conversation. */
export class Inbox {
  /** The keys of messages that a turn has taken, which may still be with a slow hook. */
  private taken: string[] = [];

  constructor(
    private readonly thread: OpenThread,
    private readonly store: Store,
  ) {}

  async messages(): Promise<Input[]> {
    return (await this.store.inputs(this.thread.id)).filter(isMessage);
  }

  private async announce(): Promise<void> {
    this.thread.emit({ type: "inbox", inputs: await this.messages() });
  }

  async add(input: Input): Promise<void> {
    const { text } = checked(input);
    await this.store.addInput(this.thread.id, { ...input, text: this.thread.redacted(text) });
    await this.announce();
  }

  async withdraw(only?: string): Promise<Input[]> {
    const messages = (await this.messages()).filter(({ key }) => key === (only ?? key) && !this.taken.includes(key));
    for (const { key } of messages) await this.store.removeInput(this.thread.id, key);
    await this.announce();
    return messages;
  }

  /** What starts a turn: the notes, the oldest message, and those sent to steer it. Empty without a message. */
  async forTurn(): Promise<Input[]> {
    const inputs = await this.store.inputs(this.thread.id);
    const first = inputs.find(isMessage);
    return this.take(first ? inputs.filter((input) => input === first || input.delivery !== "queue") : []);
  }

  /** What joins a running turn. Notes alone never cause a step. */
  async forStep(more: boolean): Promise<Input[]> {
    const inputs = (await this.store.inputs(this.thread.id)).filter((input) => input.delivery !== "queue");
    return this.take(more || inputs.some(isMessage) ? inputs : []);
  }

  private take(inputs: Input[]): Input[] {
    this.taken = inputs.map(({ key }) => key);
    return inputs;
  }

  /** What a turn took and failed to deliver can be withdrawn again. */
  turnEnded(): void {
    this.taken = [];
  }

  /**
   * Moves the inputs into the conversation, bounded to the window where that is known. A message that a plugin keeps
   * out is stored for the user alone. When that befell all of them, the reason is returned.
   */
  async deliver(inputs: readonly Input[], turn: Turn, window = Number.POSITIVE_INFINITY): Promise<Stop | undefined> {
    const { thread } = this;
    let refusal: Stop | undefined;
    let delivered = false;
    for (const input of inputs) {
      const { key, text } = input;
      if (!isMessage(input)) {
        await thread.append({ kind: "note", data: { text } }, { delivers: key });
        continue;
      }
      let stored = false;
      const send = compose(turn.kit.wrappers.message, (delivery) => {
        stored = true;
        return this.append({ ...delivery.input, key }, window);
      });
      let reason = "A plugin kept it out.";
      await send({ turn, input }).catch((error: unknown) => {
        if (stored) throw error;
        reason = turn.signal.aborted ? "It was interrupted." : toFailure(error).message;
      });
      delivered ||= stored;
      if (stored) continue;
      refusal = new Stop("blocked", `The message was not sent. ${reason}`);
      await thread.append(
        { kind: "notice", data: { level: "warning", key, text: `Not sent: ${text}\n${reason}` } },
        { delivers: key },
      );
    }
    if (inputs.some(isMessage)) await this.announce();
    return delivered ? undefined : refusal;
  }

  private async append({ key, text, images }: Input, window: number): Promise<void> {
    const { thread } = this;
    const bounded = bound(text, messageBudget(window), thread.artifacts).text;
    const shown = bounded === text ? undefined : bounded;
    await thread.append({ kind: "user", data: { key, text, shown, images } }, { delivers: key });
    if (!shown) return;
    const warning = "The message is too large for the window. The model sees its start and end, and can read the rest.";
    await thread.append({ kind: "notice", data: { level: "warning", text: warning } });
  }
}
