import type { Plugin } from "../../sdk/plugin.ts";

export const collectPlugin: Plugin = { name: "collect", setup: () => ({}) };
