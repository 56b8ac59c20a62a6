import type { Plugin } from "../../sdk/plugin.ts";

export const fleetPlugin: Plugin = { name: "fleet", setup: () => ({}) };
