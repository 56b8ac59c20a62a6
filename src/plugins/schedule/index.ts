import type { SubcommandRow } from "../../protocol/methods.ts";
import type { Clock } from "../../sdk/clock.ts";
import { REMOTE_FLAGS, value } from "../../sdk/flags.ts";
import type { Plugin, PluginContext } from "../../sdk/plugin.ts";
import { defineResident, type HandlersOf, type Running } from "../../sdk/resident.ts";
import { asCaller } from "../../sdk/user-only.ts";
import type { scheduleMethods } from "./contract.ts";

type Methods = typeof scheduleMethods;

const KEY = "all";

const ROWS = {
  list: { takes: "[NAME]", summary: "the schedules, or the runs of one" },
  add: {
    takes: "NAME [PROMPT]...",
    piped: true,
    summary: "spawn a member at set times, with the model and permission flags that are given",
    flags: [
      value("at", "TIME", 'once, at 07:30 or "2027-01-31 07:30"'),
      value("in", "TIME", "once, after a time such as 2h"),
      value("every", "TIME", "at an interval such as 30m or 1d"),
      value("cron", "PATTERN", 'by a pattern such as "30 7 * * mon-fri"'),
      value("zone", "ZONE", "the time zone, such as Europe/Berlin; yours when left out"),
      value("missed", "run|skip", "whether missed runs are made up for by one; run when left out"),
      value("overrun", "TIME", "how long an unfinished run holds up the next; 1h when left out"),
      value("cli", "CLI", "what to run: hearth, which is the default, or one of `fleet clis`"),
      { name: "worktree", form: "switch", summary: "give each run a git worktree of its own" },
      ...REMOTE_FLAGS,
    ],
  },
  remove: { takes: "NAME", summary: "forget a schedule" },
  run: { takes: "NAME", summary: "start a run now" },
  pause: { takes: "NAME", summary: "start no more runs for now" },
  resume: { takes: "NAME", summary: "go on from now" },
} satisfies Record<string, Omit<SubcommandRow, "group">>;

/** A server with no schedule loads none of the code until a method is called. */
async function start(
  { host, storage, paths }: PluginContext,
  ending: AbortSignal,
  clock?: Clock,
): Promise<Running<Methods>> {
  let loaded: Promise<HandlersOf<Methods>> | undefined;
  const load = async (): Promise<HandlersOf<Methods>> => {
    const { Schedules } = await import("./schedules.ts");
    return new Schedules(
      host,
      paths.home,
      (all) => storage.update(KEY, () => all),
      ending,
      await storage.get(KEY),
      clock,
    ).handlers;
  };
  if (await storage.get(KEY)) loaded = Promise.resolve(await load());
  const handlers = Object.keys(ROWS).map((verb) => {
    const name = `schedule.${verb as keyof typeof ROWS}` as const;
    const handle = async (params: never): Promise<unknown> => {
      loaded ??= load();
      return (await loaded)[name](params);
    };
    return [name, handle];
  });
  return { handlers: Object.fromEntries(handlers) };
}

export const scheduleWith = (clock?: Clock): Plugin => ({
  name: "schedule",
  setup: (context) => ({
    subcommands: Object.entries(ROWS).map(([verb, row]) => ({
      ...row,
      group: "schedule",
      verb,
      run: asCaller(context.host, async () => (await import("./verbs.ts"))[verb as keyof typeof ROWS]),
    })),
    resident: defineResident({
      group: "schedule",
      contract: async () => (await import("./contract.ts")).scheduleMethods,
      start: (ending) => start(context, ending, clock),
    }),
  }),
});

/** Members of the fleet that are spawned at set times. */
export const schedulePlugin = scheduleWith();
