import { HearthError, toFailure } from "../../protocol/errors.ts";
import type { Host, MethodName, ParamsOf, Presence, ResultOf } from "../../protocol/methods.ts";
import { unlessAborted } from "../../protocol/waiting.ts";
import type { PluginContext, SubcommandContext } from "../../sdk/plugin.ts";

export type Member = ResultOf<"fleet.list">[number];
export type Waited = ResultOf<"fleet.wait">[number];
export type Inbox = ResultOf<"fleet.inbox">;
export type Ask = Inbox["asks"][number];
export type Result = ResultOf<"fleet.results">["results"][number];

/** What a verb of `hearth fleet` is given. */
export interface Run extends SubcommandContext, Pick<PluginContext, "host" | "paths" | "storage"> {
  fleet: Fleet;
  /** The caller's own, with their keys. Hearth's go as options. */
  variables: Record<string, string>;
}

/** The server bounds a single wait. */
const PIECE_SECONDS = 1800;
/** Whoever ended the server may be about to start it with flags of their own, and must not find another there. */
const RESTART_MS = 3000;
const ENDING_MS = 30_000;
const LOOK_MS = 50;
const MOST_LOSSES = 10;

/** The fleet as one caller sees it: the user, or the member whose pass is `as`. */
export class Fleet {
  private served?: Promise<unknown>;

  constructor(
    private readonly host: Host,
    private readonly signal: AbortSignal,
    private readonly as?: string,
    /** Of a command. Only its first call starts a server unasked, since one may also end between two calls. */
    private readonly warn?: (text: string) => void,
  ) {}

  /** Made once. It ends as soon as the signal aborts. */
  async call<Name extends MethodName>(name: Name, params: ParamsOf<Name>): Promise<ResultOf<Name>> {
    const { host, signal, as } = this;
    if (this.warn) await unlessAborted(signal, () => (this.served ??= host.call("host.serve", {})));
    return unlessAborted(signal, () => host.call(name, { ...(params as object), as } as never, signal));
  }

  /** For a call that reads or has a key: it is made again when the server goes away before it answers. */
  persist<Name extends MethodName>(name: Name, params: ParamsOf<Name>): Promise<ResultOf<Name>> {
    return this.again(() => this.call(name, params));
  }

  /** Without `seconds` it has no end of its own. */
  async wait({ seconds = Infinity, ...params }: ParamsOf<"fleet.wait">): Promise<Waited[]> {
    const end = performance.now() + seconds * 1000;
    for (;;) {
      let ranOut = (): boolean => false;
      const waited = await this.again(() => {
        const now = performance.now();
        const piece = Math.max(0, Math.min(PIECE_SECONDS * 1000, end - now));
        // A timer may fire a little early.
        ranOut = () => now + piece < end - 1 && performance.now() - now > piece - LOOK_MS;
        return this.call("fleet.wait", { ...params, seconds: piece / 1000 });
      }, end);
      if (waited.every(({ met }) => met) || !ranOut()) return waited;
    }
  }

  find(member: string): Promise<Member> {
    return this.persist("fleet.find", { member });
  }

  private async again<Result>(work: () => Promise<Result>, latest = Infinity): Promise<Result> {
    const losses = new Map<string | undefined, number>();
    for (;;) {
      try {
        return await work();
      } catch (error) {
        if (toFailure(error).code !== "disconnected") throw error;
        await Bun.sleep(LOOK_MS);
        // One that is ending refuses every call for a while, which is one loss.
        const since = losses.getOrInsert((await this.server())?.id ?? crypto.randomUUID(), performance.now());
        if (losses.size >= MOST_LOSSES || performance.now() - since > ENDING_MS) throw error;
      }
      await this.awaitServer(latest);
    }
  }

  private async server(): Promise<Presence | undefined> {
    this.signal.throwIfAborted();
    return (await this.host.call("host.list", {})).find(({ url }) => url);
  }

  private async appears(end: number, everyMs = LOOK_MS): Promise<boolean> {
    for (; !(await this.server()); await Bun.sleep(everyMs)) if (performance.now() >= end) return false;
    return true;
  }

  /** The user's own has flags that no other would have, so a command starts none in its place. */
  private async awaitServer(latest: number): Promise<void> {
    const { host, warn } = this;
    if ((await this.appears(Math.min(latest, performance.now() + RESTART_MS))) || !warn) return;
    if ((await host.call("access.lastServer", {}))?.onDemand) return void (await host.call("host.serve", {}));
    if (performance.now() < latest)
      warn("The server has ended. Waiting until you start it again, or its service does.");
    if (!(await this.appears(latest, 5 * LOOK_MS)))
      throw new HearthError(
        "no_server",
        "The server has ended, and is not back. `hearth serve` goes on with its work.",
      );
  }
}
