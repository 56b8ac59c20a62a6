import type { SQLQueryBindings } from "bun:sqlite";
import type { AuditFilter, AuditPage } from "../protocol/audit.ts";
import type { Entry, ThreadInfo } from "../protocol/entries.ts";
import { HearthError, HeldElsewhere } from "../protocol/errors.ts";
import type { Input } from "../protocol/events.ts";
import type { SearchHit } from "../protocol/methods.ts";
import { oneLine } from "../protocol/text.ts";
import { shortId } from "./ids.ts";
import { isAlive } from "./lock.ts";
import { Indexed, searchPlan, snippetOf } from "./search.ts";
import { SqliteFile } from "./sqlite-file.ts";
import { type AppendOptions, type Holder, LEASE_MS, type Store } from "./store.ts";

type ThreadRow = Omit<ThreadInfo, "forkedFrom" | "parent"> & { forked_from: string | null; parent: string | null };
type Lease = { holder: string; pid: number; expires: number };
type Link = Pick<Entry, "seq" | "id" | "parent"> & { row: number; bytes: number };

const BRANCH_END_BYTES = 1024 * 1024;

/** As a lease's expiry, and as its process. */
const RESTING = 0;
const GONE = 0;

function toInfo({ id, title, cwd, created, updated, forked_from, parent }: ThreadRow): ThreadInfo {
  return {
    id,
    title,
    cwd,
    created,
    updated,
    ...(forked_from && { forkedFrom: forked_from }),
    ...(parent && { parent }),
  };
}

/** Threads, their entries, inboxes and leases. */
export class SqliteStore extends SqliteFile implements Store {
  readonly holder = shortId(12);
  private indexed = new Indexed();

  protected override rolledBack(): void {
    this.indexed = new Indexed();
  }

  private insertThread({ id, title, cwd, created, updated, forkedFrom, parent }: ThreadInfo): void {
    const values = [id, title, cwd, created, updated, forkedFrom ?? null, parent ?? null];
    const number = "(SELECT coalesce(max(number), 0) + 1 FROM threads)";
    this.run(`INSERT INTO threads VALUES (?, ?, ?, ?, ?, ?, ?, ${number})`, ...values);
  }

  private leaseOf(thread: string): Lease | undefined {
    return this.all<Lease>("SELECT holder, pid, expires FROM leases WHERE thread = ?", thread)[0];
  }

  private otherHolder(thread: string): Holder | undefined {
    const lease = this.leaseOf(thread);
    if (!lease || lease.holder === this.holder || lease.pid === GONE || !isAlive(lease.pid)) return undefined;
    const state = lease.expires === RESTING ? "resting" : lease.expires < Date.now() ? "lapsed" : "working";
    return { id: lease.holder, pid: lease.pid, state };
  }

  async createThread(info: ThreadInfo): Promise<void> {
    this.insertThread(info);
  }

  async forkThread(from: string, info: ThreadInfo): Promise<void> {
    const columns = "seq, id, parent, time, kind, data";
    const copy = `INSERT INTO entries (thread, ${columns}) SELECT ?, ${columns} FROM entries WHERE thread = ? ORDER BY seq`;
    this.write(
      () => {
        this.insertThread(info);
        this.run(copy, info.id, from);
        for (const entry of this.select("WHERE thread = ? ORDER BY seq", info.id))
          this.indexed.add(this.database, info.id, entry);
      },
      { sync: true },
    );
  }

  async changeThread(id: string, { cwd, title }: { cwd?: string; title?: string }): Promise<void> {
    this.run(
      "UPDATE threads SET cwd = coalesce(?, cwd), title = coalesce(?, title) WHERE id = ?",
      cwd ?? null,
      title ?? null,
      id,
    );
  }

  async deleteThread(id: string, withParent = false): Promise<void> {
    const newest = "SELECT row FROM entries WHERE thread = ? ORDER BY seq DESC LIMIT 100";
    await this.repeat(`DELETE FROM entries WHERE row IN (${newest})`, id);
    this.run("DELETE FROM threads WHERE id = ?", id);
    if (withParent) return;
    // The index only marks words as deleted, and drops them as it is merged into one piece.
    this.run("INSERT INTO search (search, rank) VALUES ('merge', -500)");
    await this.repeat("INSERT INTO search (search, rank) VALUES ('merge', 500)");
    // The log still holds the old pages.
    this.database.run("PRAGMA wal_checkpoint(TRUNCATE)");
  }

