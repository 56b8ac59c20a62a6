import type { Thread } from "../../agent/thread.ts";
import { latest, type Usage } from "../../protocol/entries.ts";
import { badUsage } from "../../protocol/errors.ts";
import type { Host, SubcommandOutcome, Table } from "../../protocol/methods.ts";
import { count, oneLine } from "../../protocol/text.ts";
import { addUsage, costText, dollars, knownCost, NO_USAGE } from "../../protocol/usage.ts";
import { isAgentBackend } from "../../store/settings-table.ts";
import { MOST_DAYS, type Total, USUAL_DAYS, type UsageReport, type UsageRow } from "./contract.ts";
import { dayBefore, type Ledger, sum } from "./ledger.ts";

const LISTED_THREADS = 20;
const LISTED_STEPS = 5;
const AMOUNTS = ["requests", "read", "cached", "written", "cost"];

const costOf = (usage: Usage): string => costText(usage) ?? dollars(0);
const withCost = <Row extends Total>(row: Row): Row => ({
  ...row,
  usage: addUsage({ ...NO_USAGE, cost: 0 }, row.usage),
});
const dearestFirst = (a: Total, b: Total): number => knownCost(b.usage) - knownCost(a.usage) || b.requests - a.requests;

function by<Key extends keyof UsageRow>(rows: UsageRow[], ...keys: Key[]): (Total & Pick<UsageRow, Key>)[] {
  const groups = Map.groupBy(rows, (row) => JSON.stringify(keys.map((key) => row[key])));
  return [...groups.values()].map((group) => ({
    ...(Object.fromEntries(keys.map((key) => [key, group[0]?.[key]])) as Pick<UsageRow, Key>),
    ...sum(group),
  }));
}

export async function report(ledger: Ledger, host: Host, days = USUAL_DAYS): Promise<UsageReport> {
  const kept = await Promise.all(Array.from({ length: days }, (_, back) => ledger.ofDay(dayBefore(back))));
  const rows = kept.flat().map(withCost);
  const titles = new Map((await host.call("thread.list", {})).map(({ id, title }) => [id, title]));
  return {
    total: withCost(sum(rows)),
    days: by(rows, "day"),
    threads: by(rows, "thread")
      .sort(dearestFirst)
      .map((row) => ({ ...row, title: titles.get(row.thread) })),
    models: by(rows, "model", "provider").sort(dearestFirst),
    rows,
  };
}

function cells({ requests, usage }: Total): string[] {
  return [...[requests, usage.input - usage.cached, usage.cached, usage.output].map(String), costOf(usage)];
}

const titleOf = ({ title = "(deleted)" }: { title?: string }): string => oneLine(title, 40);
const modelOf = ({ model, provider = "local" }: Pick<UsageRow, "model" | "provider">): string =>
  `${oneLine(model, 60)} (${provider})`;

export async function forCommandLine(ledger: Ledger, host: Host, given = `${USUAL_DAYS}`): Promise<SubcommandOutcome> {
  const days = /^\d+$/.test(given) ? Number(given) : 0;
  if (days < 1 || days > MOST_DAYS)
    throw badUsage(`Give a number of days from 1 to ${MOST_DAYS}, as in: hearth usage 7`);
  const data = await report(ledger, host, days);
  const period = days === 1 ? "today" : `in the last ${days} days`;
  if (data.rows.length === 0) return { data, text: `No model was asked ${period}.` };
  const unlisted = data.threads.length - LISTED_THREADS;
  const rows = [
    ["DAY", ...AMOUNTS.map((name) => name.toUpperCase())],
    ...data.days.map((row) => [row.day, ...cells(row)]),
    [""],
    ["MODEL"],
    ...data.models.map((row) => [modelOf(row), ...cells(row)]),
    [""],
    ["THREAD"],
    ...data.threads.slice(0, LISTED_THREADS).map((row) => [`${row.thread} ${titleOf(row)}`.trim(), ...cells(row)]),
    ...(unlisted > 0 ? [[`and ${unlisted} more, which --json lists`]] : []),
  ];
  return { data, rows, text: `${count(data.total.requests, "request")} ${period}: ${costOf(data.total.usage)}.` };
}

export async function forInspector(ledger: Ledger, host: Host, { id }: Thread): Promise<Table> {
  const { threads } = await report(ledger, host);
  const rows = threads
    .toSorted((a, b) => Number(b.thread === id) - Number(a.thread === id))
    .slice(0, LISTED_THREADS)
    .map((row) => [`${row.thread === id ? "› " : ""}${titleOf(row)}`, ...cells(row)]);
  return { columns: ["thread", ...AMOUNTS], rows, empty: `No thread has run in ${USUAL_DAYS} days.` };
}

function tokensOf({ input, cached, cacheWritten, output }: Usage): string {
  const cache = [cached && `${cached} cached`, cacheWritten && `${cacheWritten} written to the cache`].filter(Boolean);
  return `${input} in${cache.length > 0 ? ` (${cache.join(", ")})` : ""}, ${output} out`;
}

export async function forThread(ledger: Ledger, { id, entries, settings }: Thread): Promise<string> {
  const line = (name: string, { requests, usage }: Total, limit?: number): string => {
    const most = limit === undefined ? "" : ` of at most ${dollars(limit)}`;
    return `${name}: ${costOf(usage)}${most} · ${count(requests, "request")} · ${tokensOf(usage)}`;
  };
  const [own, today] = [await ledger.ofThread(id), sum(await ledger.ofDay())];
  const steps = entries.filter((entry) => entry.kind === "assistant");
  const newest = [...steps.entries()].slice(-LISTED_STEPS).flatMap(([at, step]) => {
    const { usage } = step.data;
    // A vendor's agent is priced only in the totals.
    const byAgent = isAgentBackend(latest(entries.slice(0, entries.indexOf(step)), "model")?.backend);
    return usage
      ? `Step ${at + 1}: ${byAgent ? (costText(usage) ?? "no cost stated") : costOf(usage)} · ${tokensOf(usage)}`
      : [];
  });
  return [
    ...newest,
    line("This thread", own, settings.maxCost),
    line("Today", today, settings.maxDailyCost),
    ...(own.usage.costAtLeast === undefined ? [] : ["The setting prices gives the price of a model that lists none."]),
  ].join("\n");
}
