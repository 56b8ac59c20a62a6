import { fieldsOf } from "../../models/loose-json.ts";
import type { Check } from "../../protocol/methods.ts";
import type { Depot } from "../depot.ts";
import { asker, PATIENT_MS } from "../probe.ts";
import { type Hosted, listedNow, requireKey } from "./find.ts";
import { type Address, hostedSite } from "./keys.ts";

async function keyChecks({ row, site, offers }: Hosted, signal: AbortSignal): Promise<Check[]> {
  const answer = row.keyPath ? await asker(site, PATIENT_MS, signal)(row.keyPath) : undefined;
  if (answer?.error?.code === "unauthorized") throw answer.error;
  if (!site.key) return [];
  const [name, key] = ["key", `the key in ${site.keySource}`];
  if (answer ? answer.error : offers.length === 0)
    return [{ name, status: "warning", detail: `${key} cannot be tried without sending a message` }];
  const left = fieldsOf(answer?.body.data).limit_remaining;
  if (typeof left === "number" && left <= 0)
    return [{ name, status: "warning", detail: `${key} has reached its spending limit`, fix: site.advice?.quota }];
  return [{ name, status: "ok", detail: `${key} is accepted` }];
}

/** Tries the key on questions that cost nothing. Throws when it is missing or refused. */
export async function checkHosted(
  address: Address,
  depot: Depot | undefined,
  signal: AbortSignal,
): Promise<{ engine: Hosted; checks: Check[] }> {
  requireKey(hostedSite(address, depot));
  const engine = await listedNow(address, depot, signal);
  return { engine, checks: await keyChecks(engine, signal) };
}
