import type { Host, ResultOf } from "../../../protocol/methods.ts";

export type Terminal = ResultOf<"terminal.start">;

/** The longest that a call may wait. */
export const LONG_POLL = 60;
export const RETRY_MS = 1000;

/** Tells each member whether its terminal lives, from one long poll for all. */
export class Lives {
  private readonly listeners = new Map<string, (terminal?: Terminal) => void>();
  private polling = false;

  constructor(private readonly host: Host) {}

  async now(id: string): Promise<Terminal | undefined> {
    return (await this.host.call("terminal.watch", {})).terminals.find((terminal) => terminal.id === id);
  }

  follow(id: string, listener: (terminal?: Terminal) => void, signal: AbortSignal): void {
    this.listeners.set(id, listener);
    signal.addEventListener("abort", () => this.listeners.get(id) === listener && this.listeners.delete(id));
    if (!this.polling) void this.poll();
  }

  private async poll(): Promise<void> {
    this.polling = true;
    let after: string | undefined;
    while (this.listeners.size > 0) {
      const known = await this.host.call("terminal.watch", { after, seconds: LONG_POLL }).catch(() => undefined);
      // As the server ends, a call returns at once.
      if (!known || known.version === after) await Bun.sleep(known ? 10 : RETRY_MS);
      if (!known) continue;
      after = known.version;
      for (const [id, listener] of this.listeners) listener(known.terminals.find((terminal) => terminal.id === id));
    }
    this.polling = false;
  }
}
