import { toFailure } from "../../protocol/errors.ts";
import { type Clock, Stepper } from "../../sdk/clock.ts";
import { type Member, signalsFrom } from "../../sdk/fleet-following.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { Content } from "../../workspace/content.ts";
import { isFull, judge, type Keep, MOST_RESUMES, pause, promptTime, resumeTime, spent, takeIn } from "./keep-state.ts";

const RESUME = "The usage limit has reset. Go on where you stopped.";
/** As when someone is typing there. */
const WHEN_BUSY_MS = 30_000;

/** Does for one member what its `keep` says. Each step decides from how things stand then, and nothing is queued. */
export class Keeper {
  private readonly ended = new AbortController();
  private readonly signal: AbortSignal;
  readonly stepper: Stepper;
  private content?: Content;

  /** `store` is given undefined when nothing is left to do. */
  constructor(
    readonly keep: Keep,
    private readonly context: PluginContext,
    private readonly clock: Clock,
    ending: AbortSignal,
    private readonly store: (keep?: Keep) => Promise<void>,
  ) {
    this.signal = AbortSignal.any([ending, this.ended.signal]);
    this.stepper = new Stepper(clock, this.signal, () => this.step());
  }

  end(): void {
    this.ended.abort();
  }

  /** Also keeps a step from going on once the keeping has ended or been replaced. */
  private async save(): Promise<void> {
    this.signal.throwIfAborted();
    await this.store(this.keep);
    this.signal.throwIfAborted();
  }

  private async note(text: string): Promise<void> {
    this.signal.throwIfAborted();
    await this.context.host.call("fleet.note", { member: this.keep.member, text }).catch(() => {});
  }

  private async finish(why?: string): Promise<undefined> {
    if (why) await this.note(`No longer kept going: ${why}.`);
    this.signal.throwIfAborted();
    this.end();
    await this.store(undefined);
  }

  private async contentOf({ cwd, place }: Member): Promise<string | undefined> {
    if (place) return undefined;
    this.content ??= new Content({ root: cwd, paths: this.context.paths });
    return (await this.content.digest(this.signal))?.toString();
  }

  /** The member as it is now. Signals are read last, so those behind its state are all in. */
  private async look(): Promise<Member | undefined> {
    const { keep } = this;
    const { host } = this.context;
    const { turn } = keep;
    const member = (await host.call("fleet.list", {})).find(({ id }) => id === keep.member);
    if (!member) return this.finish();
    if (member.restorable) return this.finish("a reboot ended it");
    for (const signal of await signalsFrom(host, { after: keep.cursor })) {
      keep.cursor = signal.seq;
      const why = signal.member === member.id && takeIn(keep, signal, this.clock.now());
      if (why) return this.finish(why);
    }
    // A turn that has ended since the list was read makes that stale.
    return keep.turn === turn ? member : this.look();
  }

  private async send(text: string): Promise<void> {
    const { id, member, turn } = this.keep;
    await this.save();
    await this.context.host.call("fleet.send", { member, text, key: `keep:${id}:${turn.seq}` });
  }

  /** The pause lasts until a turn has ended in another way, so nothing can overtake the message that resumes it. */
  private async resume(member: Member): Promise<number | undefined> {
    const { keep } = this;
    if (keep.streaks.limited > MOST_RESUMES) return this.finish(`it was still limited after ${MOST_RESUMES} tries`);
    const time = keep.afterLimit || keep.prompt ? (keep.paused?.resume ?? resumeTime(keep, member)) : undefined;
    keep.paused = { resume: time };
    if (time === undefined || time > this.clock.now()) return time;
    if (member.state === "idle") await this.send(RESUME);
    return undefined;
  }

  /** Stored first: after a crash, a trim is rather left out than done twice. Gives the time to look again. */
  private async trim({ id, used = 0 }: Member, how: "compact" | "clear"): Promise<number> {
    const { keep, clock } = this;
    const { trimmed } = keep;
    keep.trimmed = { used };
    await this.save();
    const failure = await this.context.host.call("fleet.trim", { member: id, how }).then(() => undefined, toFailure);
    if (failure?.code === "busy") {
      keep.trimmed = trimmed;
      return clock.now() + WHEN_BUSY_MS;
    }
    await this.note(failure ? `It could not ${how}: ${failure.message}` : `Had it ${how} at ${used} tokens.`);
    return clock.now();
  }

  /** Does one thing at most, and gives the time to look again. After slow work that is now, since much may have changed. */
  private async act(member: Member): Promise<number | undefined> {
    const { keep, clock } = this;
    const full = isFull(keep, member);
    const why = spent(keep, clock.now());
    if (why) {
      await this.note(`No longer prompted: ${why}.`);
      keep.prompt = undefined;
    }
    if (!keep.prompt && !keep.afterLimit && !keep.trim) return this.finish();
    // As when the message that should resume it could not be delivered.
    if (member.limited && !keep.paused) pause(keep);
    if (keep.paused) return this.resume(member);
    if (member.state !== "idle") return undefined;
    if (keep.prompt && !keep.turn.judged) {
      const { text } = await this.context.host.call("fleet.read", { member: member.id });
      judge(keep, text, await this.contentOf(member));
      return clock.now();
    }
    if (full && keep.trim) return this.trim(member, keep.trim.how);
    if (!keep.prompt) return undefined;
    if (promptTime(keep) > clock.now()) return promptTime(keep);
    await this.send(keep.prompt.text);
    return undefined;
  }

  private async step(): Promise<number | undefined> {
    const member = await this.look();
    if (!member) return undefined;
    const next = await this.act(member);
    await this.save();
    return Math.min(next ?? Infinity, this.keep.prompt?.until ?? Infinity);
  }
}
