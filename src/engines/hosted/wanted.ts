import type { ModelChoice } from "../../protocol/entries.ts";
import { isHosted, SERVICES, serviceAt } from "../../store/services.ts";
import { MANAGED, type Settings } from "../../store/settings-table.ts";
import { rootUrl } from "../probe.ts";
import type { Address } from "./keys.ts";

/** The hosted API that the settings name, or that the thread is on while they name no other place. */
export function hostedAddress(settings: Settings, own?: ModelChoice): Address | undefined {
  const named = settings.baseUrl === MANAGED && settings.backend ? undefined : settings.baseUrl;
  const given = named && rootUrl(named);
  const stays = (given ?? own?.baseUrl) === own?.baseUrl;
  const backend = settings.backend ?? (stays ? own?.backend : given && serviceAt(given));
  if (!isHosted(backend)) return undefined;
  const url = given ?? (own?.backend === backend ? own.baseUrl : SERVICES[backend].url);
  const before = own?.baseUrl === url ? own.apiKeyEnv : undefined;
  // A key in the settings is for the place that they name, which a resumed thread's own need not be.
  const apiKeyEnv = (settings.backend || given ? settings.apiKeyEnv : undefined) ?? before;
  return { backend, url, apiKeyEnv, keyOverHttp: settings.keyOverHttp };
}
