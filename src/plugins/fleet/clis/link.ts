import { badUsage, HearthError } from "../../../protocol/errors.ts";
import { lane } from "../../../protocol/lane.ts";
import type { Link } from "../driver.ts";
import { isGone, isRestorable, onlyInPerson } from "./condition.ts";
import type { Observer } from "./observer.ts";
import { sinceCommand, sinceEcho, squash } from "./sight.ts";
import { answerOf, turnTo } from "./track.ts";
import { SCROLLBACK, Typist } from "./typist.ts";

type Answer = Parameters<Link["answer"]>[0];

const STOPPING_MS = 5000;
const ERASING_MS = 500;
const READ_SCROLLBACK = 200;

function optionFor({ option, decision }: Answer, options: string[]): string {
  const named =
    options.find((one) => one.toLowerCase() === option?.trim().toLowerCase()) ?? options[Number(option) - 1];
  const meant = { once: /^(?:Yes|Allow once)/, no: /^(?:No\b|Reject)/ }[decision as string];
  const found = option ? named : options.find((one) => meant?.test(one));
  if (found) return found;
  throw badUsage(`Answer with one of: ${options.map((one, at) => `${at + 1}. ${one}`).join("; ")}`);
}

/** The verbs, for a program in a terminal. */
export class TerminalLink implements Link {
  readonly literal?: boolean;
  private readonly typist: Typist;
  private readonly keyboard = lane();
  private readonly messages = lane();
  private readonly released: AbortSignal;

  constructor(
    private readonly observer: Observer,
    private readonly relaunch: () => Promise<void>,
  ) {
    this.literal = observer.member.row.literal;
    this.typist = new Typist(observer);
    this.released = observer.released.signal;
  }

