// This home's server, wherever it listens now. Any program can take a port that it has left, so no connection outlives it.
import { setTimeout as pause } from "node:timers/promises";
import { HearthError, toFailure } from "../protocol/errors.ts";
import type { Event } from "../protocol/events.ts";
import { type Position, positionAfter } from "../protocol/following.ts";
import type { Host, MethodName, ParamsOf, ResultOf } from "../protocol/methods.ts";
import type { ConnectionState } from "./http.ts";

const LOOK_MS = 150;

/** A server that has been seen to run. */
export interface Sighting {
  url: string;
  /** Settles when it has gone, or has been let go of. */
  gone: Promise<void>;
  release(): void;
}

/** A record can outlast its process, and its process id be another's. Only the owner's socket shows that it runs. */
export async function sight(local: Host, wanted?: string): Promise<Sighting | undefined> {
  for (const { url, socket: unix } of await local.call("host.list", {})) {
    if (!url || (wanted && new URL(url).href !== new URL(wanted).href)) continue;
    const { promise: gone, resolve } = Promise.withResolvers<void>();
    const socket = await Bun.connect({ unix, socket: { data() {}, close: () => resolve() } }).catch(() => undefined);
    if (socket) return { url, gone, release: () => socket.terminate() };
  }
  return undefined;
}

interface Ways {
  find(): Promise<Sighting | undefined>;
  connect(url: string, onState: Ways["onState"]): Promise<Host>;
  onState(state: ConnectionState): void;
}

const wasClosed = (error: unknown): boolean => toFailure(error).code === "closed";

/** One host out of a connection to each server in turn. Streams and unanswered messages pass from one to the next. */
export class OwnServer implements Host {
  /** Pending while there is no server. */
  private link = Promise.withResolvers<Host>();
  private away = false;
  private readonly closing = new AbortController();
  private readonly kept: Promise<void>;

  constructor(
    private sighting: Sighting | undefined,
    private readonly ways: Ways,
  ) {
    this.kept = this.keep().catch((error: unknown) => {
      this.away = false;
      this.link.reject(this.closing.signal.aborted ? new HearthError("closed", "The client is closed.") : error);
      this.link.promise.catch(() => {});
    });
  }

  async call<Name extends MethodName>(name: Name, params: ParamsOf<Name>): Promise<ResultOf<Name>> {
    if (name === "thread.send") {
      const message = params as ParamsOf<"thread.send">;
      const keyed = { ...message, key: message.key ?? crypto.randomUUID() };
      return this.persist((host) => host.call("thread.send", keyed)) as never;
    }
    const gone = new HearthError("unreachable", "This home's server is not running. Start it with: hearth serve");
    if (this.away) throw gone;
    return (await this.link.promise).call(name, params).catch((error: unknown) => {
      throw this.isPassing(error) ? gone : error;
    });
  }

  subscribe(): never {
    throw new HearthError("usage", "An attached client follows one thread at a time.");
  }

  async follow(thread: string, listener: (event: Event) => void, from: Position = {}): Promise<() => void> {
    let position = from;
    let stopped = false;
    let stop: (() => void) | undefined;
    const pass = (event: Event): void => {
      position = positionAfter(event) ?? position;
      if (!stopped) listener(event);
    };
    const join = async (host: Host): Promise<void> => {
      const gone = this.sighting?.gone;
      stop = await host.follow(thread, pass, position);
      if (stopped) stop();
      gone
        ?.then(() => (stopped ? undefined : this.persist(join)))
        .catch((error: unknown) => wasClosed(error) || pass({ type: "failure", thread, error: toFailure(error) }));
    };
    await this.persist(join);
    return () => {
      stopped = true;
      stop?.();
    };
  }

  close(): Promise<void> {
    this.closing.abort();
    this.sighting?.release();
    return this.kept;
  }

  private isPassing(error: unknown): boolean {
    return wasClosed(error) && !this.closing.signal.aborted;
  }

  private async persist<Result>(ask: (host: Host) => Promise<Result>): Promise<Result> {
    for (;;) {
      try {
        return await ask(await this.link.promise);
      } catch (error) {
        if (!this.isPassing(error)) throw error;
      }
    }
  }

  /** Ends only by throwing. */
  private async keep(): Promise<void> {
    const { signal } = this.closing;
    try {
      for (; ; this.sighting = await this.ways.find()) {
        signal.throwIfAborted();
        if (this.sighting) await this.hold(this.sighting);
        await pause(LOOK_MS, undefined, { signal });
      }
    } finally {
      this.sighting?.release();
    }
  }

  private async hold({ url, gone, release }: Sighting): Promise<void> {
    const host = await this.ways.connect(url, (state) => {
      this.ways.onState(state);
      // The record is read again before the next try.
      if (state === "unreachable") release();
    });
    this.away = false;
    this.link.resolve(host);
    await gone;
    this.link = Promise.withResolvers();
    this.away = true;
    await host.close();
    if (!this.closing.signal.aborted) this.ways.onState("unreachable");
  }
}
