import { resolve } from "node:path";
import * as z from "zod/mini";
import type { PluginContext } from "../../sdk/plugin.ts";
import { expandHome } from "../../store/paths.ts";
import { kinds } from "../../store/setting-kinds.ts";
import { foldKey, isRecord } from "../../store/settings-file.ts";
import type { Declared, Scope } from "./sources.ts";

const VARIABLE = /\$\{(?:env:)?([\w:-]+?)(?::-([^}]*))?\}/g;
const TYPES: Record<string, Definition["type"]> = { stdio: "stdio", http: "http", streamablehttp: "http", sse: "sse" };

/** One server's entry, with its variables filled in. */
export interface Definition extends Pick<Written, "oauth"> {
  type: "stdio" | "http" | "sse";
  argv: string[];
  env: Record<string, string>;
  cwd: string;
  url: string;
  headers: Record<string, string>;
  /** In seconds. */
  timeout?: number;
}

type Written = z.infer<ReturnType<typeof shape>>;

function shape(fill: (text: string) => string) {
  const text = z.pipe(
    z.union([z.string(), z.number(), z.boolean()]),
    z.transform((value) => fill(String(value))),
  );
  // Programs that write these files leave a key empty, or null, where people leave it out.
  const maybe = z.optional(
    z.pipe(
      z.nullable(text),
      z.transform((value) => value?.trim() || undefined),
    ),
  );
  const texts = z.nullish(
    z.record(
      z.string(),
      z.pipe(
        z.transform((value) => value ?? ""),
        text,
      ),
    ),
  );
  const oauth = z.object({
    clientId: maybe,
    clientSecret: maybe,
    clientMetadataUrl: maybe,
    callbackPort: z.optional(z.int()),
    scope: maybe,
    issuer: maybe,
    grant: z.optional(z.enum(["authorization_code", "client_credentials"])),
    privateKey: maybe,
    algorithm: maybe,
    identityProvider: z.optional(z.object({ tokenEndpoint: text, clientId: text, clientSecret: maybe, idToken: text })),
  });
  return z.object({
    type: maybe,
    command: maybe,
    args: z.nullish(z.array(text)),
    env: texts,
    cwd: maybe,
    url: maybe,
    serverUrl: maybe,
    httpUrl: maybe,
    headers: texts,
    timeout: z.pipe(maybe, z.optional(z.coerce.number<string>().check(z.nonnegative()))),
    oauth: z.pipe(
      z.transform((value) => value || undefined),
      z.optional(oauth),
    ),
  });
}

export function isDisabled({ written }: Declared): boolean {
  const { parse } = kinds.switch();
  return isRecord(written) && (parse(written.disabled) === true || parse(written.enabled) === false);
}

/** Throws the reason why the entry cannot be used. */
export function define({ written, bundle, inProject }: Declared, scope: Scope, context: PluginContext): Definition {
  const { cwd } = scope;
  const { paths } = context;
  // Only an entry that the user wrote may ask for a model's key.
  const { env } = bundle || inProject ? scope : context;
  const own = bundle && { CLAUDE_PLUGIN_ROOT: bundle.root, CLAUDE_PLUGIN_DATA: bundle.data };
  const given = { ...own, CLAUDE_PROJECT_DIR: cwd };
  const variables = new Map(Object.entries({ ...env, ...given, workspaceFolder: cwd, userHome: paths.home }));
  const fill = (text: string): string =>
    text.replace(VARIABLE, (_, name: string, usual?: string) => {
      const value = variables.get(name) || (usual ?? variables.get(name));
      if (value === undefined)
        throw new Error(`it needs the variable ${name}, which is ${context.env[name] ? "a model's key" : "not set"}`);
      return value;
    });
  const parsed = shape(fill).safeParse(written);
  if (!parsed.success) {
    const key = parsed.error.issues[0]?.path.join(".");
    throw new Error(key ? `its "${key}" has the wrong form` : "its entry is not an object");
  }
  const { command, args, headers, timeout, oauth, ...rest } = parsed.data;
  const address = rest.url ?? rest.serverUrl ?? rest.httpUrl;
  const type =
    TYPES[foldKey(rest.type ?? (command || !address ? "stdio" : /\/sse\/?$/.test(address) ? "sse" : "http"))];
  if (!type) throw new Error(`its type is "${rest.type}", not stdio, http or sse`);
  if (type === "stdio" && !command) throw new Error('it has no "command" to run, or "url" of a type http or sse');
  const url = URL.parse(address ?? "");
  if (type !== "stdio" && !/^https?:$/.test(url?.protocol ?? "")) throw new Error('it needs an http or https "url"');
  return {
    type,
    argv: [expandHome(command ?? "", paths.home), ...(args ?? [])],
    env: { ...given, ...rest.env },
    cwd: resolve(cwd, expandHome(rest.cwd ?? "", paths.home)),
    url: url?.href ?? "",
    headers: headers ?? {},
    // Some clients write milliseconds here, and others seconds.
    timeout: timeout && timeout >= 1000 ? timeout / 1000 : timeout || undefined,
    oauth,
  };
}
