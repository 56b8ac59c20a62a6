import type { Database } from "bun:sqlite";
import { HearthError, toFailure } from "../protocol/errors.ts";
import { openPrivate, withLock } from "./lock.ts";

function versionOf(database: Database): number {
  return database.query<{ user_version: number }, []>("PRAGMA user_version").get()?.user_version ?? 0;
}

function migrate(database: Database, migrations: readonly string[]): void {
  database.run("PRAGMA journal_mode = WAL");
  database
    .transaction(() => {
      for (const step of migrations.slice(versionOf(database))) database.run(step);
      database.run(`PRAGMA user_version = ${migrations.length}`);
    })
    .immediate();
}

/** Opens a database, bringing its schema up to date in one transaction. */
export function openDatabase(path: string, migrations: readonly string[]): Database {
  try {
    const database = openPrivate(path);
    const version = versionOf(database);
    if (version > migrations.length) {
      database.close();
      throw new HearthError("newer_store", `${path} was written by a newer Hearth. Upgrade to open it.`);
    }
    // secure_delete overwrites what is removed, so that a deleted thread cannot be read back from the file.
    database.run("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON");
    // On macOS a plain sync leaves the data in the drive's cache.
    database.run("PRAGMA fullfsync = ON");
    // Two processes that switch to WAL at once fail instead of waiting, hence the lock.
    if (version < migrations.length) withLock(`${path}.lock`, () => migrate(database, migrations));
    return database;
  } catch (error) {
    const { code, message } = toFailure(error);
    if (error instanceof HearthError || code === "disk_full") throw error;
    const hint = code.startsWith("sqlite_ioerr") ? " Is the disk full?" : "";
    throw new HearthError("store", `Cannot open ${path}: ${message}.${hint}`);
  }
}
