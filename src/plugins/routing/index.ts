import type { Plugin } from "../../sdk/plugin.ts";

export const routingPlugin: Plugin = { name: "routing", setup: () => ({}) };
