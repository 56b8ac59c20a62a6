import { badUsage, HearthError } from "../../protocol/errors.ts";
import type { Host, SubcommandRow } from "../../protocol/methods.ts";
import { passIn } from "../../protocol/pass.ts";
import { nearest } from "../../protocol/text.ts";
import { configCommands, doctorCommand } from "./config.ts";
import type { CommandLine } from "./flags.ts";
import { hosted } from "./hosted.ts";
import { readPipedInput } from "./input.ts";
import { print, printJson, report } from "./print.ts";
import type { Subcommand } from "./subcommand.ts";
import { threadCommands } from "./threads.ts";
import { webCommand } from "./web.ts";

/** The first of a group is what its name alone runs. */
export async function allSubcommands(host: Host): Promise<Subcommand[]> {
  const fromPlugins = (await host.call("subcommand.list", {})).map(hosted);
  const { own = [], config = [] } = Object.groupBy(fromPlugins, ({ group }) => (group === "config" ? group : "own"));
  return [webCommand, ...threadCommands, ...own, ...configCommands, ...config, doctorCommand];
}

export function usageOf({ group, verb, takes }: SubcommandRow): string {
  return ["hearth", group, verb, takes].filter(Boolean).join(" ");
}

async function pipedText(): Promise<string> {
  return (await readPipedInput(true)).replaceAll("\r\n", "\n").replace(/\n+$/, "");
}

export async function runSubcommand(host: Host, cwd: string, line: CommandLine): Promise<number> {
  const [group, ...rest] = line.words;
  const rows = (await allSubcommands(host)).filter((row) => row.group === group);
  const verb = rows[0]?.verb && (rest.shift() ?? rows[0].verb);
  const command = rows.find((row) => row.verb === verb);
  if (!command) {
    const [likely] = nearest(
      verb ?? "",
      rows.map((row) => row.verb ?? ""),
    );
    throw badUsage(`Unknown command "${group} ${verb}". Did you mean "${group} ${likely}"?`);
  }
  if (command.forUser && passIn(process.env))
    throw new HearthError("refused", "Only the user can do that, in a terminal that is no member of the fleet.");
  const takes = command.takes?.split(" ") ?? [];
  const least = takes.filter((word) => !word.startsWith("[")).length;
  const most = command.takes?.endsWith("...") ? Number.POSITIVE_INFINITY : takes.length;
  if (rest.length < least || rest.length > most) throw badUsage(`Usage: ${usageOf(command)}`);

  if (command.piped && rest.at(-1) === "-")
    rest.splice(-1, 1, ...(command.piped === "file" ? ["-"] : []), await pipedText());
  if (command.secret) rest.push(await (await import("./secret.ts")).readSecret(command.secret));

  const outcome = await command.run(rest, { ...line, host, cwd });
  if (outcome && line.flags.json) printJson(outcome.data);
  else if (outcome?.text || (outcome && !outcome.remark)) print(outcome.text);
  if (outcome?.remark && !line.flags.json) report(outcome.remark);
  return outcome?.failed ? 1 : outcome?.stopped ? 3 : 0;
}
