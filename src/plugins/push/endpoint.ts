import { parseDestination, zoneOf } from "../../policy/network.ts";
import { badUsage, HearthError } from "../../protocol/errors.ts";
import { addressesOf, admittedAddresses, fetchAt, upstreamFor } from "../../sdk/route.ts";
import type { Env } from "../../store/paths.ts";

export type Connect = (url: URL, init: RequestInit & { headers: Record<string, string> }) => Promise<Response>;

/** A browser names the endpoint, and the server must not become its way into the server's own network. */
export function endpointOf(given: string): URL {
  const url = URL.parse(given);
  const host = url?.protocol === "https:" && !url.username && !url.password && parseDestination(url.host)?.host;
  if (url && host && zoneOf(host) === "public" && /[.:]/.test(host)) return url;
  throw badUsage("A push endpoint must be a public https:// URL, with no login in it.");
}

export function connectPublicly(env: Env, lookUp = addressesOf): Connect {
  return async (url, init) => {
    const destination = { host: url.hostname, port: Number(url.port) || 443 };
    const proxy = upstreamFor(destination, true, env);
    // Behind a proxy, outside names often do not resolve.
    const found = await lookUp(url.hostname, url.hostname).catch((error) => (proxy ? [] : Promise.reject(error)));
    const admitted = await admittedAddresses(destination, found, async () => false);
    if (found.length > 0 && admitted.length === 0) throw new HearthError("refused", "its address is not a public one");
    if (proxy) return fetch(url, { ...init, proxy: { url: proxy.href, respectNoProxy: false } });
    return fetchAt(url, admitted, init);
  };
}
