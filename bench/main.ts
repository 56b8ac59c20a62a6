// Installs what is to be measured, then runs measure.ts where only loopback exists: some peers try the network
// whatever they are told.
import { join } from "node:path";
import { parseArgs } from "node:util";
import { ISOLATE, whyNotIsolated } from "../test/support/offline.ts";
import { install, PEERS } from "./peers.ts";
import type { Plan } from "./suites.ts";
import { SUITES } from "./suites.ts";

const SELECTIONS = Object.entries(SUITES).flatMap(([suite, { scenarios }]) => [
  suite,
  ...scenarios.map(({ name }) => `${suite}/${name}`),
]);

function listed(flag: string, text: string, known: string[]): string[] {
  const names = text.split(",").filter(Boolean);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown) throw new Error(`--${flag} does not know ${unknown}; it takes ${known.join(", ")}`);
  return [...new Set(names)];
}

function readArguments(): { only: string[]; peers: string[]; runs?: number } {
  const { values } = parseArgs({
    options: {
      only: { type: "string", default: Object.keys(SUITES).join() },
      peers: { type: "string", default: "pi,crush,claude" },
      runs: { type: "string" },
    },
  });
  if (values.runs !== undefined && !/^[1-9]\d*$/.test(values.runs)) throw new Error("--runs takes a number above 0");
  return {
    only: listed("only", values.only, SELECTIONS),
    peers: listed("peers", values.peers, Object.keys(PEERS)),
    runs: values.runs ? Number(values.runs) : undefined,
  };
}

async function main(): Promise<number> {
  const { only, peers, runs } = readArguments();
  const plan: Plan = { only: [], commands: {}, runs };
  for (const selection of only) {
    const obstacle = await SUITES[selection.replace(/\/.*/, "")]?.prepare();
    if (obstacle) console.log(`Skipped ${selection}: ${obstacle}.\n`);
    else plan.only.push(selection);
  }
  const obstacle = whyNotIsolated();
  if (obstacle) console.log(`Skipped the peers, which only run cut off from the network: ${obstacle}.\n`);
  for (const name of ["hearth", ...(obstacle ? [] : peers)]) plan.commands[name] = (await install(name)).command;
  const measure = [process.execPath, join(import.meta.dir, "measure.ts"), JSON.stringify(plan)];
  return Bun.spawn([...(obstacle ? [] : ISOLATE), ...measure], { stdio: ["ignore", "inherit", "inherit"] }).exited;
}

// Leaving through exit() removes the scratch folders.
process.on("SIGINT", () => process.exit(130));
process.exitCode = await main().catch((error: Error) => {
  console.error(`bench: ${error.message}`);
  return 2;
});
