// Times operations, and lists them worst first.

import { writeFileSync } from "node:fs";
import { processTree, treeUse } from "../process-tree.ts";
import { markdownTable } from "../report.ts";
import { median, sum } from "../scenario.ts";

export type Size = "small" | "large";

export interface Cost {
  ms: number;
  cpuMs: number;
  peakMiB: number;
}

const SAMPLE_MS = 10;
/** An operation that takes longer has failed. */
export const LIMIT_MS = 60_000;

/** Measures Hearth's process tree. Of what runs `beside` it, a browser or a server, only the CPU counts. */
export class Stopwatch {
  private started = 0;
  private cpuBefore = 0;
  private peakMiB = 0;
  /** The CPU of processes that have ended, which /proc no longer has. */
  endedCpuMs = 0;
  hearth?: number;
  beside?: number;

  /** Leaves out all that came before, such as the typing of a message. */
  restart(): void {
    for (const pid of this.hearth ? processTree(this.hearth) : []) {
      try {
        writeFileSync(`/proc/${pid}/clear_refs`, "5"); // resets the high-water mark
      } catch {
        // It has ended, or is the sandbox's.
      }
    }
    this.peakMiB = 0;
    this.cpuBefore = this.cpuMs();
    this.started = performance.now();
  }

  async time(work: () => Promise<unknown>): Promise<Cost> {
    const sample = (): void => {
      if (this.hearth) this.peakMiB = Math.max(this.peakMiB, treeUse(this.hearth).peakMiB);
    };
    this.restart();
    const sampling = setInterval(sample, SAMPLE_MS);
    const late = Promise.withResolvers();
    const deadline = setTimeout(late.reject, LIMIT_MS, new Error(`it took over ${LIMIT_MS / 1000} s`));
    await Promise.race([work(), late.promise]).finally(() => {
      clearInterval(sampling);
      clearTimeout(deadline);
    });
    const ms = performance.now() - this.started;
    sample();
    return { ms, cpuMs: this.cpuMs() - this.cpuBefore, peakMiB: this.peakMiB };
  }

  private cpuMs(): number {
    return this.endedCpuMs + sum([this.hearth, this.beside].map((pid) => (pid ? treeUse(pid).cpuMs : 0)));
  }
}

type Names = [input: string, operation: string, face: string];
type Row = Record<Size, Cost[]> & { names: Names; failed: boolean };

export class Timings {
  private readonly rows = new Map<string, Row>();

  /** With no cost, the operation has failed. */
  add(names: Names, size: Size, cost?: Cost): void {
    const row = this.rows.get(names.join()) ?? { names, small: [], large: [], failed: false };
    this.rows.set(names.join(), row);
    if (cost) row[size].push(cost);
    else row.failed = true;
  }

  /** A Markdown table of medians: what failed, and then the slowest on the large input. */
  table(): string {
    const of = (costs: Cost[], key: keyof Cost): number => median(costs.map((cost) => cost[key]));
    const badness = ({ failed, large }: Row): number => (failed ? Number.MAX_VALUE : of(large, "ms"));
    const cells = ({ names, failed, small, large }: Row): string[] => {
      const figures = [of(small, "ms"), of(large, "ms"), of(large, "cpuMs"), of(large, "peakMiB")];
      return [...names, ...figures.map((figure) => (failed ? "failed" : Math.round(figure).toLocaleString("en")))];
    };
    return markdownTable([
      ["Input", "Operation", "Through", "Small, ms", "Large, ms", "Its CPU, ms", "Its peak, MiB"],
      ["---", "---", "---", "--:", "--:", "--:", "--:"],
      ...[...this.rows.values()].sort((a, b) => badness(b) - badness(a)).map(cells),
    ]);
  }
}
