import { dlopen } from "bun:ffi";
import { closeSync, type Dirent, readdirSync, readSync } from "node:fs";
import { HearthError } from "../../protocol/errors.ts";
import { attempt, statsOf } from "../../workspace/look.ts";

/** What a path is to the sandbox. A sealed folder cannot be listed, so nothing is known of what it holds. */
export type Mark = "secret" | "protected" | "hidden" | "sealed" | "repository";

export interface Listing {
  marks: [path: string, mark: Mark][];
  /** The folders to look into. */
  folders: string[];
}

interface Folder extends Listing {
  /** Negative when changes are not reported, so that it must be listed every time. */
  watch: number;
}

const MOST_FOLDERS = 50_000;
const NONBLOCK_CLOEXEC = 0x80800;
/** IN_MOVED_FROM, IN_MOVED_TO, IN_CREATE and IN_DELETE; IN_ONLYDIR and IN_DONT_FOLLOW. */
const WATCHED = 0x3c0 | 0x3000000;
const OVERFLOW = 0x4000;

const libc = dlopen("libc.so.6", {
  inotify_init1: { args: ["int"], returns: "int" },
  inotify_add_watch: { args: ["int", "ptr", "u32"], returns: "int" },
  inotify_rm_watch: { args: ["int", "int"], returns: "int" },
}).symbols;

/**
 * The marked paths under some folders. They are walked once, and then only what inotify names is listed again.
 * Its queue is read here, not through fs.watch, so that a look right after a command has seen all that the command did.
 */
export class Survey {
  private readonly queue = libc.inotify_init1(NONBLOCK_CLOEXEC);
  private readonly events = Buffer.alloc(65536);
  private readonly folders = new Map<string, Folder>();
  private readonly watches = new Map<number, string>();
  private readonly unwatched = new Set<string>();
  private readonly marked = new Set<Folder>();

  constructor(
    private readonly roots: readonly string[],
    private readonly sort: (folder: string, entries: Dirent[]) => Listing,
  ) {}

  marks(): [path: string, mark: Mark][] {
    const stale = new Set([...this.unwatched, ...this.changed()]);
    // All that is gone goes first: a folder that has moved keeps its watch number.
    const ahead = [...stale].flatMap((path) => (this.folders.has(path) ? this.list(path) : []));
    ahead.push(...this.roots);
    for (const path of ahead) {
      if (this.folders.size > MOST_FOLDERS) {
        for (const root of this.roots) this.drop(root);
        const advice = "Start Hearth in a project's own folder, or pass --sandbox off.";
        throw new HearthError("sandbox", `The sandbox cannot guard more than ${MOST_FOLDERS} folders. ${advice}`);
      }
      if (!this.folders.has(path)) for (const folder of this.list(path)) ahead.push(folder);
    }
    return [...this.marked].flatMap(({ marks }) => marks);
  }

  close(): void {
    if (this.queue >= 0) closeSync(this.queue);
  }

  private *changed(): Generator<string> {
    const { events } = this;
    const read = (): number => attempt(() => readSync(this.queue, events)) ?? 0;
    for (let size = read(); size > 0; size = read()) {
      for (let at = 0; at < size; at += 16 + events.readUInt32LE(at + 12)) {
        if (events.readUInt32LE(at + 4) & OVERFLOW) for (const root of this.roots) this.drop(root);
        const folder = this.watches.get(events.readInt32LE(at));
        if (folder === undefined) continue;
        const name = events.toString("utf8", at + 16, at + 16 + events.readUInt32LE(at + 12)).replace(/\0+$/, "");
        this.drop(name ? `${folder}/${name}` : folder);
        yield folder;
      }
    }
  }

  /** Gives the folders in it. */
  private list(path: string): string[] {
    const before = this.folders.get(path);
    const watch = libc.inotify_add_watch(this.queue, Buffer.from(`${path}\0`), WATCHED);
    const entries = attempt(() => readdirSync(path, { withFileTypes: true }));
    const sealed: Listing = { marks: entries || !statsOf(path)?.isDirectory() ? [] : [[path, "sealed"]], folders: [] };
    const folder = { ...(entries ? this.sort(path, entries) : sealed), watch };
    if (before) this.marked.delete(before);
    const kept = new Set(folder.folders);
    for (const child of before?.folders ?? []) if (!kept.has(child)) this.drop(child);
    this.folders.set(path, folder);
    if (folder.marks.length > 0) this.marked.add(folder);
    if (watch >= 0) this.watches.set(watch, path);
    if (watch < 0 || !entries) this.unwatched.add(path);
    else this.unwatched.delete(path);
    return folder.folders;
  }

  private drop(path: string): void {
    const folder = this.folders.get(path);
    if (!folder) return;
    this.folders.delete(path);
    this.marked.delete(folder);
    this.unwatched.delete(path);
    if (this.watches.get(folder.watch) === path) {
      this.watches.delete(folder.watch);
      libc.inotify_rm_watch(this.queue, folder.watch);
    }
    for (const child of folder.folders) this.drop(child);
  }
}
