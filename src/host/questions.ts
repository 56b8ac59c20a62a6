import type { Answer, Draft } from "../protocol/entries.ts";
import { badUsage, HearthError } from "../protocol/errors.ts";
import { shortId } from "../store/ids.ts";
import type { OpenThread } from "./open-thread.ts";
import type { Permissions } from "./permissions.ts";

export type Question = Draft<"question" | "choice">;

/** A thread's open questions. Each is settled once: by an answer from any client, or with its turn. */
export class Questions {
  private readonly open = new Map<string, { question: Question; settle(answer: Answer): void }>();

  constructor(
    private readonly thread: OpenThread,
    private readonly permissions: Permissions,
  ) {}

  async ask(question: Question, signal: AbortSignal): Promise<Answer> {
    const { promise, resolve: settle } = Promise.withResolvers<Answer>();
    const cancel = (): void => settle({ decision: "cancelled" });
    // Open before it is stored, since a client may answer as soon as it sees the entry.
    const id = shortId(10);
    this.open.set(id, { question, settle });
    signal.addEventListener("abort", cancel);
    const seconds = this.thread.settings.approvalTimeout;
    const expire = (): unknown => this.open.delete(id) && settle({ decision: "expired" });
    const expiry = seconds ? setTimeout(expire, seconds * 1000) : undefined;
    try {
      await this.thread.append(question, { id });
      if (signal.aborted) cancel();
      const answer = await promise;
      this.open.delete(id);
      await this.thread.append({ kind: "answer", data: { question: id, ...answer } });
      return answer;
    } finally {
      clearTimeout(expiry);
      this.open.delete(id);
      signal.removeEventListener("abort", cancel);
    }
  }

  async answer(id: string, answer: Answer): Promise<void> {
    const pending = this.open.get(id);
    if (!pending)
      throw new HearthError("not_open", "That question is not open: it was answered, or its turn has ended.");
    const { kind, data } = pending.question;
    const { grants = [], offersAuto, lasting, threadOnly } = kind === "question" ? data : {};
    const meant = lasting && answer.decision === "once" && !answer.args ? "always" : answer.decision;
    const decision = threadOnly && meant === "always" ? "thread" : meant;
    const granting = decision === "thread" || decision === "always";
    if ((granting && grants.length === 0) || (decision === "auto" && !offersAuto)) {
      throw badUsage(`"${decision}" is not offered for this call.`);
    }
    this.open.delete(id);
    try {
      if (granting) await this.permissions.grant(grants, decision);
      if (decision === "auto") await this.permissions.setApprovals("auto");
    } catch (error) {
      this.open.set(id, pending);
      throw error;
    }
    pending.settle({ ...answer, decision });
  }
}