  private atKeyboard<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.keyboard(() => this.observer.closely(() => this.observer.update().then(work)));
  }

  send(key: string, text: string, given: AbortSignal): Promise<void> {
    const { observer, typist } = this;
    const signal = AbortSignal.any([given, this.released]);
    const done = (): boolean => observer.track.sent.includes(key);
    const attempt = async (): Promise<boolean> => {
      signal.throwIfAborted();
      if (done()) return true;
      if (!typist.resumes(key)) {
        if (!typist.ready) return false;
        await typist.type(key, text, signal);
      }
      return typist.submit(signal);
    };
    const afterExit = (error: unknown): boolean => {
      const { terminal, track } = observer;
      // It is kept until the member has been restored.
      if (isRestorable(terminal)) return false;
      // A command such as `exit` has been delivered, though nothing is left to say so.
      if (isGone(terminal) && track.sending?.key === key && track.sending.stage === "entered") return true;
      throw error;
    };
    const deliver = async (): Promise<boolean> => {
      await observer.changes.until(() => done() || !isRestorable(observer.terminal), signal);
      await typist.until(() => done() || typist.ready || typist.resumes(key), signal);
      return this.atKeyboard(attempt);
    };
    return this.messages(async () => {
      while (!(await deliver().catch(afterExit))) signal.throwIfAborted();
    });
  }

  /** Whether its own words are known, and not only its screen. */
  private get speaks(): boolean {
    const { track, member } = this.observer;
    return !member.row.literal && Boolean(track.told || track.transcript);
  }

  async read(screen: boolean): Promise<{ text: string; from: "answer" | "screen" }> {
    await this.observer.update(false);
    if (!screen && this.speaks) return { text: answerOf(this.observer.track), from: "answer" };
    const { text } = await this.observer.screen(screen ? 0 : READ_SCROLLBACK);
    return { text: text.replaceAll("\u00a0", " ").trimEnd(), from: "screen" };
  }

  async hasSaid(text: string): Promise<boolean> {
    const { observer } = this;
    const gone = isGone(observer.terminal);
    if (gone) await observer.update(false);
    const { message, sending, said } = observer.track;
    if (this.speaks) return said.includes(text);
    if (sending && !(gone && sending.stage === "entered")) return false;
    const screen = await observer.screen(SCROLLBACK).catch(() => ({ text: "" }));
    const [now, before] = [screen.text, observer.member.folder.read("before") ?? ""];
    const gained = message ? (this.literal ? sinceCommand : sinceEcho)(before, now, message.text) : now;
    if (gained !== undefined) return gained.includes(text);
    return now.includes(text) && !squash(`${before}${message?.text}`).includes(squash(text));
  }

  async says(text: string, given: AbortSignal): Promise<void> {
    const { observer } = this;
    const signal = AbortSignal.any([given, this.released]);
    if (this.speaks) return void (await observer.changes.until(() => observer.track.said.includes(text), signal));
    await observer.closely(async () => {
      for (;;) {
        const [{ reports }, start] = [observer, performance.now()];
        if (await this.hasSaid(text)) return;
        // A long scrollback that keeps growing is not to take all of the server's time.
        await Bun.sleep((performance.now() - start) * 4);
        await observer.changes.until(() => observer.reports !== reports, signal);
      }
    });
  }

  answer(answer: Answer): Promise<void> {
    return this.atKeyboard(() =>
      this.typist.choose(answer.ask, (options) => optionFor(answer, options), this.released),
    );
  }

  interrupt(): Promise<void> {
    const { observer, typist, released } = this;
    const { row } = observer.member;
    return this.atKeyboard(async () => {
      const { track, sight, pending } = observer;
      if (isGone(observer.terminal) || !sight || (!track.turn.open && !pending)) return;
      if (pending && (!track.turn.open || sight.dialog) && Object.keys(pending.options).length === 0)
        throw badUsage(onlyInPerson(observer.member.name));
      if (!row.interrupt) throw badUsage("Its row names no keys with which to interrupt it.");
      track.turn.stopping = !!track.turn.open;
      // A second Escape would go to whatever follows a dialog.
      await typist.press(pending ? row.interrupt.slice(0, 1) : row.interrupt);
      await observer.update();
      const over = (): boolean => !track.turn.open || isGone(observer.terminal);
      if (!(await typist.until(over, released, STOPPING_MS))) return;
      await observer.update();
      // The box was empty, so what stands there now is the prompt that the program has put back.
      if (sight.input !== "" || !observer.sight?.input || row.literal) return;
      await typist.press(row.erase ?? []);
      await typist.until(() => typist.ready, released, ERASING_MS);
    });
  }

  trim(how: "compact" | "clear"): Promise<void> {
    const { observer, typist, released } = this;
    const command = observer.member.row[how];
    return this.atKeyboard(async () => {
      const { track } = observer;
      const { conversation } = track;
      if (!command) throw badUsage(`Its row names no command with which to ${how} it.`);
      // The screen may still show the turn that has just ended.
      await typist.until(() => !observer.sight?.working || track.turn.open, released, observer.shared.times.reaction);
      if (!typist.ready || track.sending || track.limited)
        throw new HearthError("busy", "It is at work or under a limit, or someone is typing there.");
      await typist.type(crypto.randomUUID(), command, released, true);
      if (!(await typist.submit(released))) {
        track.sending = undefined;
        throw new HearthError("busy", `A dialog came up before ${command} was sent.`);
      }
      track.used = undefined;
      if (how === "clear") {
        await typist.until(() => track.conversation !== conversation || !track.turn.open, released, STOPPING_MS);
        // Some name the next conversation only with its first message.
        if (track.conversation === conversation) turnTo(track, undefined);
      }
      await observer.update();
    });
  }

  restore(): Promise<void> {
    return this.atKeyboard(this.relaunch);
  }

  async stop(): Promise<void> {
    const { member, shared, terminal } = this.observer;
    if (terminal) await shared.host.call("terminal.close", { terminal: member.terminal });
    this.release();
    member.folder.remove();
  }

  release(): void {
    this.observer.release();
  }
}
