import type { Plugin } from "../../sdk/plugin.ts";

export const schedulePlugin: Plugin = { name: "schedule", setup: () => ({}) };
