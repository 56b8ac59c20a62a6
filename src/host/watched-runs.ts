import type { Delta } from "../protocol/events.ts";
import type { ResultOf, WatchedRun } from "../protocol/methods.ts";
import { Changes } from "../sdk/changes.ts";
import { shortId } from "../store/ids.ts";

export const MOST_WARNINGS = 20;
const MOST_ENDED = 20;
const WAIT_SECONDS = 50;

/** How subcommands stand, for a client that comes later or has lost its link. */
export class WatchedRuns {
  private readonly runs = new Map<string, WatchedRun>();
  private readonly changes = new Changes();
  /** Made when it is asked for, and not a count, which a restarted server would repeat. */
  private version?: string;

  begin(id: string, title: string): void {
    this.runs.set(id, { id, title, warnings: [] });
    this.changed();
  }

  /** A run that was not begun here is left out. */
  update(id: string, change: Partial<WatchedRun>): void {
    const run = this.runs.get(id);
    if (!run) return;
    this.runs.set(id, { ...run, ...change });
    this.changed();
  }

  note(id: string, delta: Delta): void {
    if (delta.type === "activity" && delta.activity.phase === "working") this.update(id, { progress: delta.activity });
    if (delta.type === "choice") this.update(id, { choice: delta.choice });
    if (delta.type === "toast")
      this.update(id, { warnings: [...(this.runs.get(id)?.warnings ?? []), delta.text].slice(-MOST_WARNINGS) });
  }

  end(id: string, ended: WatchedRun["ended"]): void {
    this.update(id, { ended, progress: undefined, choice: undefined });
    for (const old of [...this.runs.values()].filter((run) => run.ended).slice(0, -MOST_ENDED)) this.forget(old.id);
  }

  forget(id: string): void {
    if (this.runs.get(id)?.ended && this.runs.delete(id)) this.changed();
  }

  private changed(): void {
    this.version = undefined;
    this.changes.tell();
  }

  async since(after?: string, gone?: AbortSignal): Promise<ResultOf<"subcommand.watch">> {
    if (after !== undefined) await this.changes.until(() => this.version !== after, gone, WAIT_SECONDS).catch(() => {});
    this.version ??= shortId(10);
    return { version: this.version, runs: [...this.runs.values()] };
  }
}
