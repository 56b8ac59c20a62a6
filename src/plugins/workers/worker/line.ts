import { toFailure } from "../../../protocol/errors.ts";
import type { Host, MethodName, ParamsOf, ResultOf } from "../../../protocol/methods.ts";
import { pause, unlessAborted } from "../../../protocol/waiting.ts";

type WorkerMethod = Extract<MethodName, `worker.${string}`>;
type Given<Name extends WorkerMethod, Known extends string = never> = Omit<ParamsOf<Name>, "caller" | "worker" | Known>;

/** The server, or something between, may be back soon. */
const PASSING = ["unreachable", "disconnected", "too_many", "bad_reply", "no_server", "busy"];
const LONGEST_DELAY_MS = 1000;

/** A worker's way to its server. A call is repeated until it is answered, so a restart of the server only pauses a run. */
export class Line {
  constructor(
    private readonly server: Host,
    private readonly worker: string,
  ) {}

  /** `params` is told whether this is a repeat, and `failed` why one is needed. */
  async call<Name extends WorkerMethod>(
    name: Name,
    params: (again: boolean) => Given<Name>,
    signal: AbortSignal,
    failed?: (cause: string) => void,
  ): Promise<ResultOf<Name>> {
    for (let failures = 0; ; failures++) {
      try {
        // Over the network the server puts the token's name in place of this one.
        const whole = { ...params(failures > 0), caller: { name: "owner" }, worker: this.worker };
        return await unlessAborted(signal, () => this.server.call(name, whole as never));
      } catch (error) {
        const { code, message } = toFailure(error);
        if (signal.aborted || !PASSING.includes(code)) throw error;
        failed?.(message);
      }
      await pause(Math.min(LONGEST_DELAY_MS, 25 * 2 ** failures), signal);
    }
  }
}

/** The same for one attempt at a run. */
export class Pass {
  readonly id = crypto.randomUUID().replaceAll("-", "");
  /** Aborted once the attempt may no longer write. */
  readonly over = new AbortController();

  constructor(
    private readonly line: Line,
    readonly run: string,
  ) {}

  async call<Name extends WorkerMethod>(
    name: Name,
    params: Given<Name, "run" | "pass">,
    repeat: Partial<typeof params> = {},
  ): Promise<ResultOf<Name>> {
    const { run, id: pass, over } = this;
    try {
      return await this.line.call(
        name,
        (again) => ({ ...params, ...(again && repeat), run, pass }) as never,
        over.signal,
      );
    } catch (error) {
      if (toFailure(error).code === "lease_lost") over.abort(error);
      throw error;
    }
  }
}
