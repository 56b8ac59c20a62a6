import type { Plugin } from "../../sdk/plugin.ts";

export const backupsPlugin: Plugin = { name: "backups", setup: () => ({}) };
