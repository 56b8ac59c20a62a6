import type { ServerWebSocket, WebSocketHandler } from "bun";
import { type AnswerFrame, type RequestFrame, SIGNED_OUT } from "../../client/tunnel-frames.ts";
import type { Limits } from "./limits.ts";

const POLICY_VIOLATION = 1008;

/** One page's socket. Each of its requests is answered as if it had come by HTTP. */
export class Tunnel {
  private readonly running = new Map<number, AbortController>();
  private drained?: PromiseWithResolvers<void>;

  constructor(
    /** Absent when the page is not signed in. */
    readonly token: string | undefined,
    private readonly answer: (request: Request) => Promise<Response>,
  ) {}

  async receive(socket: ServerWebSocket<Tunnel>, { id, path, body }: RequestFrame): Promise<void> {
    this.running.get(id)?.abort();
    if (path === undefined || !this.token) return;
    const stop = new AbortController();
    this.running.set(id, stop);
    const send = (frame: Omit<AnswerFrame, "id">): Promise<void> | undefined => {
      if (stop.signal.aborted || socket.send(JSON.stringify({ id, ...frame })) !== -1) return undefined;
      // Reading no further leaves a slow page to the limits that hold for any slow reader.
      this.drained ??= Promise.withResolvers();
      return this.drained.promise;
    };
    try {
      const headers = { authorization: `Bearer ${this.token}`, prefer: "heartbeat" };
      const method = body === undefined ? "GET" : "POST";
      const response = await this.answer(
        new Request(`http://localhost/api/${path}`, { method, headers, body, signal: stop.signal }),
      );
      send({ status: response.status, type: response.headers.get("content-type") ?? "" });
      const decoder = new TextDecoder();
      for await (const piece of (response.body ?? []) as AsyncIterable<Uint8Array | string>) {
        await send({ text: typeof piece === "string" ? piece : decoder.decode(piece, { stream: true }) });
        if (stop.signal.aborted) return;
      }
      send({ end: true });
    } finally {
      if (this.running.get(id) === stop) this.running.delete(id);
    }
  }

  drain(): void {
    this.drained?.resolve();
    this.drained = undefined;
  }

  end(): void {
    for (const stop of this.running.values()) stop.abort();
    this.drain();
  }
}

export function tunnels(limits: Limits): WebSocketHandler<Tunnel> {
  return {
    // A body is escaped once more inside its frame.
    maxPayloadLength: 2 * limits.bodyBytes,
    // Past this Bun would drop frames. What waits is bounded by `drain` instead.
    backpressureLimit: 2 ** 31 - 1,
    open: (socket) => void (socket.data.token || socket.close(SIGNED_OUT)),
    message: (socket, frame) =>
      Promise.try(() => socket.data.receive(socket, JSON.parse(String(frame)))).catch(() =>
        socket.close(POLICY_VIOLATION),
      ),
    drain: (socket) => socket.data.drain(),
    close: (socket) => socket.data.end(),
  };
}
