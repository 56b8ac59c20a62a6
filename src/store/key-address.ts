import { HearthError } from "../protocol/errors.ts";
import type { SettingValue } from "../protocol/methods.ts";
import { SERVICES, serviceAt } from "./services.ts";

const lastOf = (values: readonly SettingValue[], key: string): SettingValue | undefined =>
  values.findLast((row) => row.key === key);

/** Each setting that names a key, with those that say where it goes. The first of them that is set counts. */
const ADDRESSES: Record<string, string[]> = {
  apiKeyEnv: ["baseUrl", "backend"],
  routerKeyEnv: ["routerUrl"],
  embeddingKeyEnv: ["embeddingUrl"],
};

function addressIn(values: readonly SettingValue[], key: string): SettingValue | undefined {
  const rows = ADDRESSES[key]?.map((setting) => lastOf(values, setting));
  return rows?.find((row) => row?.value) ?? rows?.at(-1);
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
  const unset = Object.keys(ADDRESSES).flatMap((key): SettingValue | [] => {
    const [named, address] = [lastOf(saved, key), addressIn(all, key)];
    if (!named?.value || !address || lastOf(given, key)) return [];
    const home = addressIn(saved.slice(0, saved.findLastIndex(({ source }) => source === named.source) + 1), key);
    if (placeOf(address) !== placeOf(home) && (home?.value || isProjects(address.source)))
      return { key, value: undefined, source: address.source };
    const owner = Object.entries(SERVICES).find(([, { variable }]) => variable === named.value);
    if (!owner || !isProjects(named.source) || placeOf(address) === owner[0]) return [];
    const fault = `${named.source} would send ${named.value} to ${address.value}, which is not ${owner[1].title}.`;
    const way =
      key === "apiKeyEnv" ? `pass --api-key-env ${named.value}` : `move ${key} and its address to your own settings`;
    throw new HearthError("bad_settings", `${fault} If you want that, ${way}.`);
  });
  return [...all, ...unset];
}
