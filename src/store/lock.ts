import { Database } from "bun:sqlite";
import { closeSync, existsSync, mkdirSync, openSync } from "node:fs";
import { dirname } from "node:path";

const POLL_MS = 20;

/** Opens a SQLite file that only its owner can read. The journal files take their mode from it. */
export function openPrivate(path: string): Database {
  // Closing any descriptor of a file drops this process's locks on it, so an existing one is left alone.
  if (!existsSync(path)) {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    closeSync(openSync(path, "a", 0o600));
  }
  const database = new Database(path, { strict: true });
  database.run("PRAGMA busy_timeout = 20000");
  return database;
}

/** Runs `work` while no other process does under the same lock. The system frees the lock if its holder is killed. */
export function withLock<Result>(path: string, work: () => Result): Result {
  const lock = openPrivate(path);
  try {
    lock.run("BEGIN IMMEDIATE");
    return work();
  } finally {
    lock.close();
  }
}

/** Takes such a lock until it is disposed of, unless someone holds it. */
export function tryLock(path: string): Disposable | undefined {
  const lock = openPrivate(path);
  try {
    // Without a journal, a lock needs no room on the disk.
    lock.run("PRAGMA busy_timeout = 0; PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE");
    return lock;
  } catch (error) {
    lock.close();
    if ((error as { code?: string }).code === "SQLITE_BUSY") return undefined;
    throw error;
  }
}

/** Waits for the lock without blocking the process, for work that takes long. */
export async function awaitLock(path: string, signal?: AbortSignal): Promise<Disposable> {
  for (;;) {
    signal?.throwIfAborted();
    const lock = tryLock(path);
    if (lock) return lock;
    await Bun.sleep(POLL_MS);
  }
}

/** Whether a process exists. */
export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
