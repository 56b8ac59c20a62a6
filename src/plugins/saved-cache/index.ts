import type { Chunk } from "../../agent/model.ts";
import { depotOf } from "../../engines/depot.ts";
import type { Plugin } from "../../sdk/plugin.ts";
import { kinds } from "../../store/setting-kinds.ts";
import { MANAGED } from "../../store/settings-table.ts";
import type { Slots } from "./slots.ts";

declare module "../../store/settings-table.ts" {
  interface Settings {
    /** In MiB. */
    cacheDisk: number;
  }
}

/** Keeps each thread's cache of Hearth's own llama.cpp on disk, so that it outlasts the engine. */
export const savedCachePlugin: Plugin = {
  name: "saved-cache",
  settings: {
    cacheDisk: {
      ...kinds.amount(0),
      default: 10_240,
      summary: "MiB of disk for the threads' saved caches of Hearth's llama.cpp; 0 saves none",
    },
  },
  setup({ storage, paths, env }) {
    const depot = depotOf(paths, env);
    let slots: Promise<Slots> | undefined;
    return {
      async turn(turn, next) {
        await next(turn).finally(async () => (await slots)?.turnEnded(turn));
      },
      request(context, next) {
        const { model, thread } = context.turn;
        if (model.info.baseUrl !== MANAGED || thread.settings.cacheDisk === 0) return next(context);
        slots ??= import("./slots.ts").then(({ Slots }) => new Slots(depot, storage));
        const ready = slots;
        return (async function* (): AsyncIterable<Chunk> {
          yield* (await ready).request(context, next);
        })();
      },
      async forget(thread) {
        await (await slots)?.settled();
        await (await import("./slots.ts")).forgetThread(depot, storage, thread);
      },
      async closed({ id, parent }) {
        // A child has one turn, so its slot is the first to be taken and is not worth a file.
        if (parent && slots) await (await import("./slots.ts")).forgetThread(depot, storage, id);
      },
      close: async () => (await slots)?.settled(),
    };
  },
};
