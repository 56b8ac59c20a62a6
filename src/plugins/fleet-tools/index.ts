import type { Contribution, Plugin, PluginContext } from "../../sdk/plugin.ts";
import { ROWS, type VerbName } from "./rows.ts";

function setup(context: PluginContext): Contribution {
  return {
    subcommands: Object.entries(ROWS).map(([verb, row]) => ({
      ...row,
      group: "fleet",
      verb,
      run: async (words, given) => (await import("./commands.ts")).runVerb(verb as VerbName, words, given, context),
    })),
    commands: [
      {
        name: "fleet",
        summary: "List the fleet's members",
        run: async (_thread, _text, { dialog }) => (await import("./commands.ts")).listing(context.host, dialog.signal),
      },
    ],
  };
}

/** The ways to use the fleet: `hearth fleet`, `/fleet`, tools behind `use`, and a skill for other agents. */
export const fleetToolsPlugin: Plugin = { name: "fleet-tools", setup };
