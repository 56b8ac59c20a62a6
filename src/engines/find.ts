import { ModelError } from "../agent/model.ts";
import { isLoopback } from "../models/http.ts";
import { HearthError } from "../protocol/errors.ts";
import { pause } from "../protocol/waiting.ts";
import type { Backend, EngineBackend, Settings } from "../store/settings-table.ts";
import type { BackendRow, Engine } from "./backend.ts";
import { llamacpp } from "./llamacpp.ts";
import { lmstudio } from "./lmstudio.ts";
import { ollama } from "./ollama.ts";
import { openai } from "./openai.ts";
import { type Ask, asker, PATIENT_MS, rootUrl, type Site } from "./probe.ts";

/** In the order of preference, and of recognition: all of them speak the last one's API too. */
export const ROWS: Record<EngineBackend, BackendRow> = { llamacpp, ollama, lmstudio, openai };

/** None for a backend that is not an engine. */
const rowsOf = (backend?: Backend): BackendRow[] =>
  Object.values(ROWS).filter(({ name }) => name === (backend ?? name));

/** Whatever else listens on a usual port may never answer. */
const USUAL_PORT_MS = 1000;
const LISTED_URL_MS = 3000;
const HEAD_START_MS = 10;
const LOADING_POLL_MS = 200;

/** One address that was tried, and the engine there or the reason why there is none. */
export interface Attempt {
  url: string;
  outcome: Promise<Engine | ModelError>;
}

/**
 * Takes the first row that knows the server. The first row has a head start, in which a server on this machine
 * answers and saves the other questions; after that all are asked in one round.
 */
async function recognise(site: Site, rows: BackendRow[], ask: Ask): Promise<Engine | undefined> {
  const early = await Promise.race([rows[0]?.list(ask), Bun.sleep(HEAD_START_MS)]);
  const listings = (early ? rows.slice(0, 1) : rows).map((row) => ({ row, pending: row.list(ask) }));
  // Those after the first match are never awaited.
  for (const { pending } of listings) pending.catch(() => {});
  for (const { row, pending } of listings) {
    const listing = await pending;
    if (listing) return { ...listing, row, site };
  }
  return undefined;
}

/** The engine at an address. With `named`, the user vouches for it, so it need not list its models. */
export async function identify(
  site: Site,
  { backend, named, deadlineMs = PATIENT_MS }: { backend?: Backend; named?: boolean; deadlineMs?: number },
  signal: AbortSignal,
): Promise<Engine> {
  const rows = rowsOf(backend);
  if (named && (backend === "llamacpp" || backend === "lmstudio")) rows.push(openai);
  const settled = new AbortController();
  const ask = asker(site, deadlineMs, AbortSignal.any([signal, settled.signal]));
  try {
    const engine = await recognise(site, rows, ask);
    if (engine) return engine;
    const { status, error } = await ask(backend === "ollama" ? "/api/tags" : "/v1/models");
    if (error && (status < 400 || status === 401)) throw error;
    if (!named) throw new ModelError("unreachable", `${site.url} answers, but not as an engine.`);
    // A path that ends in another version is the API's own root.
    const prefix = /\/v\d\w*(?:\/openai)?$/.test(new URL(site.url).pathname) ? "" : "/v1";
    return { row: (backend && rows[0]) ?? openai, site, offers: [], selfHosted: false, prefix };
  } finally {
    settled.abort();
  }
}

/** Waits, for as long as it takes, until the engine has loaded its model. */
export async function whenReady(engine: Engine, signal: AbortSignal): Promise<Engine> {
  let current = engine;
  while (current.loading) {
    await pause(LOADING_POLL_MS, signal);
    current = await identify(engine.site, { backend: engine.row.name, named: true }, signal);
  }
  return current;
}

/** Turns a failure to find an engine into a value; an abort still throws. */
export function asOutcome(error: unknown): ModelError {
  if (error instanceof ModelError) return error;
  throw error;
}

export const enginesAmong = (outcomes: (Engine | ModelError)[]): Engine[] =>
  outcomes.flatMap((outcome) => (outcome instanceof ModelError ? [] : outcome));

export const mayContact = ({ localOnly }: Settings, url: string): boolean => !localOnly || isLoopback(url);

export function placesToLook(settings: Settings): string[] {
  const { engines, backend } = settings;
  const usual = rowsOf(backend).flatMap((row) => [row.usualUrl(process.env), row.formerUrl ?? []].flat());
  return [...new Set((engines ?? usual).map(rootUrl))].filter((url) => mayContact(settings, url));
}

/** Looks in all places at once. No key is sent to any of them. */
export function discover(settings: Settings, signal: AbortSignal): Attempt[] {
  const options = { backend: settings.backend, deadlineMs: settings.engines ? LISTED_URL_MS : USUAL_PORT_MS };
  return placesToLook(settings).map((url) => {
    const outcome = identify({ url }, options, signal).catch(asOutcome);
    // A search that ends early aborts the attempts that it no longer waits for.
    outcome.catch(() => {});
    return { url, outcome };
  });
}

export const START_AN_ENGINE =
  "Run `hearth setup` to install one, start yours (`llama-server -m MODEL.gguf`, `ollama serve`, `lms server start`), name one with --base-url, or try `hearth --demo`.";

export async function describeAttempts(attempts: Attempt[]): Promise<string> {
  const places = attempts.map(async ({ url, outcome }) => {
    const result = await outcome;
    const locked = result instanceof ModelError && result.code === "unauthorized";
    return locked ? `${url} (which wants a key: use --base-url with --api-key-env)` : url;
  });
  if (places.length === 0) return "No engine found: the setting `engines` is empty.";
  return `No engine found at ${(await Promise.all(places)).join(", ")}.`;
}

export async function noEngine(attempts: Attempt[]): Promise<HearthError> {
  return new HearthError("no_engine", `${await describeAttempts(attempts)} ${START_AN_ENGINE}`);
}
