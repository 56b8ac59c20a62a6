import type { Model } from "../../agent/model.ts";
import { recipeOf, runningCustom, startCustom } from "../../engines/custom.ts";
import { asker, PATIENT_MS, rootUrl } from "../../engines/probe.ts";
import { installedEngines, isStartable, startEngine } from "../../engines/start.ts";
import { isLoopback } from "../../models/http.ts";
import { toFailure } from "../../protocol/errors.ts";
import type { ModelSearch } from "../../sdk/plugin.ts";
import { askToEnd, askToLoad } from "./consent.ts";
import { onEngine } from "./occupants.ts";
import { briefly, idleHoldings } from "./residence.ts";
import type { Yard } from "./yard.ts";

type Find = (search: ModelSearch) => Promise<Model>;

const NOTHING_THERE = new Set(["no_engine", "unreachable", "model_unavailable"]);

/** A stranger's server that answers at the base URL is attached to, and never claimed. */
async function wantsCustom({ depot }: Yard, { settings, dialog }: ModelSearch): Promise<boolean> {
  const { serverCommand, baseUrl, backend } = settings;
  if (!serverCommand || isStartable(backend)) return false;
  if (!baseUrl || runningCustom(depot)?.url === rootUrl(baseUrl)) return true;
  return isLoopback(baseUrl) && !(await asker({ url: rootUrl(baseUrl) }, PATIENT_MS, dialog.signal)("/health")).status;
}

/** Starting the user's own server loads its model, so it asks as any load does. */
function customUrl(yard: Yard, { settings, dialog }: ModelSearch): Promise<string> {
  const { depot, occupants } = yard;
  const running = runningCustom(depot);
  if (running?.recipe === recipeOf(depot, settings)) return startCustom(depot, settings, dialog);
  const work = { baseUrl: running?.url ?? "http://127.0.0.1:0", id: settings.model ?? "the model of serverCommand" };
  return briefly(yard, async (name) => {
    const others = await occupants.enter(name, work, (near) => near.length === 0);
    const onIt = others.filter((other) => onEngine(other, work.baseUrl));
    await (onIt.length > 0 ? askToEnd("Replace", "the server", onIt, dialog) : askToLoad(work, others, dialog));
    for (const free of await idleHoldings(yard, work.baseUrl, others, dialog.signal)) await free();
    return startCustom(depot, settings, dialog);
  });
}

/** Finds the model, after starting the server that the settings ask for. */
export async function findOrStart(yard: Yard, search: ModelSearch, find: Find): Promise<Model> {
  const { settings, dialog, known } = search;
  const { depot } = yard;
  const at = (baseUrl: string): Promise<Model> => find({ ...search, settings: { ...settings, baseUrl } });
  if (await wantsCustom(yard, search)) return at(await customUrl(yard, search));
  try {
    return await find(search);
  } catch (error) {
    const own = settings.backend || settings.baseUrl ? undefined : known.own;
    const backend = settings.backend ?? own?.backend ?? installedEngines(depot)[0];
    if (!settings.startEngine || !NOTHING_THERE.has(toFailure(error).code) || !isStartable(backend)) throw error;
    const url = await startEngine(backend, depot, dialog, settings.baseUrl ?? own?.baseUrl).catch((fault: unknown) => {
      // It runs, then, and something else is wrong.
      throw toFailure(fault).code === "port_taken" && toFailure(error).code === "model_unavailable" ? error : fault;
    });
    return at(url);
  }
}
