import type { Display } from "./terminal/display.ts";
import { fit, safeLine } from "./text/rows.ts";
import type { Session } from "./thread/session.ts";

type State = "idle" | "working" | "waiting";

const TITLES: Record<State, string> = { idle: "", working: "Working · ", waiting: "Waiting for you · " };

/** Tells a user who looks elsewhere how the thread stands: always in the window's title, and by a notification. */
export class Attention {
  private state: State = "idle";

  constructor(private readonly display: Display) {}

  update({ view, busy, info, question }: Session): void {
    const state = question || view.questions.length ? "waiting" : busy || view.inbox.length ? "working" : "idle";
    const name = fit(safeLine(info.title || info.cwd.slice(info.cwd.lastIndexOf("/") + 1)), 60);
    this.display.setTitle(`${TITLES[state]}${name} · Hearth`);
    if (state !== this.state && state !== "working") {
      const last = view.items.at(-1);
      const outcome = last?.kind === "end" && last.data.status !== "done" ? "has stopped" : "is done";
      this.display.notify(`Hearth ${state === "waiting" ? "needs you" : outcome}: ${name}`);
    }
    this.state = state;
  }
}
