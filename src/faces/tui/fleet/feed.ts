import { byNeed } from "../../../client/members.ts";
import type { Ask, Member } from "../../../plugins/fleet/contract.ts";
import { toFailure } from "../../../protocol/errors.ts";
import type { Host } from "../../../protocol/methods.ts";

export const POLL_SECONDS = 60;
/** With no server there is nobody to say that one is back. */
const LOOK_MS = 500;

/** The fleet as the server last told it. */
export class Feed {
  /** Undefined until the first answer. */
  members: Member[] | undefined;
  asks: Ask[] = [];
  /** Why what is shown may be out of date. */
  lost: string | undefined;
  /** A server that the user has ended stays ended until they ask for one. */
  private mayStart = true;
  /** Why the last start failed. */
  private refusal: string | undefined;
  private closed = false;

  constructor(
    private readonly host: Host,
    private readonly changed: () => void,
  ) {}

  async run(): Promise<void> {
    for (let after: string | undefined; !this.closed; this.changed()) {
      try {
        if (this.mayStart) {
          this.mayStart = false;
          await this.host.call("host.serve", {});
        }
        const seen = await this.host.call("fleet.watch", { after, seconds: after === undefined ? 0 : POLL_SECONDS });
        [this.members, this.asks, this.lost, after] = [
          seen.members.toSorted(byNeed),
          seen.asks,
          undefined,
          seen.version,
        ];
        this.refusal = undefined;
      } catch (error) {
        const { code, message } = toFailure(error);
        if (code === "no_server") this.refusal = message;
        this.lost = code === "disconnected" ? (this.refusal ?? "The server has ended.") : message;
        after = undefined;
        this.changed();
        await Bun.sleep(LOOK_MS);
      }
    }
  }

  startServer(): void {
    this.mayStart = true;
  }

  close(): void {
    this.closed = true;
  }
}
