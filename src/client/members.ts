interface Placed {
  state: keyof typeof NEED;
  since: number;
  created: number;
}

const NEED = { blocked: 0, working: 1, idle: 1, exited: 2 };

/** Who has waited longest for the user is first. The others keep their places, whatever they are doing. */
export function byNeed(a: Placed, b: Placed): number {
  return NEED[a.state] - NEED[b.state] || (a.state === "blocked" && a.since - b.since) || a.created - b.created;
}

export function stopMeans({ thread, worktree }: { thread?: string; worktree?: string }): string {
  const fate = thread
    ? "What it runs ends. Its thread stays in the store."
    : "Its program ends. A tmux session of your own is only let go.";
  return worktree ? `${fate} Work in its worktree is kept.` : fate;
}
