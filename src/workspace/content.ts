import { readFileSync, readlinkSync, type Stats } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { isHoldable, type Scope, walk } from "./checkpoint-scope.ts";
import { isFresh } from "./look.ts";

const BUSY_MS = 20;

/** Sums up what a workspace holds, leaving out what checkpoints leave out. A file that has not changed is read once. */
export class Content {
  private readonly known = new Map<string, { stamp: string; hash: string }>();

  constructor(private readonly scope: Scope) {}

  /** Undefined where the workspace is too large, or cannot be read. */
  async digest(signal: AbortSignal): Promise<bigint | undefined> {
    let sum = 0n;
    let rested = performance.now();
    try {
      for (const { folder, entries } of walk(this.scope)) {
        for (const { name, stats } of entries) {
          const path = `${folder}/${name}`;
          if (stats) sum += Bun.hash.wyhash(`${path}\0${stats.mode}\0${this.hash(path, stats)}`);
          if (performance.now() - rested < BUSY_MS) continue;
          await setImmediate(undefined, { signal });
          rested = performance.now();
        }
      }
    } catch {
      signal.throwIfAborted();
      return undefined;
    }
    return sum;
  }

  private hash(path: string, stats: Stats): string {
    if (stats.isDirectory()) return "";
    if (stats.isSymbolicLink()) return readlinkSync(path);
    const stamp = `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;
    const known = this.known.get(path);
    if (known?.stamp === stamp) return known.hash;
    const now = Date.now();
    const hash = isHoldable(path, stats) ? `${Bun.hash(readFileSync(path))}` : stamp;
    if (!isFresh(stats, now)) this.known.set(path, { stamp, hash });
    return hash;
  }
}
