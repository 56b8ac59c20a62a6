declare module "../../protocol/methods.ts" {
  interface Methods {
    /** Keeps this client's unsent text; an empty one removes it. */
    "draft.save": Method<{ cwd: string; text: string; client?: string }, void>;
    /** The named client's draft. With no name, what terminals that are gone left in the folder becomes this one's. */
    "draft.take": Method<{ cwd: string; client?: string }, string>;
    /** The folder's paths that best match what was typed, relative, with a slash after a folder. */
    "files.find": Method<{ cwd: string; text: string }, string[]>;
  }
}

/** The terminal UI's own settings, as `thread.open` gives them. */
export interface TerminalSettings {
  theme: string;
  /** Keys by the name of what they do. */
  keys?: Record<string, string | string[]>;
  mouse: boolean;
  notify: boolean;
}

declare module "../../store/settings-table.ts" {
  interface Settings extends TerminalSettings {}
}