  async dropIfUnused(id: string): Promise<void> {
    // One that changed files for a server has no title, and its changes can still be undone.
    const changed = "SELECT 1 FROM entries WHERE thread = ?1 AND kind = 'checkpoint'";
    this.run(`DELETE FROM threads WHERE id = ?1 AND title = '' AND NOT EXISTS (${changed})`, id);
  }

  async findThread(prefix: string): Promise<ThreadInfo> {
    const start = prefix.trim().toLowerCase();
    const sql = "SELECT * FROM threads WHERE id = ?1 OR (id > ?1 AND id < ?1 || '~' AND title != '') LIMIT 4";
    const [found, ...others] = start ? this.all<ThreadRow>(sql, start) : [];
    if (!found) {
      throw new HearthError("unknown_thread", `No thread has the id "${prefix}". List them with: hearth threads list`);
    }
    if (others.length === 0) return toInfo(found);
    const ids = [found, ...others].map((row) => row.id).join(", ");
    throw new HearthError("unknown_thread", `Several ids start with "${prefix}" (${ids}). Give more of it.`);
  }

  async listThreads({ cwd, parent, limit = -1 }: Parameters<Store["listThreads"]>[0]): Promise<ThreadInfo[]> {
    const sql = `SELECT * FROM threads WHERE title != '' AND (?1 IS NULL OR cwd = ?1) AND parent IS ?3
      ORDER BY updated DESC LIMIT ?2`;
    return this.all<ThreadRow>(sql, cwd ?? null, limit, parent ?? null).map(toInfo);
  }

  async searchThreads(text: string, limit = -1): Promise<SearchHit[]> {
    const plan = searchPlan(text);
    if (!plan) return [];
    const sql = "SELECT data ->> 'text' AS text FROM entries WHERE thread = ? AND seq = ?";
    return this.all<ThreadRow & { seq: number }>(plan.sql, ...plan.values, limit).map((row) => {
      const [found] = this.all<{ text: string }>(sql, row.id, row.seq);
      return { thread: toInfo(row), snippet: snippetOf(found?.text ?? "", plan.firstWord) };
    });
  }

  async recentMessages(cwd: string, limit: number): Promise<string[]> {
    const sql =
      "SELECT data ->> 'text' AS text FROM entries WHERE thread = ? AND kind = 'user' ORDER BY seq DESC LIMIT ?";
    const texts = new Set<string>();
    for (const { id } of await this.listThreads({ cwd, limit })) {
      for (const { text } of this.all<{ text: string }>(sql, id, limit - texts.size)) texts.add(text);
    }
    return [...texts];
  }

  private select(rest: string, ...values: SQLQueryBindings[]): Entry[] {
    const rows = this.all<{ data: string }>(`SELECT id, parent, seq, time, kind, data FROM entries ${rest}`, ...values);
    for (const row of rows) row.data = JSON.parse(row.data);
    return rows as unknown as Entry[];
  }

  async entries(thread: string, after = 0, limit = -1): Promise<Entry[]> {
    return this.select("WHERE thread = ? AND seq > ? ORDER BY seq LIMIT ?", thread, after, limit);
  }

  async tail(thread: string, count: number, kinds?: readonly string[]): Promise<Entry[]> {
    const only = kinds ? `AND kind IN (${kinds.map(() => "?")})` : "";
    return this.select(`WHERE thread = ? ${only} ORDER BY seq DESC LIMIT ?`, thread, ...(kinds ?? []), count).reverse();
  }

  async branchEnd(thread: string, count: number, before?: number): Promise<Entry[]> {
    const sql = `SELECT row, seq, id, parent, octet_length(data) AS bytes FROM entries
      WHERE thread = ? AND seq <= ? ORDER BY seq DESC`;
    // Not a kept statement, since it is left before its end.
    using links = this.database.prepare<Link, SQLQueryBindings[]>(sql);
    const rows: number[] = [];
    let wanted: string | null | undefined;
    let room = BRANCH_END_BYTES;
    for (const { row, seq, id, parent, bytes } of links.iterate(thread, before ?? Number.MAX_SAFE_INTEGER)) {
      if (wanted && id !== wanted) continue;
      wanted = parent;
      if (seq !== before) {
        rows.push(row);
        room -= bytes;
      }
      if (!wanted || rows.length >= count || room <= 0) break;
    }
    return this.select("WHERE row IN (SELECT value FROM json_each(?)) ORDER BY seq", JSON.stringify(rows));
  }

