import type { Entry } from "../../protocol/entries.ts";
import type { Table } from "../../protocol/methods.ts";
import { count, localTime, oneLine } from "../../protocol/text.ts";

const MOST_AUDIT_ROWS = 1000;

function recorded({ kind, data }: Entry): string | undefined {
  switch (kind) {
    case "user":
    case "notice":
      return data.text;
    case "model":
      return `${data.id} at ${data.baseUrl}`;
    case "mode":
      return data.mode;
    case "question":
      return `${data.call.tool} ${data.call.title}: ${data.reason}`;
    case "choice":
      return data.text;
    case "answer":
      return [data.decision, data.note, data.args && "with edited arguments"].filter(Boolean).join(": ");
    case "grants":
      return data.rules.join(", ") || "none";
    case "result":
      return `${data.status}: ${data.call.tool} ${data.call.title}`;
    case "resolution":
      return data.outcome;
    case "compaction":
      return `${data.tokensBefore} to ${data.tokensAfter} tokens`;
    case "rewind":
      return "the conversation went to another point";
    case "end":
      return `${data.status} after ${count(data.steps, "step")}`;
    default:
      return undefined;
  }
}

export function audit(history: readonly Entry[]): Table {
  const rows: string[][] = [];
  for (const entry of history.toReversed()) {
    const what = recorded(entry);
    if (what !== undefined && rows.push([localTime(entry.time), entry.kind, oneLine(what, 200)]) >= MOST_AUDIT_ROWS)
      break;
  }
  return { columns: ["when", "kind", "what"], rows, empty: "Nothing has happened yet." };
}

export function waiting(entries: readonly Entry[]): Table {
  const answered = new Set(entries.flatMap(({ kind, data }) => (kind === "answer" ? data.question : [])));
  const rows = entries.flatMap(({ id, kind, data, time }) =>
    kind === "question" && !answered.has(id)
      ? [[localTime(time), `${data.call.tool} ${data.call.title}`, oneLine(data.reason, 200)]]
      : [],
  );
  return { columns: ["since", "call", "why"], rows, empty: "Nothing waits for you." };
}

export function toolStatistics(history: readonly Entry[]): Table {
  const results = history.flatMap(({ kind, data }) => (kind === "result" ? data : []));
  const rows = [...Map.groupBy(results, ({ call }) => call.tool)]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([tool, all]) => {
      const having = (status: string): number => all.filter((result) => result.status === status).length;
      const mean = Math.round(all.reduce((sum, { ms }) => sum + ms, 0) / all.length);
      return [tool, all.length, having("error"), having("refused"), mean].map(String);
    });
  return { columns: ["tool", "calls", "errors", "refused", "mean ms"], rows, empty: "No tool has been called." };
}
