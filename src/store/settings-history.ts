import { existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { HearthError } from "../protocol/errors.ts";
import { writeAtomic } from "./atomic.ts";
import { withLock } from "./lock.ts";
import { type Paths, USER_FILES } from "./paths.ts";

/** One content that a settings file has had. All of this is in the copy's name, so there is no index to damage. */
export interface Copy {
  file: string;
  /** Copies are ordered by this and never by time, since clocks jump. */
  order: number;
  /** When the file was saved. */
  time: number;
  hash: string;
  usable: boolean;
  /** The file stayed so for a while, which makes it likelier to have been right than a step of some editing. */
  settled: boolean;
}

const NAME = /^(\d+)_(\d+)_([0-9a-f]{64})_(usable|broken)(_settled)?$/;
/** Of each file: so many of the newest, so many of the newest that settled, and the newest that is usable. */
const KEPT = 30;
const SETTLED_MS = 10 * 60_000;
const MOST_BYTES = 4 * 1024 * 1024;

const hashOf = (file: string, bytes: Uint8Array): string =>
  new Bun.CryptoHasher("sha256").update(`${file}\0`).update(bytes).digest("hex");

/** Copies of the user's settings files. All writing is done under the lock that edits of settings take. */
export class SettingsHistory {
  constructor(
    private readonly paths: Paths,
    private readonly isUsable: (bytes: Uint8Array) => boolean,
  ) {}

  private folderOf(file: string): string {
    return join(this.paths.data, "backups", file);
  }

  private pathOf({ file, order, time, hash, usable, settled }: Copy): string {
    const name = `${order}_${time}_${hash}_${usable ? "usable" : "broken"}${settled ? "_settled" : ""}`;
    return join(this.folderOf(file), name);
  }

  private locked<Result>(work: () => Result): Result {
    return withLock(join(this.paths.config, "settings.lock"), work);
  }

  /** Newest first. */
  copies(file: string): Copy[] {
    const folder = this.folderOf(file);
    const copies = (existsSync(folder) ? readdirSync(folder) : []).flatMap((name) => {
      const [, order, time, hash, state, settled] = NAME.exec(name) ?? [];
      const facts = { order: Number(order), time: Number(time), usable: state === "usable", settled: !!settled };
      return hash ? { file, hash, ...facts } : [];
    });
    return copies.sort((a, b) => b.order - a.order);
  }

  /** Undefined if the copy is no longer what was saved. */
  read(copy: Copy): Uint8Array | undefined {
    const bytes = existsSync(this.pathOf(copy)) ? readFileSync(this.pathOf(copy)) : undefined;
    return bytes && hashOf(copy.file, bytes) === copy.hash ? bytes : undefined;
  }

  /** The file as it is now, if there is one. */
  present(file: string): { bytes: Uint8Array; hash: string; time: number } | undefined {
    const path = join(this.paths.config, file);
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return undefined;
    if (!stats.isFile() || stats.size > MOST_BYTES)
      throw new HearthError("bad_settings", `${path} is not a file of at most 4 MiB, so it cannot be copied. Move it.`);
    const bytes = readFileSync(path);
    return { bytes, hash: hashOf(file, bytes), time: Math.max(0, Math.round(stats.mtimeMs)) };
  }

  private keep(file: string): Copy | undefined {
    const present = this.present(file);
    if (!present) return undefined;
    const { bytes, hash, time } = present;
    const copies = this.copies(file);
    const [last] = copies;
    if (last?.hash === hash && this.read(last)) return last;
    const same = copies.find((copy) => copy.hash === hash);
    const order = (last?.order ?? 0) + 1;
    const copy = { file, order, time, hash, usable: this.isUsable(bytes), settled: !!same?.settled };
    mkdirSync(this.folderOf(file), { recursive: true, mode: 0o700 });
    writeAtomic(this.pathOf(copy), bytes, 0o600);
    if (last?.usable && last !== same && Math.abs(time - last.time) >= SETTLED_MS)
      renameSync(this.pathOf(last), this.pathOf({ ...last, settled: true }));
    if (same) rmSync(this.pathOf(same));
    this.prune(file);
    return copy;
  }

  private prune(file: string): void {
    const copies = this.copies(file);
    const good = copies.find((copy) => copy.usable && this.read(copy));
    const settled = copies.filter((copy) => copy.settled).slice(0, KEPT);
    for (const copy of copies.slice(KEPT)) if (copy !== good && !settled.includes(copy)) rmSync(this.pathOf(copy));
  }

  /** Gives what went wrong, since a copy that cannot be made is no reason to refuse a change. */
  private keepAll(): Error[] {
    return USER_FILES.flatMap((file) => {
      try {
        this.keep(file);
        return [];
      } catch (error) {
        return [error as Error];
      }
    });
  }

  /** Copies whatever has changed since the last look. */
  notice(): Error[] {
    return this.locked(() => this.keepAll());
  }

  /** Runs a change of settings under the lock, between copies of what it finds and of what it leaves. */
  around(change: () => void): void {
    this.locked(() => {
      this.keepAll();
      change();
      this.keepAll();
    });
  }

  /** Puts the bytes in the file's place, and gives the copy of what was there. Without that copy nothing is changed. */
  restore(file: string, bytes: Uint8Array): Copy | undefined {
    return this.locked(() => {
      const undo = this.keep(file);
      const path = join(this.paths.config, file);
      writeAtomic(existsSync(path) ? realpathSync(path) : path, bytes, 0o600);
      this.keepAll();
      return undo;
    });
  }
}
