import type { Database } from "bun:sqlite";
import type { Entry } from "../protocol/entries.ts";
import type { Migration } from "./database.ts";
import { Indexed } from "./search.ts";

/** The schema version is the number of these that have run. Once released, a step is never changed: add one. */
export const MIGRATIONS: readonly Migration[] = [
  `
  CREATE TABLE threads (
    id TEXT PRIMARY KEY, title TEXT NOT NULL, cwd TEXT NOT NULL,
    created INTEGER NOT NULL, updated INTEGER NOT NULL, forked_from TEXT
  ) WITHOUT ROWID;
  CREATE INDEX threads_by_time ON threads (updated);

  CREATE TABLE entries (
    row INTEGER PRIMARY KEY, thread TEXT NOT NULL REFERENCES threads ON DELETE CASCADE, seq INTEGER NOT NULL,
    id TEXT NOT NULL, parent TEXT, time INTEGER NOT NULL, kind TEXT NOT NULL, data TEXT NOT NULL,
    UNIQUE (thread, seq)
  );
  CREATE INDEX entries_of_note ON entries (thread, seq)
    WHERE kind IN ('mode', 'options') OR (kind = 'result' AND data ->> 'status' = 'unknown');

  -- A delivered input keeps its key and loses its data, so that a resend is recognised.
  CREATE TABLE inbox (
    row INTEGER PRIMARY KEY, thread TEXT NOT NULL REFERENCES threads ON DELETE CASCADE, key TEXT NOT NULL, data TEXT,
    UNIQUE (thread, key)
  );
  CREATE INDEX inbox_waiting ON inbox (thread) WHERE data IS NOT NULL;

  CREATE TABLE leases (
    thread TEXT PRIMARY KEY REFERENCES threads ON DELETE CASCADE,
    holder TEXT NOT NULL, pid INTEGER NOT NULL, expires INTEGER NOT NULL
  ) WITHOUT ROWID;

  CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

  -- What a nested call gave is in its parent's result, if the model saw it at all.
  CREATE VIEW texts AS
    SELECT row, thread, substr(data ->> 'text', 1, 262144) AS text FROM entries
    WHERE kind IN ('user', 'assistant') OR (kind = 'result' AND data ->> '$.call.parent' IS NULL);
  CREATE VIRTUAL TABLE search USING fts5(text, content = texts, content_rowid = row, columnsize = 0);
  CREATE TRIGGER index_entry AFTER INSERT ON entries BEGIN
    INSERT INTO search (rowid, text) SELECT row, text FROM texts WHERE row = new.row AND text != '';
  END;
  CREATE TRIGGER forget_entry BEFORE DELETE ON entries BEGIN
    INSERT INTO search (search, rowid, text) SELECT 'delete', row, text FROM texts WHERE row = old.row AND text != '';
  END;
  `,
  [
    `
  ALTER TABLE threads ADD COLUMN parent TEXT;
  CREATE INDEX threads_by_parent ON threads (parent) WHERE parent IS NOT NULL;
  ALTER TABLE leases ADD COLUMN served INTEGER NOT NULL DEFAULT 0;

  ALTER TABLE threads ADD COLUMN number INTEGER;
  UPDATE threads SET number = ranked.number
    FROM (SELECT id, row_number() OVER () AS number FROM threads) AS ranked WHERE ranked.id = threads.id;
  CREATE UNIQUE INDEX threads_by_number ON threads (number);
  DROP TRIGGER index_entry;
  DROP TRIGGER forget_entry;
  DROP TABLE search;
  CREATE VIRTUAL TABLE search USING fts5(terms, content = '', contentless_delete = 1, detail = none, tokenize = ascii);
  DROP VIEW texts;
  CREATE TRIGGER forget_thread BEFORE DELETE ON threads BEGIN
    DELETE FROM search WHERE rowid BETWEEN old.number << 32 AND (old.number + 1 << 32) - 1;
  END;
  `,
    indexAll,
  ],
  `
  CREATE INDEX entries_by_outcome ON entries (coalesce(data ->> 'status', data ->> 'decision'))
    WHERE kind IN ('result', 'answer');
  `,
];

function indexAll(database: Database): void {
  const indexed = new Indexed();
  const sql = "SELECT thread, seq, kind, data FROM entries ORDER BY thread, seq";
  for (const row of database.query<Omit<Entry, "data"> & { thread: string; data: string }, []>(sql).iterate())
    indexed.add(database, row.thread, { ...row, data: JSON.parse(row.data) } as Entry);
}
