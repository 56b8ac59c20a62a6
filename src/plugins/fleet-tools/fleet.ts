import { HearthError, toFailure } from "../../protocol/errors.ts";
import type { Host, MethodName, ParamsOf, ResultOf } from "../../protocol/methods.ts";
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
const LOOK_MS = 50;
const MOST_LOSSES = 5;

/** The fleet as one caller sees it: the user, or the member whose pass is `as`. */
export class Fleet {
  private stays = false;

  constructor(
    private readonly host: Host,
    private readonly signal: AbortSignal,
    private readonly as?: string,
  ) {}

  /** For a command of many calls. A server that ends between two of them is given the same time to come back. */
  async stay(): Promise<void> {
    this.stays = true;
    await this.call("host.serve", {});
  }

  /** Made once. It ends as soon as the signal aborts. */
  async call<Name extends MethodName>(name: Name, params: ParamsOf<Name>): Promise<ResultOf<Name>> {
    const { host, signal, as } = this;
    signal.throwIfAborted();
    const aborted = Promise.withResolvers<never>();
    const abort = (): void => aborted.reject(signal.reason);
    signal.addEventListener("abort", abort);
    try {
      return await Promise.race([host.call(name, { ...(params as object), as } as never, signal), aborted.promise]);
    } finally {
      signal.removeEventListener("abort", abort);
    }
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

  /** The fleet says whom a name means, so a start of one works as it does everywhere. */
  async find(name: string): Promise<Member> {
    const [waited] = await this.wait({ members: [name], seconds: 0 });
    const member = (await this.persist("fleet.list", {})).find((each) => each.name === waited?.name);
    // The id of one that has left must not lead to another that has its name now.
    const word = name.trim().toLowerCase();
    const fits = member && [member.name.toLowerCase(), member.id, "parent"].some((each) => each.startsWith(word));
    if (!fits) throw new HearthError("unknown_member", `${waited?.name} has been stopped.`);
    return member;
  }

  private async again<Result>(work: () => Promise<Result>, latest = Infinity): Promise<Result> {
    for (let losses = 1; ; losses++) {
      try {
        return await work();
      } catch (error) {
        if (toFailure(error).code !== "disconnected" || losses >= MOST_LOSSES) throw error;
      }
      const end = Math.min(latest, performance.now() + RESTART_MS);
      do await Bun.sleep(LOOK_MS);
      while (performance.now() < end && !(await this.call("host.list", {})).some(({ url }) => url));
      if (this.stays) await this.stay();
    }
  }
}
