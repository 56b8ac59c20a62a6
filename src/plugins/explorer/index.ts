import type { Plugin } from "../../sdk/plugin.ts";
import { defineResident } from "../../sdk/resident.ts";

/** A workspace's files, for a person to browse and edit. */
export const explorerPlugin: Plugin = {
  name: "explorer",
  setup: (context) => ({
    resident: defineResident({
      group: "explorer",
      contract: async () => (await import("./contract.ts")).explorerMethods,
      start: async (ending) => ({ handlers: (await import("./handlers.ts")).handlersOf(context, ending) }),
    }),
  }),
};
