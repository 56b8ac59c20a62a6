/** The schema version is the number of these that have run. Once released, a step is never changed: add one. */
export const MIGRATIONS: readonly string[] = [
  `
  CREATE TABLE threads (
    id TEXT PRIMARY KEY, title TEXT NOT NULL, cwd TEXT NOT NULL,
    created INTEGER NOT NULL, updated INTEGER NOT NULL, forked_from TEXT, parent TEXT, number INTEGER
  ) WITHOUT ROWID;
  CREATE INDEX threads_by_time ON threads (updated);
  CREATE INDEX threads_by_parent ON threads (parent) WHERE parent IS NOT NULL;
  CREATE UNIQUE INDEX threads_by_number ON threads (number);

  CREATE TABLE entries (
    row INTEGER PRIMARY KEY, thread TEXT NOT NULL REFERENCES threads ON DELETE CASCADE, seq INTEGER NOT NULL,
    id TEXT NOT NULL, parent TEXT, time INTEGER NOT NULL, kind TEXT NOT NULL, data TEXT NOT NULL,
    UNIQUE (thread, seq)
  );
  CREATE INDEX entries_of_note ON entries (thread, seq)
    WHERE kind IN ('mode', 'options') OR (kind = 'result' AND data ->> 'status' = 'unknown');
  CREATE INDEX entries_by_outcome ON entries (coalesce(data ->> 'status', data ->> 'decision'))
    WHERE kind IN ('result', 'answer');

  -- A delivered input keeps its key and loses its data, so that a resend is recognised.
  CREATE TABLE inbox (
    row INTEGER PRIMARY KEY, thread TEXT NOT NULL REFERENCES threads ON DELETE CASCADE, key TEXT NOT NULL, data TEXT,
    UNIQUE (thread, key)
  );
  CREATE INDEX inbox_waiting ON inbox (thread) WHERE data IS NOT NULL;

  CREATE TABLE leases (
    thread TEXT PRIMARY KEY REFERENCES threads ON DELETE CASCADE,
    holder TEXT NOT NULL, pid INTEGER NOT NULL, expires INTEGER NOT NULL, served INTEGER NOT NULL DEFAULT 0
  ) WITHOUT ROWID;

  CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

  -- The upper half of a row's id is its thread's number.
  CREATE VIRTUAL TABLE search USING fts5(terms, content = '', contentless_delete = 1, detail = none, tokenize = ascii);
  CREATE TRIGGER forget_thread BEFORE DELETE ON threads BEGIN
    DELETE FROM search WHERE rowid BETWEEN old.number << 32 AND (old.number + 1 << 32) - 1;
  END;
  `,
];
