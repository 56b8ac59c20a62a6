import { lineage, type Thread } from "../../agent/thread.ts";
import type { Usage } from "../../protocol/entries.ts";
import { localTime } from "../../protocol/text.ts";
import { addUsage, NO_USAGE } from "../../protocol/usage.ts";
import type { Storage } from "../../sdk/plugin.ts";
import { dayKey, threadKey } from "../../sdk/spent-keys.ts";
import type { Total, UsageRow } from "./contract.ts";

const NOTHING: Total = { requests: 0, usage: NO_USAGE };

export function sum(totals: readonly (Total | undefined)[]): Total {
  return totals.reduce<Total>(
    (all, more = NOTHING) => ({ requests: all.requests + more.requests, usage: addUsage(all.usage, more.usage) }),
    NOTHING,
  );
}

/** `days` are those on which it has rows. */
interface Account extends Total {
  days: string[];
}

function withRow(rows: UsageRow[], row: UsageRow): UsageRow[] {
  const at = rows.findIndex(
    (old) => old.thread === row.thread && old.model === row.model && old.provider === row.provider,
  );
  return at < 0 ? [...rows, row] : rows.with(at, { ...row, ...sum([rows[at], row]) });
}

/** By the calendar, since a day need not have 24 hours. */
export function dayBefore(days: number): string {
  const now = new Date();
  return localTime(new Date(now.getFullYear(), now.getMonth(), now.getDate() - days, 12).getTime()).slice(0, 10);
}

/** What has been used, for all processes. It is apart from the entries, which can be deleted, rewound and copied. */
export class Ledger {
  constructor(private readonly storage: Storage) {}

  async ofDay(day = dayBefore(0)): Promise<UsageRow[]> {
    return (await this.storage.list<UsageRow[]>(dayKey(day))).flat();
  }

  /** With its subagents, and the members that it spawned. */
  async ofThread(id: string): Promise<Total> {
    return (await this.storage.get<Total>(threadKey(id))) ?? NOTHING;
  }

  /** Counts one request, and shows the new totals. */
  async add(thread: Thread, { model, provider }: Pick<UsageRow, "model" | "provider">, usage: Usage): Promise<void> {
    const threads = lineage(thread);
    const row: UsageRow = { day: dayBefore(0), thread: (threads[0] ?? thread).id, model, provider, requests: 1, usage };
    await this.storage.update<UsageRow[]>(dayKey(row.day, row.thread), (rows = []) => withRow(rows, row));
    const add = (old?: Account): Account => ({ ...sum([old, row]), days: [...new Set(old?.days).add(row.day)] });
    for (const each of threads) show(each, await this.storage.update<Account>(threadKey(each.id), add));
    for (const id of threads[0]?.spawners ?? []) await this.storage.update<Account>(threadKey(id), add);
  }

  /** Its amounts stay in their days, under no name. */
  async forget(id: string): Promise<void> {
    for (const day of (await this.storage.get<Account>(threadKey(id)))?.days ?? []) {
      const own = (await this.storage.get<UsageRow[]>(dayKey(day, id))) ?? [];
      const unnamed = own.map((row) => ({ ...row, thread: "" }));
      await this.storage.update<UsageRow[]>(dayKey(day), (rows = []) => unnamed.reduce(withRow, rows));
      await this.storage.update(dayKey(day, id), () => undefined);
    }
    await this.storage.update(threadKey(id), () => undefined);
  }
}

/** A thread that nobody charges for has nothing to show. */
export function show(thread: Thread, { usage }: Total): void {
  if ((usage.cost ?? usage.costAtLeast) !== undefined)
    thread.emit({ type: "status", status: { topic: "cost", spent: usage } });
}
