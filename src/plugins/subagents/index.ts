import type { Plugin } from "../../sdk/plugin.ts";

export const subagentsPlugin: Plugin = { name: "subagents", setup: () => ({}) };
