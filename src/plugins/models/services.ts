import type { Thread } from "../../agent/thread.ts";
import type { Engine } from "../../engines/backend.ts";
import type { Depot } from "../../engines/depot.ts";
import { hostedEngine, listedNow } from "../../engines/hosted/find.ts";
import type { Address } from "../../engines/hosted/keys.ts";
import { hostedAddress } from "../../engines/hosted/wanted.ts";
import { rootUrl } from "../../engines/probe.ts";
import { hostAway, keepLocal } from "../../engines/where.ts";
import { latest } from "../../protocol/entries.ts";
import { badUsage } from "../../protocol/errors.ts";
import type { SubcommandOutcome } from "../../protocol/methods.ts";
import { hasWords } from "../../protocol/text.ts";
import { serviceAt } from "../../store/services.ts";
import { coreSettings, type HostedBackend, MANAGED } from "../../store/settings-table.ts";
import { abilitiesOf, noneWith, priceText, tokens } from "./lookup.ts";

/** A key that was named for the thread goes along only while the address stays the same. */
export function engineAt(
  depot: Depot,
  { settings, entries }: Thread,
  { backend, baseUrl }: { backend: HostedBackend; baseUrl: string | null },
  signal: AbortSignal,
): Promise<Engine> {
  const parsed = coreSettings.baseUrl?.parse(baseUrl);
  if (!parsed || parsed === MANAGED) throw badUsage(`Give a URL, as in: /backend ${backend} https://HOST`);
  const url = rootUrl(parsed);
  keepLocal(settings, backend, { away: hostAway(url) });
  const own = latest(entries, "model");
  const now = hostedAddress(settings, own) ?? (own && { url: own.baseUrl, apiKeyEnv: own.apiKeyEnv });
  const apiKeyEnv = now?.url === url ? now.apiKeyEnv : undefined;
  return hostedEngine({ backend, url, apiKeyEnv, keyOverHttp: settings.keyOverHttp }, undefined, depot, signal);
}

/** A word may be part of an id, an ability, or "free". */
export async function listHosted(
  depot: Depot,
  address: Address,
  words: string[],
  signal: AbortSignal,
): Promise<SubcommandOutcome> {
  const { offers, site, row } = await listedNow(address, depot, signal);
  const shown = offers.filter((offer) => {
    const able = abilitiesOf({ ...offer, tools: offer.tools || undefined });
    return hasWords(
      [offer.id, ...able, priceText(offer) === "free" && "free"].filter(Boolean).join(" "),
      words.join(" "),
    );
  });
  if (shown.length === 0)
    return { data: [], text: offers.length > 0 ? noneWith(words) : `${site.url} lists no models.` };
  const priced = shown.some(({ price }) => price);
  const cells = shown.map((offer) => [offer.id, tokens(offer.window), abilitiesOf(offer).join(", "), priceText(offer)]);
  const place = serviceAt(site.url) ? "" : ` --base-url ${site.url}`;
  return {
    data: shown.map(({ id, window, maxOutput, price, tools, vision, thinks }) => {
      return { id, backend: row.name, baseUrl: site.url, window, maxOutput, price, tools, vision, thinks };
    }),
    rows: [["MODEL", "WINDOW", "CAN", priced ? "A MILLION TOKENS" : ""], ...cells],
    text: `Use one with: hearth --backend ${row.name}${place} --model MODEL`,
  };
}
