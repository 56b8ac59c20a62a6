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
