import type { Threads } from "../sdk/placement.ts";
import { shortId } from "../store/ids.ts";
import { LEASE_MS } from "../store/store.ts";
import { checked } from "./inbox.ts";
import { keysIn, keyVariables, redact } from "./keys.ts";
import { flagsFor, type Services } from "./services.ts";

/** Writes to threads without opening them, so that nothing in them runs here. */
export function unopened(services: Services): Threads {
  const { store, feed, artifacts, env, paths, settings } = services;
  return {
    store,
    artifacts,
    options: (given, isNew) => settings.stacked(flagsFor(services, isNew), given),
    publish: (event) => feed.publish(event),
    async hold(thread) {
      const kept = await store.lease(thread);
      const unuse = await feed.use(thread);
      if (!kept) await services.taken(thread);
      const renewal = setInterval(() => store.renew(thread).catch(() => {}), LEASE_MS / 4).unref();
      return {
        async release(leaving) {
          clearInterval(renewal);
          await store.release(thread, leaving).finally(unuse);
          if (leaving) services.released(thread);
        },
      };
    },
    addInput: (thread, input) =>
      store.addInput(thread, redact(checked(input), keysIn(env, keyVariables(settings.defaults()), paths.data))),
    async append(thread, draft, delivers) {
      const [last] = await store.tail(thread, 1);
      const entry = {
        ...draft,
        id: shortId(10),
        parent: last?.id ?? null,
        seq: (last?.seq ?? 0) + 1,
        time: Date.now(),
      };
      await store.append(thread, entry, { sync: true, delivers });
      feed.publish({ type: "entry", thread, entry });
      return entry;
    },
  };
}
