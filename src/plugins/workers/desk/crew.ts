import { HearthError } from "../../../protocol/errors.ts";
import type { ParamsOf } from "../../../protocol/methods.ts";
import { Changes } from "../../../sdk/changes.ts";
import type { Offer } from "../contract.ts";
import type { Relayed } from "../methods.ts";
import { modelFor } from "../serving.ts";
import type { Need } from "./run.ts";

const MOST_WORKERS = 1000;

export const keyOf = ({ caller, worker }: Pick<ParamsOf<"worker.reply">, "caller" | "worker">): string =>
  Bun.SHA256.hash(`${caller.name}/${worker}`, "hex").slice(0, 20);

export const serves = (offer: Offer, { model, labels }: Need): boolean =>
  !!modelFor(offer, model) && labels.every((label) => offer.labels.includes(label));

/** A worker as the server knows it. */
export class Hand {
  heard = Date.now();
  /** Counts up with each change that its poll must learn of. A later server's numbers are higher. */
  version = Date.now() * 1000;
  readonly changes = new Changes();
  readonly calls = new Map<number, Relayed & PromiseWithResolvers<unknown>>();

  constructor(
    readonly key: string,
    readonly token: string,
    public offer: Offer,
  ) {}

  wake(): void {
    this.version++;
    this.changes.tell();
  }

  relay(run: string, method: string, params: unknown): Promise<unknown> {
    const call = { number: this.version + 1, run, method, params, ...Promise.withResolvers<unknown>() };
    this.calls.set(call.number, call);
    this.wake();
    return call.promise.finally(() => this.calls.delete(call.number));
  }

  /** Fails the calls that it has not answered, of one run or of all. */
  giveUp(run?: string): void {
    const error = new HearthError("worker_lost", `The worker ${this.offer.name} went away before it answered.`);
    for (const call of this.calls.values()) if (call.run === (run ?? call.run)) call.reject(error);
  }
}

/** The workers that this server has heard from. */
export class Crew {
  readonly hands = new Map<string, Hand>();
  /** Told whenever one is heard. */
  readonly changes = new Changes();
  /** By need: a worker that has it, or that none has. */
  private readonly serving = new Map<string, Hand | undefined>();
  private readonly started = Date.now();

  constructor(public silenceSeconds: number) {}

  /** Also says whether that changes which runs can be served. */
  hear(key: string, token: string, offer: Offer): { hand: Hand; isNews: boolean } {
    const known = this.hands.get(key);
    const isNews = !known || !this.lives(key) || !Bun.deepEquals(known.offer, offer);
    if (!known) this.makeRoom();
    if (isNews) this.serving.clear();
    const hand = known ?? new Hand(key, token, offer);
    this.hands.set(key, Object.assign(hand, { offer, heard: Date.now() }));
    this.changes.tell();
    return { hand, isNews };
  }

  private makeRoom(): void {
    if (this.hands.size >= MOST_WORKERS) for (const key of this.hands.keys()) this.lives(key) || this.hands.delete(key);
    if (this.hands.size >= MOST_WORKERS) throw new HearthError("too_many", `The server has ${MOST_WORKERS} workers.`);
  }

  /** One that an earlier server knew has the whole silence to find this one. */
  private secondsLeft(key: string): number {
    return ((this.hands.get(key)?.heard ?? this.started) - Date.now()) / 1000 + this.silenceSeconds;
  }

  lives(key: string): boolean {
    return this.secondsLeft(key) > 0;
  }

  /** Waits until it is heard again, or its silence is too long. */
  answers(key: string, signal: AbortSignal): Promise<boolean> {
    const before = this.hands.get(key)?.heard;
    return this.changes.until(() => this.hands.get(key)?.heard !== before, signal, Math.max(0, this.secondsLeft(key)));
  }

  /** It is asked of each queued run every second. */
  canServe(need: Need): boolean {
    const key = `${need.labels} ${need.model}`;
    const known = this.serving.get(key);
    if (this.serving.has(key) && (!known || this.lives(known.key))) return !!known;
    const found = this.living().find(({ offer }) => serves(offer, need));
    this.serving.set(key, found);
    return !!found;
  }

  living(): Hand[] {
    return [...this.hands.values()].filter(({ key }) => this.lives(key));
  }
}
