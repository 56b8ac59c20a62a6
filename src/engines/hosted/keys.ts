import { statSync } from "node:fs";
import { type Advice, isLoopback } from "../../models/http.ts";
import { HearthError } from "../../protocol/errors.ts";
import { keyFile, keyIn } from "../../store/key-files.ts";
import type { Env } from "../../store/paths.ts";
import { SERVICES, serviceAt } from "../../store/services.ts";
import type { HostedBackend } from "../../store/settings-table.ts";
import type { Depot } from "../depot.ts";
import { checkedKey, rootUrl, type Site, siteAt } from "../probe.ts";

/** A hosted API's address, and what the user has said about its key. */
export interface Address {
  backend: HostedBackend;
  url: string;
  apiKeyEnv?: string;
  keyOverHttp?: boolean;
}

export interface KeyedSite extends Site {
  /** The variable or the file that the key came from. */
  keySource?: string;
}

export function storedKey(file: string): string | undefined {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats) return undefined;
  if (!stats.isFile() || stats.uid !== process.getuid?.())
    throw new HearthError("bad_settings", `${file} is not a file of yours, so it is not used as a key. Remove it.`);
  if (stats.mode & 0o077)
    throw new HearthError("bad_settings", `Others can open ${file}, so its key is not used. Run: chmod 600 ${file}`);
  return checkedKey(keyIn(file), `The key file ${file}`, "is empty");
}

export function howToGiveKey(url: string): string {
  const service = serviceAt(url);
  if (service) return `Set ${SERVICES[service].variable}, or run \`hearth keys set ${service}\`.`;
  return `Name its variable with --api-key-env, or run \`hearth keys set ${new URL(url).origin}\`.`;
}

/** The named variable, else the usual one if this is the service's own address, else the key stored for the address. */
function findKey({ url, apiKeyEnv }: Address, depot?: Depot): Pick<KeyedSite, "key" | "keySource"> {
  const env = depot?.env ?? process.env;
  const service = serviceAt(url);
  const usual = service && SERVICES[service].variable;
  const variable = apiKeyEnv ?? (usual && env[usual]?.trim() ? usual : undefined);
  if (variable) return { key: siteAt(url, variable, env).key, keySource: variable };
  const file = depot && keyFile(depot.data, url);
  const key = file && storedKey(file);
  return key ? { key, keySource: file } : {};
}

function withoutKey({ backend, url }: Address, env: Env): string {
  const { variable, title } = SERVICES[backend];
  if (!env[variable]?.trim()) return `No key was sent. ${howToGiveKey(url)}`;
  return `No key was sent, since ${variable} is for ${title}'s own address. To send it here, pass --api-key-env ${variable}.`;
}

function adviceFor(address: Address, env: Env, keySource?: string): Advice {
  const { backend, url } = address;
  const list = `hearth models list --backend ${backend}${serviceAt(url) ? "" : ` --base-url ${url}`}`;
  return {
    unreachable: serviceAt(url) ? "Check the network, or go on locally with /model." : "Check --base-url.",
    unauthorized: keySource ? `Check the key in ${keySource}.` : withoutKey(address, env),
    forbidden: "Check what the key's account may use, or choose another model with /model.",
    quota: "Add credit or raise the limit in your account, or choose another model with /model.",
    rate_limited: "Wait and then run /continue, or choose another model with /model.",
    unavailable: "Run /continue in a while, or choose another model with /model.",
    server: "Run /continue to try again.",
    incomplete_stream: "Run /continue to go on.",
    unknown_model: `See \`${list}\`.`,
    no_route: "Check --base-url, --backend and --model.",
    bad_request: "Check /think and /modelcfg, or choose another model with /model.",
  };
}

/** The address with the key that belongs to it, if there is one. It makes no request. */
export function hostedSite(address: Address, depot?: Depot): KeyedSite {
  const url = rootUrl(address.url);
  const { key, keySource } = findKey(address, depot);
  if (key && url.startsWith("http:") && !isLoopback(url) && !address.keyOverHttp) {
    const fault = `The key in ${keySource} would cross the network unencrypted to ${url}.`;
    throw new HearthError("bad_settings", `${fault} Use https, or pass --key-over-http.`);
  }
  const advice = adviceFor({ ...address, url }, depot?.env ?? process.env, keySource);
  return { url, key, keySource, apiKeyEnv: address.apiKeyEnv, advice };
}
