import { ModelError } from "../agent/model.ts";
import { engineError } from "../models/errors.ts";
import { bodyUpTo, type Endpoint, isLoopback, send } from "../models/http.ts";
import { type Fields, fieldsOf, parseJson } from "../models/loose-json.ts";
import { HearthError } from "../protocol/errors.ts";
import type { Env } from "../store/paths.ts";
import { MANAGED } from "../store/settings-table.ts";

/** A server's address without `/v1`, and its key if the user gave it one. */
export interface Site extends Endpoint {
  apiKeyEnv?: string;
}

export interface Answer {
  /** Zero when nothing answered. */
  status: number;
  /** Empty unless the request succeeded. */
  body: Fields;
  /** Why it failed. */
  error?: ModelError;
}

/** Asks a server a short question: a GET, or a POST of `body`. */
export type Ask = (path: string, body?: Fields) => Promise<Answer>;

/** For a server that the user named, which may be far away or busy. */
export const PATIENT_MS = 20_000;

const ANSWER_LIMIT = 16 * 1024 * 1024;

export function rootUrl(url: string): string {
  return url.replace(/(?:\/v1)?(?:\/chat\/completions)?\/*$/, "").replace(/\/v1\/(?:messages|responses)$/, "");
}

/** Engines with the same answer draw on the same memory. */
export function machineOf(baseUrl: string): string {
  return baseUrl === MANAGED || isLoopback(baseUrl) ? "here" : (URL.parse(baseUrl)?.hostname ?? baseUrl);
}

/** The same for every spelling of one engine's address. */
export const engineKey = (baseUrl: string): string => `${machineOf(baseUrl)}:${URL.parse(baseUrl)?.port ?? baseUrl}`;

export const sameEngine = (one: string, other: string): boolean => engineKey(one) === engineKey(other);

export function checkedKey(key: string | undefined, holder: string, missing: string): string {
  if (key && /^[ -~]+$/.test(key)) return key;
  throw new HearthError("bad_settings", `${holder} ${key ? "holds characters that no key has" : missing}.`);
}

export function siteAt(url: string, apiKeyEnv?: string, env: Env = process.env): Site {
  if (!apiKeyEnv) return { url: rootUrl(url) };
  // What is not a name may be the key itself, so it is not repeated.
  if (!/^[a-z_]\w*$/i.test(apiKeyEnv)) {
    throw new HearthError(
      "bad_settings",
      "--api-key-env takes the name of a variable that holds the key, not the key.",
    );
  }
  const holder = `The variable ${apiKeyEnv}, which should hold the key for ${url},`;
  return { url: rootUrl(url), key: checkedKey(env[apiKeyEnv]?.trim(), holder, "is not set"), apiKeyEnv };
}

/** A GET, or a POST of `body`, that may take any time and throws when it fails. */
export async function command(site: Site, path: string, signal: AbortSignal, body?: Fields): Promise<Fields> {
  const answer = await request(site, path, signal, body);
  if (answer.error) throw answer.error;
  return answer.body;
}

async function request(site: Site, path: string, signal: AbortSignal, body?: Fields): Promise<Answer> {
  const endpoint = { ...site, url: site.url + path };
  const response = await send(endpoint, signal, body);
  const { ok, status } = response;
  const text = await bodyUpTo(ANSWER_LIMIT, response, signal);
  if (ok) return { status, body: fieldsOf(parseJson(text)) };
  return { status, body: {}, error: engineError(endpoint, text, response) };
}

/** Each question is sent once, however often it is asked, and only an abort makes it throw. */
export function asker(site: Site, deadlineMs: number, outer: AbortSignal): Ask {
  const asked = new Map<string, Promise<Answer>>();
  const ask: Ask = async (path, body) => {
    try {
      return await request(site, path, AbortSignal.any([outer, AbortSignal.timeout(deadlineMs)]), body);
    } catch (error) {
      outer.throwIfAborted();
      if (error instanceof ModelError) return { status: 0, body: {}, error };
      const message = `${site.url} did not answer within ${deadlineMs / 1000} s.`;
      return { status: 0, body: {}, error: new ModelError("unreachable", message, { retryable: true }) };
    }
  };
  return (path, body) => {
    const question = JSON.stringify([path, body]);
    const answer = asked.get(question) ?? ask(path, body);
    asked.set(question, answer);
    return answer;
  };
}
