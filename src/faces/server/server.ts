import type { Server, WebSocketHandler } from "bun";
import type { FaceStart, PageFiles } from "../../client/start.ts";
import type { Listening } from "../../plugins/access/contract.ts";
import { badUsage, HearthError, toFailure } from "../../protocol/errors.ts";
import type { Host } from "../../protocol/methods.ts";
import { Calls, checkKind } from "./calls.ts";
import { Guard } from "./guard.ts";
import { LIMITS, type Limits } from "./limits.ts";
import { pageFile } from "./page.ts";
import { json, refusal } from "./replies.ts";
import { sessionToken, signIn, signOut } from "./sign-in.ts";
import { Streams } from "./streams.ts";
import { Tunnel, tunnels } from "./tunnel.ts";

/** For a request that does not arrive, or a reader that does not read. Heartbeats keep the others open. */
const IDLE_SECONDS = 60;
const EVENTS = /^(?:threads\/([^/]+)\/)?events$/;
const OWN_ADDRESS: Record<string, string> = { "0.0.0.0": "127.0.0.1", "::": "::1" };

type Handler = (request: Request, server: Server<Tunnel>) => Promise<Response | undefined>;

export interface Serving {
  /** Where it listens, as this machine reaches it. */
  url: string;
  publicUrl?: string;
  tokenSource: string;
  /** Ends the streams and takes no more requests, but keeps the port, which others would be sent tokens on. */
  withdraw(): void;
  /** Hangs up on every client. The runs are the host's to leave. */
  close(): void;
}

function listen(listening: Listening, websocket: WebSocketHandler<Tunnel>, fetch: Handler): Server<Tunnel> {
  const { host, port, lastPort, tls } = listening;
  try {
    // Bodies are counted as they are read, since Bun's own refusal would not be a typed error.
    const maxRequestBodySize = Number.MAX_SAFE_INTEGER;
    const rest = { idleTimeout: IDLE_SECONDS, maxRequestBodySize, development: false, reusePort: false };
    return Bun.serve({ hostname: host, port: lastPort ?? port, tls, fetch, websocket, ...rest });
  } catch (error) {
    if (lastPort) return listen({ ...listening, lastPort: undefined }, websocket, fetch);
    const { code, message } = toFailure(error);
    if (code !== "eaddrinuse") throw badUsage(`Cannot listen on ${host}, port ${port}: ${message}`);
    throw new HearthError("port_taken", `Port ${port} on ${host} is taken. Choose another with --port; 0 picks one.`);
  }
}

const only = (verb: string, { method }: Request): Response | undefined =>
  method === verb ? undefined : refusal(new HearthError("wrong_verb", `This path takes ${verb}.`), { allow: verb });

/** Listens, and makes the host a server. */
export async function startServer(host: Host, start: FaceStart, limits: Limits = LIMITS): Promise<Serving> {
  const { options } = start.open;
  const listening = await host.call("access.claim", { options });
  const guard = new Guard(host, listening, limits);
  const calls = new Calls(host, await host.call("host.methods", {}), limits);
  const streams = new Streams(host, limits);
  const configured = Promise.withResolvers<void>();

  let withdrawn = false;

  let page: Promise<PageFiles> | undefined;

  const api = async (request: Request, addressOf: () => string, received = (): void => {}): Promise<Response> => {
    if (withdrawn) throw new HearthError("unreachable", "The server is ending.");
    const path = new URL(request.url).pathname.slice("/api/".length);
    if (path === "health") return request.method === "HEAD" ? json({}) : (only("GET", request) ?? json({ ok: true }));
    const caller = await guard.admit(request, addressOf);
    checkKind(path, caller);
    await configured.promise;
    const events = EVENTS.exec(path);
    if (events) return only("GET", request) ?? streams.open(request, caller, events[1]);
    if (path === "openapi.json") {
      const describe = async (): Promise<object> =>
        (await import("./openapi.ts")).openApi(await host.call("host.methods", { schemas: true }), start.version);
      return only("GET", request) ?? json(await describe());
    }
    calls.check(path, caller);
    return only("POST", request) ?? calls.answer(path, request, caller, received);
  };
  const route: Handler = async (request, server) => {
    guard.checkPlace(request);
    const { pathname } = new URL(request.url);
    const addressOf = (): string => server.requestIP(request)?.address ?? "";
    if (pathname.startsWith("/api/")) return api(request, addressOf, () => server.timeout(request, 0));
    if (pathname === "/sign-in") return only("POST", request) ?? signIn(host, guard, request, addressOf());
    if (pathname === "/sign-out") return only("POST", request) ?? signOut(host, request);
    if (pathname === "/socket") {
      const token = sessionToken(request, request.headers.get("sec-websocket-protocol"));
      const address = addressOf();
      const caller = token ? await host.call("access.check", { token }) : undefined;
      const answer = (inner: Request): Promise<Response> => api(inner, () => address).catch(refusal);
      // A browser tells its page nothing of a refusal, so one that is not signed in is told on the socket.
      const data = new Tunnel(token && caller?.session ? { ...caller, token } : undefined, limits, answer);
      if (server.upgrade(request, { data })) return undefined;
    }
    page ??= start.page?.() ?? Promise.resolve({});
    const file = pageFile(await page, pathname, request);
    return request.method === "HEAD" ? file : (only("GET", request) ?? file);
  };
  const server = listen(listening, tunnels(host, limits), (request, server) => route(request, server).catch(refusal));
  const withdraw = (): void => {
    withdrawn = true;
    streams.close();
  };
  const close = (): void => {
    withdraw();
    server.stop(true);
  };
  const address = OWN_ADDRESS[listening.host] ?? listening.host;
  const url = `${listening.tls ? "https" : "http"}://${address.includes(":") ? `[${address}]` : address}:${server.port}`;
  try {
    const publicUrl = listening.tailscale ? await host.call("access.tailscale", { url }) : listening.publicUrl;
    if (publicUrl) guard.publicUrl = new URL(publicUrl);
    await host.call("access.keepPort", { port: server.port ?? 0 });
    await host.call("host.configure", { options, url });
    configured.resolve();
    return { url, publicUrl, tokenSource: listening.tokenSource, withdraw, close };
  } catch (error) {
    close();
    throw error;
  }
}
