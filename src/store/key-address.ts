import { HearthError } from "../protocol/errors.ts";
import type { SettingValue } from "../protocol/methods.ts";
import { SERVICES, serviceAt } from "./services.ts";

const lastOf = (values: readonly SettingValue[], key: string): SettingValue | undefined =>
  values.findLast((row) => row.key === key);

function addressIn(values: readonly SettingValue[]): SettingValue | undefined {
  const baseUrl = lastOf(values, "baseUrl");
  return baseUrl?.value ? baseUrl : lastOf(values, "backend");
}

function placeOf(address?: SettingValue): unknown {
  const text = `${address?.value ?? ""}`;
  return serviceAt(text) ?? URL.parse(text)?.origin ?? text;
}

/**
 * A key that a file names is for the address in force there, so it is unset when a later source names another. One
 * that has no address goes where the user says, but not where a project does. `saved` are the values from files.
 */
export function keptAtHome(
  saved: readonly SettingValue[],
  given: readonly SettingValue[],
  isProjects: (source: string) => boolean,
): SettingValue[] {
  const all = [...saved, ...given];
  const named = lastOf(saved, "apiKeyEnv");
  if (!named?.value || lastOf(given, "apiKeyEnv")) return all;
  const home = addressIn(saved.slice(0, saved.findLastIndex(({ source }) => source === named.source) + 1));
  const address = addressIn(all);
  if (address && placeOf(address) !== placeOf(home) && (home?.value || isProjects(address.source)))
    return [...all, { key: "apiKeyEnv", value: undefined, source: address.source }];
  const owner = Object.entries(SERVICES).find(([, { variable }]) => variable === named.value);
  if (!owner || !address || !isProjects(named.source) || placeOf(address) === owner[0]) return all;
  const fault = `${named.source} would send ${named.value} to ${address.value}, which is not ${owner[1].title}.`;
  throw new HearthError("bad_settings", `${fault} If you want that, pass --api-key-env ${named.value}.`);
}
