import type { Plugin } from "../../sdk/plugin.ts";
import { USER_FILES } from "../../store/paths.ts";

const load = (): Promise<typeof import("./verbs.ts")> => import("./verbs.ts");

/** Shows and restores the copies that are made of the user's settings files, and has the server notice edits by hand. */
export const backupsPlugin: Plugin = {
  name: "backups",
  setup: ({ paths }) => ({
    subcommands: [
      {
        group: "config",
        verb: "backups",
        summary: "the copies of your settings files, newest first",
        withoutSettings: true,
        run: async (_, { dialog }) => (await load()).list(paths, dialog),
      },
      {
        group: "config",
        verb: "diff",
        takes: "ID [ID]",
        summary: "what has changed from a backup to the present file, or to another; secrets are hidden",
        withoutSettings: true,
        run: async ([from = "", to]) => (await load()).diff(paths, from, to),
      },
      {
        group: "config",
        verb: "restore",
        forUser: true,
        takes: "ID",
        summary: "put a backup in its file's place, after making one of what is there",
        withoutSettings: true,
        run: async ([id = ""]) => (await load()).restore(paths, id),
      },
    ],
    resident: {
      group: "backups",
      contract: async () => ({}),
      async start(ending) {
        const { watchSettings } = await import("../../sdk/user-settings.ts");
        watchSettings(paths, USER_FILES, ending, () => {
          load()
            .then(({ historyOf }) => ending.aborted || historyOf(paths).notice())
            .catch(() => {});
        });
        return { handlers: {} };
      },
    },
  }),
};
