import type { Effect } from "./effects.ts";
import { type Finding, type Hearing, limited, type Outcome } from "./findings.ts";
import { fitsPieces, namesTool, type Rule } from "./rules.ts";

export interface Destination {
  /** As `parseDestination` spells it. */
  host: string;
  port?: number;
}

/** Hosts that serve the files of a package index. What allows the index allows them. */
const INDEX_OF = new Map([
  ["files.pythonhosted.org", "pypi.org"],
  ["static.crates.io", "index.crates.io"],
  ["sum.golang.org", "proxy.golang.org"],
  ["index.rubygems.org", "rubygems.org"],
]);

/** `host`, `host:port` or a URL, with one spelling for each address: 0x7f.1 and [::1] are both localhost. */
export function parseDestination(text: string): Destination | undefined {
  // A scheme of its own would drop its default port.
  const port = /^(?:\w+:\/\/)?[^/?#]*:(\d+)(?:[/?#]|$)/.exec(text)?.[1];
  const name = URL.parse(text.includes("://") ? text : `http://${text}`)?.hostname.replace(/\.$/, "");
  if (!name || name.length > 253 || !/^(?:[a-z\d_.-]+|\[[a-f\d:]+\])$/.test(name)) return undefined;
  const local = /^(?:(?:.+\.)?localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\])$/.test(name);
  return { host: local ? "localhost" : name, port: port ? Number(port) : undefined };
}

/** IPv6 forms that carry an IPv4 address: mapped, compatible, NAT64 and 6to4. */
const CARRIES_V4 = /^\[(?:(?:::ffff:|::|64:ff9b::)(\w+):(\w+)\]|2002:(\w+):(\w*))/;

/** Where an address lies. A name is public until it is resolved. */
export function zoneOf(host: string): "public" | "private" | "link-local" | "loopback" {
  if (host === "localhost") return "loopback";
  const carried = CARRIES_V4.exec(host)?.slice(1);
  if (carried) {
    const halves = carried.filter((half) => half !== undefined).map((half) => Number.parseInt(half || "0", 16));
    return zoneOf(halves.flatMap((half) => [half >> 8, half & 255]).join("."));
  }
  if (/^\[(?:fe[89ab]\w:|fd00:ec2:)/.test(host)) return "link-local";
  if (host.startsWith("[")) return /^\[[23]\w{3}:/.test(host) ? "public" : "private";
  if (!/^[\d.]+$/.test(host)) return "public";
  const [a = 0, b = 0] = host.split(".").map(Number);
  if (a === 127 || a === 0) return "loopback";
  if ((a === 169 && b === 254) || host === "100.100.100.200") return "link-local";
  const lan = a === 10 || (a === 172 && b >> 4 === 1) || (a === 192 && b === 168);
  return lan || (a === 100 && b >> 6 === 1) || a >= 224 ? "private" : "public";
}

/** What one approval covers: a host, or one port of this machine. */
export function scopeOf({ host, port }: Destination): string {
  return zoneOf(host) === "loopback" && port ? `${host}:${port}` : (INDEX_OF.get(host) ?? host);
}

function hostPattern(pattern: string): { name: string; only?: string } {
  const [, name = "", only] = /^(?:domain:|\w+:\/\/)?(.*?)(?::(\d+))?(?:\/.*)?$/s.exec(pattern.toLowerCase()) ?? [];
  return { name, only };
}

function covers({ pattern }: Rule, { host, port }: Destination): boolean {
  if (pattern === undefined) return true;
  const { name, only } = hostPattern(pattern);
  return (!only || Number(only) === port) && fitsPieces((parseDestination(name)?.host ?? name).split("*"), host);
}

/** A connection to a host, which `fetch(HOST)` rules are about. */
export function judgeNetwork(
  destination: Omit<Extract<Effect, { kind: "network" }>, "kind">,
  hearing: Hearing,
): Outcome {
  const { tool, allow, limits } = hearing;
  const { host, port, request } = destination;
  const { localOnly } = hearing.situation;
  if (localOnly && !/^(?:localhost|127(?:\.\d+){3})$/.test(host))
    return {
      findings: [{ level: "deny", reason: `This thread is local-only, and ${host} is not on this machine.` }],
      readOnly: true,
    };
  const about = (rule: Rule): boolean => rule.tool === "fetch" || namesTool(rule, tool);
  const findings: Finding[] = limits
    .filter((rule) => about(rule) && covers(rule, destination))
    .map((rule) => limited(rule, `connecting to ${host}`));
  const index = { host: INDEX_OF.get(host) ?? host, port };
  const allowing = allow.filter((rule) => about(rule) && (covers(rule, destination) || covers(rule, index)));
  const scope = scopeOf(destination);
  const grant = `fetch(${scope})`;
  const zone = zoneOf(host);
  const named = destination.named || allowing.some(({ pattern = "*" }) => !hostPattern(pattern).name.includes("*"));
  if (zone === "link-local" && !named) {
    findings.push({ level: "guarded", reason: `${host} is link-local, where cloud machines keep credentials.` });
  } else if (localOnly && !named) {
    // What listens there may be a proxy, so --yes does not cover it.
    findings.push({ level: "guarded", reason: `This thread is local-only, and ${scope} could pass text on.`, grant });
  } else if (request && zone !== "public" && !named) {
    const where = zone === "loopback" ? "this machine" : "a private network";
    findings.push({ level: "guarded", reason: `${scope} is on ${where}, not on the public web.`, grant });
  } else if (allowing.length === 0) {
    const reason = request ? `This sends a request to ${host}.` : `This lets the project connect to ${scope}.`;
    findings.push({ level: "other", reason, grant });
  }
  return { findings, readOnly: true };
}
