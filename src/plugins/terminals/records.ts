import type { Database } from "bun:sqlite";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { openDatabase } from "../../store/database.ts";
import type { Terminal } from "./contract.ts";

export interface Stored extends Omit<Terminal, "problem"> {
  /** Of an adopted one: the user's tmux server, and the session's id there. */
  own?: { socket: string; session: string };
  /** Of one whose place has no tmux, and that runs through the one here: the file there that names its process. */
  bridge?: string;
  /** When it was closed, if it has yet to be ended at its place. */
  closed?: number;
}

const MIGRATIONS = [
  `
  CREATE TABLE terminals (id TEXT PRIMARY KEY, data TEXT NOT NULL);
  CREATE TABLE pastes (
    terminal TEXT NOT NULL REFERENCES terminals ON DELETE CASCADE, key TEXT NOT NULL, PRIMARY KEY (terminal, key)
  ) WITHOUT ROWID;
  CREATE TABLE identity AS SELECT lower(hex(randomblob(6))) AS name;
  `,
];

/** What is known of the terminals when tmux is gone. The file is made with the first of them. */
export class Records {
  private readonly path: string;
  private opened?: Database;

  constructor(folder: string) {
    this.path = join(folder, "terminals.db");
  }

  private get database(): Database {
    if (!this.opened) {
      this.opened = openDatabase(this.path, MIGRATIONS);
      this.opened.run("PRAGMA synchronous = FULL");
    }
    return this.opened;
  }

  /** Tells this data folder's tmux from that of any other Hearth at the same place. */
  get identity(): string {
    return String(this.database.query("SELECT name FROM identity").values()[0]?.[0]);
  }

  all(): Stored[] {
    if (!existsSync(this.path)) return [];
    const rows = this.database.query<{ data: string }, []>("SELECT data FROM terminals ORDER BY rowid").all();
    return rows.map(({ data }) => JSON.parse(data));
  }

  save(stored: Stored): void {
    const sql = "INSERT INTO terminals VALUES (?, ?) ON CONFLICT DO UPDATE SET data = excluded.data";
    this.database.query(sql).run(stored.id, JSON.stringify(stored));
  }

  remove(id: string): void {
    this.database.query("DELETE FROM terminals WHERE id = ?").run(id);
  }

  hasPasted(id: string, key: string): boolean {
    return this.database.query("SELECT 1 FROM pastes WHERE terminal = ? AND key = ?").get(id, key) !== null;
  }

  notePasted(id: string, key: string): void {
    this.database.query("INSERT OR IGNORE INTO pastes SELECT id, ? FROM terminals WHERE id = ?").run(key, id);
  }

  close(): void {
    this.opened?.close();
  }
}
