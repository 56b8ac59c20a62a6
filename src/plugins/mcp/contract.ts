export interface Status {
  name: string;
  source: string;
  /** Which `mcp remove` can take it out: the plain one, or that with `--project`. */
  savedFor?: "user" | "project";
  state: "running" | "not started" | "needs login" | "failed" | "disabled";
  /** Whether there are tokens for it. Absent for a local program. */
  login?: boolean;
  /** As of its last run. */
  tools?: number;
  problem?: string;
}

/** What `mcp list` gives. */
export interface Servers {
  servers: Status[];
  /** For each file that is not used, why. */
  unused: string[];
}

declare module "../../protocol/methods.ts" {
  interface Methods {
    /** The threads that `hearth mcp serve` has started from a folder, oldest first, once `add` is among them. A `list` keeps other ids apart from those. */
    "mcp.tasks": Method<{ folder: string; list?: string; add?: string }, string[]>;
  }
}

/** The settings of `hearth mcp serve`. */
export interface ServeSettings {
  mcpServeTasks: number;
  mcpServeReadAll: boolean;
  mcpServeCli: string[];
}

declare module "../../store/settings-table.ts" {
  interface Settings extends ServeSettings {}
}
