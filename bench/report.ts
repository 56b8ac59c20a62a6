import type { Figure, Metric, Target } from "./scenario.ts";
import { median } from "./scenario.ts";

export interface Column {
  name: string;
  title: string;
}

export interface Row {
  metric: Metric;
  /** The figure of each run, by harness. */
  figures: Map<string, Figure[]>;
  /** The harnesses of which a run failed. */
  failed: Set<string>;
}

const numberOf = (figure: Figure): number => (typeof figure === "number" ? figure : figure.atLeast);

function describe(target: Target): string {
  if ("atMost" in target) return `≤ ${target.atMost}`;
  if ("atLeast" in target) return `≥ ${target.atLeast}`;
  return `≤ ${target.share} × ${target.of ?? "best"}`;
}

/** Nothing, when a figure that the target needs is missing. */
function isMet(target: Target, own: number, ratio: number | undefined): boolean | undefined {
  if ("atMost" in target) return own <= target.atMost;
  if ("atLeast" in target) return own >= target.atLeast;
  return ratio === undefined ? undefined : ratio <= target.share;
}

function cells({ metric, figures, failed }: Row, columns: Column[]): string[] {
  const { label, digits = 0, target } = metric;
  const medianOf = (name: string): number | undefined => {
    const runs = figures.get(name);
    return runs && !failed.has(name) ? median(runs.map(numberOf)) : undefined;
  };
  const isCut = (name: string): boolean => figures.get(name)?.some((figure) => typeof figure !== "number") ?? false;
  const show = ({ name }: Column): string => {
    if (failed.has(name)) return "failed";
    const options = { minimumFractionDigits: digits, maximumFractionDigits: digits };
    return (isCut(name) ? "over " : "") + (medianOf(name)?.toLocaleString("en", options) ?? "");
  };

  const named = target && "share" in target ? target.of : undefined;
  const rivals = columns.filter(({ name }) => (named ? name === named : name !== "hearth"));
  const theirs = rivals.flatMap(({ name }) => medianOf(name) ?? []);
  const best = target && "atLeast" in target ? Math.max(...theirs) : Math.min(...theirs);
  const own = isCut("hearth") ? undefined : medianOf("hearth");
  const ratio = own !== undefined && theirs.length > 0 && best > 0 ? own / best : undefined;
  const met = target && own !== undefined ? isMet(target, own, ratio) : undefined;
  // A peer that was cut off would have ended with a higher figure, so a miss against it proves nothing.
  const bestIsCut = target && "share" in target && rivals.some(({ name }) => isCut(name) && medianOf(name) === best);
  const verdict = met ? "yes" : met === undefined || bestIsCut ? "unknown" : "**no**";
  return [label, ...columns.map(show), ratio?.toFixed(2) ?? "", ...(target ? [describe(target), verdict] : ["", ""])];
}

export const markdownTable = (lines: string[][]): string => lines.map((line) => `| ${line.join(" | ")} |`).join("\n");

/** A Markdown table of medians. The ratio is Hearth's figure over that of the peer the target names, or of the best. */
export function table(rows: Row[], harnesses: Column[]): string {
  const columns = harnesses.filter(({ name }) => rows.some((row) => row.figures.has(name) || row.failed.has(name)));
  return markdownTable([
    ["", ...columns.map(({ title }) => title), "Ratio", "Target", "Met"],
    ["---", ...columns.map(() => "--:"), "--:", "---", "---"],
    ...rows.map((row) => cells(row, columns)),
  ]);
}
