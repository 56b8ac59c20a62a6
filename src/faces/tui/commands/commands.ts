import { COMMAND_LINE } from "../../../client/typed.ts";
import { MODES } from "../../../protocol/entries.ts";
import { badUsage, HearthError } from "../../../protocol/errors.ts";
import { nearest } from "../../../protocol/text.ts";
import type { Command, Ui } from "../ui.ts";

type Run = Command["run"];

/** A command whose code is loaded when it is first run. */
function lazy<Name extends string>(load: () => Promise<Record<NoInfer<Name>, Run>>, name: Name): Run {
  return async (ui, text) => (await load())[name](ui, text);
}

const threads = (): Promise<typeof import("./threads.ts")> => import("./threads.ts");
const sharing = (): Promise<typeof import("./sharing.ts")> => import("./sharing.ts");
const settings = (): Promise<typeof import("./settings.ts")> => import("./settings.ts");

/** The UI's own commands. The popup, the palette, help and the manual are made from this and the host's list. */
export const COMMANDS: Command[] = [
  { name: "help", summary: "Commands and keys", run: lazy(() => import("./help.ts"), "help") },
  { name: "new", alias: "clear", summary: "Start a new thread", run: (ui) => ui.open() },
  { name: "resume", hint: "[ID]", summary: "Go on with another thread of this folder", run: lazy(threads, "resume") },
  { name: "search", hint: "WORDS", summary: "Find a thread by what was said in it", run: lazy(threads, "search") },
  { name: "rename", hint: "TITLE", summary: "Give this thread a title", run: lazy(threads, "rename") },
  { name: "fork", summary: "Go on in a copy of this thread", run: lazy(threads, "fork") },
  {
    name: "tasks",
    summary: "List this thread's subagents, and watch one",
    run: lazy(() => import("./tasks.ts"), "tasks"),
  },
  { name: "detach", summary: "Hand this thread to the server, and leave", run: lazy(threads, "detach") },
  { name: "mode", hint: `[${MODES.join("|")}]`, summary: "Allow all tools, read-only ones, or none", run: setMode },
  {
    name: "context",
    summary: "See what fills the model's window, and drop from it",
    run: lazy(() => import("./context.ts"), "context"),
  },
  {
    name: "inspect",
    hint: "[TAB]",
    summary: "Audit, tools, usage and the last request",
    run: lazy(() => import("../panels/inspector.ts"), "inspect"),
  },
  { name: "copy", summary: "Copy the last answer, or a code block of it", run: lazy(sharing, "copy") },
  {
    name: "export",
    hint: "[FILE]",
    summary: "Save this thread as Markdown, or as .jsonl",
    run: lazy(sharing, "exportThread"),
  },
  { name: "theme", hint: "[NAME]", summary: "Choose the colours", run: lazy(settings, "theme") },
  { name: "settings", hint: "[KEY [VALUE]]", summary: "See and change your settings", run: lazy(settings, "settings") },
  { name: "quit", alias: "exit", summary: "Leave Hearth", run: (ui) => ui.quit(0) },
];

/** With no name, the next mode. */
export async function setMode({ session }: Ui, name = ""): Promise<void> {
  const next = MODES[(MODES.indexOf(session.view.mode) + 1) % MODES.length];
  const mode = name ? MODES.find((each) => each === name.toLowerCase()) : next;
  if (!mode) throw badUsage(`There is no mode "${name}". The modes are ${MODES.join(", ")}.`);
  await session.host.call("thread.mode", { thread: session.thread, mode });
}

/** The UI's commands, then those of the host's plugins and the folder's Markdown files. */
export async function allCommands({ host, info }: Ui["session"]): Promise<Command[]> {
  const rows = await host.call("command.list", { cwd: info.cwd });
  const run =
    (name: string): Run =>
    async (ui, text) => {
      const outcome = await ui.session.command(name, text);
      // It may have installed a plugin or approved a skill.
      ui.attempt(ui.loadCommands());
      await (await import("./outcome.ts")).present(ui, name, outcome);
    };
  const others = rows.filter((row) => !COMMANDS.some(({ name }) => name === row.name));
  return [...COMMANDS, ...others.map((row) => ({ ...row, run: run(row.name) }))];
}

export async function runCommand(ui: Ui, line: string): Promise<void> {
  const [, typed = "", argument = ""] = COMMAND_LINE.exec(line) ?? [];
  const wanted = typed.toLowerCase();
  const find = (): Command | undefined =>
    ui.commands.find(({ name }) => name.toLowerCase() === wanted) ?? ui.commands.find(({ alias }) => alias === wanted);
  const command = find() ?? (await ui.loadCommands().then(find));
  if (!command) {
    const names = ui.commands.map(({ name }) => name);
    throw badUsage(`There is no /${typed}. Did you mean /${nearest(typed, names)[0]}?`);
  }
  await command.run(ui, argument.trim());
}

/** Runs what the outcome of a host's command offers. Under a server's label, none of the UI's own commands may hide. */
export async function runOffered(ui: Ui, line: string): Promise<void> {
  const wanted = COMMAND_LINE.exec(line)?.[1]?.toLowerCase();
  if (ui.start.attachment && (!wanted || COMMANDS.some(({ name, alias }) => name === wanted || alias === wanted)))
    throw new HearthError("refused", `The server offered "${line}", which only you can run.`);
  return ui.run(line);
}
