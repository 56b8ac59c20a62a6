import type { Plugin } from "../../sdk/plugin.ts";

export const terminalsPlugin: Plugin = { name: "terminals", setup: () => ({}) };
