import type { Plugin } from "../../sdk/plugin.ts";

export const goalPlugin: Plugin = { name: "goal", setup: () => ({}) };
