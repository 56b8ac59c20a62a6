import type { Plugin } from "../../sdk/plugin.ts";

export const clientToolsPlugin: Plugin = { name: "client-tools", setup: () => ({}) };
