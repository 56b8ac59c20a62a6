import { ModelError } from "../agent/model.ts";
import { fieldsOf, listOf, textOf, textsOf } from "../models/loose-json.ts";
import { pause } from "../protocol/waiting.ts";
import { command, type Site } from "./probe.ts";

/** One model as llama-server's router sees it. */
export interface Routed {
  id: string;
  state: "absent" | "loading" | "ready";
  /** Of the model's own server, on the router's machine. */
  port: number;
}

const POLL_MS = 50;
const STATES: Record<string, Routed["state"]> = { loading: "loading", loaded: "ready", sleeping: "ready" };

/** With `reload`, the router first reads its presets again. */
export async function routedModels(site: Site, signal: AbortSignal, reload = false): Promise<Routed[]> {
  const { data } = await command(site, reload ? "/models?reload=1" : "/models", signal);
  return listOf(data).map((model) => {
    const { value, args } = fieldsOf(model.status);
    const words = textsOf(args);
    const port = Number(words[words.indexOf("--port") + 1]);
    return { id: textOf(model.id), state: STATES[textOf(value)] ?? "absent", port };
  });
}

export async function routedModel(site: Site, id: string, signal: AbortSignal): Promise<Routed> {
  return (await routedModels(site, signal)).find((model) => model.id === id) ?? { id, state: "absent", port: 0 };
}

/** Another client may have asked for the same a moment before. */
function unlessDone(error: unknown): void {
  if (!(error instanceof ModelError && /already running|is not running/.test(error.message))) throw error;
}

/** Returns when the load has ended, however it did, or when `hasDied` says that it never will. */
export async function loadOnRouter(
  site: Site,
  id: string,
  signal: AbortSignal,
  hasDied?: (model: Routed) => Promise<boolean>,
): Promise<Routed> {
  await command(site, "/models/load", signal, { model: id }).catch(unlessDone);
  for (;;) {
    const model = await routedModel(site, id, signal);
    if (model.state !== "loading" || (await hasDied?.(model))) return model;
    await pause(POLL_MS, signal);
  }
}

/** Returns once the memory is free. */
export async function unloadOnRouter(site: Site, id: string, signal: AbortSignal): Promise<void> {
  const { port } = await routedModel(site, id, signal);
  await command(site, "/models/unload", signal, { model: id }).catch(unlessDone);
  for (;;) {
    const model = await routedModel(site, id, signal);
    if (model.state === "absent" || model.port !== port) return;
    await pause(POLL_MS, signal);
  }
}
