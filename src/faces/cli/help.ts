import { isatty } from "node:tty";
import type { Host, SubcommandRow } from "../../protocol/methods.ts";
import { printable } from "../../protocol/text.ts";
import { FACES } from "./faces.ts";
import type { Flag } from "./flags.ts";
import { allSubcommands, usageOf } from "./subcommands.ts";

type Row = [name: string, summary: string];
type Command = Pick<SubcommandRow, "group" | "verb" | "takes" | "summary" | "flags">;

const ABOUT = "Hearth is a coding agent for models that run on your own machine.";
const EXIT_CODES = "Exit codes: 0 finished, 1 failed, 2 bad usage or settings, 3 stopped early, 130 interrupted.";

const CONVERSING: Row[] = [
  ["hearth [PROMPT]", "the terminal UI, in this folder"],
  ["hearth -p PROMPT", "one turn with no UI"],
];
const FIRST_STEPS: Row[] = [
  ["hearth --demo", "try it offline, on a scripted model"],
  ["hearth setup", "install llama.cpp and a model that fits this machine"],
  ["hearth doctor", "check the set-up"],
  ["hearth COMMAND --help", "a command's verbs and flags"],
  ["hearth help all", "every command and flag"],
];
const USUAL_FLAGS =
  "continue resume cwd backend base-url model context think mode approvals yes allow goal verify json version";

const LIST_WIDTH = 80;
const NARROWEST_SUMMARY = 30;

const screenWidth = (): number => (isatty(1) && process.stdout.columns) || Number.POSITIVE_INFINITY;

function wrapped(text: string, indent: number, width: number): string {
  const lines = text.length + indent > width ? Bun.wrapAnsi(text, width - indent) : text;
  return lines.replaceAll("\n", `\n${" ".repeat(indent)}`);
}

/** Two columns. Where a terminal is too narrow for a long name, its summary starts on the next line. */
function table(title: string, rows: readonly Row[]): string {
  const width = screenWidth();
  const longest = Math.max(...rows.map(([name]) => name.length));
  const indent = Math.min(longest + 4, Math.max(Math.floor(width / 2), NARROWEST_SUMMARY));
  const line = ([name, summary]: Row): string => {
    const start = name.length + 4 > indent ? `  ${name}\n${" ".repeat(indent)}` : `  ${name}`.padEnd(indent);
    return start + wrapped(summary, indent, Math.max(width, indent + NARROWEST_SUMMARY));
  };
  return printable([`${title}:`, ...rows.map(line)].join("\n"));
}

const list = (title: string, names: readonly string[]): string =>
  `${title}:\n  ${wrapped(names.join(", "), 2, Math.min(screenWidth(), LIST_WIDTH))}`;

const flagRow = ({ name, short, hint, summary }: Flag): Row => [
  `${short ? `-${short}, ` : "    "}--${name}${hint ? ` ${hint}` : ""}`,
  summary,
];

const commandRows = (command: Command): Row[] => [
  [usageOf(command), command.summary],
  ...(command.flags ?? []).map(flagRow),
];

async function allCommands(host: Host): Promise<Command[]> {
  const attach = "the terminal UI, or -p, on a server that is already running";
  const faces = Object.entries(FACES).map(([name, summary]) => {
    const [group = "", verb] = name.split(" ");
    return { group, verb, summary };
  });
  return [{ group: "attach", takes: "[URL]", summary: attach }, ...faces, ...(await allSubcommands(host))];
}

/** A flag that only some commands heed says so first, as in "with serve and attach, ...". */
function isFor({ summary }: Flag, { group, verb }: Command): boolean {
  const named = /^with ([^,]+),/.exec(summary)?.[1]?.split(" and ") ?? [];
  return named.includes(group) || named.includes(`${group} ${verb}`);
}

/** What a newcomer needs, and the names of the rest. */
export async function overview(host: Host, flags: readonly Flag[]): Promise<string> {
  const commands = await allCommands(host);
  const usual = USUAL_FLAGS.split(" ").flatMap((wanted) => flags.filter(({ name }) => name === wanted));
  const others = flags.filter((flag) => !usual.includes(flag) && !commands.some((command) => isFor(flag, command)));
  return [
    ABOUT,
    table("Usage", [...CONVERSING, ...FIRST_STEPS]),
    list("Commands", [...new Set(commands.map(({ group }) => group))].sort()),
    table("Flags", usual.map(flagRow)),
    list("More flags", others.map(({ name }) => `--${name}`).sort()),
    wrapped(EXIT_CODES, 0, screenWidth()),
  ].join("\n\n");
}

/** The help of a group, of one of its verbs, or of "all". Undefined if the words name none of these. */
export async function helpOn(
  words: readonly string[],
  host: Host,
  flags: readonly Flag[],
): Promise<string | undefined> {
  const commands = await allCommands(host);
  if (words.join(" ") === "all") {
    const rows = [...CONVERSING, ...commands.flatMap(commandRows)];
    return [ABOUT, table("Commands", rows), table("Flags", flags.map(flagRow)), EXIT_CODES].join("\n\n");
  }
  const group = commands.filter(({ group }) => group === words[0]);
  if (group.length === 0) return undefined;
  const exact = group.filter(({ verb }) => verb === words[1]);
  const shown = words.length > 1 && exact.length > 0 ? exact : group;
  const heeded = flags.filter((flag) => shown.some((command) => isFor(flag, command)));
  return [
    table("Usage", shown.flatMap(commandRows)),
    ...(heeded.length > 0 ? [table("Flags", heeded.map(flagRow))] : []),
    "hearth --help has the flags that all commands share.",
  ].join("\n\n");
}
