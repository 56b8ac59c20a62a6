import type { Thread } from "../../agent/thread.ts";
import type { Kit, Turn } from "../../agent/turn.ts";
import type { Contribution, Plugin, PluginContext } from "../../sdk/plugin.ts";
import { kinds } from "../../store/setting-kinds.ts";
import { isRecord, type Values } from "../../store/settings-file.ts";
import type { Hook } from "./config.ts";
import type { ThreadHooks } from "./thread-hooks.ts";

declare module "../../store/settings-table.ts" {
  interface Settings {
    hooks?: Values;
  }
}

const PROJECT_FILES = [".claude/settings.json", ".claude/settings.local.json"];

type Place = Pick<Thread, "settings" | "trusted">;

function setup({ bundles, folder, host }: PluginContext): Contribution {
  const threads = new Map<string, ThreadHooks>();
  /** A kit lasts one turn, so a turn reads the sources once. */
  const turns = new WeakMap<Kit, Promise<ThreadHooks | undefined>>();

  async function find({ settings, trusted }: Place): Promise<Hook[]> {
    const files = [...trusted].filter(([path]) => PROJECT_FILES.includes(path));
    const bundled = (await bundles()).filter(({ hooks }) => Object.keys(hooks).length > 0);
    if (!settings.hooks && files.length + bundled.length === 0) return [];
    return (await import("./config.ts")).readHooks(settings.hooks ?? {}, files, bundled);
  }

  async function load(thread: Thread): Promise<ThreadHooks | undefined> {
    const hooks = await find(thread);
    let own = threads.get(thread.id);
    if (own?.thread !== thread) {
      if (hooks.length === 0) return undefined;
      own?.leave();
      own = new (await import("./thread-hooks.ts")).ThreadHooks(thread, folder, host);
      threads.set(thread.id, own);
    }
    await own.use(hooks);
    return own;
  }

  function hooksOf({ kit, thread }: Turn): Promise<ThreadHooks | undefined> {
    return turns.getOrInsertComputed(kit, () => load(thread));
  }

  const listing = (): Promise<typeof import("./listing.ts")> => import("./listing.ts");

  return {
    message: async (delivery, next) => (await hooksOf(delivery.turn))?.message(delivery, next) ?? next(delivery),
    turn: async (turn, next) => (await hooksOf(turn))?.turn(turn, next) ?? next(turn),
    step: async (turn, next) => (await hooksOf(turn))?.step(turn, next) ?? next(turn),
    compact: async (context, next) => (await hooksOf(context.turn))?.compact(context, next) ?? next(context),
    propose: async (proposal, next) => (await hooksOf(proposal.turn))?.propose(proposal, next) ?? next(proposal),
    call: async (call, next) => (await hooksOf(call.turn))?.call(call, next) ?? next(call),
    async findUnconfined(thread) {
      const hooks = (await find(thread)).filter(({ unsupported }) => !unsupported);
      return Promise.all(hooks.map(async (hook) => (await import("./run.ts")).shellLineOf(hook, thread.cwd)));
    },
    commands: [
      {
        name: "hooks",
        summary: "List the commands that run around tools, prompts and stops",
        run: async (thread) => (await listing()).forThread(await find(thread)),
      },
    ],
    subcommands: [
      {
        group: "hooks",
        verb: "list",
        summary: "the hooks that hold in this folder, and those that cannot run",
        run: async (_, place) => (await listing()).forCommandLine(await find(place)),
      },
    ],
    async checks(settings, { trusted }) {
      return (await listing()).checks(await find({ settings, trusted }));
    },
    async closed({ id }) {
      await threads.get(id)?.end();
      threads.delete(id);
    },
    async forget(thread) {
      threads.get(thread)?.leave();
      threads.delete(thread);
      (await import("./transcript.ts")).removeTranscript(folder, thread);
    },
    async close() {
      await Promise.all([...threads.values()].map((own) => own.end()));
    },
  };
}

/** Runs the user's commands around tools, prompts, stops and compactions, as Claude Code's hooks expect. */
export const hooksPlugin: Plugin = {
  name: "hooks",
  settings: {
    hooks: {
      ...kinds.object((value) => (isRecord(value) && Object.values(value).every(Array.isArray) ? value : undefined)),
      secret: true,
      expects: 'a list for each event, as in { "Stop": [{ "hooks": [{ "type": "command", "command": "make" }] }] }',
      addsUp: true,
      summary: "commands to run around tools, prompts, stops and compactions",
    },
  },
  projectFiles: PROJECT_FILES.map((path) => ({ path, holds: /"hooks"\s*:\s*(?!\{\s*\})\S/i })),
  setup,
};