  async landmarks(thread: string): Promise<Entry[]> {
    const ofNote = "kind IN ('mode', 'options') OR (kind = 'result' AND data ->> 'status' = 'unknown')";
    return this.select(`INDEXED BY entries_of_note WHERE thread = ? AND (${ofNote}) ORDER BY seq`, thread);
  }

  async audit(filter: AuditFilter): Promise<AuditPage> {
    return (await import("./audit.ts")).readAudit(this.database, filter);
  }

  async append(thread: string, entry: Entry, { sync, delivers, earlier = [] }: AppendOptions = {}): Promise<void> {
    const { time, kind } = entry;
    const insert = "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)";
    this.write(
      () => {
        const lease = this.leaseOf(thread);
        if (lease?.holder !== this.holder || lease.expires === RESTING) {
          throw new HearthError("lease_lost", `Another Hearth has taken over or deleted thread ${thread}.`);
        }
        for (const each of [...earlier, entry]) {
          const { seq, id, parent, time, kind, data } = each;
          this.run(insert, thread, seq, id, parent, time, kind, JSON.stringify(data));
          this.indexed.add(this.database, thread, each);
        }
        if (delivers) this.run("UPDATE inbox SET data = NULL WHERE thread = ? AND key = ?", thread, delivers);
        if (kind === "user" || kind === "end") this.run("UPDATE threads SET updated = ? WHERE id = ?", time, thread);
      },
      { sync },
    );
  }

  async addInput(thread: string, input: Input): Promise<void> {
    const title = input.delivery === "note" ? "" : oneLine(input.text, 80) || "(image)";
    this.write(
      () => {
        this.run("INSERT OR IGNORE INTO inbox VALUES (NULL, ?, ?, ?)", thread, input.key, JSON.stringify(input));
        this.run("UPDATE threads SET title = ? WHERE id = ? AND title = ''", title, thread);
      },
      { sync: true },
    );
  }

  async inputs(thread: string): Promise<Input[]> {
    const sql = "SELECT data FROM inbox WHERE thread = ? AND data IS NOT NULL ORDER BY row";
    return this.all<{ data: string }>(sql, thread).map((row) => JSON.parse(row.data));
  }

  async removeInput(thread: string, key: string): Promise<void> {
    this.run("UPDATE inbox SET data = NULL WHERE thread = ? AND key = ?", thread, key);
  }

  async lease(thread: string, served = false): Promise<boolean> {
    await this.findThread(thread);
    return this.write(() => {
      const other = this.otherHolder(thread);
      if (other?.state === "working") {
        const advice = `Wait for it, or: hearth threads fork ${thread}`;
        throw new HeldElsewhere(
          "busy",
          `Thread ${thread} is running in another Hearth (process ${other.pid}). ${advice}`,
        );
      }
      const kept = this.leaseOf(thread)?.holder === this.holder;
      const row = [thread, this.holder, process.pid, Date.now() + LEASE_MS, served];
      this.run("REPLACE INTO leases VALUES (?, ?, ?, ?, ?)", ...row);
      return kept;
    });
  }

  async renew(thread: string): Promise<void> {
    const sql = "UPDATE leases SET expires = ? WHERE thread = ? AND holder = ? AND expires != ?";
    this.run(sql, Date.now() + LEASE_MS, thread, this.holder, RESTING);
  }

  async release(thread: string, leaving = false): Promise<void> {
    if (leaving) this.indexed.forget(thread);
    const change = leaving ? "DELETE FROM leases" : `UPDATE leases SET expires = ${RESTING}`;
    this.run(`${change} WHERE thread = ? AND holder = ?`, thread, this.holder);
  }

  async holderOf(thread: string): Promise<Holder | undefined> {
    return this.otherHolder(thread);
  }

  async heldBy(holder: string): Promise<{ thread: string; working: boolean }[]> {
    const rows = this.all<Lease & { thread: string }>("SELECT thread, expires FROM leases WHERE holder = ?", holder);
    return rows.map(({ thread, expires }) => ({ thread, working: expires > Date.now() }));
  }

  async served(): Promise<string[]> {
    const sql = "SELECT thread FROM leases WHERE served AND holder != ?";
    return this.all<{ thread: string }>(sql, this.holder).map(({ thread }) => thread);
  }

  async lapseLeases(holder: string): Promise<void> {
    this.run("UPDATE leases SET pid = ? WHERE holder = ?", GONE, holder);
  }
}
