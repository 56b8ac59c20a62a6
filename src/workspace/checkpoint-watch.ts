import { rmSync, type Stats } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { isAlive } from "../store/lock.ts";
import type { Paths } from "../store/paths.ts";
import { Mirror } from "./checkpoint-mirror.ts";
import { TooWide } from "./checkpoint-scope.ts";
import {
  ABSENT,
  type Change,
  type CheckpointStore,
  DOUBTFUL,
  exactStats,
  isFolder,
  isHeld,
  type State,
  UNHELD,
} from "./checkpoint-store.ts";
import { shortPath } from "./files.ts";
import { statsOf } from "./look.ts";

interface Watch {
  id: number;
  record: string;
  root: string;
  pid: number;
  /** It sees the whole workspace, and not only the paths that were named. */
  whole: number;
  started: number;
}

/** A change whose `after` is not known yet. `named` is the time at which a file tool or an undo named the path. */
type Pending = Change & { inode: number; named: number | null };

/** The file system's clock lags the process's by up to a tick. */
const TICK_MS = 20;

/** The watches of this process. Any other with its pid was left by a failure, or by an earlier process. */
const running = new Set<string>();

export const deathMark = (folder: string, record: string): string => join(folder, `${record}.died`);

/** Finds out what changes while a call runs: all else is the user's. */
export class Watches {
  constructor(
    private readonly store: CheckpointStore,
    private readonly paths: Paths,
  ) {}

  /** Until the returned function is called, the death of this process leaves a file whose time says when. */
  markDeath(record: string): () => void {
    const argv = ["/bin/sh", "-c", 'umask 77; read _; : > "$0"', deathMark(this.store.folder, record)];
    const child = Bun.spawn(argv, { cwd: "/", env: {}, detached: true, stdio: ["pipe", "ignore", "ignore"] });
    child.unref();
    return () => child.kill("SIGKILL");
  }

  /** Holds the files, which are real paths, and with `whole` the workspace. It is on the disk when this returns. */
  async start(
    record: string,
    root: string,
    files: string[],
    whole: boolean,
    signal: AbortSignal,
    tell?: (unseen: number) => void,
  ): Promise<number> {
    const { store } = this;
    // The row comes first, since it keeps the mirror from being pruned.
    const add = "INSERT INTO watches VALUES (NULL, ?, ?, ?, 0, 0) RETURNING id";
    const id = store.value<number>(add, record, root, process.pid) ?? 0;
    running.add(this.key(id));
    try {
      if (whole) await this.mirror(root).refresh(signal, tell);
      const hold = (): void => {
        for (const file of files) this.hold(record, id, root, file, whole ? null : Date.now());
        store.run("UPDATE watches SET whole = ?, started = ? WHERE id = ?", whole, Date.now(), id);
      };
      store.write(hold, { sync: true });
      return id;
    } catch (error) {
      running.delete(this.key(id));
      store.run("DELETE FROM watches WHERE id = ?", id);
      throw error;
    }
  }

  async finish(id: number): Promise<void> {
    try {
      for (const watch of this.store.all<Watch>("SELECT * FROM watches WHERE id = ?", id)) await this.look(watch, true);
    } finally {
      running.delete(this.key(id));
    }
  }

  /** Ends the watches that a crash or a failure left. The caller holds the thread, so none of its own run elsewhere. */
  async recover(thread: string, root: string): Promise<void> {
    const sql = `SELECT watches.*, thread FROM watches JOIN records ON record = records.id
      WHERE thread = ? OR watches.root = ? ORDER BY watches.id`;
    for (const watch of this.store.all<Watch & { thread: string }>(sql, thread, root)) {
      if (running.has(this.key(watch.id)) || (watch.thread !== thread && isAlive(watch.pid))) continue;
      await this.look(watch, true, this.diedAt(watch));
      rmSync(deathMark(this.store.folder, watch.record), { force: true });
    }
  }

