import type { Plugin } from "../../sdk/plugin.ts";
import { settings } from "./settings.ts";

/** Runs threads on other machines, queued by Temporal. */
export const workersPlugin: Plugin = { name: "workers", settings, setup: () => ({}) };
