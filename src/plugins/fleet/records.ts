import type { Database, SQLQueryBindings } from "bun:sqlite";
import { existsSync } from "node:fs";
import type { ParamsOf, ResultOf, Rights } from "../../protocol/methods.ts";
import { cleanText } from "../../protocol/text.ts";
import { openDatabase } from "../../store/database.ts";
import type { Member, MemberState, Signal, Standing } from "./contract.ts";
import { LIMITS } from "./limits.ts";

/** What has been signalled of a member, so that a restart signals nothing twice and misses nothing. */
export interface Seen {
  state: MemberState;
  since: number;
  last?: string;
  limited?: boolean;
  localOnly?: boolean;
  asks?: string[];
}

type Fixed = "id" | "name" | "cli" | "cwd" | "place" | "thread" | "terminal" | "parent" | "worktree" | "guest";

export interface Row extends Pick<Member, Fixed | "remote" | "created"> {
  /** Of its spawn, after the caller's id. */
  key?: string;
  /** Its spawn has not ended. */
  starting?: boolean;
  /** When it was stopped, or as a guest closed. */
  gone?: number;
  /** The folder that its worktree was made from. */
  source?: string;
  /** Of a terminal: the most that its children may do. */
  rights?: Rights;
  /** How many turns that agents caused lie between the user's last word and its latest turn. */
  hops?: number;
  /** Why the last message could not be delivered. */
  refusal?: string;
  /** Of a terminal that was stopped: what `read` gave last. */
  parting?: ResultOf<"fleet.read">;
  /** Of one that was stopped: what had become of its work. */
  standing?: Standing;
  seen: Seen;
}

/** Whom a signal is about. */
export type About = Pick<Row, "id" | "name"> & { seen?: Pick<Seen, "localOnly"> };

const MIGRATIONS = [
  `
  CREATE TABLE members (id TEXT PRIMARY KEY, data TEXT NOT NULL) WITHOUT ROWID;
  CREATE INDEX members_by_thread ON members (data ->> 'thread');
  CREATE INDEX members_by_key ON members (data ->> 'key');

  CREATE TABLE signals (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER NOT NULL, member TEXT NOT NULL, name TEXT NOT NULL,
    kind TEXT NOT NULL, text TEXT, localOnly INTEGER NOT NULL
  );

  -- One that was delivered keeps its key and loses its text.
  CREATE TABLE sends (
    row INTEGER PRIMARY KEY, id TEXT NOT NULL, member TEXT NOT NULL REFERENCES members ON DELETE CASCADE,
    key TEXT NOT NULL, text TEXT, hops INTEGER NOT NULL, UNIQUE (member, key)
  );
  CREATE INDEX sends_waiting ON sends (member) WHERE text IS NOT NULL;

  -- So does one that was acknowledged, until it expires. The recipient is owed a wake, a note or nothing.
  CREATE TABLE letters (
    id TEXT PRIMARY KEY, post TEXT NOT NULL, key TEXT NOT NULL, recipient TEXT NOT NULL, sender TEXT NOT NULL, text TEXT,
    time INTEGER NOT NULL, expires INTEGER NOT NULL, owed TEXT, hops INTEGER NOT NULL, UNIQUE (key, recipient)
  );
  CREATE INDEX letters_waiting ON letters (recipient) WHERE text IS NOT NULL;
  `,
];

/** A range, which the index serves. That character sorts after every other. */
const KEYED = "data ->> 'key' BETWEEN ?1 AND ?1 || char(0x10ffff)";
const PRUNE_EVERY = 500;
const USUAL_SIGNALS = 1000;

/** The fleet's SQLite file, which is made by the first write. */
export class Records {
  private opened?: Database;
  private closed = false;

  constructor(private readonly path: string) {
    if (existsSync(path)) this.prune();
  }

  private get database(): Database {
    if (this.closed) throw new Error("The fleet has been closed.");
    this.opened ??= openDatabase(this.path, MIGRATIONS);
    return this.opened;
  }

