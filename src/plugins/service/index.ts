import type { Plugin } from "../../sdk/plugin.ts";
import { kinds } from "../../store/setting-kinds.ts";
import type { Service } from "./service.ts";

declare module "../../store/settings-table.ts" {
  interface Settings {
    keepAwake: boolean;
  }
}

const group = "service";

/** The server as a service of the system, and the machine kept awake for it. */
export const servicePlugin: Plugin = {
  name: "service",
  settings: {
    keepAwake: {
      ...kinds.switch(),
      default: false,
      summary: "keep the machine awake while a member of the fleet works",
    },
  },
  setup(context) {
    const service = async (): Promise<Service> => new (await import("./service.ts")).Service(context);
    return {
      subcommands: [
        {
          group,
          verb: "status",
          summary: "whether the server is installed as a service, and runs",
          run: async () => (await service()).status(),
        },
        {
          group,
          verb: "install",
          forUser: true,
          summary: "have systemd or launchd keep the server running for you, or restart it so",
          flags: [
            { name: "dry-run", form: "switch", summary: "only show what would be written and run" },
            { name: "replace", form: "switch", summary: "end a server that is already running" },
          ],
          run: async (_, how) => (await service()).install(how),
        },
        {
          group,
          verb: "remove",
          forUser: true,
          summary: "stop and remove the service; terminals go on",
          withoutSettings: true,
          run: async () => (await service()).remove(),
        },
      ],
      resident: {
        group,
        contract: async () => ({}),
        async start(ending) {
          const { userSettings, watchSettings } = await import("../../sdk/user-settings.ts");
          let keeping: AbortController | undefined;
          const follow = async (): Promise<void> => {
            const { keepAwake: wanted } = await userSettings(context);
            if (!!wanted === !!keeping) return;
            keeping?.abort();
            keeping = wanted ? new AbortController() : undefined;
            const signal = keeping && AbortSignal.any([ending, keeping.signal]);
            if (signal) await (await import("./awake.ts")).keepAwake(context, signal);
          };
          // A file that does not parse changes nothing.
          watchSettings(context.paths, ["settings.json"], ending, () => void follow().catch(() => {}));
          return { handlers: {} };
        },
      },
    };
  },
};
