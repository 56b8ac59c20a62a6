import type { Effect } from "../../policy/effects.ts";
import { type Destination, parseDestination, zoneOf } from "../../policy/network.ts";
import { badUsage } from "../../protocol/errors.ts";
import { oneLine } from "../../protocol/text.ts";
import type { Settings } from "../../store/settings-table.ts";

/** The tool through which a fetch asks again on its way. */
export const HOP_TOOL = "fetch_hop";
export const DUCKDUCKGO = "https://html.duckduckgo.com/html";

export interface Address {
  url: URL;
  destination: Required<Destination>;
  /** The user set it, so it may be private. */
  named?: boolean;
}

/** A URL as a model writes it: perhaps in brackets, or with no scheme. */
export function addressOf(given: string): Address {
  const text = given.trim().replace(/^<(.*)>$/, "$1");
  const local = zoneOf(parseDestination(text)?.host ?? "?") !== "public";
  const hasScheme = /^[a-z][a-z\d+-]*:(?!\d)/i.test(text);
  const url = /^\.*\//.test(text) ? null : URL.parse(hasScheme ? text : `${local ? "http" : "https"}://${text}`);
  const host = url && /^https?:$/.test(url.protocol) && parseDestination(url.host)?.host;
  if (!host) throw badUsage(`"${oneLine(given, 60)}" is not an http or https URL. For files, use read.`);
  if (url.username || url.password) throw badUsage("A URL with a login in it is not fetched.");
  url.hash = "";
  return { url, destination: { host, port: Number(url.port) || (url.protocol === "https:" ? 443 : 80) } };
}

export const requestTo = ({ destination, named }: Address): Effect[] => [
  { kind: "network", ...destination, request: true, named },
];

export const searchAddress = ({ searxngUrl, duckduckgoUrl }: Settings): Address => ({
  ...addressOf(searxngUrl ? searxngUrl.replace(/(?:\/search)?$/, "/search") : `${duckduckgoUrl}/`),
  named: Boolean(searxngUrl) || duckduckgoUrl !== DUCKDUCKGO,
});
