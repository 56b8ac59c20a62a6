import type { Entry, ResultStatus } from "../protocol/entries.ts";
import { fenced } from "../protocol/export.ts";
import type { CommandOutcome } from "../protocol/methods.ts";
import { oneLine } from "../protocol/text.ts";
import { spelledOut } from "./offer.ts";

export const LENT_COMMAND = { name: "lent", summary: "List every call that the server has made on this machine" };

interface LentCall {
  line: string;
  status: ResultStatus | "running";
}

/** What a server has had this machine do, as the local gate recorded it. Cards are the server's word, and this is not. */
export class LentCalls {
  /** Told of each call once, as it starts or is refused. */
  onCall: (line: string) => void = () => {};
  /** Oldest first. */
  readonly calls: LentCall[] = [];
  private readonly running = new Map<string, LentCall>();

  note({ kind, data }: Entry<"intent" | "result">): void {
    const { id, tool, title } = data.call;
    const status = kind === "result" ? data.status : "running";
    const started = this.running.get(id);
    this.running.delete(id);
    if (started) {
      started.status = status;
      return;
    }
    const line = spelledOut(oneLine(`${tool} ${title}`, 250));
    const call: LentCall = { line: status === "running" ? line : `${line} (not run)`, status };
    if (status === "running") this.running.set(id, call);
    this.calls.push(call);
    this.onCall(call.line);
  }

  list(): CommandOutcome {
    if (this.calls.length === 0) return { text: "The server has made no call on this machine since you attached." };
    return { markdown: fenced(this.calls.map(({ line, status }) => `${status.padEnd(9)} ${line}`).join("\n")) };
  }
}
