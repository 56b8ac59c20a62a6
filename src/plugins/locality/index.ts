import type { Model } from "../../agent/model.ts";
import { noteOn } from "../../agent/prompt.ts";
import type { Turn } from "../../agent/turn.ts";
import { keepLocal, whereIs } from "../../engines/where.ts";
import { HearthError } from "../../protocol/errors.ts";
import type { Contribution, Plugin, PluginContext } from "../../sdk/plugin.ts";
import { connectPlaced } from "./choosing.ts";
import { Places } from "./places.ts";

const NOTE = "This thread is local-only: there is no web, and commands have no network.";

function setup({ host }: PluginContext): Contribution {
  const places = new Places();
  const commands = (): Promise<typeof import("./commands.ts")> => import("./commands.ts");
  /** Again for each request: the setting may be new, a child shares its parent's model, and a mod may supply one. */
  const admit = ({ thread, model: own }: Turn, model: Model): void => {
    keepLocal(thread.settings, model.info.id, whereIs(model, thread.settings));
    places.sending(thread, own, model);
  };
  return {
    connect: connectPlaced,
    async open(thread) {
      if (thread.settings.localOnly && thread.settings.clientTools)
        throw new HearthError("local_only", "Local-only does not work with --client-tools: it cannot bind the client.");
      places.show(thread);
    },
    idle: async ({ thread, model }) => places.renew(thread, model),
    async turn(turn, next) {
      places.renew(turn.thread, turn.model);
      return next(turn);
    },
    async step(turn, next) {
      admit(turn, turn.model);
      return next(turn);
    },
    send(sending, next) {
      admit(sending.turn, sending.model);
      return next(sending);
    },
    judge: async (call, next) =>
      call.thread.settings.localOnly ? (await commands()).judgeLocally(call, await next(call)) : next(call),
    async process(launch, next) {
      if (launch.turn.thread.settings.localOnly) await (await commands()).refuseUnconfined(launch);
      return next(launch);
    },
    async notes({ settings, entries }) {
      const note = { topic: "local-only", pinned: true };
      if (settings.localOnly) return [{ ...note, text: NOTE }];
      return noteOn(entries, note.topic) ? [{ ...note, text: "This thread is no longer local-only." }] : [];
    },
    commands: [
      {
        name: "local-only",
        hint: "[on|off]",
        summary: "Keep this thread's text on this machine",
        exclusive: true,
        async run(thread, text) {
          const said = await (await commands()).setLocalOnly(host, thread, text);
          places.show(thread);
          return said;
        },
      },
    ],
  };
}

/** Says where a thread's text goes, and with `localOnly` keeps it on this machine. */
export const localityPlugin: Plugin = { name: "locality", setup };
