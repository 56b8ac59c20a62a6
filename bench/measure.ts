// Runs a plan made by main.ts. Tables go to standard output, progress and failures to standard error.
import { cpus, totalmem, type } from "node:os";
import type { Installed } from "./peers.ts";
import { harnessNamed } from "./peers.ts";
import type { Row } from "./report.ts";
import { table } from "./report.ts";
import type { Scenario } from "./scenario.ts";
import type { Plan } from "./suites.ts";
import { SUITES } from "./suites.ts";

/** The harnesses take turns within each run, so that a drift in the machine's speed meets them all. */
async function measure(scenario: Scenario, harnesses: Installed[], runs: number): Promise<Row[]> {
  const failed = new Set<string>();
  const rows = new Map<string, Row>();
  for (const [key, metric] of Object.entries(scenario.metrics)) rows.set(key, { metric, figures: new Map(), failed });
  for (let run = 1; run <= runs; run++) {
    for (const harness of harnesses) {
      const { name } = harness;
      if (failed.has(name) || (scenario.only && !scenario.only.includes(name))) continue;
      console.error(`${scenario.name}: ${name}, run ${run} of ${runs}`);
      try {
        const figures = await scenario.measure(harness);
        for (const [key, row] of rows) {
          if (figures[key] !== undefined) row.figures.set(name, [...(row.figures.get(name) ?? []), figures[key]]);
        }
      } catch (error) {
        console.error(`${scenario.name}: ${name} failed: ${(error as Error).message}`);
        failed.add(name);
        process.exitCode = 1;
      }
    }
  }
  return [...rows.values()];
}

process.on("SIGINT", () => process.exit(130));
const plan: Plan = JSON.parse(process.argv[2] ?? "");
const harnesses = Object.entries(plan.commands).map(([name, command]) => ({ ...harnessNamed(name), name, command }));
console.log(`${type()}, ${cpus().length} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`);
for (const [suite, { scenarios, table: ownTable }] of Object.entries(SUITES)) {
  const chosen = scenarios.filter(({ name }) => plan.only.includes(suite) || plan.only.includes(`${suite}/${name}`));
  const rows: Row[] = [];
  for (const scenario of chosen) rows.push(...(await measure(scenario, harnesses, plan.runs ?? scenario.runs)));
  if (chosen.length > 0) console.log(`\n### ${suite}\n\n${ownTable?.() ?? table(rows, harnesses)}`);
}
// The browser, once launched, would keep this process.
process.exit();
