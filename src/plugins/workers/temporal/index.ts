import type { Dialog } from "../../../agent/dialog.ts";
import type { Env } from "../../../store/paths.ts";
import type { Poller, Queue, Taking } from "./port.ts";

export interface Temporal {
  /** The plugin's folder, which holds the packages. */
  folder: string;
  address: string;
  namespace: string;
  env: Env;
}

/** Installs the packages if they are missing and the user agrees, or has with `agreed`. Else it throws, and says how. */
export declare function requirePackages(
  place: Pick<Temporal, "folder" | "env">,
  dialog?: Dialog,
  agreed?: boolean,
): Promise<void>;
export declare function openQueue(temporal: Temporal): Promise<Queue>;
export declare function openPoller(temporal: Temporal, taking: Taking): Promise<Poller>;
