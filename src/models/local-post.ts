// `fetch` reads on a thread of its own, which wakes for every token and so takes CPU from the engine beside it.
// This client reads only when it is asked to, and until then the tokens wait in the kernel.
import type { Socket } from "bun";

/** llhttp, as the runtime's own `node:http` drives it. That module takes 12 ms to load. */
interface Parser {
  initialize(type: number, resource: object, mostHeaderBytes: number, leniency: number): void;
  execute(bytes: Uint8Array): number | Error;
  [hook: number]: unknown;
}

type Hook = "RESPONSE" | "kLenientAll" | "kOnHeaders" | "kOnHeadersComplete" | "kOnBody" | "kOnMessageComplete";
type Binding = (name: "http_parser") => { HTTPParser: (new () => Parser) & Record<Hook, number> };

const MOST_HEADER_BYTES = 256 * 1024;
const NOT_HTTP = { code: "no HTTP answer" };
const FORMATS = new Map(Object.entries({ gzip: "gzip", deflate: "deflate", br: "brotli", zstd: "zstd" }));

function requestBytes({ host, pathname, search }: URL, headers: Record<string, string>, body: string): Uint8Array {
  // With no word on encodings, a server may choose any.
  const own = { host, connection: "close", "accept-encoding": "identity" };
  const all = new Headers({ ...headers, ...own, "content-length": `${Buffer.byteLength(body)}` });
  const lines = [...all].map(([name, value]) => `${name}: ${value}\r\n`);
  return Buffer.from(`POST ${pathname}${search} HTTP/1.1\r\n${lines.join("")}\r\n${body}`);
}

/** A proxy may compress an answer although it was asked not to. */
function decoded(stream: ReadableStream<Uint8Array>, headers: Headers): ReadableStream<Uint8Array> {
  const format = FORMATS.get(headers.get("content-encoding")?.toLowerCase() ?? "");
  return format
    ? (stream as ReadableStream<Uint8Array<ArrayBuffer>>).pipeThrough(new DecompressionStream(format as "gzip"))
    : stream;
}

/** A POST by plain HTTP, on a connection of its own. A body that breaks off just ends. */
export async function localPost(
  url: URL,
  headers: Record<string, string>,
  body: string,
  signal: AbortSignal,
): Promise<Response> {
  signal.throwIfAborted();
  const { HTTPParser } = (process as unknown as { binding: Binding }).binding("http_parser");
  const answer = Promise.withResolvers<Response>();
  const fields: string[] = [];
  const pieces: Uint8Array[] = [];
  let unsent = requestBytes(url, headers, body);
  let socket: Socket | undefined;
  let reader: ReadableStreamDefaultController<Uint8Array>;
  let whole = false;
  let over = false;

  const end = (error?: unknown): void => {
    if (over) return;
    over = true;
    signal.removeEventListener("abort", abort);
    socket?.close();
    answer.reject(error ?? { code: "ECONNRESET" });
    if (signal.aborted) reader.error(signal.reason);
    else if (reader.desiredSize !== null) Promise.try(() => reader.close()).catch(() => {});
  };
  const abort = (): void => end(signal.reason);
  const stream = new ReadableStream<Uint8Array>(
    { start: (controller) => (reader = controller), pull: () => void socket?.resume(), cancel: end },
    { highWaterMark: 0 },
  );

  const parser = new HTTPParser();
  let answered = false;
  // Strictness guards a connection that carries several messages, and would only turn away a sloppy engine here.
  parser.initialize(HTTPParser.RESPONSE, {}, MOST_HEADER_BYTES, HTTPParser.kLenientAll);
  parser[HTTPParser.kOnHeaders] = (some: string[]) => fields.push(...some);
  parser[HTTPParser.kOnHeadersComplete] = (
    ...[, , rest = [], , , status]: [0, 0, string[] | undefined, 0, 0, number]
  ) => {
    const flat = fields.splice(0).concat(rest);
    const pairs = flat.flatMap((name, at): [string, string][] => (at % 2 ? [] : [[name, flat[at + 1] ?? ""]]));
    if (status > 599) return end(NOT_HTTP);
    answered = status >= 200;
    const headers = new Headers(pairs);
    if (answered) answer.resolve(new Response(decoded(stream, headers), { status, headers }));
  };
  parser[HTTPParser.kOnBody] = (piece: Uint8Array) => pieces.push(piece);
  parser[HTTPParser.kOnMessageComplete] = () => {
    whole = answered;
  };

  const write = (open: Socket): void => {
    socket = open;
    if (over) open.close();
    else if (unsent.length > 0) unsent = unsent.subarray(Math.max(0, open.write(unsent)));
  };
  const read = (open: Socket, bytes: Uint8Array): void => {
    if (over) return;
    const parsed = parser.execute(bytes);
    if (pieces.length > 0 && !over) {
      open.pause();
      reader.enqueue(Buffer.concat(pieces.splice(0)));
    }
    if (parsed instanceof Error) end(NOT_HTTP);
    else if (whole) end();
  };
  signal.addEventListener("abort", abort);
  Bun.connect({
    hostname: url.hostname.replace(/^\[|\]$/g, ""),
    port: Number(url.port || 80),
    socket: { open: write, drain: write, data: read, close: (_, error) => end(error), error: (_, error) => end(error) },
  }).catch(end);
  return answer.promise;
}
