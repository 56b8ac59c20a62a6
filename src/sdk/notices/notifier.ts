import { oneLine } from "../../protocol/text.ts";
import { type Clock, Stepper } from "../clock.ts";
import { followSignals, type Signal, signalsFrom } from "../fleet-following.ts";
import type { PluginContext } from "../plugin.ts";
import { userSettings } from "../user-settings.ts";
import type { Message, Notice, ToldKind } from "./notice.ts";
import type { Refusal } from "./posting.ts";

/** What is stored of a webhook or a browser that is told what happens. */
export interface Recipient {
  on: ToldKind[];
  /** The start of what a member said goes with it. */
  text: boolean;
  /** How the last delivery went. */
  last?: { time: number; problem?: string };
  /** The last signal that has been taken in. */
  cursor: number;
  /** By member and kind: what is yet to be told and when, and until when a repeat is held back. */
  waiting: Record<string, Notice & { due: number }>;
  quiet: Record<string, number>;
  /** The message that is on its way. */
  out?: Message & { tries: number; due: number };
}

/** How it is reached. */
interface Way {
  context: PluginContext;
  clock: Clock;
  ending: AbortSignal;
  /** The server's flags. */
  options: Record<string, unknown>;
  /** What the digest calls it. */
  title: string;
  /** Whether repeats of a kind are held back, as all are without this. */
  folds?(kind: Notice["kind"]): boolean;
  save(): Promise<void>;
  send(message: Message, signal: AbortSignal): Promise<Refusal | undefined>;
}

/** What comes within this time goes in one message, and a question that is answered within it in none. */
const GATHER_MS = 3000;
const REPEAT_MS = 5 * 60_000;
const RETRY_MS = [10_000, 60_000, 300_000, 1_800_000];
const MOST_WAITING = 200;

/** Nothing of the conversation is left in it. */
const withoutText = ({ text: _, title: __, ...notice }: Notice): Notice => notice;

function takeIn(recipient: Recipient, { member, name, kind, time, text, localOnly, guest }: Signal, now: number): void {
  if (kind === "answered") {
    delete recipient.waiting[`${member} blocked`];
    delete recipient.quiet[`${member} blocked`];
  }
  const wanted = recipient.on.find((each) => each === kind);
  const key = `${member || name} ${kind}`;
  const earlier = recipient.waiting[key];
  if (!wanted || (!earlier && Object.keys(recipient.waiting).length >= MOST_WAITING)) return;
  const notice: Notice = {
    ...{ member, kind: wanted, time, count: (earlier?.count ?? 0) + 1, text: text && oneLine(text, 300) },
    ...(guest ? { name: `thread ${member}`, title: name } : { name }),
  };
  const due = earlier?.due ?? Math.max(now + GATHER_MS, recipient.quiet[key] ?? 0);
  recipient.waiting[key] = { ...(recipient.text && !localOnly ? notice : withoutText(notice)), due };
}

function gather(recipient: Recipient, now: number, folds: Way["folds"]): void {
  const waiting = Object.entries(recipient.waiting);
  if (!waiting.some(([, { due }]) => due <= now)) return;
  recipient.quiet = Object.fromEntries(Object.entries(recipient.quiet).filter(([, until]) => until > now));
  const ready = waiting.filter(([key]) => !recipient.quiet[key]);
  for (const [key, { kind }] of ready) {
    delete recipient.waiting[key];
    if (folds?.(kind) ?? true) recipient.quiet[key] = now + REPEAT_MS;
  }
  const notices = ready.map(([, { due: _, ...notice }]) => notice);
  notices.sort((a, b) => +(b.kind === "blocked") - +(a.kind === "blocked"));
  recipient.out = { id: crypto.randomUUID(), notices, tries: 0, due: now };
}

/** Tells one recipient what happens. Each has its own, so that a dead one holds up no other. */
export class Notifier<Stored extends Recipient> {
  private readonly ended = new AbortController();
  private readonly signal: AbortSignal;

  constructor(
    readonly recipient: Stored,
    private readonly way: Way,
  ) {
    this.signal = AbortSignal.any([way.ending, this.ended.signal]);
    const stepper = new Stepper(way.clock, this.signal, () => this.step());
    void followSignals(way.context.host, this.signal, () => void stepper.poke());
  }

  end(): void {
    this.ended.abort();
  }

  /** Whether text may leave the machine now. Settings that cannot be read allow none. */
  private async mayQuote(): Promise<boolean> {
    const { localOnly } = await userSettings(this.way.context).catch(() => ({ localOnly: true }));
    return !localOnly && !this.way.options.localOnly;
  }

  private async deliver(out: NonNullable<Recipient["out"]>): Promise<void> {
    const { recipient } = this;
    const { clock, context, title, send, save } = this.way;
    const notices = (await this.mayQuote()) ? out.notices : out.notices.map(withoutText);
    const refusal = await send({ id: out.id, notices }, this.signal);
    const delay = refusal?.passing ? RETRY_MS[out.tries] : undefined;
    // One note for as long as it keeps failing in one way.
    const news = refusal && delay === undefined && (out.tries > 0 || refusal.problem !== recipient.last?.problem);
    recipient.last = { time: clock.now(), problem: refusal?.problem };
    recipient.out = delay === undefined ? undefined : { ...out, tries: out.tries + 1, due: clock.now() + delay };
    await save();
    if (news) await context.host.call("fleet.note", { text: `${title} missed a message: ${refusal.problem}.` });
  }

  private async step(): Promise<number> {
    const { recipient } = this;
    const { clock, context, folds, save } = this.way;
    const { host } = context;
    const signals = await signalsFrom(host, { after: recipient.cursor });
    const members = signals.some(({ kind }) => kind === "exited") ? await host.call("fleet.list", {}) : [];
    for (const signal of signals) {
      // One that has left the fleet was stopped or closed on purpose, which is no news.
      if (signal.kind !== "exited" || members.some(({ id }) => id === signal.member))
        takeIn(recipient, signal, clock.now());
      recipient.cursor = signal.seq;
    }
    if (!recipient.out) gather(recipient, clock.now(), folds);
    await save();
    if (recipient.out && recipient.out.due <= clock.now()) await this.deliver(recipient.out);
    return recipient.out?.due ?? Math.min(...Object.values(recipient.waiting).map(({ due }) => due));
  }
}
