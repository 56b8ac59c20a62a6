import { HearthError } from "../../protocol/errors.ts";
import { MOST_REQUEST_CHARS } from "../../protocol/rpc.ts";

export const LIMITS = {
  bodyBytes: MOST_REQUEST_CHARS,
  readOnlyBodyBytes: 64 * 1024,
  /** For each token, so that none can crowd out another. */
  calls: 1024,
  streams: 1024,
  sockets: 256,
  /** What may wait for one reader. */
  backlogBytes: 1024 * 1024,
  /** A reader that takes nothing for this long is cut off. */
  stallMs: 30_000,
  heartbeatMs: 5000,
  /** How soon the streams and sockets of a revoked token end. */
  recheckMs: 250,
  /** From one address. */
  failuresPerMinute: 10,
};

export type Limits = typeof LIMITS;

/** Counts what each caller has open. */
export class Slots {
  private readonly taken = new Map<string, number>();

  constructor(
    private readonly most: number,
    private readonly what: string,
  ) {}

  /** Returns the way to give it back. */
  take(caller: string): () => void {
    const count = (): number => this.taken.get(caller) ?? 0;
    if (count() >= this.most) throw new HearthError("too_many", `This token has ${this.most} ${this.what} open.`);
    this.taken.set(caller, count() + 1);
    return () => void this.taken.set(caller, count() - 1);
  }
}
