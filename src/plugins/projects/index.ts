import type { Plugin } from "../../sdk/plugin.ts";

export const projectsPlugin: Plugin = { name: "projects", setup: () => ({}) };
