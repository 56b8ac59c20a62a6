import { amountOf, fieldsOf } from "../../models/loose-json.ts";
import type { Check } from "../../protocol/methods.ts";
import type { Depot } from "../depot.ts";
import { command } from "../probe.ts";
import { type Hosted, listedNow, requireKey } from "./find.ts";
import { type Address, hostedSite } from "./keys.ts";

const KEY_MS = 20_000;

/** Tries the key on questions that cost nothing. Throws when it is missing or refused. */
export async function checkHosted(address: Address, depot?: Depot): Promise<{ engine: Hosted; checks: Check[] }> {
  const signal = AbortSignal.timeout(KEY_MS);
  requireKey(hostedSite(address, depot));
  const engine = await listedNow(address, depot, signal);
  const { row, site, offers } = engine;
  const name = "key";
  if (!site.key) return { engine, checks: [] };
  const from = `the key in ${site.keySource}`;
  if (!row.keyPath && offers.length === 0)
    return { engine, checks: [{ name, status: "warning", detail: `${from} is untried: the server lists no models` }] };
  const { limit_remaining: left } = fieldsOf(row.keyPath && (await command(site, row.keyPath, signal)).data);
  if (typeof left === "number" && !amountOf(left)) {
    const detail = `${from} has reached its spending limit`;
    return { engine, checks: [{ name, status: "warning", detail, fix: site.advice?.quota }] };
  }
  return { engine, checks: [{ name, status: "ok", detail: `${from} is accepted` }] };
}
