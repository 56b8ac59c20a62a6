import type { Database } from "bun:sqlite";
import { badUsage } from "../../protocol/errors.ts";
import { cleanText, oneLine } from "../../protocol/text.ts";
import { openDatabase } from "../../store/database.ts";
import { disk } from "../../workspace/disk.ts";
import { attempt } from "../../workspace/look.ts";
import { repositoryOf } from "../../workspace/repository.ts";
import type { Memory } from "./contract.ts";
import { MIGRATIONS } from "./schema.ts";
import { GENERAL, idsOf, isGeneral, type Kind, shelfOf } from "./shelves.ts";
import { termsOf } from "./terms.ts";
import { dropVectors } from "./vectors.ts";

const LONGEST_MEMORY = 4000;

export interface Passage {
  /** Such as "line 12" or "page 3". */
  place?: string;
  text: string;
}

export interface Source {
  id: number;
  shelf: number;
  /** A document's real path. */
  name: string | null;
  digest: string;
  /** The id of its first passage; the others follow. */
  first: number;
  passages: number;
  time: number;
}

export const digestOf = (content: string | Uint8Array): string => Bun.SHA256.hash(content, "base64");

function memoryText(given: string): string {
  const text = cleanText(given).trim();
  if (!text) throw badUsage("A memory needs some text.");
  if (text.length <= LONGEST_MEMORY) return text;
  const limit = `A memory has at most ${LONGEST_MEMORY} characters, and this has ${text.length}.`;
  throw badUsage(`${limit} Save each fact by itself.`);
}

export function openMemory(path: string): Database {
  const database = openDatabase(path, MIGRATIONS);
  // A search reads most pages once, and touching fresh memory for them costs more than a large cache saves.
  database.run("PRAGMA cache_size = -512");
  return database;
}

/** All folders and work trees of a repository are one project. */
export function projectRoot(cwd: string, home: string): string {
  return repositoryOf(cwd, disk.realPath(home))?.common.replace(/\/\.git$/, "") ?? cwd;
}

/** The memories and documents that one project can see: its own and the general ones. */
export class Library {
  constructor(
    readonly database: Database,
    readonly cwd: string,
    /** The folder that stands for the project. */
    private readonly root = cwd,
  ) {}

  /** A folder that had its own before it became part of a repository keeps them. */
  private project(): number | undefined {
    const sql = "SELECT id FROM projects WHERE path IN (?1, ?2) ORDER BY path = ?1 DESC";
    return this.database.query<{ id: number }, [string, string]>(sql).get(this.cwd, this.root)?.id;
  }

  shelves(...kinds: Kind[]): number[] {
    const own = this.project();
    return kinds.flatMap((kind) => (own ? [own, GENERAL] : [GENERAL]).map((project) => shelfOf(kind, project)));
  }

  private shelfFor(kind: Kind, general: boolean): number {
    if (general) return shelfOf(kind, GENERAL);
    const project =
      this.project() ?? this.database.run("INSERT INTO projects (path) VALUES (?)", [this.root]).lastInsertRowid;
    return shelfOf(kind, Number(project));
  }

  private change<Result>(work: () => Result): Result {
    return this.database.transaction(work).immediate();
  }

  private insert(
    shelf: number,
    source: Pick<Source, "name" | "digest"> & { id?: number },
    passages: Passage[],
  ): number {
    const { database } = this;
    const [start, end] = idsOf(shelf);
    const newest = database.query("SELECT id FROM passages WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1");
    const first = Number(newest.values(start, end)[0]?.[0] ?? start) + 1;
    const { lastInsertRowid: id } = database
      .query("INSERT INTO sources VALUES (?, ?, ?, ?, ?, ?, ?)")
      .run(
        source.name ? -first : (source.id ?? null),
        shelf,
        source.name,
        source.digest,
        first,
        passages.length,
        Date.now(),
      );
    for (const [index, { place = null, text }] of passages.entries()) {
      database.query("INSERT INTO passages VALUES (?, ?, ?, ?)").run(first + index, id, place, text);
      database.query("INSERT INTO words (rowid, terms) VALUES (?, ?)").run(first + index, termsOf(text));
    }
    return Number(id);
  }

  private delete({ id, first, passages }: Source): void {
    const { database } = this;
    const last = first + passages - 1;
    const rows = database.query("DELETE FROM passages WHERE id BETWEEN ? AND ? RETURNING id, text").values(first, last);
    const unindex = database.query("INSERT INTO words (words, rowid, terms) VALUES ('delete', ?, ?)");
    for (const [passage, text] of rows as [number, string][]) unindex.run(passage, termsOf(text));
    dropVectors(database, first, last);
    database.run("DELETE FROM sources WHERE id = ?", [id]);
  }

