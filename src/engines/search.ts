import { ModelError } from "../agent/model.ts";
import { HearthError, toFailure } from "../protocol/errors.ts";
import { isHosted } from "../store/services.ts";
import { ENGINE_BACKENDS, MANAGED, type Settings } from "../store/settings-table.ts";
import type { Engine } from "./backend.ts";
import { asOutcome, discover, enginesAmong, identify, mayContact, noEngine, whenReady } from "./find.ts";
import { hostedAddress } from "./hosted/wanted.ts";
import { choicesOf, hasMoved, isHttp, type Known, mayChooseUnasked, preferred, unavailable } from "./prefer.ts";
import { rootUrl, siteAt } from "./probe.ts";

/** Hearth's own llama.cpp, if it is installed and the settings allow it. */
export async function managed(settings: Settings, { own, last, depot }: Known, ranked = false): Promise<Engine[]> {
  if (!depot || (settings.backend ?? "llamacpp") !== "llamacpp") return [];
  const used = [own, last].find((choice) => choice?.baseUrl === MANAGED);
  const { managedEngine } = await import("./managed/engine.ts");
  const engine = await managedEngine(depot, settings, { used, ranked }).catch((error: unknown) => {
    // A damaged file that only some other thread used is passed over, as a missing one is.
    if (settings.model || used === own || toFailure(error).code !== "bad_model") throw error;
    return managedEngine(depot, settings, { ranked });
  });
  return engine ? [engine] : [];
}

/** The hosted API that the settings name or the thread is on, if any. */
async function hosted(settings: Settings, { own, depot }: Known, signal: AbortSignal): Promise<Engine[]> {
  const address = hostedAddress(settings, own);
  if (!address || !mayContact(settings, address.url)) return [];
  const wanted = settings.model ?? (own?.baseUrl === address.url ? own.id : undefined);
  return [await (await import("./hosted/find.ts")).hostedEngine(address, wanted, depot, signal)];
}

/** For when another engine may serve as well, so that a missing key or network is no reason to stop. */
function hostedIfThere(settings: Settings, known: Known, signal: AbortSignal): Promise<Engine[]> {
  return hosted(settings, known, signal).catch((error: unknown) => {
    if (error instanceof HearthError && !signal.aborted) return [];
    throw error;
  });
}

/** The engine that the thread used before, unless the settings ask for another kind or it is gone. */
async function ownEngine(settings: Settings, known: Known, signal: AbortSignal): Promise<Engine[]> {
  const { own } = known;
  if (own?.baseUrl === MANAGED) return managed(settings, known);
  const backend = ENGINE_BACKENDS.find((name) => name === own?.backend);
  if (!own || !isHttp(own.baseUrl) || !backend || (settings.backend ?? backend) !== backend) return [];
  if (!mayContact(settings, own.baseUrl)) return [];
  const outcome = await identify(siteAt(own.baseUrl, own.apiKeyEnv), { backend, named: backend === "openai" }, signal)
    .then((engine) => whenReady(engine, signal))
    .catch(asOutcome);
  if (!(outcome instanceof ModelError)) return [outcome];
  if (outcome.code === "unauthorized") throw outcome;
  return [];
}

async function namedEngine(baseUrl: string, settings: Settings, known: Known, signal: AbortSignal): Promise<Engine> {
  const { own, last } = known;
  if (baseUrl === MANAGED) {
    const ranked = !settings.model && own?.baseUrl !== MANAGED && last?.baseUrl !== MANAGED;
    const [engine] = await managed({ ...settings, backend: undefined }, known, ranked);
    if (engine) return engine;
    throw new HearthError("no_engine", (await import("./managed/server.ts")).NOT_INSTALLED);
  }
  const keyBefore = own?.baseUrl === rootUrl(baseUrl) ? own.apiKeyEnv : undefined;
  const site = siteAt(baseUrl, settings.apiKeyEnv ?? keyBefore);
  return whenReady(await identify(site, { backend: settings.backend, named: true }, signal), signal);
}

const withoutRepeats = (engines: Engine[]): Engine[] =>
  engines.filter(
    ({ site, row }, at) =>
      engines.findIndex((other) => other.site.url === site.url && isHosted(other.row.name) === isHosted(row.name)) ===
      at,
  );

/** The engines to choose among. The search ends as soon as it has found the model that is wanted most. */
export async function enginesFor(settings: Settings, known: Known, signal: AbortSignal): Promise<Engine[]> {
  const { own, last } = known;
  const mayLeave = !settings.backend && !settings.baseUrl && settings.model && settings.model !== own?.id;
  const service = await (mayLeave ? hostedIfThere : hosted)(settings, known, signal);
  if (service.length > 0 && !mayLeave) return service;
  if (settings.baseUrl) return [await namedEngine(settings.baseUrl, settings, known, signal)];
  const local =
    !own && last?.baseUrl === MANAGED ? await managed(settings, known) : await ownEngine(settings, known, signal);
  const before = [...service, ...local];
  if (preferred(before, settings, own ? { own } : known)) return before;

  const attempts = discover(settings, signal);
  const likely = await attempts.find(({ url }) => url === last?.baseUrl && !own)?.outcome;
  if (likely && !(likely instanceof ModelError) && preferred([likely], settings, known)) return [likely];

  const found = enginesAmong(await Promise.all(attempts.map(({ outcome }) => outcome)));
  const running = withoutRepeats([...before.filter((engine) => !engine.managed), ...found]);
  if (preferred(running, settings, known)) return running;
  const ready = await Promise.all(running.map((engine) => whenReady(engine, signal)));
  // A server that the user runs goes first, so the library is read only when none has what is wanted.
  const enough = !settings.model && choicesOf(ready).some(mayChooseUnasked);
  const stocked = enough ? [] : (await managed(settings, known, !settings.model)).filter(({ offers }) => offers.length);
  if (ready.length + stocked.length > 0) return [...ready, ...stocked];
  throw own && !settings.model && !hasMoved(own, settings) ? unavailable(own) : await noEngine(attempts);
}

/** Every engine that can be had: the named one, the thread's own, those that are found, and Hearth's own. */
export async function allEngines(settings: Settings, known: Known, signal: AbortSignal): Promise<Engine[]> {
  const { baseUrl, apiKeyEnv, backend } = settings;
  const custom = known.depot && (await import("./custom.ts")).runningCustom(known.depot);
  const any = { ...settings, backend: undefined, model: undefined };
  const outcomes = await Promise.all([
    settings.localOnly && known.own?.away ? [] : hostedIfThere({ ...settings, model: undefined }, known, signal),
    baseUrl && baseUrl !== MANAGED && !hostedAddress(settings, known.own) && mayContact(settings, baseUrl)
      ? identify(siteAt(baseUrl, apiKeyEnv), { backend, named: true }, signal).catch(asOutcome)
      : [],
    known.own?.baseUrl === MANAGED ? [] : ownEngine(any, known, signal),
    ...discover(any, signal).map(({ outcome }) => outcome),
    custom ? identify({ url: custom.url }, {}, signal).catch(asOutcome) : [],
    managed(any, { depot: known.depot }),
  ]);
  return withoutRepeats(enginesAmong(outcomes.flat()));
}
