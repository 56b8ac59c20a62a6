import { COMMAND_LINE, type CommandRow } from "../../../../client/typed.ts";
import type { CommandOutcome } from "../../../../protocol/methods.ts";
import { host } from "../shell/link.ts";
import { draftOf } from "./draft.ts";
import { callOpen } from "./opening.ts";
import { present } from "./outcome.tsx";
import { OWN_COMMANDS } from "./own-commands.tsx";

/** The names that the host has listed, by their lower case. */
const spellings = new Map<string, string>();

/** The page's commands, then those of the host's plugins and the folder's Markdown files. */
export async function allCommands(cwd: string): Promise<CommandRow[]> {
  const rows = await host.call("command.list", { cwd });
  for (const { name } of rows) spellings.set(name.toLowerCase(), name);
  return [...OWN_COMMANDS, ...rows.filter((row) => !OWN_COMMANDS.some(({ name }) => name === row.name))];
}

/** Runs a line such as `/rewind 3`, and shows what comes of it. It resolves before a dialog that it opens is closed. */
export async function runCommand(thread: string, line: string): Promise<void> {
  const [, typed = "", argument = ""] = COMMAND_LINE.exec(line) ?? [];
  const wanted = typed.toLowerCase();
  const own = OWN_COMMANDS.find(({ name, alias }) => name === wanted || alias === wanted);
  if (own) return void (await own.run(thread, argument.trim()));
  const name = spellings.get(wanted) ?? typed;
  const call = (command: string): Promise<CommandOutcome> => {
    const [, other = "", text = ""] = COMMAND_LINE.exec(command) ?? [];
    return draftOf({ thread }).track(`/${other}`, callOpen("command.run", { thread, name: other, text: text.trim() }));
  };
  const outcome = await call(`/${name} ${argument}`);
  await present(outcome, { thread, name, call, run: (next) => runCommand(thread, next) });
}
