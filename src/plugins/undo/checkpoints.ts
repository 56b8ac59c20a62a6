import { existsSync } from "node:fs";
import { toFailure } from "../../protocol/errors.ts";
import type { Check } from "../../protocol/methods.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { KEPT, prune, purge, storedBytes } from "../../workspace/checkpoint-prune.ts";
import { CheckpointStore, storeFile } from "../../workspace/checkpoint-store.ts";
import { Watches } from "../../workspace/checkpoint-watch.ts";
import { recordsOf } from "./timeline.ts";

/** The plugin's store, opened on first use. An opening that failed is tried again. */
export class Checkpoints {
  private opened?: CheckpointStore;

  constructor(private readonly context: PluginContext) {}

  get store(): CheckpointStore {
    this.opened ??= new CheckpointStore(this.context.folder);
    return this.opened;
  }

  get watches(): Watches {
    return new Watches(this.store, this.context.paths);
  }

  private get file(): string {
    return storeFile(this.context.folder);
  }

  prune(): void {
    try {
      prune(this.store);
    } catch {
      // The next turn tries again, and a store that is broken shows at its checkpoint.
    }
  }

  async forget(thread: string): Promise<void> {
    if (!existsSync(this.file)) return;
    const { host } = this.context;
    const heirs = new Map<string, string>();
    // Looking for what no checkpoint needs any more reads the whole store.
    if (!this.store.value("SELECT 1 FROM records WHERE thread = ?", thread)) return;
    for (const { id, forkedFrom } of await host.call("thread.list", {})) {
      if (!forkedFrom || id === thread) continue;
      const kinds = ["checkpoint", "undo"];
      const { entries } = await host.call("thread.read", { thread: id, last: Number.MAX_SAFE_INTEGER, kinds });
      for (const record of recordsOf(entries)) heirs.set(record, id);
    }
    purge(this.store, thread, heirs);
  }

  check(): Check {
    const name = "checkpoints";
    try {
      const mebibytes = existsSync(this.file) ? Math.ceil(storedBytes(this.store) / 1024 ** 2) : 0;
      return { name, status: "ok", detail: `${mebibytes} of ${KEPT.bytes / 1024 ** 2} MiB in ${this.context.folder}` };
    } catch (error) {
      const fix = `Remove ${this.context.folder}. Earlier turns can then no longer be undone.`;
      return { name, status: "problem", detail: toFailure(error).message, fix };
    }
  }

  close(): void {
    this.opened?.close();
    this.opened = undefined;
  }
}
