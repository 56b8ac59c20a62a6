import { kinds } from "../../store/setting-kinds.ts";
import type { SettingsTable } from "../../store/settings-table.ts";

declare module "../../store/settings-table.ts" {
  interface Settings {
    temporal?: string;
    temporalNamespace: string;
    remote?: boolean;
    label: string[];
    /** In seconds. */
    workerSilence: number;
  }
}

export const NAME = /^\w[\w.-]{0,63}$/;
const nameProblem = (name: string): string | undefined =>
  NAME.test(name) ? undefined : "a name is up to 64 letters, digits, dots and dashes.";

export const workersSettings: SettingsTable = {
  temporal: {
    ...kinds.text("HOST:PORT"),
    flag: true,
    personal: true,
    problem: (address) =>
      /^(?:[\w.-]+|\[[\da-f:]+\]):\d{1,5}$/i.test(address) ? undefined : "write it as in temporal.lan:7233.",
    summary: "the Temporal server that queues runs for workers",
  },
  temporalNamespace: { ...kinds.text("NAME"), default: "default", personal: true, summary: "the namespace there" },
  remote: {
    ...kinds.switch(),
    flagOnly: true,
    onlyFor: "new",
    // As variables they say where this machine's engine is, as saved settings do, which is nothing to a worker.
    dropsVariables: ["baseUrl", "backend", "apiKeyEnv"],
    summary: "run on a worker, and return the result as a branch",
  },
  label: {
    ...kinds.list("NAME"),
    default: [],
    flag: true,
    problem: (labels) => labels.map(nameProblem).find(Boolean),
    summary: "a label that a worker has, or that a remote run needs",
  },
  workerSilence: {
    ...kinds.amount(2),
    default: 30,
    personal: true,
    problem: (seconds) => (seconds > 3600 ? "the most is 3,600." : undefined),
    summary: "seconds of silence after which a worker's runs go to others",
  },
};
