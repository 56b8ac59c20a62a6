import type { TaskRow } from "../../../plugins/subagents/contract.ts";
import { age } from "../../../protocol/amounts.ts";
import { type Panel, type Sheet, scrollBy } from "../panels/panel.ts";
import { pick } from "../panels/picker.ts";
import type { Input } from "../terminal/input.ts";
import { keyLabel, onKey } from "../terminal/keys.ts";
import { safeLine } from "../text/rows.ts";
import { style } from "../text/style.ts";
import { Session } from "../thread/session.ts";
import { type Window, windowedTranscript } from "../thread/transcript.ts";
import type { Ui } from "../ui.ts";

/** A child's transcript, live, over its parent's. The parent stays the open thread, so its questions still come up. */
class Watch implements Panel {
  readonly place = "screen";
  private readonly transcript: Window;

  constructor(
    private readonly ui: Ui,
    private readonly child: Session,
  ) {
    this.transcript = windowedTranscript(child);
  }

  draw(width: number, height: number): Sheet {
    const { info, view } = this.child;
    return {
      title: `${style.strong("Subagent")} ${safeLine(info.title)}`,
      rows: this.transcript.draw(width, height, this.ui.showThinking).live,
      hints: [
        `${keyLabel("cancel")} goes back`,
        "↑↓ scroll",
        view.running ? "running" : "ended",
        view.model && safeLine(view.model),
        info.id,
      ],
    };
  }

  input(input: Input): void {
    const { scroller } = this.transcript;
    if (input.pasted || scrollBy(scroller, input)) return;
    onKey(input, { up: () => scroller.scroll(-1), down: () => scroller.scroll(1), close: () => this.cancel() });
  }

  cancel(): void {
    this.child.leave();
    this.ui.close(this);
  }
}

async function watch(ui: Ui, { thread, state }: TaskRow): Promise<void> {
  const { host, pictures } = ui.session;
  const refresh = (): void => ui.display.refresh();
  const { info } = await host.call("thread.read", { thread, last: 1 });
  const child = new Session(host, { info, mode: "build" }, [], pictures, refresh);
  await child.follow(refresh);
  // A crash left it with no end.
  if (state === "unfinished") child.view.running = false;
  ui.show(new Watch(ui, child));
}

export async function tasks(ui: Ui): Promise<void> {
  const { host, thread } = ui.session;
  const rows = await host.call("tasks.list", { thread });
  if (rows.length === 0) return ui.toast("info", "This thread has had no subagents.");
  const choices = rows.map((row) => ({
    label: `${"  ".repeat(row.depth)}${safeLine(row.title)}`,
    detail: `${row.state} · ${age(Date.now() - row.created)} · ${row.thread}`,
    value: row,
  }));
  const chosen = await pick(ui, { title: "Subagents", choices, verb: "opens" });
  if (chosen) await ui.display.typeAhead.during(watch(ui, chosen));
}
