declare module "../../protocol/methods.ts" {
  interface Methods {
    /** The threads that `hearth mcp serve` has started from a folder, oldest first, once `add` is among them. */
    "mcp.tasks": Method<{ folder: string; add?: string }, string[]>;
  }
}

/** The settings of `hearth mcp serve`. */
export interface ServeSettings {
  mcpServeTasks: number;
  mcpServeReadAll: boolean;
}

declare module "../../store/settings-table.ts" {
  interface Settings extends ServeSettings {}
}
