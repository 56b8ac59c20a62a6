import { encrypt, generateVAPIDKeys, getVapidHeaders, type VapidKeys } from "web-push";
import { badUsage, HearthError } from "../../protocol/errors.ts";
import type { ParamsOf } from "../../protocol/methods.ts";
import { type Clock, systemClock } from "../../sdk/clock.ts";
import { newestSignal } from "../../sdk/fleet-following.ts";
import { type Message, TOLD_KINDS, testMessage } from "../../sdk/notices/notice.ts";
import { Notifier, type Recipient } from "../../sdk/notices/notifier.ts";
import { postOnce, type Refusal } from "../../sdk/notices/posting.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { attempt } from "../../workspace/look.ts";
import type { PushState } from "./contract.ts";
import { type Connect, connectPublicly, endpointOf } from "./endpoint.ts";
import { payloadOf } from "./payload.ts";

const MOST = 50;
const KEPT_SECONDS = 24 * 3600;
/** Push services demand a contact, and are told nothing of the user. */
const SUBJECT = "mailto:hearth@example.com";
const ENCODING = "aes128gcm";
const GONE = [404, 410];

type Given = Omit<ParamsOf<"push.subscribe">, "caller">;

interface Subscription extends Recipient, Pick<Given, "endpoint" | "keys"> {
  session: string;
}

interface Setting {
  context: PluginContext;
  clock?: Clock;
  connect?: Connect;
  ending: AbortSignal;
  /** The server's flags. */
  options: Record<string, unknown>;
  /** Of the storage. */
  key: string;
}

const sealed = ({ p256dh, auth }: Given["keys"], payload: string): Uint8Array<ArrayBuffer> =>
  new Uint8Array(encrypt(p256dh, auth, payload, ENCODING).cipherText);

/** One for each session that has asked for notifications. */
export class Subscriptions {
  private readonly notifiers = new Map<string, Notifier<Subscription>>();
  private readonly clock: Clock;

  private constructor(
    private readonly setting: Setting,
    private readonly vapid: VapidKeys,
  ) {
    this.clock = setting.clock ?? systemClock;
  }

  static async load(setting: Setting): Promise<Subscriptions> {
    const { storage } = setting.context;
    const all = new Subscriptions(
      setting,
      await storage.update<VapidKeys>("vapid", (keys) => keys ?? generateVAPIDKeys()),
    );
    for (const subscription of (await storage.get<Subscription[]>(setting.key)) ?? []) all.run(subscription);
    await all.dropSignedOut();
    return all;
  }

  private async save(): Promise<void> {
    const { ending, context, key } = this.setting;
    ending.throwIfAborted();
    const all = [...this.notifiers.values()].map(({ recipient }) => recipient);
    await context.storage.update(key, () => (all.length > 0 ? all : undefined));
  }

  private run(subscription: Subscription): void {
    const notifier = new Notifier(subscription, {
      ...this.setting,
      clock: this.clock,
      title: "A browser's push service",
      // A notification replaces the last one about its member, and the user waits for each question.
      folds: (kind) => kind !== "blocked",
      save: () => this.save(),
      send: (message, signal) => this.send(subscription, message, signal),
    });
    this.notifiers.set(subscription.session, notifier);
  }

  private async drop(meant: (subscription: Subscription) => boolean): Promise<void> {
    const ended = [...this.notifiers.values()].filter(({ recipient }) => meant(recipient));
    for (const notifier of ended) {
      notifier.end();
      this.notifiers.delete(notifier.recipient.session);
    }
    if (ended.length > 0) await this.save();
  }

  private async dropSignedOut(): Promise<void> {
    const known = [...this.notifiers.keys()];
    const sessions = await this.setting.context.host.call("access.sessions", {});
    await this.drop(({ session }) => known.includes(session) && sessions.every(({ id }) => id !== session));
  }

  private async send(
    subscription: Subscription,
    { notices }: Message,
    ending: AbortSignal,
  ): Promise<Refusal | undefined> {
    const { context, connect = connectPublicly(context.env) } = this.setting;
    await this.dropSignedOut();
    const payload = payloadOf(notices, await context.host.call("fleet.watch", { seconds: 0 }));
    if (!payload || this.notifiers.get(subscription.session)?.recipient !== subscription) return undefined;
    const url = endpointOf(subscription.endpoint);
    const { publicKey, privateKey } = this.vapid;
    const headers = {
      authorization: getVapidHeaders(url.origin, SUBJECT, publicKey, privateKey, ENCODING).Authorization,
      "content-encoding": ENCODING,
      "content-type": "application/octet-stream",
      ttl: String(KEPT_SECONDS),
      urgency: notices.some(({ kind }) => kind === "blocked" || kind === "test") ? "high" : "normal",
    };
    const body = sealed(subscription.keys, payload);
    const refusal = await postOnce((init) => connect(url, { ...init, headers, body }), ending);
    if (GONE.includes(refusal?.status ?? 0)) await this.drop((other) => other === subscription);
    return refusal;
  }

  state(session = ""): PushState {
    const own = this.notifiers.get(session)?.recipient;
    return {
      key: this.vapid.publicKey,
      subscription: own && {
        endpoint: own.endpoint,
        finished: own.on.includes("finished"),
        problem: own.last?.problem,
      },
    };
  }

  async add(session: string | undefined, { endpoint, keys, finished }: Given): Promise<void> {
    if (!session) throw badUsage("Only a browser that is signed in can subscribe.");
    endpointOf(endpoint);
    if (!attempt(() => sealed(keys, "?"))) throw badUsage("Those are not a subscription's keys.");
    await this.dropSignedOut();
    const cursor = await newestSignal(this.setting.context.host);
    // A browser that has signed in anew brings the endpoint of its last session.
    const replaced = (other: Subscription): boolean => other.session === session || other.endpoint === endpoint;
    if ([...this.notifiers.values()].filter(({ recipient }) => !replaced(recipient)).length >= MOST)
      throw new HearthError("too_many", `${MOST} browsers are notified already. Sign one out first.`);
    const on = TOLD_KINDS.filter((kind) => finished || kind !== "finished");
    // Nothing is awaited between the two, or two calls at once could both stay.
    const dropping = this.drop(replaced);
    this.run({ session, endpoint, keys, on, text: true, cursor, waiting: {}, quiet: {} });
    await dropping;
    await this.save();
  }

  remove(session?: string): Promise<void> {
    return this.drop((subscription) => subscription.session === session);
  }

  async test(session = ""): Promise<void> {
    const own = this.notifiers.get(session)?.recipient;
    if (!own) throw new HearthError("not_found", "This browser has not turned notifications on.");
    const refusal = await this.send(own, testMessage(this.clock.now()), this.setting.ending);
    if (refusal) throw new HearthError("push", `The browser's push service did not take it: ${refusal.problem}.`);
  }
}
