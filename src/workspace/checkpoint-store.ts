import type { Database, SQLQueryBindings } from "bun:sqlite";
import { readFileSync, readlinkSync, type Stats } from "node:fs";
import { dirname, join } from "node:path";
import { HearthError } from "../protocol/errors.ts";
import { openPrivate, withLock } from "../store/lock.ts";
import { isHoldable, realOrGiven } from "./checkpoint-scope.ts";
import { statsOf } from "./look.ts";

/**
 * What is at a path: `ABSENT`, a file `f644:HASH`, a link `l0:HASH` or a folder `d755:`.
 * One that starts with `UNHELD` is there, but cannot be brought back and must not be removed.
 */
export type State = string;
export const ABSENT = "";
export const UNHELD = "?";
/** The `after` of a change that may not be the turn's own. No file matches it, so an undo leaves the file alone. */
export const DOUBTFUL = "??";

export const isHeld = (state: State): boolean => !state.startsWith(UNHELD);
export const isFile = (state: State): boolean => state.startsWith("f");
export const isFolder = (state: State): boolean => state.startsWith("d");
export const modeOf = (state: State): number => Number.parseInt(state.slice(1), 8);
export const hashOf = (state: State): string => state.slice(state.indexOf(":") + 1);

/** `path` is relative inside the workspace, so that the workspace can move, and absolute outside it. */
export interface Change {
  path: string;
  before: State;
  after: State;
}

/** The stats of what is at exactly this path: not behind a link, nor under another letter case. */
export function exactStats(path: string): Stats | undefined {
  const stats = statsOf(path);
  const named = stats?.isFile() || stats?.isDirectory() ? path : dirname(path);
  return stats && realOrGiven(named) === named ? stats : undefined;
}

/**
 * `files` and `folders` mirror each workspace as it was last seen. A record is the changes of a turn or of an undo.
 * A watch lasts while a call runs, and its changes have no `after` until it ends.
 */
const SCHEMA = `
  CREATE TABLE IF NOT EXISTS blobs (hash TEXT NOT NULL UNIQUE, bytes BLOB NOT NULL);
  CREATE TABLE IF NOT EXISTS folders (root TEXT, folder TEXT, stamp TEXT, time REAL, names TEXT,
    PRIMARY KEY (root, folder)) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS files (root TEXT, folder TEXT, name TEXT, stamp TEXT, state TEXT,
    PRIMARY KEY (root, folder, name)) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS records (id TEXT PRIMARY KEY, thread TEXT, root TEXT, time INTEGER);
  CREATE TABLE IF NOT EXISTS watches (id INTEGER PRIMARY KEY AUTOINCREMENT,
    record TEXT REFERENCES records ON DELETE CASCADE, root TEXT, pid INTEGER, whole INTEGER, started INTEGER);
  CREATE TABLE IF NOT EXISTS changes (record TEXT REFERENCES records ON DELETE CASCADE, watch INTEGER, path TEXT,
    before TEXT, after TEXT, inode INTEGER, named INTEGER, UNIQUE (watch, path));
  CREATE INDEX IF NOT EXISTS changes_by_record ON changes (record);
  CREATE INDEX IF NOT EXISTS changes_by_name ON changes (named) WHERE named IS NOT NULL;
  PRAGMA user_version = 1;`;

const PRAGMAS = [
  "journal_size_limit = 8000000",
  "synchronous = NORMAL",
  "secure_delete = ON",
  "foreign_keys = ON",
  // A workspace's first copy changes the same pages of the index again and again, and each emptying of the log syncs.
  "cache_size = -16000",
  "wal_autocheckpoint = 8000",
];

export const storeFile = (folder: string): string => join(folder, "checkpoints.db");

/**
 * All checkpoints, in one owner-only SQLite file: a killed process leaves no lock and no half-written state.
 * Content is stored in the transaction that refers to it, so that another process never prunes it in between.
 */
export class CheckpointStore {
  private readonly database: Database;

