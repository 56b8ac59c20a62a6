// The host's methods as JSON-RPC 2.0, one message to a line. Whoever has the pipe or socket moves the bytes.
import { type Failure, HearthError, toFailure } from "./errors.ts";
import type { Event } from "./events.ts";
import type { Position } from "./following.ts";
import type { Host, MethodName } from "./methods.ts";

/** Room for the largest message, with images. */
export const MOST_REQUEST_CHARS = 32 * 1024 * 1024;
const MOST_PENDING = 1024;
const MOST_STREAMS = 1024;

/** JSON-RPC's own numbers. Every other failure is -32000, and `data.code` tells them apart. */
const NUMBERS: Record<string, number> = {
  parse_error: -32700,
  invalid_request: -32600,
  unknown_method: -32601,
  usage: -32602,
};

type Id = string | number | null;

interface Message {
  id?: Id;
  method?: string;
  params?: Record<string, unknown>;
  result?: unknown;
  error?: { message: string; data: Pick<Failure, "code"> };
}

/** One end of a connection. */
export interface Lines {
  receive(bytes: Uint8Array): void;
  /** The connection has gone. */
  end(): void;
}

export const rpcLine = (message: object): string => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`;

export function errorLine(id: Id, thrown: unknown): string {
  const { code, message } = toFailure(thrown);
  return rpcLine({ id, error: { code: NUMBERS[code] ?? -32000, message, data: { code } } });
}

/** A line of more than `limit` characters is not kept, and is given as undefined. */
export function lineReader(
  take: (line: string | undefined) => void,
  limit = Number.POSITIVE_INFINITY,
): Lines["receive"] {
  const decoder = new TextDecoder();
  let partial: string | undefined = "";
  return (bytes) => {
    for (const [index, piece] of decoder.decode(bytes, { stream: true }).split("\n").entries()) {
      if (index > 0) {
        const line = partial;
        partial = "";
        if (line?.trim() !== "") take(line);
      }
      partial = partial === undefined || partial.length + piece.length > limit ? undefined : partial + piece;
    }
  };
}

export function parseRequest(line: string | undefined): Message {
  if (line === undefined) throw new HearthError("too_large", "The line is over 32 MiB.");
  try {
    return JSON.parse(line) ?? {};
  } catch {
    throw new HearthError("parse_error", "The line is not JSON.");
  }
}

/** Answers requests from the host. `settled` resolves once all that have come are answered. */
export function serveLines(host: Host, write: (line: string) => void): Lines & { settled(): Promise<unknown> } {
  const streams = new Map<Id, Promise<() => void>>();
  const pending = new Set<Promise<void>>();
  const gone = new AbortController();

  const unfollow = async (stream: Id): Promise<void> => {
    const opening = streams.get(stream);
    streams.delete(stream);
    (await opening?.catch(() => {}))?.();
  };
  const follow = async (stream: Id, { thread, after, entry }: Record<string, unknown>): Promise<{ stream: Id }> => {
    if (streams.has(stream)) throw new HearthError("invalid_request", "A stream that is open has this id.");
    if (streams.size >= MOST_STREAMS) throw new HearthError("too_many", `${MOST_STREAMS} streams are open.`);
    const listener = (event: Event): void => {
      if (streams.has(stream)) write(rpcLine({ method: "event", params: { stream, event } }));
    };
    const opening = Promise.resolve().then(() =>
      thread === undefined
        ? host.subscribe(listener)
        : host.follow(thread as string, listener, { after, entry } as Position),
    );
    streams.set(stream, opening);
    await opening.catch((error: unknown) => unfollow(stream).then(() => Promise.reject(error)));
    return { stream };
  };
  const run = ({ id, method, params = {} }: Message): Promise<unknown> => {
    if (typeof method !== "string" || typeof params !== "object" || !params)
      throw new HearthError("invalid_request", 'A request is one object with a "method", and "params" by name.');
    if (pending.size >= MOST_PENDING) throw new HearthError("too_many", `${MOST_PENDING} requests are waiting.`);
    if (method === "follow") return follow(id ?? null, params);
    if (method === "unfollow") return unfollow(params.stream as Id);
    return host.call(method as MethodName, params as never, gone.signal);
  };
  const answer = async (line: string | undefined): Promise<void> => {
    let id: Id | undefined = null;
    try {
      const request = parseRequest(line);
      id = typeof request.method === "string" ? request.id : (request.id ?? null);
      const result = (await run(request)) ?? null;
      if (id !== undefined) write(rpcLine({ id, result }));
    } catch (thrown) {
      if (id !== undefined) write(errorLine(id, thrown));
    }
  };
  return {
    receive: lineReader((line) => {
      const work: Promise<void> = answer(line).finally(() => pending.delete(work));
      pending.add(work);
    }, MOST_REQUEST_CHARS),
    end() {
      gone.abort();
      for (const stream of [...streams.keys()]) unfollow(stream);
    },
    settled: () => Promise.all(pending),
  };
}

/** A host at the other end of the lines. Once they `end`, every call fails as `disconnected`. */
export function callLines(write: (line: string) => void, close: () => Promise<void>): Host & Lines {
  const waiting = new Map<Id | undefined, PromiseWithResolvers<unknown>>();
  const listeners = new Map<unknown, (event: Event) => void>();
  const gone = (): Error => new HearthError("disconnected", "The other Hearth went away before it answered.");
  let lastId = 0;
  let ended = false;

  const request = (method: string, params: unknown, id = ++lastId): Promise<unknown> => {
    if (ended) return Promise.reject(gone());
    const line = rpcLine({ id, method, params });
    // The other end could not tell which request its refusal is for.
    if (line.length > MOST_REQUEST_CHARS) return Promise.reject(new HearthError("too_large", "That is over 32 MiB."));
    const answer = Promise.withResolvers<unknown>();
    waiting.set(id, answer);
    write(line);
    return answer.promise;
  };
  const open = (params: object, listener: (event: Event) => void): { ready: Promise<unknown>; stop(): void } => {
    const stream = ++lastId;
    listeners.set(stream, listener);
    const stop = (): void => void (listeners.delete(stream) && request("unfollow", { stream }).catch(() => {}));
    const ready = request("follow", params, stream);
    ready.catch(() => listeners.delete(stream));
    return { ready, stop };
  };
  return {
    call: async (name, params) => ((await request(name, params)) ?? undefined) as never,
    subscribe: (listener) => open({}, listener).stop,
    async follow(thread, listener, position) {
      const { ready, stop } = open({ thread, ...position }, listener);
      await ready;
      return stop;
    },
    close,
    receive: lineReader((line = "") => {
      const { id, method, params, result, error }: Message = JSON.parse(line);
      if (method === "event") listeners.get(params?.stream)?.(params?.event as Event);
      if (error) waiting.get(id)?.reject(new HearthError(error.data.code, error.message));
      else waiting.get(id)?.resolve(result);
      waiting.delete(id);
    }),
    end() {
      ended = true;
      listeners.clear();
      for (const answer of waiting.values()) answer.reject(gone());
      waiting.clear();
    },
  };
}
