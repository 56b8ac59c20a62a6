import type { Plugin } from "../../sdk/plugin.ts";

export const fleetToolsPlugin: Plugin = { name: "fleet-tools", setup: () => ({}) };
