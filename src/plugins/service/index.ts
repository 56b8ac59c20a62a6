import type { Plugin } from "../../sdk/plugin.ts";

export const servicePlugin: Plugin = { name: "service", setup: () => ({}) };
