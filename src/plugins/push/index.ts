import type { Clock } from "../../sdk/clock.ts";
import type { Plugin } from "../../sdk/plugin.ts";
import { defineResident } from "../../sdk/resident.ts";
import type { Connect } from "./endpoint.ts";
import type { Subscriptions } from "./subscriptions.ts";

const KEY = "subscriptions";

export const pushWith = (clock?: Clock, connect?: Connect): Plugin => ({
  name: "push",
  setup: (context) => ({
    resident: defineResident({
      group: "push",
      contract: async () => (await import("./contract.ts")).pushMethods,
      async start(ending, options) {
        let loaded: Promise<Subscriptions> | undefined;
        const all = (): Promise<Subscriptions> =>
          (loaded ??= import("./subscriptions.ts").then(({ Subscriptions }) =>
            Subscriptions.load({ context, clock, connect, ending, options, key: KEY }),
          ));
        if (await context.storage.get(KEY)) await all();
        return {
          handlers: {
            "push.state": async ({ caller }) => (await all()).state(caller?.session),
            "push.subscribe": async ({ caller, ...given }) => (await all()).add(caller?.session, given),
            "push.unsubscribe": async ({ caller }) => (await all()).remove(caller?.session),
            "push.test": async ({ caller }) => (await all()).test(caller?.session),
          },
        };
      },
    }),
  }),
});

/** Tells signed-in browsers that a member needs the user. */
export const pushPlugin = pushWith();
