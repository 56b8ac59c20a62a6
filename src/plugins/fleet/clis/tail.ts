import { closeSync, type FSWatcher, fstatSync, openSync, readSync, watch } from "node:fs";

/** Of more that is unread, only the end is read. */
const MOST_BYTES = 16 * 2 ** 20;

/** A file of lines that another program appends to. */
export class Tail {
  private watcher?: FSWatcher;

  constructor(
    readonly path: string,
    private readonly changed: () => void,
  ) {}

  /** The whole lines from an offset on, and when the last was written. A file that is not there yet has none. */
  read(offset: number): { lines: string[]; next: number; time: number } {
    let file: number | undefined;
    try {
      file = openSync(this.path, "r");
      this.watch();
      const { size, mtimeMs: time } = fstatSync(file);
      // One that has shrunk was written anew, with what is known already.
      const start = Math.max(Math.min(offset, size), size - MOST_BYTES);
      const bytes = Buffer.allocUnsafe(size - start);
      const whole = bytes.subarray(0, readSync(file, bytes, 0, bytes.length, start)).lastIndexOf(10) + 1;
      return { lines: bytes.toString("utf8", 0, whole).split("\n").filter(Boolean), next: start + whole, time };
    } catch {
      return { lines: [], next: offset, time: 0 };
    } finally {
      if (file !== undefined) closeSync(file);
    }
  }

  private watch(): void {
    try {
      this.watcher ??= watch(this.path, { persistent: false }, this.changed).on("error", () => this.close());
    } catch {
      // The system has no watch left. The file is still read whenever the screen changes.
    }
  }

  close(): void {
    this.watcher?.close();
    this.watcher = undefined;
  }
}
