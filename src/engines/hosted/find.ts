import { ModelError } from "../../agent/model.ts";
import { HearthError } from "../../protocol/errors.ts";
import { oneLine } from "../../protocol/text.ts";
import { pause } from "../../protocol/waiting.ts";
import { SERVICES, serviceAt } from "../../store/services.ts";
import type { Engine } from "../backend.ts";
import type { Depot } from "../depot.ts";
import { llamacpp } from "../llamacpp.ts";
import { asker, PATIENT_MS } from "../probe.ts";
import { type Address, hostedSite, howToGiveKey, type KeyedSite } from "./keys.ts";
import { keepList, keptList } from "./lists.ts";
import { HOSTED_ROWS, type HostedRow } from "./rows.ts";

export type Hosted = Engine & { row: HostedRow; site: KeyedSite };

const LOADING_POLL_MS = 200;
const FORMATS = { openrouter: "OpenRouter's API", anthropic: "Messages API", responses: "Responses API" };

function unasked(address: Address, depot?: Depot): Hosted {
  const row = HOSTED_ROWS[address.backend];
  const site = hostedSite(address, depot);
  site.headers = row.headers?.(site);
  const title = serviceAt(site.url) === row.name ? row.title : FORMATS[row.name];
  return { row: { ...row, title }, site, offers: [], selfHosted: false, hosted: true };
}

/** With the models as the server lists them now. A llama-server is taken for what it is: it tells its true window. */
export async function listedNow(address: Address, depot: Depot | undefined, signal: AbortSignal): Promise<Hosted> {
  const engine = unasked(address, depot);
  const { row, site } = engine;
  const ask = asker(site, PATIENT_MS, signal);
  const local = serviceAt(site.url) || row.name === "openrouter" ? undefined : await llamacpp.list(ask);
  if (local) {
    // Another server may have been at this address.
    if (depot && keptList(depot, address)) keepList(depot, address, []);
    const { list, inspect, loader, unload } = llamacpp;
    return { ...local, site, row: { ...row, title: `llama.cpp's ${row.title}`, list, inspect, loader, unload } };
  }
  const { offers = [] } = (await row.list(ask)) ?? {};
  if (depot) keepList(depot, address, offers);
  return { ...engine, offers };
}

async function whenLoaded(address: Address, depot: Depot | undefined, signal: AbortSignal): Promise<Hosted> {
  for (;;) {
    const engine = await listedNow(address, depot, signal);
    if (!engine.loading) return engine;
    await pause(LOADING_POLL_MS, signal);
  }
}

export function requireKey({ key, url }: KeyedSite): void {
  const service = serviceAt(url);
  if (service && !key) throw new HearthError("no_key", `${SERVICES[service].title} needs a key. ${howToGiveKey(url)}`);
}

/** Ready to be sent messages. If the kept list has the `wanted` model, nothing is waited for. */
export async function hostedEngine(
  address: Address,
  wanted: string | undefined,
  depot: Depot | undefined,
  signal: AbortSignal,
): Promise<Hosted> {
  const engine = unasked(address, depot);
  requireKey(engine.site);
  const kept = depot && keptList(depot, address);
  if (!kept || (wanted && !kept.offers.some(({ id }) => id === wanted))) {
    return whenLoaded(address, depot, signal).catch((error: unknown) => {
      // Gateways that have no list fail in many ways, and a named model needs none.
      const unlisted = error instanceof ModelError && !["unreachable", "unauthorized"].includes(error.code);
      if (unlisted && wanted && !serviceAt(engine.site.url)) return engine;
      throw error;
    });
  }
  if (kept.stale) listedNow(address, depot, new AbortController().signal).catch(() => {});
  return { ...engine, offers: kept.offers };
}

/** What costs money is never picked for the user. */
export function freeOffer({ row, site, offers }: Engine): Engine["offers"][number] {
  const free = offers.find(({ id }) => id === (row as HostedRow).freeModel);
  if (free) return free;
  const some = oneLine(
    offers
      .slice(0, 3)
      .map(({ id }) => id)
      .join(", "),
    200,
  );
  const example = some && `, such as ${some}`;
  const advice = site.advice?.unknown_model ?? "";
  throw new HearthError("no_model", `${row.title} needs a model: name one with --model or /model${example}. ${advice}`);
}
