import * as z from "zod/mini";
import { method } from "../../protocol/methods.ts";

/** What a push message holds, once the browser has decrypted it. */
export interface Pushed {
  notifications: {
    title: string;
    body: string;
    /** One replaces an earlier one with the same. */
    tag: string;
    /** The place in the page that it leads to. */
    hash: string;
  }[];
}

export interface PushState {
  /** The server's, to subscribe with. */
  key: string;
  /** The caller's. */
  subscription?: { endpoint: string; finished: boolean; problem?: string };
}

/** Set by the server, whatever a client sends. */
const caller = z.optional(z.object({ session: z.optional(z.string()) }));
const short = z.string().check(z.maxLength(2048));

export const pushMethods = {
  "push.state": method<PushState>()("The key to subscribe with, and this browser's subscription.", { caller }),
  "push.subscribe": method()(
    "Notify this browser until its session ends, in place of how it was notified. With `finished`, also of turns that went well.",
    { endpoint: short, keys: z.object({ p256dh: short, auth: short }), finished: z.optional(z.boolean()), caller },
  ),
  "push.unsubscribe": method()("Notify this browser no longer.", { caller }),
  "push.test": method()("Send this browser a notification, and fail if its push service does not take it.", { caller }),
};

type PushMethods = typeof pushMethods;

declare module "../../protocol/methods.ts" {
  interface Methods extends PushMethods {}
}
