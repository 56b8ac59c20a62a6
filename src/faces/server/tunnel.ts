import type { ServerWebSocket, WebSocketHandler } from "bun";
import { type AnswerFrame, type RequestFrame, SIGNED_OUT } from "../../client/tunnel-frames.ts";
import type { Host } from "../../protocol/methods.ts";
import type { Admitted } from "./guard.ts";
import type { Limits } from "./limits.ts";

const POLICY_VIOLATION = 1008;
const TOO_LARGE = 1009;
const TRY_LATER = 1013;

type Socket = ServerWebSocket<Tunnel>;

/** A body is escaped once more inside its frame. */
const frameBytes = (bodyBytes: number): number => 2 * bodyBytes + 1024;

function frameOf(message: string | Buffer): RequestFrame {
  const { id, path, body } = JSON.parse(message as string);
  const texts = [path, body].every((part) => part === undefined || typeof part === "string");
  if (typeof message !== "string" || !Number.isSafeInteger(id) || !texts) throw new Error("That is no request.");
  return { id, path, body };
}

/** One page's socket. Each of its requests is answered as if it had come by HTTP. */
export class Tunnel {
  private readonly running = new Map<number, AbortController>();
  private unfinished = 0;
  private drained?: PromiseWithResolvers<void>;
  private stall?: Timer;

  constructor(
    /** Absent when the page is not signed in. */
    readonly caller: Admitted | undefined,
    private readonly limits: Limits,
    private readonly answer: (request: Request) => Promise<Response>,
  ) {}

  async receive(socket: Socket, message: string | Buffer): Promise<void> {
    const { caller, limits } = this;
    if (!caller) return;
    if (caller.readOnly && message.length > frameBytes(limits.readOnlyBodyBytes)) return socket.close(TOO_LARGE);
    const { id, path, body } = frameOf(message);
    this.running.get(id)?.abort();
    if (path === undefined) return;
    // Up to here, a page is refused call by call. Only one that asks on and reads nothing gets further.
    if (this.unfinished >= 2 * (limits.calls + limits.streams)) return socket.close(POLICY_VIOLATION);
    const stop = new AbortController();
    const headers = { authorization: `Bearer ${caller.token}`, prefer: "heartbeat" };
    const init = { method: body === undefined ? "GET" : "POST", headers, body, signal: stop.signal };
    this.running.set(id, stop);
    this.unfinished++;
    try {
      await this.drained?.promise;
      if (stop.signal.aborted) return;
      const response = await this.answer(new Request(`http://localhost/api/${path}`, init));
      await this.relay(response, stop.signal, (frame) => this.send(socket, { id, ...frame }));
    } finally {
      this.unfinished--;
      if (this.running.get(id) === stop) this.running.delete(id);
    }
  }

  private async relay(
    response: Response,
    stop: AbortSignal,
    send: (frame: Omit<AnswerFrame, "id">) => void,
  ): Promise<void> {
    if (!stop.aborted) send({ status: response.status, type: response.headers.get("content-type") ?? "" });
    const decoder = new TextDecoder();
    for await (const piece of (response.body ?? []) as AsyncIterable<Uint8Array | string>) {
      // Reading no further leaves a slow page to the limits that hold for any slow reader.
      while (this.drained) await this.drained.promise;
      if (stop.aborted) return;
      send({ text: typeof piece === "string" ? piece : decoder.decode(piece, { stream: true }) });
    }
    if (!stop.aborted) send({ end: true });
  }

  private send(socket: Socket, frame: AnswerFrame): void {
    if (socket.send(JSON.stringify(frame)) !== -1 || this.drained) return;
    this.drained = Promise.withResolvers();
    this.stall = setTimeout(() => socket.terminate(), this.limits.stallMs);
  }

  /** The page has taken some of what waited. */
  drain(waitingBytes: number): void {
    if (waitingBytes > this.limits.backlogBytes) return void this.stall?.refresh();
    clearTimeout(this.stall);
    this.drained?.resolve();
    this.drained = undefined;
  }

  end(): void {
    for (const stop of this.running.values()) stop.abort();
    this.drain(0);
  }
}

export function tunnels(host: Host, limits: Limits): WebSocketHandler<Tunnel> {
  const sockets = new Set<Socket>();
  let timer: Timer | undefined;
  const signOut = (socket: Socket): void => {
    socket.data.end();
    socket.close(SIGNED_OUT);
  };
  /** Another process may have ended a session. A store that cannot be read just now signs nobody out. */
  const recheck = async (): Promise<void> => {
    for (const [token, own] of Map.groupBy(sockets, ({ data }) => data.caller?.token ?? ""))
      if (!(await host.call("access.check", { token }).catch(() => true))) own.forEach(signOut);
  };
  return {
    maxPayloadLength: frameBytes(limits.bodyBytes),
    // Past this Bun would drop frames. What waits is bounded by `drain` instead.
    backpressureLimit: 2 ** 31 - 1,
    open(socket) {
      const { caller } = socket.data;
      if (!caller) return signOut(socket);
      if ([...sockets].filter(({ data }) => data.caller?.name === caller.name).length >= limits.sockets)
        return socket.close(TRY_LATER);
      if (sockets.size === 0) timer = setInterval(recheck, limits.recheckMs);
      sockets.add(socket);
    },
    message: (socket, frame) => socket.data.receive(socket, frame).catch(() => socket.close(POLICY_VIOLATION)),
    drain: (socket) => socket.data.drain(socket.getBufferedAmount()),
    close(socket) {
      socket.data.end();
      sockets.delete(socket);
      if (sockets.size === 0) clearInterval(timer);
    },
  };
}