  /**
   * A change that leaves no deleted word on the disk. A few texts are erased from the index where they stand. For many,
   * or with an SQLite that cannot do that, the index is written anew, which also makes it faster.
   */
  private erasing(few: boolean, work: () => void): void {
    const { database } = this;
    const inPlace = (on: boolean): unknown =>
      database.run("INSERT INTO words (words, rank) VALUES ('secure-delete', ?)", [Number(on)]);
    const erased = this.change(() => {
      const able = few && attempt(() => inPlace(true));
      work();
      if (able) inPlace(false);
      return able;
    });
    if (!erased) database.run("INSERT INTO words (words) VALUES ('optimize')");
    database.run("PRAGMA wal_checkpoint(TRUNCATE)");
  }

  private deleteById(id: number): void {
    const source = this.database.query<Source, [number]>("SELECT * FROM sources WHERE id = ?").get(id);
    if (source) this.delete(source);
  }

  forget(memories: readonly Memory[]): void {
    this.erasing(true, () => {
      for (const { id } of memories) this.deleteById(id);
    });
  }

  /** With none, it still clears the index of the documents that were replaced. */
  removeDocuments(documents: readonly Source[]): void {
    this.erasing(false, () => {
      for (const { id } of documents) this.deleteById(id);
    });
  }

  count(kind: Kind): number {
    const sql = `SELECT count(*) FROM sources WHERE shelf IN (${this.shelves(kind)})`;
    return Number(this.database.query(sql).values()[0]?.[0]);
  }

  private memoriesWhere(rest: string, value: number | string): Memory[] {
    const sql = `
      SELECT sources.id, shelf, time, text FROM sources JOIN passages ON passages.id = first
      WHERE shelf IN (${this.shelves("memory")}) ${rest}`;
    const rows = this.database.query<Omit<Memory, "general"> & { shelf: number }, [number | string]>(sql).all(value);
    return rows.map(({ shelf, ...memory }) => ({ ...memory, general: isGeneral(shelf) }));
  }

  /** Newest first. */
  memories(limit = -1): Memory[] {
    return this.memoriesWhere("ORDER BY time DESC, sources.id DESC LIMIT ?", limit);
  }

  /** By its number as a person types it. */
  memory(id: string): Memory {
    const [memory] = this.memoriesWhere("AND sources.id = ?", id.replace(/^#/, ""));
    if (!memory) throw badUsage(`This project has no memory "${oneLine(id, 30)}".`);
    return memory;
  }

  /** Its number. The same text is kept once. */
  remember(given: string, general: boolean): number {
    const text = memoryText(given);
    const digest = digestOf(text);
    const same = this.database.query<Source, [number, string]>("SELECT * FROM sources WHERE shelf = ? AND digest = ?");
    return this.change(() => {
      const shelf = this.shelfFor("memory", general);
      return same.get(shelf, digest)?.id ?? this.insert(shelf, { name: null, digest }, [{ text }]);
    });
  }

  edit(id: string, given: string, general?: boolean): Memory {
    const text = memoryText(given);
    this.erasing(true, () => {
      const memory = this.memory(id);
      this.deleteById(memory.id);
      const shelf = this.shelfFor("memory", general ?? memory.general);
      this.insert(shelf, { id: memory.id, name: null, digest: digestOf(text) }, [{ text }]);
    });
    return this.memory(id);
  }

  documents(): Source[] {
    return this.database
      .query<Source, []>(`SELECT * FROM sources WHERE shelf IN (${this.shelves("document")}) ORDER BY name`)
      .all();
  }

  document(path: string, general: boolean): Source | undefined {
    const shelf = this.shelves("document").find((other) => isGeneral(other) === general) ?? -1;
    const sql = "SELECT * FROM sources WHERE shelf = ? AND name = ?";
    return this.database.query<Source, [number, string]>(sql).get(shelf, path) ?? undefined;
  }

  /** Replaces the document with that path, if there is one. */
  addDocument(path: string, general: boolean, digest: string, passages: Passage[]): void {
    this.change(() => {
      const earlier = this.document(path, general);
      if (earlier) this.delete(earlier);
      this.insert(this.shelfFor("document", general), { name: path, digest }, passages);
    });
  }
}
