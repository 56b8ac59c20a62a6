// Each feature through each interface, on a small input and on a large one.
import { skills, tools } from "./large/extensions.ts";
import { line, log, patch, repository } from "./large/files.ts";
import { thread, threads, uncompacted } from "./large/threads.ts";
import { scenarioOf, timings } from "./large/trial.ts";
import { needsProc } from "./process-tree.ts";
import type { Suite } from "./scenario.ts";
import { filesSuite } from "./suite-files.ts";
import { pageSuite } from "./suite-page.ts";
import { needsTmux } from "./terminal.ts";

export const largeSuite: Suite = {
  prepare: async () => needsProc() ?? needsTmux() ?? (await filesSuite.prepare()) ?? pageSuite.prepare(),
  scenarios: [repository, patch, log, line, thread, uncompacted, threads, tools, skills].map(scenarioOf),
  table: () => timings.table(),
};
