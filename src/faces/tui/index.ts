import type { TuiStart } from "../../client/start.ts";
import type { Host } from "../../protocol/methods.ts";
import { App } from "./app.ts";
import { Display } from "./terminal/display.ts";
import { watchEndings } from "./terminal/endings.ts";
import { safe } from "./text/rows.ts";
import { style } from "./text/style.ts";

/** The terminal is given back after this long, even if the turn has not ended by then. */
const LEAVING_MS = 2000;

function farewell({ outbox, session }: App, resumable: boolean, saved: boolean): string {
  const { draft } = outbox;
  const kept = saved && resumable;
  const goesOn = session.elsewhere && session.view.running;
  const started = session.view.items.some(({ kind }) => kind === "user");
  const { attachment } = session;
  const lead = goesOn
    ? `It goes on${attachment?.lends ? " until it needs a tool" : ""}. Follow it with`
    : "Resume with";
  return [
    draft &&
      (kept ? style.faint("Your draft is kept for the next start.") : `${style.faint("Not sent:")}\n${safe(draft)}`),
    resumable &&
      started &&
      `${style.faint(lead)} ${safe(attachment?.options.command ?? "hearth")} --resume ${session.thread}`,
  ]
    .map((line) => (line ? `\n${line}\n` : ""))
    .join("");
}

/** Ends the running turn while it can still be shown, and keeps all that was not delivered as the draft. One that another process runs goes on. */
async function leave(app: App): Promise<boolean> {
  await app.outbox.save();
  if (app.session.elsewhere) return true;
  await app.interrupt();
  await app.outbox.save();
  return true;
}

/** Runs the terminal UI until the user leaves, and gives the exit code. A crash is thrown once the terminal is restored. */
export async function runTui(host: Host, start: TuiStart): Promise<number> {
  const display = new Display(start.inline);
  const app = new App(host, start, display, (code) => endings.quit(code));
  let saved = false;
  using endings = watchEndings(display, () => farewell(app, start.resumable, saved));
  try {
    display.start(app);
    setImmediate(() => app.load());
    const code = await endings.ended.finally(async () => {
      saved = await Promise.race([leave(app).catch(() => false), Bun.sleep(LEAVING_MS).then(() => false)]);
    });
    // Inline, what finished since the last frame still belongs in the scrollback.
    app.panels.closeAll();
    display.paint();
    return code;
  } finally {
    app.session.leave();
  }
}
