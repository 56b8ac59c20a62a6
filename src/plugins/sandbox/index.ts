import { rm } from "node:fs/promises";
import { join } from "node:path";
import { type Thread, worksApart } from "../../agent/thread.ts";
import type { CallContext } from "../../agent/turn.ts";
import type { Contribution, Plugin, PluginContext } from "../../sdk/plugin.ts";
import { kinds } from "../../store/setting-kinds.ts";
import { networkTool } from "./network-tool.ts";
import { probe } from "./probe.ts";
import type { Builder, Sandbox } from "./sandbox.ts";

declare module "../../store/settings-table.ts" {
  interface Settings {
    sandbox: "on" | "off";
  }
}

/** Only the sandbox holds a command to this machine, so in a local-only thread no approval takes one out of it. */
const runsOutside = ({ byPerson, ref, thread }: CallContext): boolean =>
  byPerson && (!!ref.byUser || !thread.settings.localOnly);

function setup({ folder }: PluginContext): Contribution {
  const sandboxes = new Map<string, Sandbox>();
  let probed: ReturnType<typeof probe> | undefined;

  const folderFor = ({ cwd, guestFolder }: Thread): string =>
    join(guestFolder ?? folder, Bun.SHA256.hash(cwd, "hex").slice(0, 16));

  async function builder({ settings, env, cwd }: Thread): Promise<Builder | undefined> {
    if (settings.sandbox === "off") return undefined;
    probed ??= probe(env, cwd);
    const found = await probed;
    return "build" in found ? found.build : undefined;
  }
  const confines = async (thread: Thread): Promise<boolean> => !!(await builder(thread));

  return {
    tools: [networkTool],
    confines,

    async process(launch, next) {
      const { thread } = launch.turn;
      const build = launch.call && runsOutside(launch.call) ? undefined : await builder(thread);
      if (!build) return next(launch);
      const { Sandbox } = await import("./sandbox.ts");
      const sandbox = sandboxes.getOrInsertComputed(thread.cwd, () => new Sandbox(build, folderFor(thread)));
      return sandbox.start(launch, next);
    },

    async call(context, next) {
      const { thread, ref, changes, effects } = context;
      const sandbox = (): Sandbox | undefined => sandboxes.get(thread.cwd);
      // Approving a call that makes other calls approves none of those.
      const vouched = runsOutside(context) && changes && effects.every(({ kind }) => kind !== "delegate");
      if (vouched) return sandbox()?.excuse(() => next(context)) ?? next(context);
      const output = await next(context).catch(async (error: unknown) => {
        await sandbox()?.finish(ref.id, { text: "" });
        throw error;
      });
      return sandbox()?.finish(ref.id, output) ?? output;
    },

    async checks(settings) {
      const name = "sandbox";
      const loss = "so commands run unconfined and auto asks for them";
      if (settings.sandbox === "off")
        return [{ name, status: "warning", detail: `it is off, ${loss}`, fix: "Set sandbox to on." }];
      const found = await probe(process.env);
      if ("build" in found) return [{ name, status: "ok", detail: found.name }];
      return [{ name, status: "warning", detail: `${found.detail}, ${loss}`, fix: found.fix }];
    },

    async closed(thread) {
      const sandbox = worksApart(thread) && sandboxes.get(thread.cwd);
      if (!sandbox) return;
      sandboxes.delete(thread.cwd);
      await sandbox.close();
      await rm(folderFor(thread), { recursive: true, force: true });
    },

    async close() {
      await Promise.all([...sandboxes.values()].map((sandbox) => sandbox.close()));
    },
  };
}

/** Confines the commands that no person approved. */
export const sandboxPlugin: Plugin = {
  name: "sandbox",
  settings: {
    sandbox: {
      ...kinds.choice(["on", "off"]),
      default: "on",
      restrains: (value) => value === "on",
      flag: true,
      summary: "confine the commands that no person approved",
    },
  },
  setup,
};