  constructor(readonly folder: string) {
    this.database = openPrivate(storeFile(folder));
    for (const pragma of PRAGMAS) this.database.run(`PRAGMA ${pragma}`);
    if (this.value("PRAGMA user_version") !== 0) return;
    // SQLite does not wait for another process that is changing the journal's mode too.
    withLock(join(folder, "setup.lock"), () => {
      this.database.run("PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL");
      this.write(() => this.database.run(SCHEMA));
    });
  }

  all<Row>(sql: string, ...values: SQLQueryBindings[]): Row[] {
    return this.database.query(sql).all(...values) as Row[];
  }

  /** The first column of the first row. */
  value<Value>(sql: string, ...values: SQLQueryBindings[]): Value | undefined {
    return this.database.query(sql).values(...values)[0]?.[0] as Value | undefined;
  }

  run(sql: string, ...values: SQLQueryBindings[]): void {
    this.database.query(sql).run(...values);
  }

  /** A transaction. With `sync`, it and all before it are on the disk when this returns. */
  write<Result>(work: () => Result, { sync = false } = {}): Result {
    if (sync) this.database.run("PRAGMA synchronous = FULL");
    try {
      return this.database.transaction(work).immediate();
    } finally {
      if (sync) this.database.run("PRAGMA synchronous = NORMAL");
    }
  }

  /** Stores content, and returns the hash that ends its state. */
  put(bytes: Uint8Array): string {
    const hash = Bun.SHA256.hash(bytes, "base64url");
    if (!this.value("SELECT 1 FROM blobs WHERE hash = ?", hash)) {
      this.run("INSERT INTO blobs VALUES (?, ?)", hash, Bun.zstdCompressSync(bytes, { level: 1 }));
    }
    return hash;
  }

  /** A file's bytes or a link's target; empty for any other state. */
  content(state: State): Buffer {
    if (!isHeld(state) || !hashOf(state)) return Buffer.of();
    const packed = this.value<Uint8Array>("SELECT bytes FROM blobs WHERE hash = ?", hashOf(state));
    if (!packed) throw new HearthError("checkpoint_gone", "The checkpoint has just been pruned.");
    return Bun.zstdDecompressSync(packed);
  }

  /** Stores what is at a path now. */
  capture(path: string, stats = exactStats(path)): State {
    if (!stats) return ABSENT;
    const unheld = `${UNHELD}${stats.isFile() ? `${stats.size} ${stats.mtimeMs}` : ""}`;
    if (!isHoldable(path, stats)) return unheld;
    const mode = (stats.mode & 0o7777).toString(8);
    if (stats.isDirectory()) return `d${mode}:`;
    let bytes: Buffer;
    try {
      bytes = stats.isFile() ? readFileSync(path) : readlinkSync(path, "buffer");
    } catch {
      return unheld;
    }
    return `${stats.isFile() ? `f${mode}` : "l0"}:${this.put(bytes)}`;
  }

  begin(record: string, thread: string, root: string): void {
    this.run("INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?)", record, thread, root, Date.now());
  }

  /** A record's changes, oldest first. Undefined when it has been pruned. */
  changes(record: string): Change[] | undefined {
    if (!this.value("SELECT 1 FROM records WHERE id = ?", record)) return undefined;
    const sql = "SELECT path, before, after FROM changes WHERE record = ? AND before != after ORDER BY rowid";
    return this.all<Change>(sql, record);
  }

  close(): void {
    this.database.close();
  }
}

/** Each path's changes, oldest first. Those that nobody else came between are joined into one. */
export function byPath(changes: readonly Change[]): Map<string, Change[]> {
  const chains = new Map<string, Change[]>();
  for (const change of changes) {
    const chain = chains.get(change.path) ?? [];
    const joins = isHeld(change.before) && change.after !== DOUBTFUL && chain.at(-1)?.after === change.before;
    const before = (joins ? chain.pop() : undefined)?.before ?? change.before;
    if (before !== change.after) chain.push({ ...change, before });
    if (chain.length > 0) chains.set(change.path, chain);
    else chains.delete(change.path);
  }
  return chains;
}
