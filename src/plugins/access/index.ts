import type { Plugin } from "../../sdk/plugin.ts";

export const accessPlugin: Plugin = { name: "access", setup: () => ({}) };
