import type { Plugin } from "../../sdk/plugin.ts";
import { defineResident } from "../../sdk/resident.ts";

/** Programs that are kept alive in tmux, here or at another place. */
export const terminalsPlugin: Plugin = {
  name: "terminals",
  setup: (context) => ({
    resident: defineResident({
      group: "terminal",
      contract: async () => (await import("./contract.ts")).terminalMethods,
      start: async (ending) => (await import("./resident.ts")).startTerminals(context, ending),
    }),
    checks: async () => [await (await import("./installed.ts")).checkTmux(context.env)],
  }),
};
