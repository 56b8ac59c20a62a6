import type { Send } from "./calls.ts";
import { textBlock } from "./content.ts";

const UPDATES = { text: "agent_message_chunk", reasoning: "agent_thought_chunk" } as const;
const WITHDRAWN = "\n\n*(The text above is withdrawn.)*\n\n";

type Part = keyof typeof UPDATES;

/** The agent's side of the conversation. ACP can only add to a message, so text that is replaced is marked as such. */
export class Reply {
  private sent = { text: "", reasoning: "" };
  private id = crypto.randomUUID();

  constructor(private readonly send: Send) {}

  add(part: Part, text: string): void {
    if (!text) return;
    this.sent[part] += text;
    this.send({ sessionUpdate: UPDATES[part], content: textBlock(text), messageId: `${this.id}-${part}` });
  }

  /** Brings the editor to this state of the reply. A thought that is replaced is left standing. */
  replace(reply: Record<Part, string>): void {
    const beyond = (part: Part): string | undefined => {
      const [sent, whole] = [this.sent[part].trimStart(), reply[part].trimStart()];
      return whole.startsWith(sent) ? whole.slice(sent.length) : sent.trim() === whole.trim() ? "" : undefined;
    };
    const thought = beyond("reasoning") ?? (this.sent.reasoning.includes(reply.reasoning) ? "" : reply.reasoning);
    if (beyond("text") === undefined) {
      this.add("text", WITHDRAWN);
      this.next();
    }
    this.add("reasoning", thought);
    this.sent.reasoning = reply.reasoning;
    this.add("text", beyond("text") ?? "");
  }

  next(): void {
    this.sent = { text: "", reasoning: "" };
    this.id = crypto.randomUUID();
  }

  /** Words of Hearth's own. The blank lines part them from the model's in an editor that joins all chunks. */
  say(markdown: string): void {
    this.send({
      sessionUpdate: UPDATES.text,
      content: textBlock(`\n\n${markdown}\n\n`),
      messageId: crypto.randomUUID(),
    });
  }
}
