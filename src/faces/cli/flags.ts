import { badUsage } from "../../protocol/errors.ts";
import type { FlagRow, SettingRow, SubcommandRow } from "../../protocol/methods.ts";
import { nearest } from "../../protocol/text.ts";

export interface Flag extends FlagRow {
  short?: string;
}

/** The flags that are about this run of the program. The others come from the host's table of settings. */
const OWN_FLAGS = [
  { name: "print", short: "p", form: "switch", summary: "run one turn with no UI; piped input is added to the prompt" },
  { name: "json", form: "switch", summary: "print JSON: with -p, one event a line and then the receipt" },
  { name: "continue", short: "c", form: "switch", summary: "continue this folder's latest thread" },
  { name: "resume", form: "value", hint: "ID", summary: "continue the thread with this id or id prefix" },
  { name: "inline", form: "switch", summary: "keep the terminal UI in the terminal's own scrollback" },
  { name: "demo", form: "switch", summary: "try Hearth offline, on a scripted model in a scratch project" },
  { name: "cwd", form: "value", hint: "DIR", summary: "the folder to work in, or @NAME for a project" },
  { name: "mod", form: "list", hint: "FILE", summary: "load a mod: a TypeScript file that exports a plugin" },
  { name: "no-mods", form: "switch", summary: "leave out the mods in your mods folder" },
  { name: "image", form: "list", hint: "FILE", summary: "with -p, attach an image" },
  { name: "system-prompt-file", form: "value", hint: "FILE", summary: "extra instructions, from a file" },
  { name: "receipt", form: "value", hint: "FILE", summary: "with -p, also write the receipt to a file" },
  { name: "token-file", form: "value", hint: "FILE", summary: "with attach, a file that holds the server's token" },
  { name: "format", form: "value", hint: "md|jsonl", summary: "with threads export, the form to write" },
  { name: "output", short: "o", form: "value", hint: "FILE", summary: "with threads export, the new file to write" },
  { name: "project", form: "switch", summary: "with config and the like, save for this project and not for you" },
  { name: "help", short: "h", form: "switch", summary: "show help; after a command, that command's" },
  { name: "version", short: "v", form: "switch", summary: "show the version" },
] as const satisfies readonly Flag[];

type ValueOf = { switch: true; value: string; list: string[] };
type OwnFlags = { [Row in (typeof OWN_FLAGS)[number] as Row["name"]]?: ValueOf[Row["form"]] };

export interface CommandLine {
  flags: OwnFlags;
  /** Settings by key, for the host to check. */
  options: Record<string, unknown>;
  words: string[];
}

export function allFlags(settings: readonly SettingRow[]): Flag[] {
  const fromSettings = settings.flatMap((row) => (row.flag ? { ...row, name: row.flag, setting: row.key } : []));
  return [...OWN_FLAGS, ...fromSettings];
}

/** The flags of the subcommand that the command line names, if it names one. */
export function subcommandFlags(
  argv: readonly string[],
  table: readonly Flag[],
  rows: readonly SubcommandRow[],
): Flag[] {
  const { flags, words } = parseCommandLine(argv, [...table, ...rows.flatMap((row) => row.flags ?? [])], true);
  const group = flags.print ? [] : rows.filter((row) => row.group === words[0]);
  return (group.find(({ verb }) => verb === words[1]) ?? group[0])?.flags ?? [];
}

function findFlag(typed: string, table: readonly Flag[], lenient: boolean): Flag | undefined {
  const flag = table.find(({ name, short }) => typed === `--${name}` || (short && typed === `-${short}`));
  if (flag || lenient) return flag;
  const word = typed.replace(/^-+/, "");
  // A name as short as "mod" is inside many a longer word by chance.
  const names = table.map(({ name }) => name).filter((name) => name.length > 3 || word.length <= 4);
  const [likely] = nearest(word, names);
  throw badUsage(`Unknown flag ${typed}. Did you mean --${likely}?`);
}

/** A prompt may start with a dash, as a list does; a flag has no space before its `=`. */
const FLAG = /^(--?[a-z][\w-]*)(?:=(.*))?$/is;

/** With `lenient`, flags that are not in the table are passed over. */
export function parseCommandLine(argv: readonly string[], table: readonly Flag[], lenient = false): CommandLine {
  const flags: Record<string, unknown> = {};
  const options: Record<string, unknown> = {};
  const words: string[] = [];
  const rest = [...argv];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    const [, typed, attached] = FLAG.exec(word) ?? [];
    if (!typed) {
      words.push(...(word === "--" ? rest.splice(0) : [word]));
      continue;
    }
    // Short switches can be joined, as in -cp.
    if (/^-[cp]{2}$/.test(word)) {
      rest.unshift(`-${word[1]}`, `-${word[2]}`);
      continue;
    }
    const flag = findFlag(typed, table, lenient);
    if (!flag) continue;
    const [into, key] = flag.setting ? [options, flag.setting] : [flags, flag.name];
    if (flag.form === "switch") {
      if (attached !== undefined) throw badUsage(`${typed} takes no value.`);
      into[key] = true;
      continue;
    }
    const value = attached ?? (FLAG.test(rest[0] ?? "") ? undefined : rest.shift());
    if (value === undefined) throw badUsage(`${typed} needs a value: ${typed} ${flag.hint}`);
    into[key] = flag.form === "list" ? [into[key] ?? [], value].flat() : value;
  }
  return { flags, options, words };
}
