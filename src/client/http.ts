// A host at the other end of HTTP. Only web-standard APIs: this also runs on Node 20 and in a page.

import { createParser } from "eventsource-parser";
import { badUsage, HearthError, toFailure } from "../protocol/errors.ts";
import type { Event } from "../protocol/events.ts";
import { type Position, positionAfter } from "../protocol/following.ts";
import { lanes } from "../protocol/lane.ts";
import type { Host, ParamsOf } from "../protocol/methods.ts";
import { baseOf, exchange, type Fetch, PASSING, parseReply } from "./http-wire.ts";

/** `rejected`: the server does not take the token. */
export type ConnectionState = "connected" | "unreachable" | "rejected";

export interface ConnectOptions {
  url: string;
  token: string;
  /** Allows the token to go by plain HTTP to another machine. */
  insecure?: boolean;
  /** Asked before each request for the URL and token to use instead, for a server that may have moved or gone. */
  locate?(): Promise<{ url: string; token: string }>;
  /** Told of each change. */
  onState?(state: ConnectionState): void;
  /** A connection that is silent for this long is dead. The server's heartbeats are 5 s apart. */
  silenceMs?: number;
  /** Sends the requests, in place of `fetch`. */
  fetch?: Fetch;
}

const FIRST_DELAY_MS = 25;
const LONGEST_DELAY_MS = 3000;
const REJECTED = ["unauthorized", "too_many_attempts"];

type Listener = (event: Event) => void;

/** `randomUUID` is missing from a page that came by plain HTTP. */
export const newKey = (): string => crypto.getRandomValues(new BigUint64Array(2)).join("-");

/** Waits longer after each failure. The chance in it keeps a server's clients from all coming back at once. */
export function backOff(failures: number, signal: AbortSignal): Promise<void> {
  const delay = Math.min(LONGEST_DELAY_MS, FIRST_DELAY_MS * 2 ** failures) * (0.5 + Math.random() / 2);
  return new Promise((resolve) => {
    const done = (): void => {
      clearTimeout(timer);
      signal.removeEventListener("abort", done);
      resolve();
    };
    const timer = setTimeout(done, signal.aborted ? 0 : delay);
    signal.addEventListener("abort", done);
  });
}

/** A listener's own error is the program's to see, and no reason to give it the event again. */
function tell<Value>(listener: ((value: Value) => void) | undefined, value: Value): void {
  try {
    listener?.(value);
  } catch (error) {
    queueMicrotask(() => {
      throw error;
    });
  }
}

function pathOf(thread: string | undefined, { after, entry }: Position): string {
  if (thread === undefined) return "events";
  const query = new URLSearchParams({ after: String(after ?? 0), ...(entry && { entry }) });
  return `threads/${encodeURIComponent(thread)}/events?${query}`;
}

class Client {
  private readonly base: string;
  /** One for each call and stream, so that `close` ends them all. */
  private readonly running = new Set<AbortController>();
  /** A message waits until the one before it in its thread is acknowledged, to keep their order. */
  private readonly sending = lanes();
  /** Calls wait for a new subscription, which would miss their events otherwise. */
  private subscribing: Promise<unknown> = Promise.resolve();
  private state?: ConnectionState;
  private closed = false;

  constructor(private readonly options: ConnectOptions) {
    this.base = baseOf(options.url, options.insecure);
    if (!/^[!-~]+$/.test(options.token?.trim() ?? ""))
      throw badUsage("The token is empty, or has a space or a character that is not ASCII.");
  }

  private begin(): AbortController {
    const stop = new AbortController();
    if (this.closed) stop.abort();
    this.running.add(stop);
    return stop;
  }

  private report(state: ConnectionState): void {
    if (state === this.state || this.closed) return;
    this.state = state;
    tell(this.options.onState, state);
  }

  private async request(path: string, signal: AbortSignal, take: (text: string) => void, body?: string): Promise<void> {
    const { locate, insecure, silenceMs = 15_000 } = this.options;
    try {
      if (signal.aborted) throw new HearthError("closed", "The client is closed.");
      const { url, token } = (await locate?.()) ?? this.options;
      for await (const text of exchange({
        url: baseOf(url, insecure) + path,
        token: token.trim(),
        body,
        signal,
        silenceMs,
        send: this.options.fetch,
      })) {
        this.report("connected");
        take(text);
      }
    } catch (error) {
      const { code } = toFailure(error);
      const lost = ["unreachable", "redirect", "bad_reply"].includes(code);
      if (!signal.aborted) this.report(REJECTED.includes(code) ? "rejected" : lost ? "unreachable" : "connected");
      throw error;
    }
  }

