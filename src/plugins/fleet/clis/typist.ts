import { badUsage, HearthError } from "../../../protocol/errors.ts";
import { cleanText } from "../../../protocol/text.ts";
import { isGone, onlyInPerson } from "./condition.ts";
import type { Observer } from "./observer.ts";
import { squash, subjectOf } from "./sight.ts";
import { delivered, type Sending } from "./track.ts";

export const SCROLLBACK = 2000;
/** Some programs take a key that follows a paste or another key too closely for part of it. */
const PAUSE_MS = 50;
const BETWEEN_KEYS_MS = 150;
const ENTERS = 3;
const LINE_BYTES = 4095;

/** How often the end of the message is on the screen. */
const endings = (screen: string, message: string): number => squash(screen).split(squash(message).slice(-40)).length;

/** Types into one member, on evidence only. Its callers take turns. */
export class Typist {
  constructor(private readonly observer: Observer) {}

  /** Whether the condition came true in time. It throws once the member has exited. */
  until(condition: () => unknown, signal: AbortSignal, ms?: number): Promise<boolean> {
    const isSo = (): boolean => {
      if (condition()) return true;
      if (isGone(this.observer.terminal)) throw new HearthError("exited", "Its program has exited.");
      return false;
    };
    return this.observer.changes.until(isSo, signal, ms && ms / 1000);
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
    // A command may be followed by a hint at what it takes.
    const bare = text.startsWith("/") ? shown.replace(/(?<=.)[[<].*/, "") : shown;
    // A box that has scrolled shows only a part.
    const isPart = bare.length >= Math.min(whole.length, 20) && whole.includes(bare.slice(0, 200));
    return shown !== "" && (isPart || /^\[paste/i.test(shown));
  }

  /** Whether Enter would go to the message. Where the row cannot make out the box, the message's end must have appeared. */
  private awaitsEnter(sending: Sending): boolean {
    const { sight, pending, member } = this.observer;
    if (!sight || sight.dialog || pending) return false;
    if (this.holds(sending) || (this.ready && sending.text.trim() === "")) return true;
    return (!sight.input || !!member.row.literal) && endings(sight.text, sending.text) > sending.endings;
  }

  /** Whether a message that has been pasted, perhaps by the last server, needs only its Enter, or has had it. */
  resumes(key: string): boolean {
    const { track, sight } = this.observer;
    const { sending } = track;
    return sending?.key === key && !!sight && (sending.stage === "entered" || this.awaitsEnter(sending));
  }

  async type(key: string, given: string, signal: AbortSignal, aside?: boolean): Promise<void> {
    const { observer } = this;
    const { track, member } = observer;
    const text = cleanText(given).replace(/(?<!\n)\n+$/, "");
    await this.refuseCutLine(text);
    if (!track.told || member.row.literal) member.folder.write("before", (await observer.screen(SCROLLBACK)).text);
    const sending: Sending = { key, text, aside, stage: "pasting", endings: endings(observer.sight?.text ?? "", text) };
    Object.assign(track, { sending }, aside || { message: { text: text.slice(-4096), time: Date.now() }, said: "" });
    observer.save();
    try {
      await this.paste(text);
      const shows = (): unknown => observer.pending || this.awaitsEnter(sending);
      if (!(await this.until(shows, signal, observer.shared.times.showing)))
        await this.giveUp("The message did not show in the input box as it was pasted, so it was not sent.");
    } catch (error) {
      if (!signal.aborted) track.sending = undefined;
      throw error;
    }
    if (!member.row.literal) await Bun.sleep(PAUSE_MS);
  }

  /** Whether the message has left the box. A screen that is half drawn shows no box at all, and so is looked at again. */
  private async hasLeft(sending: Sending, signal: AbortSignal): Promise<boolean> {
    const { observer } = this;
    const known = (): unknown =>
      !observer.track.sending || observer.sight?.input !== undefined || observer.sight?.working;
    await this.until(() => observer.sight, signal);
    await this.until(known, signal, observer.shared.times.calm);
    return !observer.track.sending || !this.holds(sending);
  }

  /** Presses Enter until the program has taken what was pasted. False: something else has come up first. */
  async submit(signal: AbortSignal): Promise<boolean> {
    const { observer } = this;
    const { track } = observer;
    const { sending } = track;
    if (sending && observer.member.row.literal) return this.run(sending, signal);
    for (let enters = 0; sending; enters++) {
      await observer.update();
      if (!track.sending || (sending.stage === "entered" && (await this.hasLeft(sending, signal)))) break;
      if (!this.awaitsEnter(sending)) return false;
      if (enters === ENTERS)
        return this.giveUp(`The program did not take the message when Enter was pressed ${ENTERS} times.`);
      const before = observer.sight?.text;
      sending.stage = "entered";
      observer.save();
      await this.press(["Enter"]);
      const left = (): boolean => !!observer.sight && observer.sight.text !== before && !this.holds(sending);
      await this.until(() => !track.sending || left(), signal, observer.shared.times.reaction);
    }
    delivered(track);
    await observer.update();
    return true;
  }

  /** A command's line stays as it is after Enter, and a second Enter would go to the command. */
  private async run(sending: Sending, signal: AbortSignal): Promise<boolean> {
    const { observer } = this;
    const { track } = observer;
    if (sending.stage !== "entered" && !this.awaitsEnter(sending)) return false;
    sending.stage = "entered";
    observer.save();
    await this.press(["Enter"], `${sending.key}:enter`);
    if (track.told) await this.until(() => !track.sending, signal, observer.shared.times.reaction);
    delivered(track);
    await observer.update();
    return true;
  }

  /** What is left of the message in the box would hold back all later ones. */
  private async giveUp(why: string): Promise<never> {
    const { observer } = this;
    if (observer.sight?.input !== "") await this.press(observer.member.row.erase ?? []);
    observer.track.sending = undefined;
    await observer.update();
    throw new HearthError("undelivered", why);
  }

  /** The screen would show all of it, and the program would get only its start. */
  private async refuseCutLine(text: string): Promise<void> {
    const { observer } = this;
    const { unedited } = observer.member.row.screen;
    if (!unedited || text.split("\n").every((line) => Buffer.byteLength(line) <= LINE_BYTES)) return;
    if (await observer.shared.patterns.fits(unedited, subjectOf(await observer.screen())))
      throw new HearthError("undelivered", `Its program takes no line of over ${LINE_BYTES} bytes. Put it in a file.`);
  }

  /** Picks an option of the dialog that is on the screen now, if it is still the one that was asked. */
  async choose(ask: string, pick: (options: string[]) => string, signal: AbortSignal): Promise<void> {
    const { observer } = this;
    const { calm, reaction } = observer.shared.times;
    // A dialog may ignore keys at first, lest they were meant for what it has replaced.
    await Bun.sleep(Math.max(0, (observer.pending?.since ?? 0) + calm - Date.now()));
    await observer.update();
    const { pending, sight } = observer;
    if (pending?.id !== ask || (sight?.dialog && sight.dialog.text !== pending.text) || isGone(observer.terminal))
      throw new HearthError("not_found", "That dialog is no longer on the screen, so nothing was typed.");
    if (Object.keys(pending.options).length === 0) throw badUsage(onlyInPerson(observer.member.name));
    const keys = pending.options[pick(Object.keys(pending.options))] ?? [];
    observer.holding = true;
    try {
      await this.press(keys, ask);
      await this.until(() => observer.pending?.id !== ask, signal, reaction);
      await Bun.sleep(BETWEEN_KEYS_MS);
    } finally {
      // If it is still there, that may be the next one, which looks the same.
      observer.track.dialogs++;
      await observer.update();
      observer.holding = false;
      observer.tell();
    }
  }
}
