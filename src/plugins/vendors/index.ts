import type { Turn } from "../../agent/turn.ts";
import { HearthError } from "../../protocol/errors.ts";
import type { Contribution, Plugin, PluginContext } from "../../sdk/plugin.ts";
import { isAgentBackend } from "../../store/settings-table.ts";
import { settings } from "./settings.ts";
import type { Vendors } from "./vendors.ts";

const isAgent = ({ model }: Turn): boolean => !!model.info.agent;

function setup(context: PluginContext): Contribution {
  let loaded: Promise<Vendors> | undefined;
  const vendors = (): Promise<Vendors> => {
    loaded ??= import("./vendors.ts").then(({ Vendors }) => new Vendors(context));
    return loaded;
  };
  const manage = (): Promise<typeof import("./manage.ts")> => import("./manage.ts");
  return {
    async connect(search, next) {
      if ([search.settings.backend, search.known.own?.backend].some(isAgentBackend))
        return (await import("./connect.ts")).connect(context, search, next);
      return next(search).catch(async (error: unknown) => {
        const noEngine = error instanceof HearthError && error.code === "no_engine" && !search.settings.localOnly;
        throw noEngine ? (await manage()).withAgents(error, context, search.settings) : error;
      });
    },
    turn: (turn, next) => (isAgent(turn) ? vendors().then((all) => all.turn(turn, next)) : next(turn)),
    step: (turn, next) => (isAgent(turn) ? vendors().then((all) => all.step(turn)) : next(turn)),
    // Its `stream` refuses with the reason, and no retry, queue or router need see that.
    request: (sending, next) =>
      isAgent(sending.turn) ? sending.turn.model.stream(sending.request, sending.signal) : next(sending),
    compact: (compaction, next) =>
      isAgent(compaction.turn) ? vendors().then((all) => all.refuseCompaction(compaction.turn)) : next(compaction),
    async idle(turn) {
      if (isAgent(turn)) (await vendors()).report(turn);
    },
    async modelChanged(thread, { backend }) {
      if (!isAgentBackend(backend)) await (await loaded)?.end(thread);
    },
    closed: async (thread) => (await loaded)?.end(thread),
    close: async () => (await loaded)?.close(),
    checks: async (settings) => (await manage()).checks(context, settings),
    commands: [
      {
        name: "vendor",
        hint: "[NAME [MODEL]]",
        summary: "Go on with another vendor's agent, or choose its model",
        run: async (thread, text, command) =>
          (await manage()).switchVendor(context, thread, text, command, (await loaded)?.modelsOf(thread)),
      },
    ],
    subcommands: [
      {
        group: "vendors",
        verb: "list",
        summary: "The vendors' agents that can be a backend, and which are installed",
        run: async (_, { settings }) => (await manage()).list(context, settings),
      },
      {
        group: "vendors",
        verb: "install",
        takes: "NAME",
        summary: "Install the adapter through which Hearth drives your claude or codex",
        run: async ([name = ""], { settings, dialog }) => (await manage()).install(context, name, settings, dialog),
      },
    ],
  };
}

/** Other vendors' agents as backends: one prompt to the agent is one step, and its calls pass the gate. */
export const vendorsPlugin: Plugin = { name: "vendors", settings, setup };
