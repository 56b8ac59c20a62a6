import type { Plugin } from "../../sdk/plugin.ts";

export const localityPlugin: Plugin = { name: "locality", setup: () => ({}) };
