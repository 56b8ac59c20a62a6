/** A row of `skills list`. */
export interface ListedSkill {
  name: string;
  source: string;
  state: "ready" | "user only" | "model only" | "unreadable" | "hidden" | "draft";
  description: string;
  file?: string;
  error?: string;
}

/** A row of `skills review`. */
export interface Review {
  name: string;
  file: string;
  diff: string;
  /** No skill of that name is there to change. */
  isNew: boolean;
  /** Given to `approve` or `reject`, it makes them fail once the draft, or the skill that it changes, is another. */
  digest: string;
}

export interface Version {
  time: number;
  text: string;
  origin: "written by hand" | "approved draft" | "restored";
}

/** A row of `skills versions`. */
export interface ListedVersion extends Version {
  version: number;
  current: boolean;
}
