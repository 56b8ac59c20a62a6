import { byNeed } from "../../../client/members.ts";
import { ownServer } from "../../../client/own-server.ts";
import type { Ask, Member } from "../../../plugins/fleet/contract.ts";
import { toFailure } from "../../../protocol/errors.ts";
import type { Host, ResultOf } from "../../../protocol/methods.ts";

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
  /** Any call starts a server if none runs. One that the user has ended must stay ended. */
  private mayStart = true;
  private closed = false;

  constructor(
    private readonly host: Host,
    private readonly changed: () => void,
  ) {}

  async run(): Promise<void> {
    for (let after: string | undefined; !this.closed; this.changed()) {
      try {
        const seen = await this.next(after);
        if (seen) [this.members, this.asks] = [seen.members.toSorted(byNeed), seen.asks];
        this.lost = seen ? undefined : (this.lost ?? "The server has ended.");
        after = seen?.version;
      } catch (error) {
        const { code, message } = toFailure(error);
        this.lost = code === "disconnected" ? "The server has ended." : message;
        after = undefined;
      }
      if (this.lost) await this.rest();
    }
  }

  startServer(): void {
    this.mayStart = true;
  }

  close(): void {
    this.closed = true;
  }

  private async next(after?: string): Promise<ResultOf<"fleet.watch"> | undefined> {
    if (!this.mayStart && !(await ownServer(this.host))) return undefined;
    this.mayStart = false;
    return this.host.call("fleet.watch", { after, seconds: after === undefined ? 0 : POLL_SECONDS });
  }

  private async rest(): Promise<void> {
    this.changed();
    do await Bun.sleep(LOOK_MS);
    while (!this.closed && !this.mayStart && !(await ownServer(this.host)));
  }
}
