import type { Plugin } from "../../sdk/plugin.ts";

export const vendorsPlugin: Plugin = { name: "vendors", setup: () => ({}) };
