import { oneLine } from "../../protocol/text.ts";
import { type Clock, Stepper } from "../../sdk/clock.ts";
import { type Signal, signalsFrom } from "../../sdk/fleet-following.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import type { Webhook } from "./contract.ts";
import type { Message, Notice } from "./forms.ts";
import { post } from "./posting.ts";

export interface Hook extends Webhook {
  url: string;
  /** The last signal that has been taken in. */
  cursor: number;
  /** By member and kind: what is yet to be told and when, and until when a repeat is held back. */
  waiting: Record<string, Notice & { due: number }>;
  quiet: Record<string, number>;
  /** The message that is on its way. */
  out?: Message & { tries: number; due: number };
}

/** What comes within this time goes in one message, and a question that is answered within it in none. */
const GATHER_MS = 3000;
const REPEAT_MS = 5 * 60_000;
const RETRY_MS = [10_000, 60_000, 300_000, 1_800_000];
const MOST_WAITING = 200;

/** Nothing of the conversation is left in it. */
const withoutText = ({ text: _, title: __, ...notice }: Notice): Notice => notice;

function takeIn(hook: Hook, { member, name, kind, time, text, localOnly, guest }: Signal, now: number): void {
  if (kind === "answered") {
    delete hook.waiting[`${member} blocked`];
    delete hook.quiet[`${member} blocked`];
  }
  const wanted = hook.on.find((each) => each === kind);
  const key = `${member || name} ${kind}`;
  const earlier = hook.waiting[key];
  if (!wanted || (!earlier && Object.keys(hook.waiting).length >= MOST_WAITING)) return;
  const notice: Notice = {
    ...{ member, kind: wanted, time, count: (earlier?.count ?? 0) + 1, text: text && oneLine(text, 300) },
    ...(guest ? { name: `thread ${member}`, title: name } : { name }),
  };
  const due = earlier?.due ?? Math.max(now + GATHER_MS, hook.quiet[key] ?? 0);
  hook.waiting[key] = { ...(hook.text && !localOnly ? notice : withoutText(notice)), due };
}

function gather(hook: Hook, now: number): void {
  const waiting = Object.entries(hook.waiting);
  if (!waiting.some(([, { due }]) => due <= now)) return;
  hook.quiet = Object.fromEntries(Object.entries(hook.quiet).filter(([, until]) => until > now));
  const ready = waiting.filter(([key]) => !hook.quiet[key]);
  for (const [key] of ready) {
    delete hook.waiting[key];
    hook.quiet[key] = now + REPEAT_MS;
  }
  const notices = ready.map(([, { due: _, ...notice }]) => notice);
  notices.sort((a, b) => +(b.kind === "blocked") - +(a.kind === "blocked"));
  hook.out = { id: crypto.randomUUID(), notices, tries: 0, due: now };
}

/** Tells one webhook what happens. Each has its own, so that a dead one holds up no other. */
export class Notifier {
  readonly ended = new AbortController();
  readonly stepper: Stepper;
  private readonly signal: AbortSignal;

  constructor(
    readonly hook: Hook,
    private readonly context: PluginContext,
    private readonly clock: Clock,
    ending: AbortSignal,
    private readonly save: () => Promise<void>,
    /** Whether text may leave the machine now. */
    private readonly mayQuote: () => Promise<boolean>,
  ) {
    this.signal = AbortSignal.any([ending, this.ended.signal]);
    this.stepper = new Stepper(clock, this.signal, () => this.step());
  }

  private async deliver(out: NonNullable<Hook["out"]>): Promise<void> {
    const { hook, clock } = this;
    const notices = (await this.mayQuote()) ? out.notices : out.notices.map(withoutText);
    const refusal = await post(hook, { id: out.id, notices }, this.signal);
    const delay = refusal?.passing ? RETRY_MS[out.tries] : undefined;
    // One note for as long as it keeps failing in one way.
    const news = refusal && delay === undefined && (out.tries > 0 || refusal.problem !== hook.last?.problem);
    hook.last = { time: clock.now(), problem: refusal?.problem };
    hook.out = delay === undefined ? undefined : { ...out, tries: out.tries + 1, due: clock.now() + delay };
    await this.save();
    if (news)
      await this.context.host.call("fleet.note", {
        text: `Webhook ${hook.name} missed a message: ${refusal.problem}.`,
      });
  }

  private async step(): Promise<number> {
    const { hook, clock } = this;
    const { host } = this.context;
    const signals = await signalsFrom(host, { after: hook.cursor });
    const members = signals.some(({ kind }) => kind === "exited") ? await host.call("fleet.list", {}) : [];
    for (const signal of signals) {
      // One that has left the fleet was stopped or closed on purpose, which is no news.
      if (signal.kind !== "exited" || members.some(({ id }) => id === signal.member)) takeIn(hook, signal, clock.now());
      hook.cursor = signal.seq;
    }
    if (!hook.out) gather(hook, clock.now());
    await this.save();
    if (hook.out && hook.out.due <= clock.now()) await this.deliver(hook.out);
    return hook.out?.due ?? Math.min(...Object.values(hook.waiting).map(({ due }) => due));
  }
}
