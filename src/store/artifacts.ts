import { cpSync, existsSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { HearthError } from "../protocol/errors.ts";
import { shortId } from "./ids.ts";

/** The most that is kept of one call's output. */
export const ARTIFACT_BYTES = 16 * 1024 * 1024;
const KEEP_DAYS = 30;
const PREFIX = "artifact:";

/** The whole outputs of one thread's calls. A name such as `artifact:3f9c1a` works as a path in `read` and `search`. */
export interface Artifacts {
  /** A fresh name, and the path to write it to with mode 0600 and at most `ARTIFACT_BYTES`. */
  reserve(): { name: string; path: string };
  /** Keeps a text and returns its name, or undefined when the disk refuses: the work goes on without it. */
  save(text: string): string | undefined;
  /** The file behind a name, or undefined when the text is not an artifact's name. Throws when it is gone. */
  locate(name: string): string | undefined;
}

/** The folder of all threads' artifacts. */
export class ArtifactFolder {
  private pruned = false;

  constructor(private readonly root: string) {}

  folderOf(thread: string): string {
    return join(this.root, thread);
  }

  of(thread: string): Artifacts {
    const folder = this.folderOf(thread);
    const reserve = (): { name: string; path: string } => {
      this.prune();
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      const id = shortId(6);
      return { name: PREFIX + id, path: join(folder, id) };
    };
    return {
      reserve,
      save: (text) => {
        try {
          const { name, path } = reserve();
          writeFileSync(path, Buffer.from(text).subarray(0, ARTIFACT_BYTES), { mode: 0o600 });
          return name;
        } catch {
          return undefined;
        }
      },
      locate: (name) => {
        if (!name.startsWith(PREFIX)) return undefined;
        const id = name.slice(PREFIX.length);
        if (/^\w+$/.test(id) && existsSync(join(folder, id))) return join(folder, id);
        throw new HearthError("not_found", `This thread has no ${name}; outputs are kept for ${KEEP_DAYS} days.`);
      },
    };
  }

  copy(from: string, to: string): void {
    const source = join(this.root, from);
    if (!existsSync(source)) return;
    mkdirSync(join(this.root, to), { mode: 0o700 });
    cpSync(source, join(this.root, to), { recursive: true, preserveTimestamps: true });
  }

  remove(thread: string): void {
    rmSync(join(this.root, thread), { recursive: true, force: true });
  }

  /** Once a process, and only when a new artifact is made, so that starting costs nothing. */
  private prune(): void {
    if (this.pruned || !existsSync(this.root)) return;
    this.pruned = true;
    const oldest = Date.now() - KEEP_DAYS * 86_400_000;
    for (const name of readdirSync(this.root, { recursive: true, encoding: "utf8" })) {
      const path = join(this.root, name);
      const stat = statSync(path, { throwIfNoEntry: false });
      if (stat && stat.mtimeMs < oldest) rmSync(path, { recursive: true, force: true });
    }
  }
}
