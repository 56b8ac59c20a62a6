// Where a model's text goes, and the refusal of all that is not known to stay on this machine.
import type { Model } from "../agent/model.ts";
import { isLoopback } from "../models/http.ts";
import type { ModelChoice } from "../protocol/entries.ts";
import { HearthError } from "../protocol/errors.ts";
import { oneLine } from "../protocol/text.ts";
import { SERVICES } from "../store/services.ts";
import type { Settings } from "../store/settings-table.ts";
import type { Engine, Offer } from "./backend.ts";
import { choiceBehind } from "./connect.ts";
import { asOutcome, identify } from "./find.ts";
import { isCloudModel } from "./ollama.ts";
import { isHttp } from "./prefer.ts";
import { type Site, sameEngine } from "./probe.ts";

/** With neither, the model runs on this machine. */
export type Where = Pick<ModelChoice, "away" | "via">;

const OLLAMA_CLOUD = "Ollama's cloud";

/** The host of an address that is not this machine's. */
export const hostAway = (url = ""): string | undefined =>
  isHttp(url) && !isLoopback(url) ? URL.parse(url)?.hostname : undefined;

function whereAt(url: string, offer: Offer, engine: Engine | undefined, { localServers = [] }: Settings): Where {
  // Every model of a hosted API is marked as remote, even where a server on this machine speaks that API.
  const cloud = isCloudModel(offer.id) || (offer.remote && !engine?.hosted);
  const relayed = engine?.row.name === "openrouter" ? SERVICES.openrouter.title : cloud ? OLLAMA_CLOUD : undefined;
  const away = hostAway(url) ?? relayed;
  if (away) return { away };
  const vouched = isHttp(url) && localServers.some((server) => sameEngine(server, url));
  return engine?.selfHosted || vouched ? {} : { via: (isHttp(url) && URL.parse(url)?.host) || "a mod" };
}

export const whereOffered = (engine: Engine, offer: Offer, settings: Settings): Where =>
  whereAt(engine.site.url, offer, engine, settings);

/** It does not rest on the `connect` wrappers, which a mod's model and a decision model never pass. */
export function whereIs(model: Model, settings: Settings): Where {
  const { away, baseUrl, id, runsHere } = model.info;
  if (away) return { away };
  const { engine, offer = { id } } = choiceBehind(model) ?? {};
  const where = whereAt(baseUrl, offer, engine, settings);
  return runsHere && !where.away ? {} : where;
}

export function notLocal(what: string, { away, via }: Where): HearthError {
  const vouch = via?.includes(":") ? ` If it does not: hearth config set localServers http://${via}` : "";
  const why = away ? `would send text to ${away}.` : `is behind ${via}, which may pass text on.${vouch}`;
  return new HearthError("local_only", `Local-only is set, and ${oneLine(what)} ${why}`);
}

export function keepLocal({ localOnly }: Settings, what: string, where: Where): void {
  if (localOnly && (where.away || where.via)) throw notLocal(what, where);
}

/** The same for a server that is not asked through a model. One on another machine is not contacted. */
export async function keepServerLocal(
  settings: Settings,
  site: Site,
  model: string | undefined,
  signal: AbortSignal,
): Promise<void> {
  if (!settings.localOnly) return;
  const id = model ?? "the model";
  keepLocal(settings, id, { away: hostAway(site.url) });
  const found = await identify(site, {}, signal).catch(asOutcome);
  const engine = "offers" in found ? found : undefined;
  const offer = engine?.offers.find((each) => [id, `${id}:latest`].includes(each.id)) ?? { id };
  keepLocal(settings, id, whereAt(site.url, offer, engine, settings));
}
