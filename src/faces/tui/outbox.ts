import { COMMAND_LINE, shellCommand } from "../../client/typed.ts";
import type { Image } from "../../protocol/entries.ts";
import { badUsage, HearthError, toFailure } from "../../protocol/errors.ts";
import type { Delivery } from "./composer/composer.ts";
import { keyLabel } from "./terminal/keys.ts";
import type { Ui } from "./ui.ts";

/** While the user types, the draft is saved this often. */
const SAVE_MS = 400;

/** The way of a text from the composer to the host and back. Until the host has it, it is part of the saved draft. */
export class Outbox {
  /** What is typed while a thread is being opened waits for this. */
  ready: Promise<unknown> = Promise.resolve();
  private readonly sending = new Set<{ text: string }>();
  private saved = "";
  private timer: Timer | undefined;
  /** A message whose images could not be sent. Sent again, it goes without them. */
  private refused: string | undefined;

  constructor(
    private readonly ui: Ui,
    /** Drafts belong to the folder that the UI was started in. */
    private readonly cwd: string,
  ) {}

  get draft(): string {
    const texts = [...Array.from(this.sending, ({ text }) => text), ...this.ui.composer.unsent];
    return texts.filter((text) => text.trim()).join("\n\n");
  }

  /** Brings back the draft that an earlier run left, and the messages that it sent. */
  async load(): Promise<void> {
    const { session, composer } = this.ui;
    this.saved = await session.host.call("draft.take", { cwd: this.cwd });
    composer.restore(this.saved);
    composer.recall(await session.host.call("thread.recall", { cwd: this.cwd }));
  }

  changed(): void {
    if (this.saved && !this.draft) this.ui.attempt(this.save());
    else this.timer ??= setTimeout(() => this.save().catch(this.ui.report), SAVE_MS).unref();
  }

  async save(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    const text = this.draft;
    if (text === this.saved) return;
    await this.ui.session.host.call("draft.save", { cwd: this.cwd, text });
    this.saved = text;
    if (text !== this.draft) this.changed();
  }

  /** Runs a command or sends a message. A text that fails is back in the composer. */
  async submit(text: string, delivery: Delivery): Promise<void> {
    const { ui } = this;
    const command = shellCommand(text);
    const isMessage = !command && !COMMAND_LINE.test(text);
    const held = { text: isMessage ? text : "" };
    this.sending.add(held);
    try {
      await this.ready;
      const { session } = ui;
      if (isMessage) await this.send(text, delivery);
      else if (!command) await ui.run(text);
      else
        await session.track(
          `!${command}`,
          session.host.call("thread.call", { thread: session.thread, tool: "bash", args: { command } }),
        );
    } catch (error) {
      if (toFailure(error).code !== "interrupted") ui.composer.restore(text);
      throw error;
    } finally {
      this.sending.delete(held);
      this.changed();
    }
  }

  async send(text: string, delivery: Delivery, withImages = true): Promise<void> {
    const { host, thread } = this.ui.session;
    const images = text === this.refused || !withImages ? undefined : await this.attach(text);
    this.refused = undefined;
    await host.call("thread.send", { thread, text, images, delivery });
  }

  /** Returns the message with that key, or all that are waiting, to the composer. False when there was none. */
  async withdraw(key?: string): Promise<boolean> {
    const { session, composer } = this.ui;
    const inputs = await session.host.call("thread.withdraw", { thread: session.thread, key });
    composer.restore(inputs.map(({ text }) => text).join("\n\n"));
    await this.save().catch(this.ui.report);
    return inputs.length > 0;
  }

  private async attach(text: string): Promise<Image[] | undefined> {
    if (!/\.(?:png|jpe?g|gif|webp)/i.test(text)) return undefined;
    const { host, thread, folder } = this.ui.session;
    try {
      const images = await (await import("./composer/attachments.ts")).imagesIn(text, folder);
      if (!images.length) return undefined;
      // Where no model can be reached, the turn says so and keeps the message.
      const model = await host.call("thread.connect", { thread }).catch(() => undefined);
      if (model?.vision !== false) return images;
      throw badUsage(`${model.id} cannot see images; /model chooses another.`);
    } catch (error) {
      const { code, message } = toFailure(error);
      this.refused = text;
      throw new HearthError(code, `${message} ${keyLabel("send")} again sends the text alone.`);
    }
  }
}
