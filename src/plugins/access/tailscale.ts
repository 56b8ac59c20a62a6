import { badUsage, HearthError } from "../../protocol/errors.ts";
import { cleanText, oneLine } from "../../protocol/text.ts";
import { within } from "../../protocol/waiting.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { type Place, supervise } from "../../workspace/processes.ts";

const PORTS = ["443", "8443", "10000"];
const MAC_APP = "/Applications/Tailscale.app/Contents/MacOS/Tailscale";
const PATIENCE_MS = 20_000;
const MOST_OUTPUT = 1024 * 1024;
const SERVING = /Available within your tailnet:\s+(https:\/\/\S+?)\/?\s/;
/** It prints this and a link, and waits until somebody has followed that. */
const NOT_ENABLED = /is not enabled[\s\S]*https:\/\/\S+\s/;

/** Of `tailscale serve status --json`. */
interface ServeConfig {
  TCP?: Record<string, unknown>;
  Foreground?: Record<string, ServeConfig>;
}

const portsOf = ({ TCP, Foreground }: ServeConfig): string[] => [
  ...Object.keys(TCP ?? {}),
  ...Object.values(Foreground ?? {}).flatMap(portsOf),
];

const failed = (output: string): HearthError =>
  new HearthError("tailscale", `tailscale serve did not start: ${oneLine(cleanText(output), 400) || "no answer."}`);

/** Returns once the program has ended or has printed enough, with all that it printed. */
async function run(argv: string[], place: Place, enough?: RegExp): Promise<{ output: string; stop(): Promise<void> }> {
  const decoder = new TextDecoder();
  const printed = Promise.withResolvers<void>();
  let output = "";
  const { gone, stop } = await supervise(argv, place, (bytes) => {
    if (output.length < MOST_OUTPUT) output += decoder.decode(bytes, { stream: true });
    if (enough?.test(output)) printed.resolve();
  });
  await within(Promise.race([printed.promise, gone]), PATIENCE_MS);
  return { output, stop };
}

async function freePort(program: string, place: Place): Promise<string> {
  const { output, stop } = await run([program, "serve", "status", "--json"], place);
  await stop();
  // A warning about versions may come first.
  const json = /^(?:\{[\s\S]*\}|null)$/m.exec(output)?.[0];
  const config = await Promise.try(() => JSON.parse(json ?? "")).catch(() => Promise.reject(failed(output)));
  const port = PORTS.find((each) => !portsOf(config ?? {}).includes(each));
  if (port) return port;
  throw new HearthError("tailscale", `Ports ${PORTS.join(", ")} are all in use. See: tailscale serve status`);
}

/**
 * Runs `tailscale serve` in the foreground, on a port that the user does not serve yet. Tailscale keeps such an entry
 * apart from the others and drops it when the process ends, which the watchdog sees to even if Hearth is killed.
 */
export async function share(
  target: string,
  { env, folder }: PluginContext,
): Promise<{ url: string; stop(): Promise<void> }> {
  const program = Bun.which("tailscale", { PATH: env.PATH ?? "" }) ?? Bun.which(MAC_APP);
  if (!program) throw badUsage("--tailscale needs the tailscale command on the PATH.");
  const place = { cwd: folder, env: { ...env, HEARTH_TOKEN: undefined } };
  const argv = [program, "serve", `--https=${await freePort(program, place)}`, target];
  const { output, stop } = await run(argv, place, new RegExp(`${SERVING.source}|${NOT_ENABLED.source}`));
  const url = SERVING.exec(output)?.[1];
  if (url) return { url, stop };
  await stop();
  throw failed(output);
}
