import type { Chunk, Model } from "../../agent/model.ts";
import type { RequestContext } from "../../agent/turn.ts";
import { choiceBehind } from "../../engines/connect.ts";
import { depotOf } from "../../engines/depot.ts";
import { letGo } from "../../engines/keeper.ts";
import type { ModelSearch, Plugin } from "../../sdk/plugin.ts";
import { kinds } from "../../store/setting-kinds.ts";
import { Occupants } from "./occupants.ts";
import { makeResident, settle } from "./residence.ts";
import { slashCommands, subcommands } from "./table.ts";
import type { Yard } from "./yard.ts";

declare module "../../store/settings-table.ts" {
  interface Settings {
    startEngine: boolean;
  }
}

async function find(yard: Yard, search: ModelSearch, next: (search: ModelSearch) => Promise<Model>): Promise<Model> {
  const withDepot = { ...search, known: { ...search.known, depot: yard.depot } };
  const { startEngine, serverCommand } = search.settings;
  if (!startEngine && !serverCommand) return next(withDepot);
  return (await import("./starting.ts")).findOrStart(yard, withDepot, next);
}

/** Hearth's own llama.cpp and its library, and the loading of models on every engine. */
export const modelsPlugin: Plugin = {
  name: "models",
  settings: {
    startEngine: {
      ...kinds.switch(),
      default: false,
      flag: true,
      summary: "start an installed Ollama or LM Studio that is not running",
    },
  },
  setup({ storage, paths, env }) {
    const depot = depotOf(paths, env);
    const occupants = new Occupants(storage);
    const yard = { depot, occupants };
    const inTurn = new Set<string>();
    return {
      connect: (search, next) => find(yard, search, next),
      commands: slashCommands(yard),
      subcommands: subcommands(yard),
      async turn(turn, next) {
        const { id } = turn.thread;
        inTurn.add(id);
        await next(turn).finally(() => {
          inTurn.delete(id);
          return occupants.leave(id);
        });
      },
      async *request(context: RequestContext, next): AsyncIterable<Chunk> {
        const { thread, model } = context.turn;
        const dialog = { ...context.turn.dialog, signal: context.signal };
        const connection = choiceBehind(model);
        const expectImages = connection?.loader?.expectImages;
        if (expectImages && context.request.messages.some((message) => "images" in message && message.images?.length))
          expectImages();
        try {
          await makeResident(yard, thread.id, model, context.purpose === "warm" ? "warm" : "request", dialog);
          yield* next(context);
          if (connection?.loader) await settle(connection, dialog);
        } finally {
          if (!inTurn.has(thread.id)) await occupants.leave(thread.id);
        }
      },
      checks: async (settings) => (await import("./checks.ts")).checksOf(depot, settings),
      close: async () => letGo(`${paths.data}/`),
    };
  },
};
