import { closeSync, constants, fstatSync, lstatSync, openSync, readSync, type Stats } from "node:fs";
import { contentHash } from "../../sdk/seen.ts";
import { encodingOf, isBinary, textOf } from "../../workspace/encoding.ts";
import { WHOLE_FILE_BYTES } from "../../workspace/files.ts";
import { attempt, isFresh } from "../../workspace/look.ts";
import { type Sketch, sketchOf } from "./sketch.ts";

const MIB = 2 ** 20;

export const LIMITS = { files: 200_000, sketchBytes: 96 * MIB, textBytes: 16 * MIB, scannedBytes: MIB };

export interface Content {
  text: string;
  hash: string;
}

/** What is known of one state of a file. */
export interface Known extends Pick<Stats, "ino" | "size" | "mtimeMs" | "ctimeMs"> {
  real: string;
  /** It had only just changed, and may have done so again with no trace in its times. */
  fresh: boolean;
  /** Why it has no text. */
  problem?: "binary" | "too large";
  /** Absent when it is too large to scan, or there was no room. */
  sketch?: Sketch;
  /** The last round in which it was found to be the same. */
  round: number;
}

/** The file was a regular one when it was listed, and may be a link or a pipe by now. */
const OPENING = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;

function unchanged({ fresh, ino, size, mtimeMs, ctimeMs }: Known, stats: Stats | undefined): boolean {
  return !fresh && stats?.ctimeMs === ctimeMs && stats.mtimeMs === mtimeMs && stats.size === size && stats.ino === ino;
}

/** Sketches of many files and the texts of a few, by real path. Nothing is given unchecked in this round. */
export class FileCache {
  /** How many times a file was read in this round. */
  reads = 0;
  private round = 0;
  private wasFull = false;
  private readonly files = new Map<string, Known>();
  /** The one that was used longest ago comes first. */
  private readonly texts = new Map<Known, Content>();
  private sketchBytes = 0;
  private textBytes = 0;
  private readonly scratch = Buffer.allocUnsafe(MIB);

  constructor(private readonly limits = LIMITS) {}

  /** Starts a round. */
  begin(): void {
    this.round++;
    this.reads = 0;
    this.wasFull = false;
  }

  /** If the round was short of room, the files that it had no use for give way to the next. */
  end(): void {
    if (this.wasFull) for (const known of this.files.values()) if (known.round !== this.round) this.drop(known);
  }

  /** What is known of the file, if that still holds. */
  recall(real: string): Known | undefined {
    const known = this.files.get(real);
    if (!known || known.round === this.round) return known;
    // With no options it is a tenth faster, and this is most of a warm scan.
    if (
      !unchanged(
        known,
        attempt(() => lstatSync(real)),
      )
    )
      return void this.drop(known);
    known.round = this.round;
    return known;
  }

  /** Reads a file for its sketch. Undefined when it cannot be read. */
  learn(real: string): Known | undefined {
    return attempt(() => this.read(real, this.limits.scannedBytes).known);
  }

  /** A file's text, or why it has none. It throws when the file cannot be read. */
  content(real: string): Content | NonNullable<Known["problem"]> {
    const recalled = this.recall(real);
    if (recalled?.problem) return recalled.problem;
    const held = recalled && this.texts.get(recalled);
    if (held) return this.hold(recalled, held);
    const { known, bytes } = this.read(real, WHOLE_FILE_BYTES);
    return known.problem ?? this.hold(known, { text: textOf(bytes), hash: contentHash(bytes) });
  }

  /** `bytes` last until the next read, and are empty for a file of more than `most`. */
  private read(real: string, most: number): { known: Known; bytes: Buffer } {
    const now = Date.now();
    const file = openSync(real, OPENING);
    try {
      const stats = fstatSync(file);
      if (!stats.isFile()) throw new Error("it is not a file");
      const { ino, size, mtimeMs, ctimeMs } = stats;
      const wanted = size > most ? 0 : size;
      const room = wanted > this.scratch.length ? Buffer.allocUnsafe(wanted) : this.scratch;
      let length = 0;
      for (let more = wanted; more > 0 && length < wanted; length += more) {
        more = readSync(file, room, length, wanted - length, length);
      }
      const bytes = room.subarray(0, length);
      this.reads++;
      const earlier = this.files.get(real);
      if (earlier?.sketch && unchanged(earlier, stats)) return { known: earlier, bytes };
      const problem = size > WHOLE_FILE_BYTES ? "too large" : isBinary(bytes) ? "binary" : undefined;
      const fresh = isFresh(stats, now);
      const known: Known = { real, ino, size, mtimeMs, ctimeMs, fresh, problem, sketch: undefined, round: this.round };
      if (earlier) this.drop(earlier);
      this.keep(known, bytes);
      return { known, bytes };
    } finally {
      closeSync(file);
    }
  }

  private keep(known: Known, bytes: Buffer): void {
    this.wasFull ||= this.files.size >= this.limits.files || this.sketchBytes >= this.limits.sketchBytes;
    if (this.files.size >= this.limits.files) return;
    this.files.set(known.real, known);
    if (known.problem || known.size > this.limits.scannedBytes || this.sketchBytes >= this.limits.sketchBytes) return;
    known.sketch = sketchOf(encodingOf(bytes).name === "utf-8" ? bytes : Buffer.from(textOf(bytes)));
    this.sketchBytes += known.sketch.byteLength;
  }

  private hold(known: Known, content: Content): Content {
    if (this.files.get(known.real) !== known) return content;
    this.release(known);
    this.texts.set(known, content);
    this.textBytes += known.size;
    for (const oldest of this.texts.keys()) {
      if (this.textBytes <= this.limits.textBytes) break;
      this.release(oldest);
    }
    return content;
  }

  private release(known: Known): void {
    if (this.texts.delete(known)) this.textBytes -= known.size;
  }

  private drop(known: Known): void {
    this.files.delete(known.real);
    this.sketchBytes -= known.sketch?.byteLength ?? 0;
    this.release(known);
  }
}
