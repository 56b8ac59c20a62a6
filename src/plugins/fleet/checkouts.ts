import { REGENERABLE } from "../../policy/paths.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { Worktrees } from "../../workspace/worktree.ts";
import type { Row } from "./records.ts";

/** The members' worktrees. Nobody merges or removes one while its member lives. */
export class Checkouts {
  private readonly locks = new Map<string, Disposable>();

  constructor(private readonly context: PluginContext) {}

  private around(cwd: string): Promise<Worktrees> {
    return Worktrees.around(cwd, this.context.paths, this.context.env, REGENERABLE);
  }

  /** Moves the member into a new one. Until that is `stored`, a crash leaves it for `hearth worktrees` to remove. */
  async create(row: Row, stored: () => void): Promise<void> {
    const worktrees = await this.around(row.cwd);
    const { worktree, cwd, inUse } = await worktrees.create(row.name);
    this.locks.set(row.id, inUse);
    Object.assign(row, { source: row.cwd, cwd, worktree: worktree.name });
    stored();
    worktrees.reserve(worktree, true);
  }

  /** After a restart. */
  async lock({ id, source, worktree }: Row): Promise<void> {
    if (!source || !worktree) return;
    const worktrees = await this.around(source);
    this.locks.set(id, worktrees.lock(worktrees.find(worktree)));
  }

  /** Removes it unless it holds work. Tells whether it is kept. */
  async leave({ id, source, worktree: name }: Row): Promise<boolean> {
    if (!source || !name) return false;
    this.locks.get(id)?.[Symbol.dispose]();
    this.locks.delete(id);
    const worktrees = await this.around(source);
    const worktree = worktrees.find(name);
    worktrees.reserve(worktree, false);
    return !!(await worktrees.removeIfEmpty(worktree));
  }

  close(): void {
    for (const lock of this.locks.values()) lock[Symbol.dispose]();
  }
}
