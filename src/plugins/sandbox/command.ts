import type { Launch } from "../../agent/turn.ts";
import { judge } from "../../policy/judge.ts";
import { type Destination, scopeOf } from "../../policy/network.ts";
import type { Env } from "../../store/paths.ts";
import { HOW_TO_LEAVE } from "./explain.ts";
import { networkTool } from "./network-tool.ts";
import type { Caller } from "./proxy.ts";

const TAIL_BYTES = 8192;

/** One confined command, from its start until the last of its processes ends. */
export class Command implements Caller {
  readonly env: Env;
  /** Why the sandbox may have stopped it, once its output is known. */
  explain?: (output: string, failed: boolean) => string[];
  private advised = false;
  private tail: Uint8Array = new Uint8Array();
  private readonly lines = new Set<string>();
  private readonly questions = new Map<string, Promise<boolean>>();
  private readonly refused = new Set<string>();
  private readonly returned = new AbortController();
  private readonly waiting = { count: 0, since: 0, total: 0 };

  constructor(readonly launch: Launch) {
    this.env = launch.env;
    if (!launch.call) this.returned.abort();
  }

  /** Its call is still running, so there is a card to ask on and a result to add to. */
  get attended(): boolean {
    return !this.returned.signal.aborted;
  }

  heard(chunk: Uint8Array): void {
    this.tail = Buffer.concat([this.tail, chunk.subarray(-TAIL_BYTES)]).subarray(-TAIL_BYTES);
  }

  heldMs(): number {
    const { count, since, total } = this.waiting;
    return total + (count > 0 ? performance.now() - since : 0);
  }

  async admit(destination: Destination): Promise<boolean> {
    const situation = await this.launch.turn.situation();
    const { decision, reason } = await judge(networkTool.name, [{ kind: "network", ...destination }], situation);
    if (decision === "allow") return true;
    const host = scopeOf(destination);
    if (decision === "ask" && this.attended)
      return this.questions.getOrInsertComputed(host, () => this.ask(destination));
    if (!this.refused.has(host)) {
      this.refused.add(host);
      const ask = `To ask the user, use ${JSON.stringify({ tool: networkTool.name, args: { host } })}.`;
      this.tell(`a connection to ${host} was refused. ${decision === "deny" ? reason : ask}`);
    }
    return false;
  }

  private async ask(destination: Destination): Promise<boolean> {
    const { waiting } = this;
    const host = scopeOf(destination);
    const { port } = destination;
    // A rule may be about one port, and the gate must judge the same connection.
    const usual = host === destination.host && (port === 80 || port === 443);
    const args = { host: usual ? host : `${destination.host}:${port}` };
    if (waiting.count++ === 0) waiting.since = performance.now();
    try {
      const result = await this.launch.call?.call(networkTool.name, args, { signal: this.returned.signal });
      if (result?.status !== "ok") this.lines.add(`a connection to ${host} was refused. ${result?.text}`);
      return result?.status === "ok";
    } finally {
      if (--waiting.count === 0) waiting.total += performance.now() - waiting.since;
    }
  }

  /** For the model: with the call's result, or else with its next step. */
  private tell(line: string): void {
    if (this.attended) this.lines.add(line);
    else this.launch.turn.thread.post(`Sandbox: ${line}`).catch(() => {});
  }

  /** Tells of something that running outside would have allowed, and the first time how to ask for that. */
  stopped(reason: string): void {
    this.tell(this.advised ? `${reason}.` : `${reason}. ${HOW_TO_LEAVE}`);
    this.advised = true;
  }

  diagnose(failed: boolean): void {
    const reasons = this.explain?.(Buffer.from(this.tail).toString(), failed) ?? [];
    this.tail = new Uint8Array();
    if (reasons.length > 0) this.stopped(reasons.join("; "));
  }

  /** Its call is ending. Cancels what is still being asked, and gives the lines to add to the result. */
  async leave(): Promise<string[]> {
    this.returned.abort();
    await Promise.allSettled(this.questions.values());
    return [...this.lines].slice(0, 5).map((line) => `[Sandbox: ${line}]`);
  }
}
