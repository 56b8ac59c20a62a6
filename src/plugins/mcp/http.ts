import {
  type AuthProvider,
  type FetchLike,
  isJSONRPCRequest,
  type OAuthClientProvider,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { isLoopback } from "../../models/http.ts";
import { within } from "../../protocol/waiting.ts";
import type { Definition } from "./definition.ts";
import { FLOODED, type Link, MOST_MESSAGE_BYTES } from "./link.ts";

const FAREWELL_MS = 500;
const EVENT_END = /\n\r?\n/;

/** Bun would send even this machine's own addresses to HTTP_PROXY, and their tokens with them. */
export const routedFetch: FetchLike = (url, init) =>
  fetch(url, { ...init, proxy: isLoopback(String(url)) ? false : undefined });

function boundedFetch(link: Link): FetchLike {
  return async (url, init) => {
    // Bun would give up on a stream after five quiet minutes.
    const response = await routedFetch(url, { ...init, timeout: false } as RequestInit);
    const events = response.headers.get("content-type")?.includes("text/event-stream");
    let bytes = 0;
    const meter = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, stream) {
        bytes += chunk.length;
        if (bytes > MOST_MESSAGE_BYTES) return link.fail(FLOODED);
        // One stream may carry all the messages of a session.
        if (events && EVENT_END.test(Buffer.from(chunk).toString("latin1"))) bytes = 0;
        stream.enqueue(chunk);
      },
    });
    return response.body ? new Response(response.body.pipeThrough(meter), response) : response;
  };
}

/** Notices a reply that will never come, which the SDK would wait for until its timeout. */
function watchReplies(transport: StreamableHTTPClientTransport, link: Link): Transport {
  const awaited = new Set<unknown>();
  const send = transport.send.bind(transport);
  transport.onmessage = (message) => void ("method" in message || awaited.delete(message.id));
  transport.send = (message, options) => {
    if ("method" in message && message.method === "notifications/cancelled") awaited.delete(message.params?.requestId);
    if (!isJSONRPCRequest(message)) return send(message, options);
    awaited.add(message.id);
    const onRequestStreamEnd = (): void => void (awaited.delete(message.id) && link.fail("closed the connection"));
    return send(message, { ...options, onRequestStreamEnd });
  };
  return transport;
}

export function httpTransport(
  { type, url, headers }: Definition,
  authProvider: AuthProvider | OAuthClientProvider | undefined,
  link: Link,
): Transport {
  const options = { authProvider, requestInit: { headers }, fetch: boundedFetch(link) };
  if (type === "sse") return new SSEClientTransport(new URL(url), options);
  return watchReplies(new StreamableHTTPClientTransport(new URL(url), options), link);
}

/** Lets the server free what it holds for the session. */
export async function endSession(transport: Transport): Promise<void> {
  if (transport instanceof StreamableHTTPClientTransport)
    await within(transport.terminateSession(), FAREWELL_MS).catch(() => {});
}
