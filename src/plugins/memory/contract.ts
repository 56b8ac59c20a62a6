export interface Memory {
  id: number;
  general: boolean;
  time: number;
  text: string;
}

/** A row of `corpus list`. */
export interface ListedDocument {
  path: string;
  general: boolean;
  passages: number;
  time: number;
}

/** A row of `memory search` and `corpus search`. */
export interface Match {
  /** Such as "memory 3" or "docs/guide.pdf, page 2". */
  source: string;
  text: string;
  /** The number of a memory. */
  memory?: number;
}
