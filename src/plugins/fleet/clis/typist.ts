import { HearthError } from "../../../protocol/errors.ts";
import { cleanText } from "../../../protocol/text.ts";
import { ATTACH, isGone } from "./condition.ts";
import type { Observer } from "./observer.ts";
import { squash, tidy } from "./sight.ts";
import { delivered, type Sending } from "./track.ts";

export const SCROLLBACK = 2000;
/** Some programs take a key that follows a paste or another key too closely for part of it. */
const PAUSE_MS = 50;
const BETWEEN_KEYS_MS = 150;
const REACTION_MS = 2000;
const SHOWING_MS = 15_000;
const ENTERS = 3;

/** Types into one member, on evidence only. Its callers take turns. */
export class Typist {
  constructor(private readonly observer: Observer) {}

  /** Whether the condition came true in time. It throws once the member has exited. */
  async until(condition: () => unknown, signal: AbortSignal, ms = Number.POSITIVE_INFINITY): Promise<boolean> {
    const { observer } = this;
    const deadline = Date.now() + ms;
    while (!condition()) {
      if (isGone(observer.terminal)) throw new HearthError("exited", "The member has exited.");
      if (Date.now() >= deadline) return false;
      await observer.changed.next(signal, Number.isFinite(ms) ? deadline - Date.now() : undefined);
    }
    return true;
  }

  private paste(text: string, press?: string[], key: string = crypto.randomUUID()): Promise<void> {
    return this.observer.shared.host.call("terminal.paste", {
      terminal: this.observer.member.terminal,
      key,
      text,
      press,
    });
  }

  async press(keys: string[], once: string = crypto.randomUUID()): Promise<void> {
    for (const [at, key] of keys.entries()) {
      if (at > 0) await Bun.sleep(BETWEEN_KEYS_MS);
      await this.paste("", [key], `${once}:${at}`);
    }
  }

  /** Idle, with an input box that is there and empty. */
  get ready(): boolean {
    const { track, sight, pending, terminal } = this.observer;
    return (
      terminal?.life === "alive" && !!track.up && !track.turn.open && !pending && sight?.input === "" && !sight.working
    );
  }

  /** Whether the box holds the message, or the label that stands for a long paste, and nothing before it. */
  private holds({ text }: Sending): boolean {
    const [shown, whole] = [squash(this.observer.sight?.input ?? ""), squash(text)];
    return shown !== "" && (whole.includes(shown.slice(0, 200)) || /^\[paste/i.test(shown));
  }

  /** Whether a message that the last server had begun to type needs no second paste. */
  resumes(key: string): boolean {
    const { sending } = this.observer.track;
    if (sending?.key !== key) return false;
    return sending.stage === "entered" || (!this.ready && (sending.stage === "pasted" || this.holds(sending)));
  }

  async type(key: string, given: string, signal: AbortSignal, aside?: boolean): Promise<void> {
    const { observer } = this;
    const { track } = observer;
    const text = cleanText(given).replace(/(?<!\n)\n+$/, "");
    const before = observer.sight?.text;
    if (!track.told || observer.member.row.literal)
      observer.member.folder.write("before", tidy((await observer.screen(SCROLLBACK)).text));
    const sending: Sending = { key, text, aside, stage: "pasting" };
    Object.assign(track, { sending }, aside || { message: { text: text.slice(-4096), time: Date.now() }, said: "" });
    observer.save();
    await this.paste(text).catch((error: unknown) => {
      track.sending = undefined;
      throw error;
    });
    sending.stage = "pasted";
    observer.save();
    const shows = (): boolean => observer.sight?.text !== before || text.trim() === "";
    await this.until(shows, signal, SHOWING_MS);
    if (!observer.member.row.literal) {
      await this.until(() => observer.sight?.input, signal, REACTION_MS);
      await Bun.sleep(PAUSE_MS);
    }
  }

  /** Presses Enter until the program has taken what was pasted. False: a dialog came first, or the text is gone. */
  async submit(signal: AbortSignal): Promise<boolean> {
    const { observer } = this;
    const { track, member } = observer;
    const { sending } = track;
    const taken = (): boolean => !track.sending;
    for (let enters = 0; sending && enters < ENTERS; enters++) {
      await observer.update();
      if (taken()) return true;
      const before = observer.sight?.text;
      if (
        sending.stage === "entered" &&
        observer.sight &&
        !this.holds(sending) &&
        (enters === 0 || !observer.sight.input)
      )
        break;
      if (observer.pending || !observer.sight || (this.ready && sending.text.trim() && !member.row.literal))
        return false;
      sending.stage = "entered";
      observer.save();
      await this.press(["Enter"]);
      const left = (): boolean => !!observer.sight && observer.sight.text !== before && !observer.sight.input;
      if (await this.until(() => taken() || left(), signal, REACTION_MS)) break;
    }
    if (!taken() && sending && this.holds(sending)) return this.giveUp();
    delivered(track);
    await observer.update();
    return true;
  }

  private async giveUp(): Promise<never> {
    const { observer } = this;
    await this.press(observer.member.row.erase ?? []);
    observer.track.sending = undefined;
    await observer.update();
    throw new HearthError(
      "undelivered",
      `The program did not take the message when Enter was pressed ${ENTERS} times.`,
    );
  }

  /** Picks an option of the dialog that is on the screen now, if it is still the one that was asked. */
  async choose(ask: string, pick: (options: string[]) => string, signal: AbortSignal): Promise<void> {
    const { observer } = this;
    await observer.update();
    const { pending } = observer;
    if (pending?.id !== ask || isGone(observer.terminal))
      throw new HearthError("not_found", "That dialog is no longer on the screen, so nothing was typed.");
    if (Object.keys(pending.options).length === 0) throw new HearthError("usage", ATTACH);
    const keys = pending.options[pick(Object.keys(pending.options))] ?? [];
    const shown = observer.sight?.text;
    observer.holding = true;
    try {
      await this.press(keys, ask);
      await this.until(() => observer.sight?.text !== shown, signal, REACTION_MS);
      await Bun.sleep(BETWEEN_KEYS_MS);
    } finally {
      observer.track.dialogs++;
      observer.holding = false;
      await observer.update();
    }
  }
}
