import type { Suite } from "./scenario.ts";
import { codeSuite } from "./suite-code.ts";
import { engineSuite } from "./suite-engine.ts";
import { extensionsSuite } from "./suite-extensions.ts";
import { filesSuite } from "./suite-files.ts";
import { fleetSuite } from "./suite-fleet.ts";
import { harnessSuite } from "./suite-harness.ts";
import { largeSuite } from "./suite-large.ts";
import { pageSuite } from "./suite-page.ts";
import { prefillSuite } from "./suite-prefill.ts";
import { serverSuite } from "./suite-server.ts";
import { storeSuite } from "./suite-store.ts";
import { terminalSuite } from "./suite-terminal.ts";
import { vendorsSuite } from "./suite-vendors.ts";
import { wiresSuite } from "./suite-wires.ts";
import { workersSuite } from "./suite-workers.ts";

export const SUITES: Record<string, Suite> = {
  harness: harnessSuite,
  terminal: terminalSuite,
  prefill: prefillSuite,
  store: storeSuite,
  engine: engineSuite,
  extensions: extensionsSuite,
  code: codeSuite,
  server: serverSuite,
  page: pageSuite,
  files: filesSuite,
  large: largeSuite,
  wires: wiresSuite,
  fleet: fleetSuite,
  vendors: vendorsSuite,
  workers: workersSuite,
};

/** What the installing half hands to the measuring half. */
export interface Plan {
  /** Names of suites, or of their scenarios as `suite/scenario`. */
  only: string[];
  /** The command of each harness, by name. */
  commands: Record<string, string[]>;
  /** Replaces each scenario's own number of runs. */
  runs?: number;
}
