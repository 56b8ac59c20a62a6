import { chmodSync, existsSync, mkdirSync, rmSync } from "node:fs";
import { storedKey } from "../../engines/hosted/keys.ts";
import { checkedKey } from "../../engines/probe.ts";
import { badUsage, HearthError, toFailure } from "../../protocol/errors.ts";
import type { Check, SubcommandOutcome } from "../../protocol/methods.ts";
import { writeAtomic } from "../../store/atomic.ts";
import { keyFile, keyFiles, keysFolder } from "../../store/key-files.ts";
import type { Env, Paths } from "../../store/paths.ts";
import { isHosted, SERVICES, serviceAt } from "../../store/services.ts";
import { coreSettings, HOSTED_BACKENDS } from "../../store/settings-table.ts";

function originOf(place = ""): string {
  const name = place.toLowerCase();
  const url = isHosted(name) ? SERVICES[name].url : place.includes("://") && coreSettings.baseUrl?.parse(place);
  if (url) return new URL(url).origin;
  // What was given may be the key itself, so it is not repeated.
  throw badUsage(`Name one of ${HOSTED_BACKENDS.join(", ")}, or a URL. The key is asked for.`);
}

function problemWith(file: string): string | undefined {
  try {
    return void storedKey(file);
  } catch (error) {
    return toFailure(error).message;
  }
}

export function list({ data: folder }: Paths, env: Env): SubcommandOutcome {
  const files = keyFiles(folder);
  const usual = Object.values(SERVICES).map(({ url }) => new URL(url).origin);
  const data = [...new Set([...usual, ...files.map(({ origin }) => origin)])].map((origin) => {
    const backend = serviceAt(origin);
    const name = backend && SERVICES[backend].variable;
    const file = files.find((stored) => stored.origin === origin)?.file;
    return {
      origin,
      backend,
      variable: name && env[name]?.trim() ? name : undefined,
      file,
      problem: file && problemWith(file),
    };
  });
  const rows = data.map(({ origin, backend = "", variable, file, problem }) => [
    backend,
    origin,
    variable ?? problem ?? file ?? "none",
  ]);
  return { data, rows: [["BACKEND", "FOR", "KEY"], ...rows] };
}

export function set({ data }: Paths, env: Env, [place, given]: string[]): SubcommandOutcome {
  const origin = originOf(place);
  const key = checkedKey(given?.trim(), "Nothing was stored: the key", "is empty");
  const file = keyFile(data, origin);
  mkdirSync(keysFolder(data), { recursive: true, mode: 0o700 });
  // A file that is replaced keeps its mode.
  if (existsSync(file)) chmodSync(file, 0o600);
  writeAtomic(file, `${key}\n`, 0o600);
  const service = serviceAt(origin);
  const variable = service && SERVICES[service].variable;
  const outranked = variable && env[variable]?.trim() ? ` ${variable} is set, and is used in its place.` : "";
  return { data: { origin, file }, text: `Stored the key for ${origin} in ${file}.${outranked}` };
}

export function remove({ data }: Paths, [place]: string[]): SubcommandOutcome {
  const origin = originOf(place);
  const file = keyFile(data, origin);
  if (!existsSync(file)) throw new HearthError("not_found", `No key is stored for ${origin}.`);
  rmSync(file);
  return { data: { origin, file }, text: `Deleted the key for ${origin}.` };
}

export function checks({ data }: Paths): Check[] {
  const problems = keyFiles(data).flatMap(({ file }) => problemWith(file) ?? []);
  return problems.map((detail) => ({ name: "key", status: "problem", detail }));
}
