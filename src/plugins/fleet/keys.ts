import { existsSync } from "node:fs";
import { HearthError } from "../../protocol/errors.ts";
import { last } from "../../protocol/widening.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { keyFile } from "../../store/key-files.ts";
import type { Env } from "../../store/paths.ts";
import { isHosted, SERVICES, serviceAt } from "../../store/services.ts";

/** The server asks the model, with its own variables. So a spawn is refused that would get no key, or another than its caller's. */
export async function requireSameKey(
  { host, env, paths }: PluginContext,
  cwd: string,
  options: Record<string, unknown>,
  callers: Env,
): Promise<void> {
  const settings = await host.call("settings.list", { cwd, options });
  const [named, backend, baseUrl] = ["apiKeyEnv", "backend", "baseUrl"].map((name) => last(settings, name)?.toString());
  const service = baseUrl ? serviceAt(baseUrl) : backend;
  const usual = !named && isHosted(service) ? SERVICES[service] : undefined;
  const variable = named ?? usual?.variable ?? "";
  const [theirs, ours] = [callers, env].map((variables) => variables[variable]?.trim());
  if (!theirs || theirs === ours || (usual && !ours && existsSync(keyFile(paths.data, usual.url)))) return;
  const cause = `The server was started ${ours ? "with another" : "without"} ${variable}, and reads no key from your shell.`;
  throw new HearthError(
    "bad_settings",
    `${cause} End it with \`kill ${process.pid}\` and run this again: that starts one with your variables, and members go on.`,
  );
}
