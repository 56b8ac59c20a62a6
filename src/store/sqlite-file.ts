import type { Database, SQLQueryBindings } from "bun:sqlite";
import { openDatabase } from "./database.ts";
import { MIGRATIONS } from "./schema.ts";

/** The store's one file, which is opened on first use: its transactions, and its values by key. */
export abstract class SqliteFile {
  private opened?: Database;

  constructor(private readonly path: string) {}

  protected get database(): Database {
    this.opened ??= openDatabase(this.path, MIGRATIONS);
    return this.opened;
  }

  protected all<Row>(sql: string, ...values: SQLQueryBindings[]): Row[] {
    return this.database.query<Row, SQLQueryBindings[]>(sql).all(...values);
  }

  protected run(sql: string, ...values: SQLQueryBindings[]): void {
    this.database.query(sql).run(...values);
  }

  protected write<Result>(work: () => Result, { sync = false } = {}): Result {
    if (sync) this.database.run("PRAGMA synchronous = FULL");
    try {
      return this.database.transaction(work).immediate();
    } catch (error) {
      this.rolledBack();
      throw error;
    } finally {
      if (sync) this.database.run("PRAGMA synchronous = NORMAL");
    }
  }

  /** Runs a statement until it finds no more to do, with gaps in which other processes can write. */
  protected async repeat(sql: string, ...values: SQLQueryBindings[]): Promise<void> {
    const changes = (): number => this.all<{ total: number }>("SELECT total_changes() AS total")[0]?.total ?? 0;
    for (;;) {
      const [before, started] = [changes(), performance.now()];
      this.run(sql, ...values);
      // A merge with nothing to do counts one change.
      if (changes() - before < 2) return;
      await Bun.sleep((performance.now() - started) / 2);
    }
  }

  /** What was remembered of a write that failed no longer holds. */
  protected abstract rolledBack(): void;

  private stateText(key: string): string | undefined {
    return this.all<{ value: string }>("SELECT value FROM state WHERE key = ?", key)[0]?.value;
  }

  async getState<Value>(key: string): Promise<Value | undefined> {
    const text = this.stateText(key);
    return text && JSON.parse(text);
  }

  async listState<Value>(prefix: string): Promise<Value[]> {
    const sql = "SELECT value FROM state WHERE key >= ?1 AND key < ?1 || char(0x10ffff)";
    return this.all<{ value: string }>(sql, prefix).map(({ value }) => JSON.parse(value));
  }

  async updateState<Value>(key: string, change: (value: Value | undefined) => Value): Promise<Value> {
    return this.write(() => {
      const before = this.stateText(key);
      const value = change(before && JSON.parse(before));
      const after = JSON.stringify(value);
      if (value === undefined) this.run("DELETE FROM state WHERE key = ?", key);
      else if (after !== before) this.run("REPLACE INTO state VALUES (?, ?)", key, after);
      return value;
    });
  }

  async close(): Promise<void> {
    this.opened?.close();
    this.opened = undefined;
  }
}
