import { markdownTable } from "../bench/report.ts";
import type { Result } from "./run.ts";

const table = (header: string[], rows: string[][]): string => markdownTable([header, header.map(() => "---"), ...rows]);

const COSTS = ["Steps", "Prefilled", "Decoded", "Seconds"];

function costs(results: Result[]): string[] {
  const sum = (key: "steps" | "uncounted" | "prefilled" | "decoded" | "seconds"): number =>
    results.reduce((total, result) => total + result[key], 0);
  const more = sum("uncounted") > 0 ? "+" : "";
  return [`${sum("steps")}`, `${sum("prefilled")}${more}`, `${sum("decoded")}${more}`, sum("seconds").toFixed(1)];
}

export const outcome = ({ fault, stopped }: Result): string =>
  `${fault ? "fail" : "pass"}${stopped ? ` (${stopped})` : ""}`;

/** Markdown: a row for each run, then totals. Failing fast is cheap, so the tasks that all passed are summed apart. */
export function report(results: Result[]): string {
  const byHarness = [...Map.groupBy(results, (result) => result.harness)];
  const byTask = Map.groupBy(results, (result) => result.task);
  const passes = (list: Result[] = []): number => list.filter(({ fault }) => !fault).length;
  const shared = (result: Result): boolean => passes(byTask.get(result.task)) === byHarness.length;

  const runs = [...byTask.values()]
    .flatMap((list) => list.toSorted((a, b) => a.harness.localeCompare(b.harness)))
    .map((result) => [result.task, result.harness, outcome(result), ...costs([result])]);
  const totals = byHarness.map(([name, list]) => [name, `${passes(list)} of ${list.length}`, ...costs(list)]);
  const parts = [table(["Task", "Harness", "Result", ...COSTS], runs), table(["Total", "Passed", ...COSTS], totals)];
  if (byHarness.length > 1 && results.some(shared)) {
    const rows = byHarness.map(([name, list]) => [
      name,
      `${list.filter(shared).length}`,
      ...costs(list.filter(shared)),
    ]);
    parts.push(table(["Passed by all", "Tasks", ...COSTS], rows));
  }
  if (results.some(({ uncounted }) => uncounted > 0)) parts.push("`+`: the engine reported no tokens for some steps.");
  return `${parts.join("\n\n")}\n`;
}
