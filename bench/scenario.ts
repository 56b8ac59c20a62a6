import type { Installed } from "./peers.ts";

/** A bound on Hearth's figure: absolute, or a share of one peer's figure, or else of the best peer's. */
export type Target = { atMost: number } | { atLeast: number } | { share: number; of?: string };

export interface Metric {
  /** With its unit. */
  label: string;
  digits?: number;
  target?: Target;
}

/** `atLeast` marks a figure whose run was cut off. */
export type Figure = number | { atLeast: number };

/** One procedure, repeated for each harness in turn, that yields a figure for each of its metrics. */
export interface Scenario<Key extends string = string> {
  name: string;
  runs: number;
  /** The harnesses that it applies to, when not all. */
  only?: string[];
  metrics: Record<Key, Metric>;
  measure(harness: Installed): Promise<Partial<Record<NoInfer<Key>, Figure>>>;
}

export interface Suite {
  /** Downloads what the suite needs while there is still a network, or says why the suite cannot run here. */
  prepare(): Promise<string | undefined>;
  scenarios: Scenario[];
  /** What its scenarios have measured, where that is not a figure for each harness. */
  table?(): string;
}

/** Checks that a scenario's figures match its metrics. */
export const scenario = <Key extends string>(definition: Scenario<Key>): Scenario => definition;

export function quantile(values: number[], share: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  const position = (sorted.length - 1) * share;
  const [below = Number.NaN, above = Number.NaN] = [sorted[Math.floor(position)], sorted[Math.ceil(position)]];
  return below + (above - below) * (position % 1);
}

export const range = (length: number): number[] => Array.from({ length }, (_, index) => index);
export const median = (values: number[]): number => quantile(values, 0.5);
export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

/** Waits for a condition, and throws if that takes too long. */
export async function within(limitMs: number, what: string, condition: () => unknown): Promise<void> {
  const deadline = performance.now() + limitMs;
  while (!(await condition())) {
    if (performance.now() > deadline) throw new Error(`no ${what} within ${limitMs / 1000} s`);
    await Bun.sleep(1);
  }
}
