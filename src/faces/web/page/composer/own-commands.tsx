import type { CommandRow } from "../../../../client/typed.ts";
import { age } from "../../../../protocol/amounts.ts";
import { latest, MODES, type ThreadInfo } from "../../../../protocol/entries.ts";
import { badUsage } from "../../../../protocol/errors.ts";
import { toJsonl, toMarkdown } from "../../../../protocol/export.ts";
import { oneLine } from "../../../../protocol/text.ts";
import { showDialog } from "../parts/dialog.tsx";
import { attempt, toast } from "../parts/toasts.tsx";
import { host } from "../shell/link.ts";
import { openPalette } from "../shell/palette.tsx";
import { go } from "../shell/route.ts";
import { switchTheme } from "../shell/theme.ts";
import { pick } from "./choosing.tsx";
import { draftOf } from "./draft.ts";
import { Inspector, WindowDialog } from "./insight.tsx";
import { callOpen, infoOf } from "./opening.ts";

interface OwnCommand extends CommandRow {
  run(thread: string, text: string): unknown;
}

const LISTED_THREADS = 500;

const MODE_MEANS = { build: "all tools", plan: "read-only tools", chat: "no tools" };

function offerThreads(title: string, threads: (ThreadInfo & { snippet?: string })[], none: string): void {
  const rows = threads.map(({ id, title: label, updated, snippet }) => ({
    label: label || id,
    detail: [age(Date.now() - updated), snippet && oneLine(snippet)].filter(Boolean).join(" · "),
    value: id,
  }));
  if (rows.length === 0) toast(none);
  else pick(title, rows).then((chosen) => chosen && go("thread", chosen));
}

/** It takes on this thread's own settings, such as its agent, or that it is local-only. */
async function startNew(thread: string): Promise<void> {
  const { info, entries } = await host.call("thread.read", { thread, last: 1, kinds: ["options"] });
  const options = latest(entries, "options")?.values;
  go("thread", (await host.call("thread.open", { cwd: info.cwd, attended: true, options })).info.id);
}

async function resume(thread: string, id: string): Promise<void> {
  if (id) return go("thread", (await infoOf(id)).id);
  const all = await host.call("thread.list", { cwd: (await infoOf(thread)).cwd, limit: LISTED_THREADS });
  const others = all.filter((other) => other.title && other.id !== thread);
  offerThreads("Resume", others, "This folder has no other threads.");
}

async function search(_thread: string, text: string): Promise<void> {
  if (!text) throw badUsage("Give the words to look for, as in: /search flaky test");
  const hits = await host.call("thread.search", { text, limit: LISTED_THREADS });
  const threads = hits.map(({ thread, snippet }) => ({ ...thread, snippet }));
  offerThreads(`Threads with “${text}”`, threads, "No thread holds all of those words.");
}

async function rename(thread: string, title: string): Promise<void> {
  if (!title) throw badUsage("Give a title, as in: /rename Fix the cart");
  await host.call("thread.rename", { thread, title });
  toast(`This thread is now “${title}”.`);
}

async function fork(thread: string): Promise<void> {
  go("thread", (await host.call("thread.fork", { thread })).id);
  toast("This is the copy. The original is as it was.");
}

async function setMode(thread: string, name: string): Promise<void> {
  const mode = MODES.find((each) => each === name.toLowerCase());
  if (mode) return callOpen("thread.mode", { thread, mode });
  if (name) throw badUsage(`There is no mode "${name}". The modes are ${MODES.join(", ")}.`);
  const rows = MODES.map((value) => ({ label: value, detail: MODE_MEANS[value], value }));
  attempt(pick("Mode", rows).then((chosen) => (chosen ? setMode(thread, chosen) : undefined)));
}

async function inspect(thread: string, wanted: string): Promise<void> {
  const tabs = await host.call("inspector.tabs", {});
  const first = tabs.find((tab) => tab.toLowerCase().startsWith(wanted.toLowerCase())) ?? wanted;
  showDialog((close) => <Inspector thread={thread} tabs={tabs} first={first} close={close} />);
}

async function recall(thread: string): Promise<void> {
  const draft = draftOf({ thread });
  const earlier = await host.call("thread.recall", { cwd: (await infoOf(thread)).cwd });
  const texts = new Set([...draft.history, ...earlier]);
  texts.delete("/history");
  const rows = [...texts].map((value) => ({ label: oneLine(value), value }));
  pick("Earlier messages", rows).then((text) => text && draft.restore({ text }));
}

async function download(thread: string, name: string): Promise<void> {
  const whole = await host.call("thread.read", { thread });
  const href = URL.createObjectURL(new Blob([/\.jsonl$/i.test(name) ? toJsonl(whole) : toMarkdown(whole)]));
  Object.assign(document.createElement("a"), { href, download: name || `hearth-${thread}.md` }).click();
  URL.revokeObjectURL(href);
}

/** Those of the terminal UI's own commands that make sense in a page. */
export const OWN_COMMANDS: OwnCommand[] = [
  { name: "help", summary: "Every command and action", run: () => void openPalette() },
  { name: "new", alias: "clear", summary: "Start a new thread", run: startNew },
  { name: "resume", hint: "[ID]", summary: "Go on with another thread of this folder", run: resume },
  { name: "search", hint: "WORDS", summary: "Find a thread by what was said in it", run: search },
  { name: "rename", hint: "TITLE", summary: "Give this thread a title", run: rename },
  { name: "fork", summary: "Go on in a copy of this thread", run: fork },
  {
    name: "tasks",
    summary: "List this thread's subagents, and watch one",
    run: async (parent) =>
      offerThreads("Subagents", await host.call("thread.list", { parent }), "This thread has no subagents."),
  },
  { name: "history", summary: "Bring back an earlier message", run: recall },
  { name: "mode", hint: `[${MODES.join("|")}]`, summary: "Allow all tools, read-only ones, or none", run: setMode },
  {
    name: "context",
    alias: "window",
    summary: "See what fills the model's window, and drop from it",
    run: (thread) => void showDialog((close) => <WindowDialog thread={thread} close={close} />),
  },
  { name: "inspect", hint: "[TAB]", summary: "Audit, tools, usage and the last request", run: inspect },
  { name: "export", hint: "[FILE]", summary: "Download this thread as Markdown, or as .jsonl", run: download },
  { name: "theme", summary: "Switch between light and dark", run: switchTheme },
  { name: "settings", summary: "See and change your settings", run: () => go("manage", "settings") },
];
