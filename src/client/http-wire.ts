// One request to a server and its answer. Only web-standard APIs: this also runs on Node 20 and in a page.
import { badUsage, type Failure, HearthError } from "../protocol/errors.ts";

/** The slowest upload that is not taken for a dead connection. */
const UPLOAD_BYTES_PER_MS = 16;
/** What a proxy says when nothing answers behind it. */
const GATEWAY_STATUSES = [502, 503, 504];
/** Worth another try: the server, or the process that it forwarded to, has gone or is full. */
export const PASSING = ["unreachable", "disconnected", "too_many"];

export const isLoopback = (hostname: string): boolean => /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/.test(hostname);

/** The address under which the API lies, if a token may be sent there. */
export function baseOf(given: string, insecure?: boolean): string {
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password)
    throw badUsage("The server's address must be an http or https URL with no password in it.");
  if (url.protocol === "http:" && !isLoopback(url.hostname) && !insecure) {
    const advice = "Use https, or --insecure if the network is encrypted already.";
    throw new HearthError("insecure", `The token would go to ${url.host} by plain HTTP. ${advice}`);
  }
  return `${url.origin}${url.pathname.replace(/\/+$/, "")}/api/`;
}

export function parseReply(text: string): { result?: unknown; error?: Failure } | undefined {
  try {
    const reply = JSON.parse(text);
    return "result" in reply || typeof reply.error.code === "string" ? reply : undefined;
  } catch {
    return undefined;
  }
}

function refusal({ status, type }: Response, text: string, host: string): HearthError {
  if (type === "opaqueredirect" || (status >= 300 && status < 400))
    return new HearthError("redirect", `${host} redirects elsewhere, and the token does not follow. Use that address.`);
  const error = parseReply(text)?.error;
  if (error) return new HearthError(error.code, error.message);
  return GATEWAY_STATUSES.includes(status)
    ? new HearthError("unreachable", `The proxy at ${host} cannot reach Hearth (${status}).`)
    : new HearthError("bad_reply", `${host} answered ${status}, and not as Hearth does.`);
}

export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

export interface Exchange {
  url: string;
  token: string;
  /** Makes it a POST. */
  body?: string;
  signal: AbortSignal;
  /** The server sends heartbeats, so a connection that is silent for this long is dead. */
  silenceMs: number;
  send?: Fetch;
}

/** Gives the text of a good answer as it arrives. Whatever the network does is thrown as `unreachable`. */
export async function* exchange({
  url,
  token,
  body,
  signal,
  silenceMs,
  send = fetch,
}: Exchange): AsyncGenerator<string> {
  const { host, hostname } = new URL(url);
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  const giveUp = (): void => stop.abort(new Error("it has gone silent"));
  let timer = setTimeout(giveUp, silenceMs + (body?.length ?? 0) / UPLOAD_BYTES_PER_MS);
  signal.addEventListener("abort", abort);
  try {
    signal.throwIfAborted();
    const init = {
      method: body === undefined ? "GET" : "POST",
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json", prefer: "heartbeat" },
      body,
      redirect: "manual",
      signal: stop.signal,
      // For Bun, which would send the token to HTTP_PROXY even on its way to this machine. Others ignore it.
      proxy: isLoopback(hostname) ? false : undefined,
    } as const;
    const response = await send(url, init);
    const type = body === undefined ? "text/event-stream" : "application/json";
    const fits = response.ok && response.headers.get("content-type")?.startsWith(type);
    if (!fits || !response.body) throw refusal(response, await response.text(), host);
    const reader = response.body.getReader();
    const decoder = new TextDecoder();
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      clearTimeout(timer);
      timer = setTimeout(giveUp, silenceMs);
      yield decoder.decode(read.value, { stream: true });
    }
  } catch (error) {
    if (signal.aborted) throw new HearthError("closed", "The client is closed.");
    if (error instanceof HearthError) throw error;
    const { message, cause } = error as Error & { cause?: Error };
    throw new HearthError("unreachable", `Cannot reach Hearth at ${host}: ${cause?.message || message}`);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", abort);
    abort();
  }
}
