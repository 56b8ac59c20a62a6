import { ModelError, type ModelErrorCode } from "../agent/model.ts";
import { localPost } from "./local-post.ts";
import { fieldsOf, textOf } from "./loose-json.ts";

/** What the user can do about each kind of failure. */
export type Advice = Partial<Record<ModelErrorCode | "forbidden" | "quota" | "no_route", string>>;

/** An address, and the key that may be sent there. */
export interface Endpoint {
  url: string;
  key?: string;
  headers?: Record<string, string>;
  advice?: Advice;
}

const LOOPBACK = /^(?:(?:.*\.)?localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1?\])$/;
const LASTING_FAULT = /CERT|TLS|SSL|SIGNATURE|ENOTFOUND/;

/** A long, fast reply is read about once a frame, since waking for each token is most of its cost. */
const EAGER_READS = 32;
const TRICKLE_BYTES = 16 * 1024;
const GATHER_MS = 43;
/** After a pause there is always more to read, so one quick read of a slow reply would make it gather for good. */
const QUICK_READS = 4;

export const isLoopback = (url: string): boolean => LOOPBACK.test(URL.parse(url)?.hostname ?? "");

/** A GET, or a POST of `body`. Only the signal limits how long it waits. */
export async function send(endpoint: Endpoint, signal: AbortSignal, body?: unknown): Promise<Response> {
  const { url, key, advice } = endpoint;
  const headers = {
    ...endpoint.headers,
    "content-type": "application/json",
    ...(key && { authorization: `Bearer ${key}` }),
  };
  const json = JSON.stringify(body);
  try {
    if (json && url.startsWith("http:") && isLoopback(url)) return await localPost(new URL(url), headers, json, signal);
    return await fetch(url, {
      method: json ? "POST" : "GET",
      headers,
      body: json,
      signal,
      // Bun would give up after 300 s of silence, which a long prefill exceeds.
      timeout: false,
      // llama-server closes a connection after a stream without saying so, and resets a request that follows at once.
      // Without TLS, a new one costs next to nothing.
      keepalive: url.startsWith("https:"),
      // The prompt and the key go only where the user sent them.
      redirect: "manual",
      // Bun applies HTTP_PROXY even to this machine's own addresses.
      proxy: isLoopback(url) ? false : undefined,
    });
  } catch (error) {
    signal.throwIfAborted();
    const code = textOf(fieldsOf(error).code) || "no connection";
    const reason = code === "ECONNREFUSED" ? "connection refused" : code;
    const next = advice?.unreachable ?? "Start the engine, or check --base-url.";
    const message = `Cannot reach ${new URL(url).origin} (${reason}). ${next}`;
    throw new ModelError("unreachable", message, { retryable: !LASTING_FAULT.test(code) });
  }
}

/** The body as it arrives. A broken connection ends it like a closed one: the reader knows whether it was whole. */
export async function* bodyText(response: Response, signal: AbortSignal): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  try {
    let reads = 0;
    let quick = 0;
    let asked = 0;
    for await (const bytes of response.body ?? []) {
      const trickles = performance.now() - asked < GATHER_MS / 4 && bytes.length < TRICKLE_BYTES;
      yield decoder.decode(bytes, { stream: true });
      quick = trickles ? quick + 1 : 0;
      if (++reads > EAGER_READS && quick >= QUICK_READS) await Bun.sleep(GATHER_MS);
      asked = performance.now();
    }
  } catch {
    signal.throwIfAborted();
  }
}

/** The body, or its start when it has more than `limit` characters. */
export async function bodyUpTo(limit: number, response: Response, signal: AbortSignal): Promise<string> {
  let text = "";
  for await (const piece of bodyText(response, signal)) {
    text += piece;
    if (text.length > limit) break;
  }
  return text.slice(0, limit);
}
