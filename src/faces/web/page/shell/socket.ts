import type { Fetch } from "../../../../client/http-wire.ts";
import { type AnswerFrame, type RequestFrame, SIGNED_OUT } from "../../../../client/tunnel-frames.ts";

/** The server's heartbeats are 5 s apart. */
const SILENCE_MS = 12_000;

interface Pending {
  take(frame: AnswerFrame): void;
  fail(closeCode?: number): void;
}

const signedOut = (): Response =>
  Response.json({ error: { code: "unauthorized", message: "This browser is signed out." } }, { status: 401 });

/** One WebSocket, which carries many requests at once. */
class Line {
  gone = false;
  private readonly socket: WebSocket;
  private readonly opened: Promise<unknown>;
  private readonly pending = new Map<number, Pending>();
  /** By the wall clock, which goes on while a phone sleeps. */
  private heard = Date.now();
  private lastId = 0;

  constructor(proof: string) {
    this.socket = new WebSocket(new URL("socket", location.href).href.replace(/^http/, "ws"), proof);
    this.opened = new Promise((open) => this.socket.addEventListener("open", open));
    this.socket.onclose = ({ code }) => this.end(code);
    this.socket.onmessage = ({ data }) => {
      const frame: AnswerFrame = JSON.parse(data);
      this.heard = Date.now();
      this.pending.get(frame.id)?.take(frame);
    };
  }

  request(path: string, { body, signal }: RequestInit): Promise<Response> {
    const id = ++this.lastId;
    const encoder = new TextEncoder();
    const began = Date.now();
    return new Promise((resolve, reject) => {
      let answer: ReadableStreamDefaultController<Uint8Array> | undefined;
      const start = (controller: typeof answer): void => {
        answer = controller;
      };
      const fail = (closeCode?: number): void => {
        this.pending.delete(id);
        if (closeCode === SIGNED_OUT) resolve(signedOut());
        const error = new Error("the connection was lost");
        answer?.error(error);
        reject(error);
      };
      const take = ({ status, type = "", text, end }: AnswerFrame): void => {
        if (status) resolve(new Response(new ReadableStream({ start }), { status, headers: { "content-type": type } }));
        if (text) answer?.enqueue(encoder.encode(text));
        if (end && this.pending.delete(id)) answer?.close();
      };
      this.pending.set(id, { take, fail });
      signal?.addEventListener("abort", () => {
        if (!this.pending.has(id)) return;
        fail();
        this.send({ id });
        this.endIfSilent(began);
      });
      this.send({ id, path, body: body as string | undefined });
    });
  }

  private send(frame: RequestFrame): void {
    this.opened.then(() => this.gone || this.socket.send(JSON.stringify(frame)));
  }

  /** A socket that is half open never closes by itself. */
  endIfSilent(since = 0): void {
    if (Date.now() - Math.max(since, this.heard) > SILENCE_MS) this.end();
  }

  end(code?: number): void {
    this.gone = true;
    this.socket.close();
    for (const { fail } of this.pending.values()) fail(code);
  }
}

/** A `fetch` for the API that goes through the page's socket, and opens another when that has gone. */
export function socketFetch(proof: () => string): Fetch {
  let line: Line | undefined;
  addEventListener("offline", () => line?.end());
  document.addEventListener("visibilitychange", () => document.hidden || line?.endIfSilent());
  return (url, init) => {
    if (!proof()) {
      line?.end();
      return Promise.resolve(signedOut());
    }
    if (!line || line.gone) line = new Line(proof());
    return line.request(url.slice(url.lastIndexOf("/api/") + "/api/".length), init);
  };
}
