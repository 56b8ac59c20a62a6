import { createPrivateKey, X509Certificate } from "node:crypto";
import { mkdirSync, readFileSync } from "node:fs";
import { badUsage, toFailure } from "../../protocol/errors.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { expandHome } from "../../store/paths.ts";
import type { AccessSettings, Listening } from "./contract.ts";
import { accessSettings } from "./settings.ts";
import type { Tokens } from "./tokens.ts";

/** A right token always gets in, so only its length stands against guessing. */
const SHORTEST_PUBLIC_TOKEN = 16;

const isLoopback = (host: string): boolean => /^(?:localhost|127(?:\.\d+){3}|\[?::1\]?)$/i.test(host);

export const isShared = ({
  host,
  publicUrl,
  tailscale,
}: Pick<Listening, "host" | "publicUrl" | "tailscale">): boolean => !!publicUrl || tailscale || !isLoopback(host);

/** They are loaded as for the plugin's own folder, where no project has files. */
async function settingsOf({ host, folder }: PluginContext, given: Record<string, unknown>): Promise<AccessSettings> {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const options = Object.fromEntries(Object.entries(given).filter(([key]) => key in accessSettings));
  const values = await host.call("settings.list", { cwd: folder, options });
  const defaults = Object.entries(accessSettings).map(([key, row]) => [key, row.default]);
  // A proxy or another machine is aimed at the usual port. Otherwise, no other program's may be in a command's way.
  if (options.onDemand && !values.some(({ key }) => key === "host" || key === "publicUrl")) defaults.push(["port", 0]);
  return Object.fromEntries([...defaults, ...values.map(({ key, value }) => [key, value])]);
}

function readPem<Parsed>(flag: string, path: string, parse: (text: string) => Parsed): [string, Parsed] {
  try {
    const text = readFileSync(path, "utf8").trim().replaceAll("\r\n", "\n");
    return [`${text}\n`, parse(text)];
  } catch (error) {
    const { code } = toFailure(error);
    const cause = /^e[a-z]+$/.test(code) ? `cannot be read (${code.toUpperCase()})` : "is not plain PEM of that kind";
    throw badUsage(`${flag}: ${path} ${cause}.`);
  }
}

function tlsOf({ tlsCert, tlsKey }: AccessSettings, home: string): Listening["tls"] {
  if (!tlsCert && !tlsKey) return undefined;
  if (!tlsCert || !tlsKey) throw badUsage("HTTPS needs both --tls-cert and --tls-key.");
  const [cert, certificate] = readPem("--tls-cert", expandHome(tlsCert, home), (text) => new X509Certificate(text));
  const [key, secret] = readPem("--tls-key", expandHome(tlsKey, home), createPrivateKey);
  if (!certificate.checkPrivateKey(secret)) throw badUsage(`${tlsKey} is not the key of ${tlsCert}.`);
  return { cert, key };
}

/** Refuses whatever would put a token on a network in the clear. */
export async function listeningOf(
  context: PluginContext,
  tokens: Tokens,
  options: Record<string, unknown>,
): Promise<Listening> {
  const settings = await settingsOf(context, options);
  const { port, publicUrl, tailscale, insecure, onDemand } = settings;
  const host = settings.host.replace(/^\[(.*)\]$/, "$1");
  const tls = tlsOf(settings, context.paths.home);
  if (tailscale && (publicUrl || tls || host !== "127.0.0.1"))
    throw badUsage(
      "--tailscale brings its own address and certificate. Leave out --host, --public-url and --tls-cert.",
    );
  if (!isLoopback(host) && !tls && !insecure) {
    const ways = "Use --tls-cert and --tls-key, or --tailscale, or --insecure if the network is encrypted already.";
    throw badUsage(`Tokens would reach ${host} by plain HTTP. ${ways}`);
  }
  if (publicUrl?.startsWith("http:") && !isLoopback(new URL(publicUrl).hostname) && !insecure)
    throw badUsage(`Tokens would reach ${publicUrl} by plain HTTP. Give an https:// URL, or add --insecure.`);
  if (tokens.owner().length < SHORTEST_PUBLIC_TOKEN && isShared(settings))
    throw badUsage(`For other machines, the token in ${tokens.source} needs ${SHORTEST_PUBLIC_TOKEN} characters.`);
  return { host, port, tls, publicUrl, tailscale, tokenSource: tokens.source, onDemand };
}
