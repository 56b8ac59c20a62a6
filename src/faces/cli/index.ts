import { resolve } from "node:path";
import { isatty } from "node:tty";
import type { Attachment } from "../../client/attachment.ts";
import { failedWith } from "../../client/converse.ts";
import type { Face, FleetStart, TuiStart } from "../../client/start.ts";
import type { ModChoice } from "../../plugins/mods/contract.ts";
import { badUsage, toFailure } from "../../protocol/errors.ts";
import { goalMessage } from "../../protocol/goal.ts";
import type { Host, SettingRow } from "../../protocol/methods.ts";
import { passIn } from "../../protocol/pass.ts";
import { exitCodeOf, receiptOf } from "./exit.ts";
import { FACES, type FaceName, faceNamed } from "./faces.ts";
import { allFlags, type CommandLine, parseCommandLine, subcommandFlags } from "./flags.ts";
import { openParams } from "./open.ts";
import { print, report } from "./print.ts";

/** What the command line can start. */
export interface Wiring {
  version: string;
  /** Those of the built-in plugins, which are known before any mod has run. */
  settings: readonly SettingRow[];
  host(mods: ModChoice): Promise<Host>;
  /** A host with a scripted model, a scratch project and a scratch home. */
  demo(paced: boolean, mods: ModChoice): Promise<{ host: Host; cwd: string; request: string }>;
  tui(host: Host, start: TuiStart): Promise<number>;
  fleet(host: Host, start: FleetStart): Promise<number>;
  faces: Record<FaceName, () => Promise<Face>>;
}

const OWN_GROUPS = ["threads", "config", "doctor", "web"];
/** Nobody who types one of these means it for the model. */
const COMMAND_LIKE = ["thread", "configs", "settings", "model", "version"];
const DEMO_BANNER = "Demo: the model is scripted. The loop, the tools and the scratch project are real.";

const isPrintFlag = (word: string): boolean => /^(?:-c?pc?|--print)$/.test(word);

/** A host that has been built, and what went wrong on the way. */
interface Started {
  wiring: Wiring;
  host: Host;
  warnings: string[];
  demo?: { cwd: string; request: string };
  attachment?: Attachment;
}

async function converse(started: Started, cwd: string, line: CommandLine): Promise<number> {
  const { wiring, host, warnings, attachment } = started;
  const { flags, options } = line;
  // A goal starts with the first message, and needs no other.
  const words = line.words.length === 0 && options.goal ? [goalMessage(String(options.goal))] : line.words;
  if (flags.print) return (await import("./headless.ts")).runHeadless(host, cwd, { ...line, words });
  const headlessOnly = (["json", "receipt", "image"] as const).find((name) => flags[name]);
  if (headlessOnly) throw badUsage(`--${headlessOnly} needs -p.`);
  if (!isatty(0) || !isatty(1)) {
    throw badUsage('The terminal UI needs a terminal. In a script or a pipe, use: hearth -p "PROMPT"');
  }
  const open = openParams(line, cwd);
  const opened = await host.call("thread.open", open);
  const banner = [...(flags.demo ? [DEMO_BANNER] : []), ...warnings].join("\n");
  return wiring.tui(host, {
    open,
    opened,
    prompt: words.join(" ") || undefined,
    inline: !!flags.inline,
    banner,
    attachment,
    resumable: !flags.demo,
    undetachable: flags.demo
      ? "The demo ends with its terminal."
      : flags.mod && "A server would run it without the mods of --mod.",
  });
}

function runDemo(started: Started, { cwd, request }: NonNullable<Started["demo"]>, line: CommandLine): Promise<number> {
  const headless = !!line.flags.print;
  if (headless) report(DEMO_BANNER);
  // Nobody can be asked in a headless run, and the script only touches its scratch project.
  const options = { ...line.options, ...(headless && { yes: true }) };
  const words = line.words.length > 0 ? line.words : [request];
  return converse(started, cwd, { ...line, options, words });
}

async function runAttached(started: Started, cwd: string, given: CommandLine): Promise<number> {
  const { attach } = await import("./attach.ts");
  const { attachment, line } = await attach(started.host, given);
  const host = line.flags.print ? (await import("./attached-run.ts")).forOneRun(attachment) : attachment;
  return converse({ ...started, host, attachment }, cwd, line).finally(() => attachment.close());
}

/** `hearth fleet` and `hearth fleet attach NAME` take the user's terminal. A member has no say over the others. */
function sitsInFleet({ words, flags }: CommandLine): boolean {
  const meant = words[0] === "fleet" && (words.length === 1 || (words.length === 3 && words[1] === "attach"));
  if (!meant || flags.json || passIn(process.env)) return false;
  const seated = isatty(0) && isatty(1);
  if (!seated && words.length > 1)
    throw badUsage("Attaching needs a terminal. In a script, use fleet send and fleet read.");
  return seated;
}

