import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type InputRequiredResult,
  inputRequired,
  inputResponse,
  type McpServer,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { type Offer, offerOf } from "../../client/offer.ts";
import type { Entry } from "../../protocol/entries.ts";
import { toFailure } from "../../protocol/errors.ts";
import type { Host } from "../../protocol/methods.ts";

/** The libraries give up on a call after 8 rounds of questions. The next `wait` starts anew. */
const MOST_ROUNDS = 6;

const roundOf = ({ mcpReq }: ServerContext): number => Number(mcpReq.requestState()) || 0;

/** Nothing that is answered here outlasts its thread. */
function formOf(question: Entry<"question" | "choice">): Offer {
  const offer = offerOf(question);
  const lasts = (decision: string): boolean => decision === "always" || decision === "auto";
  return { ...offer, options: offer.options.filter(({ decision }) => !lasts(decision)) };
}

/** Puts a thread's questions to the person behind the client. The caller's own arguments never answer one. */
export class Asking {
  /** By thread, the question that was last put. */
  private readonly put = new Map<string, Entry<"question" | "choice">>();

  constructor(
    private readonly host: Host,
    private readonly server: McpServer,
  ) {}

  /** Newer clients state what they can do with each request, and older ones once. An empty object means forms. */
  isPossible({ mcpReq }: ServerContext): boolean {
    const stated = (mcpReq.envelope as Record<string, ClientCapabilities> | undefined)?.[CLIENT_CAPABILITIES_META_KEY];
    const { elicitation } = stated ?? this.server.server.getClientCapabilities() ?? {};
    return !!elicitation && (!!elicitation.form || !elicitation.url);
  }

  hasRoundsLeft(context: ServerContext): boolean {
    return roundOf(context) < MOST_ROUNDS;
  }

  request(thread: string, question: Entry<"question" | "choice">, context: ServerContext): InputRequiredResult {
    this.put.set(thread, question);
    const { title, text, subject, diff, options, typed } = formOf(question);
    const labels = options.map(({ label }) => label);
    const choices = labels.slice(0, -1).join(", ");
    const answer = typed
      ? { type: "string" as const, title: "Answer", description: choices ? `Such as: ${choices}` : undefined }
      : { type: "string" as const, title: "Answer", enum: labels };
    const form = inputRequired.elicit({
      message: [`Hearth: ${title}`, text, subject, diff].filter(Boolean).join("\n\n"),
      requestedSchema: { type: "object", properties: { answer }, required: ["answer"] },
    });
    return inputRequired({ inputRequests: { [question.id]: form }, requestState: String(roundOf(context) + 1) });
  }

  /** Passes on the answer that a repeated call brings. Whatever is no option is a no. Returns the question's id. */
  async settle(thread: string, { mcpReq }: ServerContext): Promise<string | undefined> {
    const question = this.put.get(thread);
    const response = question && inputResponse(mcpReq.inputResponses, question.id);
    if (!question || response?.kind !== "elicit") return undefined;
    this.put.delete(thread);
    const { options, typed } = formOf(question);
    const said = response.action === "accept" ? response.content?.answer : undefined;
    const written =
      typed && typeof said === "string" && said.trim() ? ({ decision: "once", note: said } as const) : undefined;
    const { decision = "no", note } = written ?? options.find(({ label }) => label === said) ?? {};
    await this.host.call("thread.answer", { thread, question: question.id, decision, note }).catch((error: unknown) => {
      // Another client was first.
      if (toFailure(error).code !== "not_open") throw error;
    });
    return question.id;
  }
}
