import { existsSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { PASS_VARIABLE } from "../../protocol/pass.ts";
import type { Contribution, Plugin, PluginContext } from "../../sdk/plugin.ts";
import { defineResident } from "../../sdk/resident.ts";
import { cliSettings } from "./clis/settings.ts";
import { Passes } from "./passes.ts";

function setup(context: PluginContext): Contribution {
  const passes = new Passes(context.storage);
  const file = join(context.folder, "fleet.db");
  return {
    resident: defineResident({
      group: "fleet",
      contract: async () => (await import("./contract.ts")).fleetMethods,
      start: async (ending) => (await import("./resident.ts")).startFleet(context, file, passes, ending),
    }),
    methods: {
      "fleet.pass": {
        summary: "The pass with which a thread calls as a member.",
        params: z.object({ thread: z.string() }),
        reach: "local",
        run: async ({ thread }: { thread: string }) =>
          passes.of((await context.host.call("thread.read", { thread, limit: 1 })).info.id),
      },
    },
    // So that a `hearth fleet` which a thread runs is that thread, and not the user.
    async process(launch, next) {
      if (launch.call?.ref.byUser) return next(launch);
      return next({ ...launch, env: { ...launch.env, [PASS_VARIABLE]: await passes.of(launch.turn.thread.id) } });
    },
    async forget(thread) {
      if (!existsSync(file)) return;
      const { host } = context;
      using records = new (await import("./records.ts")).Records(file);
      if (records.ofThread(thread).length === 0) return;
      if ((await host.call("host.list", {})).some(({ url }) => url)) await host.call("fleet.forget", { thread });
      else records.forget(thread);
    },
  };
}

/** Threads and terminals as members of one fleet, which the server keeps. */
export const fleetPlugin: Plugin = { name: "fleet", settings: cliSettings, setup };
