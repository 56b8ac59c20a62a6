import type { ToolContext } from "../../agent/tool.ts";
import { type Destination, zoneOf } from "../../policy/network.ts";
import { HearthError, toFailure } from "../../protocol/errors.ts";
import { within } from "../../protocol/waiting.ts";
import { addressesOf, admittedAddresses, bracketed, fetchAt, upstreamFor } from "../../sdk/route.ts";
import { type Address, addressOf, HOP_TOOL } from "./address.ts";

/** Counted after decompression. */
export const MOST_BYTES = 20 * 2 ** 20;
const MOST_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];
const HEADERS = {
  "user-agent": "Mozilla/5.0 (compatible; Hearth)",
  accept: "text/markdown, text/html;q=0.9, */*;q=0.8",
};

const FAULTS: [code: RegExp, words: string][] = [
  [/enotfound|eai_|servfail/, "no such host"],
  [/refused/, "connection refused"],
  [/reset|closed/, "the connection broke off"],
  [/cert|signature/, "its certificate is not trusted"],
];

export interface Download {
  /** After redirects. */
  url: URL;
  status: number;
  /** The Content-Type header. */
  type: string;
  bytes: Buffer;
  /** There was more than `MOST_BYTES`. */
  cut: boolean;
}

async function bodyOf(response: Response): Promise<Pick<Download, "bytes" | "cut">> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MOST_BYTES) break;
  }
  return { bytes: Buffer.concat(chunks, Math.min(size, MOST_BYTES)), cut: size > MOST_BYTES };
}

/** One fetch with its redirects. Its clock stops while a person is asked. */
class Journey implements Disposable {
  private readonly stop = new AbortController();
  readonly signal: AbortSignal;
  private readonly passed = new Set<string>();
  private leftMs: number;
  private clock: { since: number; timer: Timer };

  constructor(
    private readonly context: ToolContext,
    first: Address,
  ) {
    this.signal = AbortSignal.any([context.signal, this.stop.signal]);
    this.leftMs = context.thread.settings.fetchTimeout * 1000;
    this.clock = this.startClock();
    const { host, port } = first.destination;
    this.passed.add(`${host}:${port}`);
  }

  private startClock(): Journey["clock"] {
    const { fetchTimeout } = this.context.thread.settings;
    const late = new HearthError("timeout", `The server did not finish its answer within ${fetchTimeout} s.`);
    return { since: performance.now(), timer: setTimeout(() => this.stop.abort(late), this.leftMs) };
  }

  /** Takes a further destination through the gate, once. */
  async pass({ url, destination: { host, port } }: Address, why: string): Promise<true> {
    const upgrade = port === 443 && zoneOf(host) === "public" && this.passed.has(`${host}:80`);
    if (upgrade || this.passed.has(`${host}:${port}`)) return true;
    clearTimeout(this.clock.timer);
    this.leftMs -= performance.now() - this.clock.since;
    const { status, text, data } = await this.context.call(HOP_TOOL, { url: url.href, why });
    if (status !== "ok") throw new HearthError("refused", `${why} ${text}`);
    if (data?.url !== url.href)
      throw new HearthError("refused", `${why} That was changed to ${data?.url}, so fetch that instead.`);
    this.clock = this.startClock();
    this.passed.add(`${host}:${port}`);
    return true;
  }

  /** A look-up cannot be cancelled, but it can be left behind. */
  private async resolve({ url, destination }: Address): Promise<string[]> {
    this.signal.throwIfAborted();
    const found = addressesOf(url.hostname, destination.host);
    await within(found, Number.POSITIVE_INFINITY, this.signal);
    return found;
  }

  async request(address: Address, form?: URLSearchParams): Promise<Response> {
    const { url, destination } = address;
    const at = (ip: string): URL => Object.assign(new URL(url), { hostname: bracketed(ip) });
    const proxy = upstreamFor(destination, url.protocol === "https:", this.context.thread.env);
    // Behind a proxy, outside names often do not resolve.
    const found = await this.resolve(address).catch((error) => (proxy ? [] : Promise.reject(error)));
    const admit = ({ host }: Destination): Promise<boolean> =>
      this.pass(addressOf(at(found[0] ?? host).href), `${destination.host} resolves to ${found[0]}.`);
    const admitted = address.named ? found : await admittedAddresses(destination, found, admit);
    const { signal } = this;
    const init = { method: form ? "POST" : "GET", body: form, redirect: "manual", timeout: false, signal } as const;
    if (proxy) return fetch(url, { ...init, headers: HEADERS, proxy: { url: proxy.href, respectNoProxy: false } });
    return fetchAt(url, admitted, { ...init, headers: HEADERS });
  }

  [Symbol.dispose](): void {
    clearTimeout(this.clock.timer);
    this.stop.abort();
  }
}

/** A GET, or a POST of `form`, to an address that has passed the gate. */
export async function download(first: Address, context: ToolContext, form?: URLSearchParams): Promise<Download> {
  using journey = new Journey(context, first);
  let address = first;
  let body = form;
  try {
    for (let hop = 0; hop <= MOST_REDIRECTS; hop++) {
      const { url } = address;
      const response = await journey.request(address, body);
      const { status, headers } = response;
      const location = REDIRECTS.includes(status) && headers.get("location");
      if (!location) return { url, status, type: headers.get("content-type") ?? "", ...(await bodyOf(response)) };
      await response.body?.cancel();
      const next = URL.parse(location, url.href);
      if (!next || !/^https?:$/.test(next.protocol))
        throw new HearthError("redirect", `${url.host} redirects to something that is not an http or https URL.`);
      address = { ...addressOf(next.href), named: address.named && next.host === url.host };
      if (status < 307) body = undefined;
      await journey.pass(address, `${url.host} redirects to ${next.host}.`);
    }
  } catch (error) {
    journey.signal.throwIfAborted();
    if (error instanceof HearthError) throw error;
    const { code, message } = toFailure(error);
    const words = FAULTS.find(([pattern]) => pattern.test(code))?.[1] ?? (code === "internal" ? message : code);
    throw new HearthError("unreachable", `Cannot fetch from ${address.url.host}: ${words}.`);
  }
  throw new HearthError("redirect", `${first.url.host} redirects more than ${MOST_REDIRECTS} times.`);
}
