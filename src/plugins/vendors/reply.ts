import type { Turn } from "../../agent/turn.ts";
import type { Call, EntryKinds } from "../../protocol/entries.ts";
import { cleanText } from "../../protocol/text.ts";

type Assistant = EntryKinds["assistant"];

/** An agent's words: shown as they come, and stored with its next call or at its end. */
export class Reply {
  private text = "";
  private reasoning = "";
  private message?: string;

  constructor(private readonly turn: Turn) {}

  get isEmpty(): boolean {
    return !this.text && !this.reasoning;
  }

  /** A new `message` of the agent's begins a paragraph. */
  add(type: "text" | "reasoning", piece: string, message?: string | null): void {
    const fresh = type === "text" && !!message && message !== this.message;
    if (fresh) this.message = message;
    const text = !this[type] ? piece.replace(/^\n+/, "") : fresh ? `\n\n${piece}` : piece;
    this[type] += text;
    if (text) this.turn.thread.emit({ type, text });
  }

  async store(calls: Call[], more: Partial<Assistant> = {}): Promise<Assistant> {
    const { thread, tally } = this.turn;
    const reasoning = cleanText(this.reasoning) || undefined;
    const data: Assistant = { text: cleanText(this.text), reasoning, calls, finish: "stop", ...more };
    this.text = this.reasoning = "";
    await thread.append({ kind: "assistant", data });
    if (!data.alongside) tally.steps++;
    return data;
  }
}
