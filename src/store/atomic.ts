import {
  closeSync,
  fchmodSync,
  fchownSync,
  fsyncSync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { shortId } from "./ids.ts";
import { isAlive } from "./lock.ts";

const PARTIAL = /^\.hearth-(\d+)-\w{8}\.tmp$/;
const swept = new Set<string>();

/** Removes what a process that was killed in the middle of a write left. Once for a folder, since it may be large. */
function sweep(folder: string): void {
  if (swept.has(folder)) return;
  swept.add(folder);
  try {
    for (const name of readdirSync(folder)) {
      const writer = PARTIAL.exec(name)?.[1];
      if (writer && !isAlive(Number(writer))) rmSync(join(folder, name));
    }
  } catch {
    // Litter that cannot be removed is no reason not to write.
  }
}

function inherit(file: number, { uid, gid, mode }: Stats): void {
  try {
    fchownSync(file, process.getuid?.() === 0 ? uid : -1, gid);
  } catch {
    // Only root gives a file away, and others only to their own groups.
  }
  fchmodSync(file, mode);
}

/**
 * Replaces a file whole or not at all. An existing file keeps its mode and, where that is allowed, its owner.
 * A new one gets exactly `mode`, or without one what the umask leaves.
 */
export function writeAtomic(path: string, data: string | Uint8Array, mode?: number): void {
  const existing = statSync(path, { throwIfNoEntry: false });
  sweep(dirname(path));
  const partial = join(dirname(path), `.hearth-${process.pid}-${shortId(8)}.tmp`);
  const file = openSync(partial, "wx", existing ? 0o600 : (mode ?? 0o666));
  try {
    try {
      writeFileSync(file, data);
      if (existing) inherit(file, existing);
      else if (mode !== undefined) fchmodSync(file, mode);
      fsyncSync(file);
    } finally {
      // Before it has its name: a program that is open for writing cannot be run.
      closeSync(file);
    }
    renameSync(partial, path);
  } catch (error) {
    rmSync(partial, { force: true });
    throw error;
  }
}