  /** Brings a record up to date with what its unfinished calls have done so far. */
  async peek(record: string): Promise<void> {
    for (const watch of this.store.all<Watch>("SELECT * FROM watches WHERE record = ?", record)) {
      await this.look(watch, false, isAlive(watch.pid) ? undefined : this.diedAt(watch));
    }
  }

  private key(id: number): string {
    return `${id} ${this.store.folder}`;
  }

  private mirror(root: string): Mirror {
    return new Mirror(this.store, { root, paths: this.paths });
  }

  /** After a power cut there is no mark, and nothing is known to be the call's. */
  private diedAt({ record }: Watch): number {
    return statsOf(deathMark(this.store.folder, record))?.ctimeMs ?? 0;
  }

  /** A missing file is held with the missing folders above it, since making it makes those. */
  private hold(record: string, watch: number, root: string, file: string, named: number | null): void {
    const stats = exactStats(file);
    const values = [record, watch, shortPath(root, file), this.store.capture(file, stats), stats?.ino ?? 0, named];
    this.store.run("INSERT OR IGNORE INTO changes VALUES (?, ?, ?, ?, NULL, ?, ?)", ...values);
    if (!stats && !statsOf(dirname(file))) this.hold(record, watch, root, dirname(file), named);
  }

  /** Fills in the `after` of a watch's changes. What changed later than `until` is not known to be the call's. */
  private async look(watch: Watch, isLast: boolean, until = Number.POSITIVE_INFINITY): Promise<void> {
    const { store } = this;
    const mirror = this.mirror(watch.root);
    if (watch.whole) {
      await mirror.refresh().catch((error: unknown) => {
        if (error instanceof TooWide || !statsOf(watch.root)) return mirror.refreshKnown();
        throw error;
      });
    }
    store.write(() => {
      // Another process may have ended it meanwhile.
      if (!store.value("SELECT 1 FROM watches WHERE id = ?", watch.id)) return;
      for (const { path, after } of this.outcomes(watch, mirror, until)) {
        store.run("UPDATE changes SET after = ? WHERE watch = ? AND path = ?", after, watch.id, path);
      }
      if (!isLast) return;
      store.run("DELETE FROM changes WHERE watch = ? AND before = after", watch.id);
      store.run("DELETE FROM watches WHERE id = ?", watch.id);
    });
  }

  private outcomes(watch: Watch, mirror: Mirror, until: number): Change[] {
    const { store } = this;
    const pending = store.all<Pending>("SELECT * FROM changes WHERE watch = ?", watch.id);
    const inodes = new Set(pending.filter(({ before }) => isHeld(before)).map(({ inode }) => inode));
    const sql = "SELECT * FROM changes JOIN records ON record = id WHERE named > ? AND root = ? AND record != ?";
    const others = Map.groupBy(store.all<Change>(sql, watch.started, watch.root, watch.record), ({ path }) => path);
    // Moved here from where no checkpoint looks, it may be the only copy.
    const cameFromElsewhere = ({ birthtimeMs, ino }: Stats): boolean =>
      birthtimeMs > 0 && birthtimeMs < watch.started - TICK_MS && !inodes.has(ino);

    const afterOf = ({ path, before, named }: Pending): State => {
      const stats = exactStats(resolve(watch.root, path));
      // What is no longer ignored has not changed by that.
      if (before === UNHELD && stats) return before;
      const after = mirror.current(path, stats, !named && before === ABSENT);
      if (after === before || !isHeld(after)) return after;
      // Another thread's file tools or undo got to the file while this call ran.
      const theirs = others.get(path);
      if (theirs) return theirs[0]?.before === before && theirs.at(-1)?.after === after ? before : DOUBTFUL;
      if (!stats) return after;
      if (isFolder(after)) return before === ABSENT && stats.birthtimeMs > until ? DOUBTFUL : after;
      return stats.ctimeMs > until || (!named && cameFromElsewhere(stats)) ? DOUBTFUL : after;
    };
    return pending.map((change) => ({ ...change, after: afterOf(change) }));
  }
}
