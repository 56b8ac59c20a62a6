import { placeOf } from "../../engines/backend.ts";
import { choiceBehind } from "../../engines/connect.ts";
import { logOf, stopKept } from "../../engines/keeper.ts";
import { serverFolder, startServer } from "../../engines/managed/server.ts";
import { allEngines } from "../../engines/search.ts";
import { isStartable, startEngine, startedServers } from "../../engines/start.ts";
import { badUsage } from "../../protocol/errors.ts";
import type { SubcommandOutcome } from "../../protocol/methods.ts";
import type { SubcommandContext } from "../../sdk/plugin.ts";
import { MANAGED } from "../../store/settings-table.ts";
import { askToEnd } from "./consent.ts";
import { loadedAmong, narrowed } from "./lookup.ts";
import { onEngine } from "./occupants.ts";
import { loadNow, unloadModel } from "./residence.ts";
import type { Yard } from "./yard.ts";

export async function load(yard: Yard, [name]: string[], context: SubcommandContext): Promise<SubcommandOutcome> {
  const model = await context.useModel({ model: name }, (found) => loadNow(yard, found, context.dialog, "load"));
  const { id, backend, baseUrl, window } = model.info;
  const connection = choiceBehind(model);
  if (!connection || !(connection.loader || connection.offer.loaded))
    throw badUsage(`${baseUrl} has no way to load a model.`);
  const text = `${id} is loaded on ${placeOf(connection.engine)}, with a window of ${window}.`;
  return { data: { id, backend, baseUrl, window, loaded: true }, text };
}

export async function unload(yard: Yard, [name]: string[], context: SubcommandContext): Promise<SubcommandOutcome> {
  const { settings, dialog } = context;
  const all = await allEngines(settings, { depot: yard.depot }, dialog.signal);
  const { engine, offer } = loadedAmong(narrowed(all, context), name);
  await unloadModel(yard, engine, offer.id, dialog);
  const data = { id: offer.id, backend: engine.row.name, baseUrl: engine.site.url, loaded: false };
  return { data, text: `Unloaded ${offer.id} from ${placeOf(engine)}.` };
}

export async function start(
  { depot, occupants }: Yard,
  [name]: string[],
  context: SubcommandContext,
): Promise<SubcommandOutcome> {
  const { settings, dialog } = context;
  const backend = name?.toLowerCase() ?? settings.backend ?? MANAGED;
  if (isStartable(backend)) {
    const baseUrl = settings.baseUrl === MANAGED ? undefined : settings.baseUrl;
    const engines = await allEngines(settings, {}, dialog.signal);
    const running = engines.find(({ row }) => row.name === backend)?.site.url;
    const url = running ?? (await startEngine(backend, depot, dialog, baseUrl));
    return { data: { backend, url, started: !running }, text: `${running ? "Already running" : "Started"} at ${url}.` };
  }
  if (backend !== MANAGED && backend !== "llamacpp")
    throw badUsage("Hearth can start llamacpp, ollama and lmstudio. For another, set serverCommand.");
  const unused = !(await occupants.all()).some((occupant) => onEngine(occupant, MANAGED));
  const { url, folder } = await startServer(depot, settings, dialog.signal, unused);
  const log = logOf(folder);
  return { data: { backend: "llamacpp", url, log }, text: `llama.cpp is running at ${url}. Its log is ${log}` };
}

export async function stop(
  { depot, occupants }: Yard,
  _: string[],
  context: SubcommandContext,
): Promise<SubcommandOutcome> {
  const servers = startedServers(depot);
  const addresses = servers.map(({ folder, url }) => (folder === serverFolder(depot) ? MANAGED : url));
  const hurt = (await occupants.all()).filter((occupant) => addresses.some((address) => onEngine(occupant, address)));
  await askToEnd("Stop", "the engine", hurt, context.dialog);
  await Promise.all(servers.map(stopKept));
  const urls = servers.map(({ url }) => url);
  return {
    data: urls,
    text: urls.length ? `Stopped ${urls.join(", ")}.` : "No server that Hearth started is running.",
  };
}
