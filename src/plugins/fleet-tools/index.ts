import type { Contribution, Plugin, PluginContext } from "../../sdk/plugin.ts";
import { ROWS, type VerbName } from "./rows.ts";
import { fleetTools } from "./tools.ts";

/** The tools whose effects depend on the member that they reach. */
const AIMED = /^fleet__(?:send|post)$/;

function setup(context: PluginContext): Contribution {
  return {
    tools: fleetTools(async (call) => (await import("./calls.ts")).Calls.of(context.host, call)),
    async propose(proposal, next) {
      if (AIMED.test(proposal.tool.name)) await (await import("./calls.ts")).lookUp(context.host, proposal);
      return next(proposal);
    },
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
