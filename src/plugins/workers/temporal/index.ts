export { requirePackages } from "./packages.ts";
export { openPoller } from "./poller.ts";
export type { Temporal } from "./port.ts";
export { openQueue } from "./queue.ts";