  all<Found>(sql: string, ...values: SQLQueryBindings[]): Found[] {
    return this.opened?.query<Found, SQLQueryBindings[]>(sql).all(...values) ?? [];
  }

  run(sql: string, ...values: SQLQueryBindings[]): void {
    this.database.query(sql).run(...values);
  }

  /** All or nothing. What is acknowledged to a caller is `synced`. */
  write(work: () => void, synced = true): void {
    const { database } = this;
    const syncs = synced && !database.inTransaction;
    if (syncs) database.run("PRAGMA synchronous = FULL");
    try {
      database.transaction(work).immediate();
    } finally {
      if (syncs) database.run("PRAGMA synchronous = NORMAL");
    }
  }

  /** Oldest first. */
  rows(where: string, ...values: SQLQueryBindings[]): Row[] {
    const sql = `SELECT data FROM members WHERE ${where} ORDER BY data ->> 'gone', data ->> 'created'`;
    return this.all<{ data: string }>(sql, ...values).map(({ data }) => JSON.parse(data));
  }

  save(row: Row): void {
    this.run("INSERT INTO members VALUES (?1, ?2) ON CONFLICT DO UPDATE SET data = ?2", row.id, JSON.stringify(row));
  }

  remove(id: string): void {
    this.run("DELETE FROM members WHERE id = ?", id);
    this.run("DELETE FROM signals WHERE member = ?", id);
    this.run("DELETE FROM letters WHERE recipient = ?", id);
  }

  /** Those whose spawn had a key that starts so. */
  keyed(start: string): Row[] {
    return this.rows(`${KEYED} AND data ->> 'starting' IS NULL`, start);
  }

  countKeyed(start: string): number {
    return this.all<{ count: number }>(`SELECT count(*) AS count FROM members WHERE ${KEYED}`, start)[0]?.count ?? 0;
  }

  ofThread(thread: string): Row[] {
    return this.rows("data ->> 'thread' = ?", thread);
  }

  forget(thread: string): void {
    const rows = this.ofThread(thread);
    if (rows.length === 0) return;
    this.write(() => {
      for (const { id } of rows) this.remove(id);
    });
    // The log still holds the old pages.
    this.database.run("PRAGMA wal_checkpoint(TRUNCATE)");
  }

  signal(about: About, kind: Signal["kind"], text?: string): void {
    const brief = text ? cleanText(text.slice(0, LIMITS.signalChars)) : null;
    const sql = "INSERT INTO signals VALUES (NULL, ?, ?, ?, ?, ?, ?)";
    const { lastInsertRowid } = this.database
      .query(sql)
      .run(Date.now(), about.id, about.name, kind, brief, !!about.seen?.localOnly);
    if (Number(lastInsertRowid) % PRUNE_EVERY === 0) this.prune();
  }

  signals({ after = 0, since = 0, limit = USUAL_SIGNALS, newest }: ParamsOf<"fleet.signals">): Signal[] {
    const sql = `SELECT *, (SELECT data ->> 'guest' FROM members WHERE id = member) AS guest FROM signals
      WHERE seq > ? AND time >= ? ORDER BY seq ${newest ? "DESC" : ""} LIMIT ?`;
    return this.all<Signal>(sql, after, since, limit).map(({ text, localOnly, guest, ...signal }) => ({
      ...signal,
      ...(text && { text }),
      ...(localOnly ? { localOnly: true } : {}),
      ...(guest && { guest }),
    }));
  }

  private prune(): void {
    const oldest = Date.now() - LIMITS.keptSeconds * 1000;
    this.run("DELETE FROM signals WHERE time < ? OR seq <= (SELECT max(seq) FROM signals) - ?", oldest, LIMITS.signals);
    this.run("DELETE FROM letters WHERE expires <= ?", Date.now());
    const parents = "SELECT data ->> 'parent' FROM members WHERE data ->> 'parent' IS NOT NULL";
    this.run(`DELETE FROM members WHERE data ->> 'gone' < ? AND id NOT IN (${parents})`, oldest);
  }

  [Symbol.dispose](): void {
    this.opened?.close();
    this.opened = undefined;
    this.closed = true;
  }
}
