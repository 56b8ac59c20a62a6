import { keyFiles, keyIn } from "../store/key-files.ts";
import type { Env } from "../store/paths.ts";
import { SERVICES } from "../store/services.ts";
import type { Settings } from "../store/settings-table.ts";
import { attempt } from "../workspace/look.ts";

const USUAL_KEY_VARIABLES = [
  "HEARTH_TOKEN",
  ...Object.values(SERVICES).map(({ variable }) => variable),
  "LLAMA_API_KEY",
  ...["API_KEY", "TLS_CLIENT_KEY_DATA", "TLS_CLIENT_CERT_DATA"].map((name) => `TEMPORAL_${name}`),
];
/** Local servers are given placeholders such as "lm-studio", and blanking those would damage ordinary text. */
const SHORTEST_KEY = 12;

/** A setting whose name ends in KeyEnv, a plugin's too, names a variable that holds a key. */
export function keyVariables(settings: Settings, another?: string): string[] {
  const named = Object.entries(settings).flatMap(([key, name]) => (key.endsWith("KeyEnv") ? name : []));
  return [...USUAL_KEY_VARIABLES, ...named, another].filter((name) => name !== undefined);
}

export function withoutKeys(env: Env, names: readonly string[]): Env {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !names.includes(name)));
}

export type NamedKey = [name: string, key: string];

/** The keys in these variables, and in the files of `hearth keys`. */
export function keysIn(env: Env, names: readonly string[], data: string): NamedKey[] {
  const stored = (attempt(() => keyFiles(data)) ?? []).map(
    ({ file }): NamedKey => ["stored_key", attempt(() => keyIn(file)) ?? ""],
  );
  const given = names.map((name): NamedKey => [name, env[name]?.trim() ?? ""]);
  return [...given, ...stored].filter(([, key]) => key.length >= SHORTEST_KEY);
}

/** JSON data with the keys replaced by their names. */
export function redact<Value>(value: Value, keys: readonly NamedKey[]): Value {
  let clean = value;
  for (const [name, key] of keys) {
    const json = JSON.stringify(clean);
    const written = JSON.stringify(key).slice(1, -1);
    if (json.includes(written))
      clean = JSON.parse(json.replaceAll(written, () => `[hidden: ${name.replace(/\W/g, "_")}]`));
  }
  return clean;
}
