import type { Database } from "bun:sqlite";
import {
  AUDIT_OUTCOMES,
  type AuditFilter,
  type AuditOutcome,
  type AuditPage,
  type AuditRow,
} from "../protocol/audit.ts";
import type { Answer, CallRef, EntryKinds } from "../protocol/entries.ts";

const USUAL_ROWS = 50;
/** How many entries one call looks at, so that a filter that finds nothing holds up no other work. */
const MOST_READ = 2000;

/** The statuses of results and the decisions of answers. */
const STORED: Record<AuditOutcome, string[]> = {
  ran: ["ok"],
  failed: ["error"],
  refused: ["refused"],
  cancelled: ["cancelled"],
  unknown: ["unknown"],
  approved: ["once", "thread", "always", "auto"],
  declined: ["no"],
  expired: ["expired"],
};
const REACH: Partial<Record<Answer["decision"], string>> = {
  thread: "for the thread",
  always: "from now on",
  auto: "and turned auto approvals on",
};

const POSITIONS = `SELECT row FROM entries INDEXED BY entries_by_outcome
  WHERE kind IN ('result', 'answer') AND coalesce(data ->> 'status', data ->> 'decision') = ? AND row < ?
  ORDER BY row DESC LIMIT ${MOST_READ + 1}`;
/** What a fork has copied happened in the other thread. */
const ENTRY = `SELECT seq, time, threads.id, title, cwd, data -> 'call' AS call, data ->> '$.data.refusal' AS refusal,
    iif(kind = 'answer', data, NULL) AS answer
  FROM entries JOIN threads ON threads.id = thread WHERE row = ? AND (forked_from IS NULL OR time > created)`;
const QUESTION = "SELECT data FROM entries WHERE thread = ? AND seq < ? AND id = ? ORDER BY seq DESC LIMIT 1";

type Stored = AuditRow["thread"] & Record<"call" | "refusal" | "answer", string | null> & { seq: number; time: number };
type Deed = Pick<AuditRow, "by" | "detail"> & { call: CallRef };

/** Undefined for an answer that is no verdict on a call. */
function deedOf(database: Database, stored: Stored): Deed | undefined {
  if (!stored.answer) {
    const call: CallRef = JSON.parse(stored.call ?? "");
    return { call, by: call.byUser ? "user" : "model", detail: stored.refusal ?? undefined };
  }
  const { question, decision, by, note, args }: EntryKinds["answer"] = JSON.parse(stored.answer);
  const asked = database
    .query<{ data: string }, [string, number, string]>(QUESTION)
    .get(stored.id, stored.seq, question);
  const { call, form }: Partial<EntryKinds["question"]> = JSON.parse(asked?.data ?? "{}");
  if (!call || form || decision === "cancelled") return undefined;
  const detail = [REACH[decision], args && "with edited arguments", note].filter(Boolean).join(", ") || undefined;
  return { call, by: decision === "expired" ? undefined : by ? `agent ${by}` : "user", detail };
}

export function readAudit(database: Database, filter: AuditFilter): AuditPage {
  const { outcomes = AUDIT_OUTCOMES, text = "", before = Number.MAX_SAFE_INTEGER, limit = USUAL_ROWS } = filter;
  const words = text.toLowerCase().match(/\S+/g) ?? [];
  const positions = database.query<{ row: number }, [string, number]>(POSITIONS);
  const candidates = [...new Set(outcomes)]
    .flatMap((outcome) =>
      STORED[outcome].flatMap((value) => positions.all(value, before).map(({ row }) => ({ position: row, outcome }))),
    )
    .sort((a, b) => b.position - a.position);
  const rows: AuditRow[] = [];
  for (const [read, { position, outcome }] of candidates.entries()) {
    if (rows.length >= limit || read >= MOST_READ) return { rows, next: position + 1 };
    const stored = database.query<Stored, [number]>(ENTRY).get(position);
    const deed = stored && deedOf(database, stored);
    if (!stored || !deed) continue;
    const { time, id, title, cwd } = stored;
    const { call, by, detail } = deed;
    const searched = [call.tool, call.title, title, id, cwd].join("\n").toLowerCase();
    if (words.every((word) => searched.includes(word)))
      rows.push({
        position,
        time,
        thread: { id, title, cwd },
        tool: call.tool,
        title: call.title,
        outcome,
        by,
        detail,
      });
  }
  return { rows };
}
