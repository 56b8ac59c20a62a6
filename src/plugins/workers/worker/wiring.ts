import type { Host } from "../../../protocol/methods.ts";
import type { Guest } from "../../../sdk/placement.ts";
import type { Plugin } from "../../../sdk/plugin.ts";

/** What a worker needs from the folders above the plugins. */
export interface Wiring {
  connect(server: { url: string; token: string; insecure?: boolean }): Promise<Host>;
  /** A host for one run, whose outermost plugin is the run's. */
  host(run: Plugin, guest: Guest): Promise<Host>;
}