function runFleet(started: Started, cwd: string, line: CommandLine): Promise<number> {
  return started.wiring.fleet(started.host, {
    cwd,
    options: openParams(line, cwd).options ?? {},
    attach: line.words[2],
    openThread: (resume) => runAttached(started, cwd, { flags: { resume }, options: {}, words: ["attach"] }),
  });
}

/** Mods can add flags, so the command line is read once without those to learn which mods to load. */
async function start(argv: readonly string[], wiring: Wiring): Promise<Started> {
  const { flags, words } = parseCommandLine(argv, allFlags(wiring.settings), true);
  const warnings: string[] = [];
  const listing = words[0] === "mods" && !flags.print && !flags.demo;
  const mods: ModChoice = {
    named: flags.mod ?? [],
    load: listing || flags.version ? "none" : flags["no-mods"] ? "named" : "all",
    warn(text) {
      warnings.push(text);
      report(`hearth: ${text}`);
    },
  };
  if (!flags.demo) return { wiring, warnings, host: await wiring.host(mods) };
  const { host, ...demo } = await wiring.demo(!flags.print, mods);
  return { wiring, warnings, host, demo };
}

async function dispatch(argv: readonly string[], started: Started): Promise<number> {
  const { wiring, host, demo } = started;
  const table = allFlags(await host.call("settings.describe", {}));
  const fromPlugins = await host.call("subcommand.list", {});
  const line = parseCommandLine(argv, [...subcommandFlags(argv, table, fromPlugins), ...table]);
  const { flags, words } = line;
  const [first = ""] = words;
  // "help me with this" is a prompt.
  const asksHelp = first === "help" && !flags.print;
  if (flags.help || asksHelp) {
    const { overview, helpOn } = await import("./help.ts");
    const topic = asksHelp ? words.slice(1) : words;
    const text = await helpOn(topic, host, table);
    if (text || flags.help || topic.length === 0) {
      print(text ?? (await overview(host, table)));
      return 0;
    }
  }
  if (flags.version) {
    print(wiring.version);
    return 0;
  }
  // After -p the word is the start of a prompt.
  const attaches = first === "attach" && !demo && !argv.slice(0, argv.indexOf(first)).some(isPrintFlag);
  // A server knows its own projects.
  if (flags.cwd?.startsWith("@") && (!attaches || line.options.clientTools))
    flags.cwd = (await host.call("projects.find", { name: flags.cwd.slice(1) })).path;
  const cwd = flags.cwd?.startsWith("@") ? flags.cwd : resolve(flags.cwd ?? ".");
  if (attaches) return runAttached(started, cwd, line);
  const attachOnly = line.options.clientTools ? "client-tools" : flags["token-file"] && "token-file";
  if (attachOnly) throw badUsage(`--${attachOnly} needs hearth attach.`);
  if (demo) return runDemo(started, demo, line);
  if (flags.print) return converse(started, cwd, line);
  if (sitsInFleet(line)) return runFleet(started, cwd, line);
  const face = faceNamed(words);
  if (face) {
    const open = openParams(line, cwd);
    await host.call("host.configure", { options: open.options });
    return (await wiring.faces[face]())(host, { open, version: wiring.version });
  }
  const groups = [...new Set([...OWN_GROUPS, ...fromPlugins.map(({ group }) => group)])];
  if (groups.includes(first)) return (await import("./subcommands.ts")).runSubcommand(host, cwd, line);
  if (Object.hasOwn(FACES, first)) throw badUsage(`hearth ${first} takes only flags.`);
  if (COMMAND_LIKE.includes(first)) {
    const advice = `The commands are ${groups.join(", ")}. To send it as a prompt, quote the whole sentence.`;
    throw badUsage(`There is no command "${first}". ${advice}`);
  }
  return converse(started, cwd, line);
}

/** Runs a command line and returns the exit code. Whatever goes wrong is one line on standard error. */
export async function runCli(argv: readonly string[], wiring: Wiring): Promise<number> {
  try {
    const started = await start(argv, wiring);
    return await dispatch(argv, started).finally(() => started.host.close());
  } catch (error) {
    const failure = toFailure(error);
    report(`hearth: ${failure.message}`);
    // The command line may be what failed to parse.
    const wantsReceipt = argv.some(isPrintFlag);
    const json = wantsReceipt ? receiptOf(failedWith(failure)) : JSON.stringify({ error: failure });
    if (argv.includes("--json")) await Promise.try(print, json).catch(() => {});
    return exitCodeOf(failure);
  }
}
