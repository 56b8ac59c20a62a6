import type { Plugin } from "../../sdk/plugin.ts";

export const unattendedPlugin: Plugin = { name: "unattended", setup: () => ({}) };
