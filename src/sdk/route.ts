import dns from "node:dns/promises";
import { isIP } from "node:net";
import { type Destination, parseDestination, zoneOf } from "../policy/network.ts";
import type { Env } from "../store/paths.ts";

export const bare = (host: string): string => host.replace(/^\[|\]$/g, "");

export const bracketed = (address: string): string => (isIP(address) === 6 ? `[${address}]` : address);

/** The user's own proxy for a request, if their variables name one. */
export function upstreamFor({ host, port }: Destination, tunnel: boolean, env: Env): URL | undefined {
  const variable = (name: string): string => env[name] || env[name.toUpperCase()] || "";
  const exempt = variable("no_proxy")
    .toLowerCase()
    .split(/[\s,]+/)
    .map((entry) => entry.replace(/^\*?\./, "").replace(`:${port}`, ""))
    .some((entry) => entry === "*" || `.${bare(host)}`.endsWith(`.${entry}`));
  const proxy = variable(tunnel ? "https_proxy" : "http_proxy") || variable("all_proxy");
  if (!proxy || exempt || zoneOf(host) === "loopback") return undefined;
  const url = URL.parse(proxy.includes("://") ? proxy : `http://${proxy}`);
  if (!url || !/^https?:$/.test(url.protocol)) throw new Error("your own proxy is not an http or https URL");
  return url;
}

/** `name` is the host as the URL spells it, and `host` as `parseDestination` does. */
export async function addressesOf(name: string, host: string): Promise<string[]> {
  if (isIP(bare(name))) return [bare(name)];
  if (host === "localhost") return ["127.0.0.1", "::1"];
  return (await dns.lookup(host, { all: true })).map(({ address }) => address);
}

/** The addresses that a name may be reached at. One that is not public needs an approval of its own. */
export async function admittedAddresses(
  { host, port }: Destination,
  addresses: readonly string[],
  admit: (destination: Destination) => Promise<boolean>,
): Promise<string[]> {
  const places = addresses.flatMap((address) => {
    const place = parseDestination(bracketed(address));
    return place ? { address, host: place.host } : [];
  });
  const safe = places.filter((place) => place.host === host || zoneOf(place.host) === "public");
  if (safe.length > 0 || !places[0]) return safe.map(({ address }) => address);
  return (await admit({ host: places[0].host, port })) ? [places[0].address] : [];
}

/** Connects to the very addresses that were checked, so that a second look-up cannot give others. */
export async function fetchAt(
  url: URL,
  addresses: readonly string[],
  init: BunFetchRequestInit & { headers: Record<string, string> },
): Promise<Response> {
  const tls = isIP(bare(url.hostname)) ? undefined : { serverName: url.hostname.replace(/\.$/, "") };
  const direct = {
    ...init,
    headers: { ...init.headers, host: url.host },
    tls,
    proxy: false,
    keepalive: false,
  } as const;
  let fault: unknown = new Error("it has no usable address");
  // IPv4 first: where IPv6 is broken, it tends to stay silent rather than refuse.
  for (const ip of addresses.toSorted((a, b) => Number(a.includes(":")) - Number(b.includes(":")))) {
    try {
      return await fetch(Object.assign(new URL(url), { hostname: bracketed(ip) }), direct);
    } catch (error) {
      if (ip === addresses[0] || !ip.includes(":")) fault = error;
    }
  }
  throw fault;
}
