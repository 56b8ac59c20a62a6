/** A row of `config backups`. */
export interface Backup {
  id: string;
  file: string;
  time: number;
  /** The file is like this now. */
  present: boolean;
  problem?: string;
}

/** What `config diff` gives. Secrets are hidden, and `diff` is empty where nothing else differs. */
export interface BackupDiff {
  file: string;
  diff: string;
}
