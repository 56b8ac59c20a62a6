/** A row of `agents list`. */
export interface ListedAgent {
  name: string;
  origin: "home" | "user" | "project" | "plugin";
  file: string;
  home: string;
  description?: string;
  /** Why it cannot be used. */
  problem?: string;
}

/** What `agents show` gives. */
export interface ShownAgent extends ListedAgent {
  instructions: string;
  settings: object;
  /** Absent: all tools. */
  tools?: string[];
  disallowedTools: string[];
  styles: Record<string, string>;
  starters: string[];
  /** The fields that its origin may not set. */
  ignored: string[];
  /** The model that the user chose while working with it. */
  chosen?: { id: string };
  /** The text of each part: `soul`, `index` and `handoff`. */
  memory: Record<string, string | undefined>;
}
