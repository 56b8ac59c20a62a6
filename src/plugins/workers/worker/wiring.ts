import type { Host } from "../../../protocol/methods.ts";
import type { Plugin } from "../../../sdk/plugin.ts";
import type { Store } from "../../../store/store.ts";

/** What a worker needs from the folders above the plugins. */
export interface Wiring {
  connect(server: { url: string; token: string; insecure?: boolean }): Promise<Host>;
  /** A host for one run, whose outermost plugin is the run's. */
  host(run: Plugin, storeOver: (local: Store) => Store): Promise<Host>;
}
