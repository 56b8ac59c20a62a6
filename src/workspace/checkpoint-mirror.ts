import type { Stats } from "node:fs";
import { join, resolve } from "node:path";
import { type Listing, type Scope, walk } from "./checkpoint-scope.ts";
import { ABSENT, type CheckpointStore, exactStats, isFolder, type State, UNHELD } from "./checkpoint-store.ts";
import { isFresh, statsOf } from "./look.ts";

/** `folder` is relative to the workspace, and empty or ending in a slash. */
interface Row {
  folder: string;
  name: string;
  stamp: string;
  state: State;
}

/** `names` are those that the folder had at its change time `time`, joined by slashes. */
interface FolderRow {
  folder: string;
  stamp: string;
  time: number;
  names: string;
}

/** How long work goes on before the screen, and other processes that want the store, get their turn. */
const SLICE_MS = 25;

/** Differs whenever the content may. It starts with the inode. */
function stampOf(stats: Stats, now: number): string {
  return `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs} ${isFresh(stats, now) ? Math.random() : ""}`;
}

/** One stamp for all of a folder's entries, so that an unchanged folder costs no more than its stats. */
function folderStamp({ stats: own, entries }: Listing, now: number): string {
  const numbers: number[] = [];
  for (const { stats } of [{ stats: own }, ...entries]) {
    if (!stats) numbers.push(-1);
    else if (isFresh(stats, now)) return "";
    else numbers.push(stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs);
  }
  return Bun.hash(new Float64Array(numbers)).toString(36);
}

/** The store's copy of one workspace. Before a row changes, each running watch is given what it held. */
export class Mirror {
  private readonly root: string;

  constructor(
    private readonly store: CheckpointStore,
    private readonly scope: Scope,
  ) {
    this.root = scope.root;
  }

  /** Brings the copy up to date. It throws `TooWide` before it stores anything, and then tells how many names are new. */
  async refresh(signal?: AbortSignal, tell?: (unseen: number) => void): Promise<void> {
    const rows = this.store.all<FolderRow>("SELECT folder, stamp, time, names FROM folders WHERE root = ?", this.root);
    const known = new Map(rows.map((row) => [row.folder, row]));
    const inner = (folder: string): string => `${folder}/`.slice(this.root.length + 1);
    // File systems with a coarse clock, such as FAT, may not move a folder's time when its names change.
    const recall = (folder: string, { ctimeMs }: Stats): string[] | undefined => {
      const row = known.get(inner(folder));
      return row?.stamp && row.names && row.time === ctimeMs && ctimeMs % 1 ? row.names.split("/") : undefined;
    };
    const changed: Iterable<void>[] = [];
    const began = Date.now();
    let rested = began;
    let unseen = 0;
    for (const listing of walk(this.scope, recall)) {
      const folder = inner(listing.folder);
      const stamp = folderStamp(listing, began);
      if (!known.has(folder)) unseen += listing.entries.length;
      if (!stamp || stamp !== known.get(folder)?.stamp) {
        const wanted = new Map(listing.entries.map(({ name, stats }) => [name, !!stats]));
        changed.push(this.refreshFolder(folder, wanted, stamp, listing.stats.ctimeMs));
      }
      if (Date.now() - rested < SLICE_MS) continue;
      await Bun.sleep(0);
      signal?.throwIfAborted();
      rested = Date.now();
    }
    tell?.(unseen);
    await this.inSlices(changed, signal);
  }

  /** For a workspace that has outgrown the limits: looks again at what the copy has, and at nothing new. */
  refreshKnown(): Promise<void> {
    const rows = this.store.all<Row>("SELECT DISTINCT folder FROM files WHERE root = ?", this.root);
    return this.inSlices(rows.map(({ folder }) => this.refreshFolder(folder, new Map())));
  }

  /** What is at a path now. It is read only if the copy is not sure to have it, and with `sparing` not if ignored. */
  current(path: string, stats: Stats | undefined, sparing: boolean): State {
    const cut = path.lastIndexOf("/") + 1;
    const row = this.row(path.slice(0, cut), path.slice(cut));
    if (sparing && row.state === UNHELD) return UNHELD;
    if (!stats) return ABSENT;
    return row.stamp === stampOf(stats, Date.now()) ? row.state : this.store.capture(resolve(this.root, path), stats);
  }

  private row(folder: string, name: string): Row {
    const sql = "SELECT * FROM files WHERE root = ? AND folder = ? AND name = ?";
    return this.store.all<Row>(sql, this.root, folder, name)[0] ?? { folder, name, stamp: "", state: ABSENT };
  }

  private async inSlices(jobs: Iterable<void>[], signal?: AbortSignal): Promise<void> {
    const steps = (function* (): Generator<void> {
      for (const job of jobs) yield* job;
    })();
    const slice = (): boolean => {
      for (const end = performance.now() + SLICE_MS; performance.now() < end; ) if (steps.next().done) return false;
      return true;
    };
    while (jobs.length > 0 && this.store.write(slice)) {
      await Bun.sleep(2);
      signal?.throwIfAborted();
    }
  }

  /** `wanted` tells of each name whether to hold it. The disk is asked again: another Hearth may have seen newer. */
  private *refreshFolder(folder: string, wanted: Map<string, boolean>, stamp = "", time = 0): Generator<void> {
    const names = [...wanted.keys()].join("/");
    const rows = this.store.all<Row>("SELECT * FROM files WHERE root = ? AND folder = ?", this.root, folder);
    for (const { name, state } of rows) {
      if (wanted.has(name)) continue;
      if (exactStats(join(this.root, folder, name))) wanted.set(name, state !== UNHELD);
      else this.set(this.row(folder, name), "", ABSENT);
      yield;
    }
    for (const [name, isWanted] of wanted) {
      const path = join(this.root, folder, name);
      const stats = isWanted ? statsOf(path) : undefined;
      const next = stats ? stampOf(stats, Date.now()) : "";
      const old = this.row(folder, name);
      if (!next || old.stamp !== next) {
        const state = stats ? this.store.capture(path, stats) : isWanted ? ABSENT : UNHELD;
        this.set(old, next, state);
      }
      yield;
    }
    this.store.run("REPLACE INTO folders VALUES (?, ?, ?, ?, ?)", this.root, folder, stamp, time, names);
  }

  private set(old: Row, stamp: string, state: State): void {
    const { store, root } = this;
    const { folder, name } = old;
    if (old.state !== state) this.tellWatches(old);
    if (state) store.run("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", root, folder, name, stamp, state);
    else store.run("DELETE FROM files WHERE root = ? AND folder = ? AND name = ?", root, folder, name);
    if (!isFolder(old.state) || isFolder(state)) return;
    // "0" is the character after the slash.
    const below = [root, `${folder}${name}/`, `${folder}${name}0`];
    const within = "WHERE root = ? AND folder >= ? AND folder < ?";
    for (const row of store.all<Row>(`DELETE FROM files ${within} RETURNING *`, ...below)) this.tellWatches(row);
    store.run(`DELETE FROM folders ${within}`, ...below);
  }

  /** What turns up in a folder that was not looked into may have been there all along. */
  private tellWatches({ folder, name, stamp, state }: Row): void {
    const sql = `INSERT OR IGNORE INTO changes (record, watch, path, before, inode)
      SELECT record, id, ?1, coalesce(
        (SELECT '?' FROM changes WHERE watch = watches.id AND path = ?2 AND before LIKE '?%'), ?3), ?4
      FROM watches WHERE root = ?5 AND whole`;
    this.store.run(sql, folder + name, folder.slice(0, -1), state, Number.parseFloat(stamp) || 0, this.root);
  }
}
