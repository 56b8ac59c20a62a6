import type { Plugin } from "../../sdk/plugin.ts";

export const spendingPlugin: Plugin = { name: "spending", setup: () => ({}) };
