import { homedir } from "node:os";
import { resolve } from "node:path";
import type { Thread } from "../../agent/thread.ts";
import type { Contribution, Plugin, PluginContext, Subcommand } from "../../sdk/plugin.ts";
import { expandHome } from "../../store/paths.ts";
import { kinds } from "../../store/setting-kinds.ts";
import type { Settings } from "../../store/settings-table.ts";
import type { Agents } from "./agents.ts";

declare module "../../store/settings-table.ts" {
  interface Settings {
    agent?: string;
    style?: string;
    owner?: string;
    memory?: string;
  }
}

const VERBS = [
  { verb: "list", summary: "list the agents that this folder can use" },
  { verb: "show", takes: "NAME", summary: "show an agent's definition and what it remembers here" },
  { verb: "new", takes: "NAME [DESCRIPTION]...", summary: "make an agent, with the flags given, such as --model" },
  { verb: "remove", takes: "NAME", summary: "put an agent's home aside" },
] as const;

const isWanted = ({ agent, style, owner, memory }: Settings): boolean => !!(agent ?? style ?? owner ?? memory);

function setup(context: PluginContext): Contribution {
  let loading: Promise<Agents> | undefined;
  const agents = (): Promise<Agents> => {
    loading ??= import("./agents.ts").then(({ Agents }) => new Agents(context));
    return loading;
  };
  /** Threads with no agent load nothing. */
  const forThread = ({ settings }: Thread): Promise<Agents> | undefined => (isWanted(settings) ? agents() : undefined);
  const commands = (): Promise<typeof import("./commands.ts")> => import("./commands.ts");
  return {
    findSettings: async (cwd, settings, above) =>
      isWanted(settings) ? (await agents()).layers(cwd, settings, above) : [],
    open: async (thread) => (await forThread(thread))?.announce(thread),
    notes: async (thread, model) => (await forThread(thread))?.notes(thread, model.info.window) ?? [],
    connect: async (search, next) => next(isWanted(search.settings) ? (await agents()).steer(search) : search),
    modelChanged: async (thread, choice, options) => (await forThread(thread))?.keepModel(thread, choice, options),
    toolbox: async (search, next) => (await forThread(search.thread))?.toolbox(search, next) ?? next(search),
    limitTools: async (thread) => (await (await forThread(thread))?.seatOf(thread))?.may,
    propose: async (call, next) => next((await forThread(call.turn.thread))?.advise(call) ?? call),
    judge: async (call, next) => (await forThread(call.thread))?.judge(call, next) ?? next(call),
    compact: async (compaction, next) =>
      next((await (await forThread(compaction.turn.thread))?.debrief(compaction)) ?? compaction),
    commands: [
      {
        name: "agent",
        hint: "[NAME|none]",
        summary: "Go on as another agent",
        run: async (thread, text, command) =>
          (await commands()).switchAgent(await agents(), thread, text.trim(), command),
        exclusive: true,
      },
      {
        name: "style",
        hint: "[NAME|default]",
        summary: "Choose one of the agent's output styles",
        run: async (thread, text) => (await commands()).setStyle(await agents(), thread, text.trim()),
        exclusive: true,
      },
      {
        name: "start",
        hint: "[N]",
        summary: "Put one of the agent's starter prompts in the composer",
        run: async (thread, text) => (await commands()).start(await agents(), thread, text.trim()),
      },
    ],
    subcommands: VERBS.map(
      (row): Subcommand => ({
        group: "agents",
        ...row,
        run: async (words, command) => (await import("./manage.ts")).MANAGE[row.verb](context, words, command),
      }),
    ),
    close: async () => (await loading)?.close(),
  };
}

/** Named agents that remember, and owner mode. */
export const agentsPlugin: Plugin = {
  name: "agents",
  settings: {
    agent: { ...kinds.text("NAME"), flag: true, sticky: true, summary: "the agent to work as, or none" },
    style: { ...kinds.text("NAME"), flagOnly: true, sticky: true, summary: "one of the agent's output styles" },
    owner: { ...kinds.text("NAME"), flagOnly: true, sticky: true, summary: "work as the owner of the --memory folder" },
    memory: {
      ...kinds.text("DIR"),
      // Absolute, since the thread may be resumed from anywhere.
      parse: (value) => (typeof value === "string" && value ? resolve(expandHome(value, homedir())) : undefined),
      flagOnly: true,
      sticky: true,
      summary: "with --owner, a git folder with SOUL.md, NOW.md and DOMAIN.md",
    },
  },
  setup,
};
