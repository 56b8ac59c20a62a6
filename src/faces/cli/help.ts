import type { Host } from "../../protocol/methods.ts";
import { FACES } from "./faces.ts";
import type { Flag } from "./flags.ts";
import { columns } from "./print.ts";
import { allSubcommands, usageOf } from "./subcommands.ts";

export async function helpText(host: Host, flags: readonly Flag[]): Promise<string> {
  const commands = [
    ["hearth [PROMPT]", "the terminal UI, in this folder"],
    ["hearth -p PROMPT", "one turn with no UI"],
    ["hearth attach [URL]", "the terminal UI, or -p, on a server that is already running"],
    ...Object.entries(FACES).map(([name, summary]) => [`hearth ${name}`, summary]),
    ...(await allSubcommands(host)).flatMap((command) => [
      [usageOf(command), command.summary],
      ...(command.flags ?? []).map(({ name, hint, summary }) => [`    --${name}${hint ? ` ${hint}` : ""}`, summary]),
    ]),
  ];
  const flagRows = flags.map(({ name, short, hint, summary }) => [
    `${short ? `-${short}, ` : "    "}--${name}${hint ? ` ${hint}` : ""}`,
    summary,
  ]);
  return [
    "Hearth is a coding agent for models that run on your own machine.",
    `Commands:\n${columns(commands, "  ")}`,
    `Flags:\n${columns(flagRows, "  ")}`,
    "Exit codes: 0 finished, 1 failed, 2 bad usage or settings, 3 stopped early, 130 interrupted.",
  ].join("\n\n");
}
