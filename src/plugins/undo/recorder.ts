import { notify } from "../../agent/thread.ts";
import type { ToolOutput } from "../../agent/tool.ts";
import type { CallContext, Turn } from "../../agent/turn.ts";
import { HearthError, toFailure } from "../../protocol/errors.ts";
import { TooWide } from "../../workspace/checkpoint-scope.ts";
import { disk } from "../../workspace/disk.ts";
import type { Checkpoints } from "./checkpoints.ts";
import { turnsOf } from "./timeline.ts";

/** From here on, copying takes long enough to be explained. */
const MANY_FILES = 2000;

/** Records what one turn changes. */
export class Recorder {
  private readonly record: string;
  /** The real paths that file tools and commands were given. Later commands are watched on them too, ignored or not. */
  private readonly named = new Set<string>();
  /** The watches on programs that no call started, such as the check after edits. */
  private readonly loose: number[] = [];
  private unmark?: () => void;
  private tooWide = false;

  constructor(
    private readonly turn: Turn,
    private readonly checkpoints: Checkpoints,
  ) {
    this.record = turnsOf(turn.thread.entries).at(-1)?.first.id ?? turn.thread.id;
  }

  async around(call: CallContext, run: () => Promise<ToolOutput>): Promise<ToolOutput> {
    const files = call.effects.flatMap((effect) => (effect.kind === "write" ? disk.realPath(effect.path) : []));
    const whole = call.effects.some(({ kind }) => kind !== "read" && kind !== "write");
    const watch = await this.start([...files, ...(call.targets ?? [])], whole, call.signal).catch((error: unknown) => {
      call.signal.throwIfAborted();
      const { code, message } = toFailure(error);
      if (!call.byPerson) throw new HearthError(code, `Not run, because no checkpoint could be taken: ${message}`);
      return this.warn(`No checkpoint could be taken, so this call cannot be undone: ${message}`);
    });
    try {
      return await run();
    } finally {
      if (watch) await this.finish(watch);
    }
  }

  /** Watches the workspace until `rest`. */
  async watchProgram(): Promise<void> {
    const watch = await this.start([], true, this.turn.signal).catch((error: unknown) => {
      this.turn.signal.throwIfAborted();
      return this.warn(`No checkpoint could be taken: ${toFailure(error).message}`);
    });
    if (watch) this.loose.push(watch);
  }

  async rest(): Promise<void> {
    for (const watch of this.loose.splice(0)) await this.finish(watch);
  }

  async end(): Promise<void> {
    await this.rest().finally(this.unmark);
    this.checkpoints.prune();
  }

  private async start(files: string[], whole: boolean, signal: AbortSignal): Promise<number> {
    const { record, named } = this;
    const { thread } = this.turn;
    const { store, watches } = this.checkpoints;
    await this.rest();
    await watches.recover(thread.id, thread.cwd);
    store.begin(record, thread.id, thread.cwd);
    if (!this.unmark) {
      await thread.append({ kind: "checkpoint", data: { turn: record } }, { sync: true });
      this.unmark = watches.markDeath(record);
    }
    for (const file of files) named.add(file);
    const tell = (unseen: number): void => {
      const text = `Copying ${unseen} files and folders, so that /undo covers commands. This is done once.`;
      if (unseen >= MANY_FILES) thread.emit({ type: "toast", level: "info", text });
    };
    try {
      return await watches.start(record, thread.cwd, whole ? [...named] : files, whole && !this.tooWide, signal, tell);
    } catch (error) {
      if (!(error instanceof TooWide)) throw error;
      this.tooWide = true;
      const text = `/undo covers the file tools here, but not commands, because ${error.message}.`;
      if (!thread.entries.some(({ kind, data }) => kind === "notice" && data.text === text)) await this.warn(text);
      return this.start(files, whole, signal);
    }
  }

  private async finish(watch: number): Promise<void> {
    await this.checkpoints.watches.finish(watch).catch((error: unknown) => {
      const why = toFailure(error).message;
      return this.warn(`What this call changed could not be recorded, so undoing it may need /undo force: ${why}`);
    });
  }

  private async warn(text: string): Promise<undefined> {
    await notify(this.turn.thread, "warning", text);
  }
}
