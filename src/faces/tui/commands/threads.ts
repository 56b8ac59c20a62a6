import { age } from "../../../protocol/amounts.ts";
import type { ThreadInfo } from "../../../protocol/entries.ts";
import { badUsage } from "../../../protocol/errors.ts";
import { Find } from "../panels/find.ts";
import { pick } from "../panels/picker.ts";
import { safeLine } from "../text/rows.ts";
import type { Ui } from "../ui.ts";

const LISTED_THREADS = 500;

const when = ({ updated }: ThreadInfo): string => age(Date.now() - updated);

export async function resume(ui: Ui, id: string): Promise<void> {
  if (id) return ui.open(id);
  const { host, info } = ui.session;
  const threads = await host.call("thread.list", { cwd: info.cwd, limit: LISTED_THREADS });
  const choices = threads
    .filter((thread) => thread.title && thread.id !== info.id)
    .map((thread) => ({
      label: safeLine(thread.title),
      detail: `${when(thread)} · ${thread.id}${thread.forkedFrom ? " · fork" : ""}`,
      value: thread.id,
    }));
  if (!choices.length) return ui.toast("info", "This folder has no other threads.");
  const chosen = await pick(ui, { title: "Resume", choices, verb: "opens" });
  if (chosen) await ui.open(chosen);
}

export async function search(ui: Ui, text: string): Promise<void> {
  if (!text) throw badUsage("Give the words to look for, as in: /search flaky test");
  const { host, info } = ui.session;
  const hits = await host.call("thread.search", { text, limit: LISTED_THREADS });
  if (!hits.length) return ui.toast("info", "No thread holds all of those words.");
  const choices = hits.map(({ thread, snippet }) => ({
    label: safeLine(thread.title),
    detail: safeLine([when(thread), thread.cwd !== info.cwd && thread.cwd, snippet].filter(Boolean).join(" · ")),
    value: thread.id,
  }));
  const chosen = await pick(ui, { title: `Threads with “${safeLine(text)}”`, choices, verb: "opens" });
  if (!chosen) return;
  if (chosen === info.id) ui.show(new Find(ui, text));
  else await ui.open(chosen);
}

export async function rename(ui: Ui, title: string): Promise<void> {
  if (!title) throw badUsage("Give a title, as in: /rename Fix the cart");
  const { host, thread, info } = ui.session;
  await host.call("thread.rename", { thread, title });
  info.title = title;
  ui.toast("info", `This thread is now “${title}”.`);
}

export async function fork(ui: Ui): Promise<void> {
  const { session } = ui;
  session.mustBeIdle();
  if (!session.view.items.length) return ui.toast("info", "There is nothing to fork yet.");
  await ui.open((await session.host.call("thread.fork", { thread: session.thread })).id);
  ui.toast("info", `This is the copy. /resume ${session.thread} leads back to the original.`);
}

export async function detach(ui: Ui): Promise<void> {
  const { session, start } = ui;
  if (start.undetachable) throw badUsage(`This thread cannot be detached. ${start.undetachable}`);
  if (!session.elsewhere)
    await session.track("/detach", session.host.call("thread.detach", { thread: session.thread }));
  session.detached = true;
  ui.quit(0);
}