  private async callOnce(name: string, body: string, signal: AbortSignal): Promise<unknown> {
    let text = "";
    await this.request(encodeURIComponent(name), signal, (piece) => (text += piece), body);
    const reply = parseReply(text);
    if (!reply && /^\s*(?:$|\{"result")/.test(text)) throw new HearthError("unreachable", "The answer was cut off.");
    if (!reply) throw new HearthError("bad_reply", `${new URL(this.base).host} does not answer as Hearth does.`);
    if (reply.error) throw new HearthError(reply.error.code, reply.error.message);
    return reply.result ?? undefined;
  }

  private async run(name: string, params: unknown, repeatable: boolean): Promise<unknown> {
    const body = JSON.stringify(params ?? {});
    const stop = this.begin();
    try {
      await this.subscribing;
      for (let failures = 0; ; failures++) {
        try {
          return await this.callOnce(name, body, stop.signal);
        } catch (error) {
          if (!repeatable || !PASSING.includes(toFailure(error).code)) throw error;
        }
        await backOff(failures, stop.signal);
      }
    } finally {
      this.running.delete(stop);
    }
  }

  call(name: string, params: unknown): Promise<unknown> {
    if (name !== "thread.send") return this.run(name, params, name === "thread.wait");
    const message = params as ParamsOf<"thread.send">;
    const key = message.key ?? newKey();
    return this.sending(message.thread, () => this.run(name, { ...message, key }, true));
  }

  /** Keeps a stream open until it is stopped or refused for good. `tried` is told of each opening and each failure. */
  private async stream(
    { signal }: AbortController,
    listener: Listener,
    tried: (ready: boolean) => void,
    thread?: string,
    from: Position = {},
  ): Promise<void> {
    let position = from;
    let wasReady = false;
    for (let failures = 0; ; failures++) {
      const parser = createParser({
        onEvent({ event: name, data }) {
          if (signal.aborted) return;
          failures = 0;
          if (name === "ready") {
            wasReady = true;
            return tried(true);
          }
          const event: Event = JSON.parse(data);
          position = positionAfter(event) ?? position;
          tell(listener, event);
        },
      });
      try {
        await this.request(pathOf(thread, position), signal, (text) => parser.feed(text));
      } catch (error) {
        // A server that has once answered may come back as it was, whatever stands in its place now.
        const { code } = toFailure(error);
        const lasting = wasReady ? ["closed", "unknown_thread"].includes(code) : !PASSING.includes(code);
        if (lasting) throw error;
      }
      tried(false);
      await backOff(failures, signal);
    }
  }

  subscribe(listener: Listener): () => void {
    const stop = this.begin();
    const opening = new Promise((tried) => {
      this.stream(stop, listener, tried)
        .catch(tried)
        .finally(() => this.running.delete(stop));
    });
    this.subscribing = this.subscribing.then(() => opening);
    return () => stop.abort();
  }

  follow(thread: string, listener: Listener, from?: Position): Promise<() => void> {
    const stop = this.begin();
    let following = false;
    return new Promise((resolve, reject) => {
      const tried = (ready: boolean): void => {
        following ||= ready;
        if (ready) resolve(() => stop.abort());
      };
      this.stream(stop, listener, tried, thread, from).catch((error: unknown) => {
        this.running.delete(stop);
        if (following && !stop.signal.aborted) tell(listener, { type: "failure", thread, error: toFailure(error) });
        reject(error);
      });
    });
  }

  close(): void {
    this.closed = true;
    for (const stop of this.running) stop.abort();
  }
}

/**
 * The host of a `hearth serve`. Streams resume by themselves, and `thread.send` and `thread.wait` are repeated until
 * they are answered. Any other call is made once, and fails as `unreachable` if no answer comes. `close` ends nothing
 * on the server.
 */
export function connect(options: ConnectOptions): Host {
  const client = new Client(options);
  return {
    call: (name, params) => client.call(name, params) as never,
    subscribe: (listener) => client.subscribe(listener),
    follow: (thread, listener, from) => client.follow(thread, listener, from),
    close: async () => client.close(),
  };
}
