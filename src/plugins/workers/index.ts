import { badUsage } from "../../protocol/errors.ts";
import type { Placement } from "../../sdk/placement.ts";
import type { Contribution, Plugin, PluginContext } from "../../sdk/plugin.ts";
import { defineResident } from "../../sdk/resident.ts";
import { placedKey } from "./desk/run.ts";
import { workersSettings } from "./settings.ts";
import type { Wiring } from "./worker/wiring.ts";

function setup(context: PluginContext, wiring: Wiring): Contribution {
  const { host, storage } = context;
  const onWorkers: Placement = (method, params, gone) => host.call("workers.call", { method, params }, gone);
  const verbs = (): Promise<typeof import("./verbs.ts")> => import("./verbs.ts");
  return {
    async place(thread, options) {
      if (thread ? await storage.get(placedKey(thread)) : options?.remote) return onWorkers;
      if (options?.remote) throw badUsage(`Thread ${thread} runs on this machine. --remote starts a new one.`);
      return undefined;
    },
    resident: defineResident({
      group: "worker",
      contract: async () => (await import("./methods.ts")).methods,
      start: async (ending, options) => (await import("./desk/resident.ts")).startDesk(context, ending, options),
    }),
    subcommands: [
      {
        group: "worker",
        verb: "start",
        summary: "take remote runs from the queue, until it is ended",
        forUser: true,
        flags: [
          { name: "server", form: "value", hint: "URL", summary: "whose runs, with its token in HEARTH_TOKEN" },
          { name: "name", form: "value", hint: "NAME", summary: "what it is called, if not as this machine" },
          { name: "slots", form: "value", hint: "N", summary: "how many runs it has at once; 1 when left out" },
          { name: "label", setting: "label", form: "list", hint: "NAME", summary: "a label that runs can ask for" },
          { name: "serves", form: "list", hint: "ID", summary: "a model that it offers, if not all of its engines'" },
        ],
        run: async (_, given) => (await import("./worker/start.ts")).startWorker(context, given, wiring),
      },
      {
        group: "worker",
        verb: "list",
        summary: "the workers of this machine's server, and the runs that are not at rest",
        run: async () => (await verbs()).list(host),
      },
      {
        group: "worker",
        verb: "install",
        summary: "install Temporal's packages, which workers and their server need",
        forUser: true,
        run: async (_, { dialog }) => (await verbs()).install(context, dialog),
      },
    ],
    async forget(thread) {
      if (await storage.get(placedKey(thread))) await host.call("workers.forget", { thread });
    },
  };
}

/** Runs threads on other machines, queued by Temporal. */
export const workersPlugin = (wiring: Wiring): Plugin => ({
  name: "workers",
  settings: workersSettings,
  setup: (context) => setup(context, wiring),
});
