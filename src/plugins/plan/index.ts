import type { Plugin } from "../../sdk/plugin.ts";

export const planPlugin: Plugin = { name: "plan", setup: () => ({}) };
