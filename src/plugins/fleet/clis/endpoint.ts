import { depotOf } from "../../../engines/depot.ts";
import { runningServer } from "../../../engines/managed/server.ts";
import { command, type Site, siteAt } from "../../../engines/probe.ts";
import { amountOf, listOf } from "../../../models/loose-json.ts";
import { badUsage } from "../../../protocol/errors.ts";
import type { PluginContext } from "../../../sdk/plugin.ts";
import type { Values } from "../../../store/settings-file.ts";
import { MANAGED } from "../../../store/settings-table.ts";

/** A model as another program reaches it. */
export interface Endpoint extends Site {
  model: string;
  window: number;
  away?: string;
}

const LOAD_MS = 600_000;

/** Only Ollama's own API can ask for a window. Other programs get its default, which shows once they have loaded the model. */
async function ollamaWindow(site: Site, model: string): Promise<number | undefined> {
  const signal = AbortSignal.timeout(LOAD_MS);
  const messages = [{ role: "user", content: "." }];
  await command(site, "/v1/chat/completions", signal, { model, messages, max_tokens: 1 });
  const { models } = await command(site, "/api/ps", signal);
  return amountOf(listOf(models).find(({ name }) => name === model)?.context_length);
}

export async function endpointFor(
  { host, paths, env }: PluginContext,
  cwd: string,
  options: Values,
): Promise<Endpoint> {
  const {
    id: model,
    baseUrl,
    backend,
    window,
    apiKeyEnv,
    away,
    agent,
  } = await host.call("model.find", { cwd, options });
  if (baseUrl === MANAGED) {
    const load = { id: crypto.randomUUID(), group: "models", verb: "load", words: [model] };
    await host.call("subcommand.run", { ...load, cwd, options, attended: false });
    const server = runningServer(depotOf(paths, env));
    if (server) return { url: server.url, key: server.key, model, window };
  }
  if (agent || !/^https?:/.test(baseUrl))
    throw badUsage(`${model} has no address that another program could use. Name one with --base-url.`);
  const site = siteAt(baseUrl, apiKeyEnv);
  const served = backend === "ollama" && !away ? await ollamaWindow(site, model) : undefined;
  return { ...site, model, away, window: Math.min(served ?? window, window) };
}
